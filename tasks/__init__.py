"""Prefect tasks: read files, call the library, write files."""
