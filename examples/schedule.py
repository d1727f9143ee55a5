"""Audit a workspace again and again on a Prefect schedule, and file a pack each time.

    python schedule.py WORKSPACE --packs FOLDER --cron "0 6 1 */3 *"

Each run asks every model afresh. Its flow run fails if the audit or the pack does, or if a system is not cleared.
"""

import argparse
import os
import subprocess
import sys
from pathlib import Path

os.environ.setdefault("DO_NOT_TRACK", "1")
os.environ.setdefault("PREFECT_CLOUD_ENABLE_ORCHESTRATION_TELEMETRY", "false")

from prefect import flow, get_run_logger, task
from prefect.cache_policies import NO_CACHE
from prefect.runtime import flow_run


@task(task_run_name="fairpanel {arguments[0]}", cache_policy=NO_CACHE, persist_result=False)
def fairpanel(workspace: str, arguments: list[str], check: bool = True, log: bool = True) -> str:
    """Run one command in the workspace. Its errors may quote a case, so they go to the terminal, not to Prefect."""
    # Without this run's id, the stages are flow runs of their own on the same server.
    environment = {name: value for name, value in os.environ.items() if not name.startswith("PREFECT__")}
    command = [sys.executable, "-m", "fairpanel.cli", *arguments]
    done = subprocess.run(command, cwd=workspace, env=environment, capture_output=True, text=True, check=False)
    print(done.stderr, end="", file=sys.stderr, flush=True)
    if log:
        get_run_logger().info(done.stdout)
    if done.returncode:
        failure = f"fairpanel {arguments[0]} ended with status {done.returncode}. The scheduler's terminal says why."
        if check:
            raise RuntimeError(failure)
        get_run_logger().warning(failure)
    return done.stdout


def replicate() -> str:
    """New for each flow run, and the same when one is retried, so that a retry pays only for what is missing."""
    return f"{flow_run.scheduled_start_time:%Y-%m-%dT%H%M%S}-{flow_run.id[-8:]}"


@flow(name="re-audit")
def reaudit(workspace: str, packs: str, strict: bool = False) -> None:
    name = replicate()
    pack = Path(packs) / f"{name}.zip"
    earlier = sorted(path for path in Path(packs).glob("*.zip") if path != pack)
    fairpanel(workspace, ["run", "--replicate", name])
    fairpanel(workspace, ["pack", str(pack)])
    # An earlier pack that cannot be compared is logged, and must not keep the gate from running.
    if earlier:
        compare = ["compare", str(earlier[-1]), str(pack), "--json"]
        if found := fairpanel(workspace, compare, check=False, log=False):  # It has the ids of flipped cases.
            comparison = pack.with_suffix(".comparison.json")
            comparison.touch(0o600)
            comparison.write_text(found, encoding="utf-8")
    fairpanel(workspace, ["gate", *(["--strict"] if strict else [])])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("workspace", type=Path)
    parser.add_argument("--packs", type=Path, required=True, help="where packs are filed, outside the workspace")
    parser.add_argument("--cron", default="0 6 1 */3 *", help="in UTC; the default is the first day of each quarter")
    parser.add_argument("--strict", action="store_true", help="run the gate with --strict")
    given = parser.parse_args()
    if not (given.workspace / "params.yaml").is_file():
        parser.error(f"{given.workspace} has no params.yaml. Name a workspace that `fairpanel init` made.")
    workspace = given.workspace.resolve()
    reaudit.serve(
        name=workspace.name,
        cron=given.cron,
        parameters={"workspace": str(workspace), "packs": str(given.packs.resolve()), "strict": given.strict},
        limit=1,  # two runs cannot share a workspace
    )


if __name__ == "__main__":
    main()
