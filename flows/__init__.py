"""One Prefect flow for each DVC stage: `python -m flows.<stage>`. This file runs before any flow imports Prefect."""

import atexit
import gc
import os

from fairpanel.workspace import NO_TELEMETRY

os.environ.update(NO_TELEMETRY)

# At its default pace, Python's collector takes a quarter of a stage's CPU to search libraries that are never freed.
gc.set_threshold(50_000)
atexit.register(gc.freeze)
