"""What an application is made of: its files and its packages. A change to either makes its results stale."""
