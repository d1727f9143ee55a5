"""Prefect tasks: read files, call the library, write files."""

import atexit
import gc

# At its default pace, Python's collector takes a quarter of a stage's CPU to search libraries that are never freed.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
