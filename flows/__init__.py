"""One Prefect flow for each DVC stage: `python -m flows.<stage>`."""

import os

from fairpanel.workspace import NO_TELEMETRY

os.environ.update(NO_TELEMETRY)  # before any flow imports Prefect
