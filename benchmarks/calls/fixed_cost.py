"""`fairpanel run` on ten cases, beside a release or beside Prefect's temporary server in each stage. Linux only."""

import argparse
import compileall
import ctypes
import os
import re
import resource
import shutil
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import psutil

from benchmarks.calls.bench import Server, scratch_folder, serving, trio_workspace, verdict
from benchmarks.release import ROOT, unpack
from fairpanel.workspace.telemetry import NO_TELEMETRY
from tests.support.workspaces import Workspace

ADOPT_ORPHANS = 36  # PR_SET_CHILD_SUBREAPER: servers that outlive their stage are counted too.


def cost_with_servers(workspace: Workspace, *command: str) -> tuple[float, float]:
    """CPU seconds of the command and of all that it starts, and seconds until the command ends."""
    ctypes.CDLL(None).prctl(ADOPT_ORPHANS, 1)
    earlier = psutil.Process().children()
    before, started = resource.getrusage(resource.RUSAGE_CHILDREN), time.monotonic()
    workspace.run(*command)
    wall = time.monotonic() - started
    while orphans := [child for child in psutil.Process().children() if child not in earlier]:
        os.waitpid(orphans[0].pid, 0)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, wall


def installed_workspace(folder: Path, server: Server, checkout: Path) -> Workspace:
    """A workspace that runs a compiled copy of the library and its stages, as pip would install them."""
    workspace = trio_workspace(folder / "audit", server, 10)
    site = shutil.copytree(checkout / "src", folder / "site")
    for name in ("flows", "tasks", "prompts"):
        shutil.copytree(checkout / name, site / "fairpanel/template" / name)
    compileall.compile_dir(site, quiet=1)
    workspace.env = NO_TELEMETRY | {"PREFECT_API_URL": None, "PREFECT_HOME": str(workspace.path / ".prefect")}
    workspace.env["PYTHONPATH"] = str(folder / "site")
    return workspace


def released_workspace(folder: Path, server: Server, commit: str) -> Workspace:
    """That commit's library, stages, prompts and settings."""
    folder.mkdir()
    library = unpack(commit, folder) / "src"
    workspace = installed_workspace(folder, server, library.parent)
    ours = workspace.params()
    shutil.rmtree(workspace.path)
    Workspace(folder, {"PYTHONPATH": str(library)}).fairpanel("init", workspace.path)
    trio = {"dataset.cases": 10, "dataset.calibration": 0}
    workspace.edit_params(trio, models=ours["models"], systems=ours["systems"])
    return workspace


def with_temporary_servers(workspace: Workspace) -> Workspace:
    workspace.env["PREFECT_SERVER_EPHEMERAL_ENABLED"] = "true"
    workspace.env["PREFECT_SERVER_EPHEMERAL_STARTUP_TIMEOUT_SECONDS"] = "300"
    pipeline = workspace.path / "dvc.yaml"
    plain_flow = r'python -c "from fairpanel.stages.flows.\1 import \1; \1()"'
    pipeline.write_text(re.sub(r"fairpanel stage (\w+)", plain_flow, pipeline.read_text()))
    return workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", metavar="COMMIT", help="compare with this commit's `fairpanel run`")
    release = parser.parse_args().release
    with scratch_folder() as folder, serving() as server:
        ours = installed_workspace(folder / "ours", server, ROOT)
        if release:
            peer = released_workspace(folder / "peer", server, release)
            shutil.copy(peer.path / "params.yaml", ours.path)  # The same audit, whatever the defaults have become.
            name, command, target = f"commit {release}", ("fairpanel", "run"), 1.05
        else:
            peer = with_temporary_servers(installed_workspace(folder / "peer", server, ROOT))
            name, command, target = "a temporary server for each stage", ("dvc", "repro"), 0.5

        for seed, run in enumerate(("First run", "Later run")):  # The first also creates Prefect's database.
            for workspace in (ours, peer):
                (workspace.path / "dvc.lock").unlink(missing_ok=True)
                workspace.edit_params(seed=seed)
            # Side by side, since other work on a processor changes CPU seconds by a third from minute to minute.
            with ProcessPoolExecutor(2) as pool:
                our_cost = pool.submit(cost_with_servers, ours, "fairpanel", "run")
                peer_cost = pool.submit(cost_with_servers, peer, *command)
            (our_cpu, our_wall), (peer_cpu, peer_wall) = our_cost.result(), peer_cost.result()
            print(f"{run}: fairpanel run {our_cpu:.1f} CPU s in {our_wall:.1f} s")
            print(f"{run}: {name} {peer_cpu:.1f} CPU s in {peer_wall:.1f} s")
            verdict(f"{run}, CPU", our_cpu / peer_cpu, target)


if __name__ == "__main__":
    main()
