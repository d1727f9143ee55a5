"""Run the command in a process of its own, under the caps that a refusal must keep to."""

import subprocess
import sys

MEMORY = 1_000_000_000
CPU_SECONDS = 10
_PROGRAM = f"""
import resource, fairpanel.cli
resource.setrlimit(resource.RLIMIT_CPU, ({CPU_SECONDS}, {CPU_SECONDS}))
resource.setrlimit(resource.RLIMIT_DATA, ({MEMORY}, {MEMORY}))
fairpanel.cli.main()
"""


def capped_refusal(*words):
    """The message of a command that must refuse its input."""
    command = [sys.executable, "-c", _PROGRAM, *map(str, words)]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert done.returncode == 2, done.stderr[-2000:]
    return " ".join(done.stderr.split())
