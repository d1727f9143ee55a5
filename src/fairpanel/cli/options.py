"""Options that several commands share."""

import click

force_option = click.option("--force", is_flag=True, help="Replace a file that is in the way.")
