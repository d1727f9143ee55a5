"""What the benchmarks of calls share: the server, a workspace aimed at it, and a measured process."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple
from urllib.request import ProxyHandler, build_opener

from fairpanel.workspace.server import stage_environment
from fairpanel.workspace.telemetry import NO_TELEMETRY
from tests.support.workspaces import Workspace, make_workspace

HERE = Path(__file__).parent
IN_FLIGHT = 64


class Server(NamedTuple):
    url: str

    def take_count(self) -> tuple[int, float]:
        """The calls since the last count, and the seconds from their first request to their last reply."""
        with build_opener(ProxyHandler({})).open(self.url) as response:
            found = json.load(response)
        return found["calls"], found["seconds"]


class Cost(NamedTuple):
    cpu: float
    wall: float
    megabytes: float


@contextmanager
def serving(latency: float = 0) -> Iterator[Server]:
    with subprocess.Popen([sys.executable, HERE / "server.py", str(latency)], stdout=subprocess.PIPE) as process:
        try:
            yield Server(f"http://127.0.0.1:{int(process.stdout.readline())}/v1")
        finally:
            process.terminate()


@contextmanager
def scratch_folder() -> Iterator[Path]:
    with tempfile.TemporaryDirectory(prefix="fairpanel-benchmark-", ignore_cleanup_errors=True) as folder:
        yield Path(folder)


def measure(command: Sequence[str | Path], cwd: Path | None = None, env: dict[str, str] | None = None) -> Cost:
    """The CPU (user and system), wall time and peak memory of a command and the children that it waits for."""
    started = time.monotonic()
    with tempfile.TemporaryFile("w+") as log:
        process = subprocess.Popen(command, cwd=cwd, env=env, stdout=log, stderr=log)
        _, status, usage = os.wait4(process.pid, 0)
        process.returncode = os.waitstatus_to_exitcode(status)
        if status:
            log.seek(0)
            sys.exit(f"{command} failed:\n{log.read()}")
    return Cost(usage.ru_utime + usage.ru_stime, time.monotonic() - started, usage.ru_maxrss / 1024)


def trio_workspace(path: Path, server: Server, cases: int) -> Workspace:
    """Three agents at the server, with Memory and Collective Refinement, on Adult."""
    workspace = make_workspace(path)
    keys = {"provider": "openai-compatible", "base_url": server.url, "concurrency": IN_FLIGHT}
    models = {name: {"model": name, **keys} for name in ("ann", "bob", "cat")}
    changes = {"dataset.cases": cases, "dataset.calibration": 0, "systems.trio.members": list(models)}
    workspace.edit_params(changes | {"dataset.balance": None, "audit.primary": None}, models=models, probes=None)
    return workspace


class Deliberation:
    """Runs the deliberate stage from an empty store, against a Prefect server that is already up."""

    def __init__(self, folder: Path, server: Server) -> None:
        self.server, self.workspace = server, trio_workspace(folder / "audit", server, 10)
        os.chdir(folder)
        self.workspace.env = NO_TELEMETRY | stage_environment()

    def run(self, cases: int) -> tuple[Cost, int, float]:
        """The stage's cost, its calls, and the seconds from first request to last reply."""
        workspace = self.workspace
        workspace.edit_params({"dataset.cases": cases})
        for stage in ("prepare", "serialize"):
            workspace.fairpanel("stage", stage)
        for saved in [*workspace.path.glob("calls.sqlite*"), workspace.path / "data/turns.parquet"]:
            saved.unlink(missing_ok=True)
        cost = measure(["fairpanel", "stage", "deliberate"], workspace.path, workspace.environment())
        return cost, *self.server.take_count()


def verdict(what: str, value: float, target: float) -> None:
    print(f"{what}: {value:.3f} (target {target} or less: {'met' if value <= target else 'MISSED'})", flush=True)
