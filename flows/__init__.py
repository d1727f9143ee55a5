"""One Prefect flow for each DVC stage: `python -m flows.<stage>`. This file runs before any flow imports Prefect."""

import atexit
import gc
import os
import signal
import sys


def _leave(*_: object) -> None:
    os.write(2, b"error: Interrupted. Saved replies are kept: run again to resume.\n")
    os._exit(1)


if sys.argv[:1] == ["-m"]:
    # Libraries answer Ctrl-C with a traceback while they are imported. `run_stage` puts the usual handler back.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _leave)
    # Where this testing library is installed, pandera loads it in every stage. None makes it look absent.
    sys.modules.setdefault("hypothesis", None)  # type: ignore[arg-type]

from fairpanel.workspace import NO_TELEMETRY  # noqa: E402

os.environ.update(NO_TELEMETRY)

# At its default pace, Python's collector takes a quarter of a stage's CPU to search libraries that are never freed.
# A stage's imports make fewer objects than this. `ask_all`, whose calls do leave garbage, collects more often.
gc.set_threshold(1_000_000)
atexit.register(gc.freeze)
