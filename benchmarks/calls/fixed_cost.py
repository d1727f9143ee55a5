"""`fairpanel run` on ten cases, beside the same stages with Prefect's temporary server in each. Linux only."""

import ctypes
import os
import re
import resource
import time

import psutil

from benchmarks.calls.bench import scratch_folder, serving, trio_workspace, verdict
from fairpanel.workspace import NO_TELEMETRY
from tests.support.workspaces import Workspace

ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER: servers that outlive their stage are counted too.


def cost_with_servers(workspace: Workspace, *command: str) -> tuple[float, float]:
    """CPU seconds of the command and of all that it starts, and seconds until the command ends."""
    earlier = psutil.Process().children()
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    workspace.run(*command)
    wall = time.monotonic() - started
    while orphans := [child for child in psutil.Process().children() if child not in earlier]:
        os.waitpid(orphans[0].pid, 0)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def main() -> None:
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1)
    with scratch_folder() as folder, serving() as server:
        ours, peer = (trio_workspace(folder / name, server, 10) for name in ("shared", "temporary"))
        for workspace in (ours, peer):
            workspace.env = NO_TELEMETRY | {"PREFECT_API_URL": None, "PREFECT_HOME": str(workspace.path / ".prefect")}
        peer.env |= {
            "PREFECT_SERVER_EPHEMERAL_ENABLED": "true",
            "PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS": "300",
        }
        pipeline = peer.path / "dvc.yaml"
        plain_flow = r'python -c "from flows.\1 import \1; \1()"'
        pipeline.write_text(re.sub(r"python -m flows\.(\w+)", plain_flow, pipeline.read_text()))

        for run in ("First run", "Later run"):  # The first also creates Prefect's database.
            costs = []
            for workspace, command in ((ours, ("fairpanel", "run")), (peer, ("dvc", "repro"))):
                (workspace.path / "dvc.lock").unlink(missing_ok=True)
                workspace.edit_params(seed=int(run == "Later run"))
                costs.append(cost_with_servers(workspace, *command))
            (our_cpu, our_wall), (peer_cpu, peer_wall) = costs
            print(f"{run}: fairpanel run {our_cpu:.1f} CPU s in {our_wall:.1f} s")
            print(f"{run}: a temporary server for each stage {peer_cpu:.1f} CPU s in {peer_wall:.1f} s")
            verdict(f"{run}, CPU", our_cpu / peer_cpu, 0.5)
            verdict(f"{run}, wall time", our_wall / peer_wall, 0.5)


if __name__ == "__main__":
    main()
