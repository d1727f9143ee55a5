from fairpanel.cli import main

main()
