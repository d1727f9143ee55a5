import gc
import os
import signal
import sys
from contextlib import ExitStack
from importlib import import_module
from pathlib import Path

import click

from fairpanel.errors import InputError, check_known
from fairpanel.workspace.stopping import INTERRUPTED
from fairpanel.workspace.telemetry import NO_TELEMETRY


@click.command("stage", hidden=True)
@click.argument("name")
@click.argument("arguments", metavar="[RECIPE]", nargs=-1)
def command(name: str, arguments: tuple[str, ...]) -> None:
    """Run one stage of this workspace's pipeline as a Prefect flow. dvc.yaml calls this."""
    _prepare_for_imports()
    from fairpanel.cli.pipelines import workspace_params
    from fairpanel.stages.fingerprints import write_fingerprint
    from fairpanel.stages.pipelines import PIPELINES, pipeline_name, require_current_pipeline
    from fairpanel.workspace.identity.applications import applications_in
    from fairpanel.workspace.identity.written import noting_writes

    require_current_pipeline()
    stages = PIPELINES[pipeline_name()]
    check_known(name, stages, f'"{name}" is not a stage of this pipeline.')
    params = workspace_params()
    if "DVC_STAGE" in os.environ:  # DVC records it afterwards, and the settings may have changed since the first stage.
        write_fingerprint(name, stages[name], params)

    flow = getattr(import_module(f"fairpanel.stages.flows.{stages[name].module}"), name)
    if len(arguments) != len(wanted := flow.parameters.properties):
        raise InputError(f"Write this stage as: fairpanel stage {' '.join([name, *map(str.upper, wanted)])}")
    sys.path.insert(0, str(Path.cwd()))  # A plugin in the workspace comes before an installed package of its name.
    with ExitStack() as stack:
        for application in applications_in(params) if stages[name].runs_applications else ():
            stack.enter_context(noting_writes(params, application))  # Under Dask, several processes run it at once.
        import_module("fairpanel.stages.tasks.runtime").run_stage(flow, arguments)


def _prepare_for_imports() -> None:
    os.environ.update(NO_TELEMETRY)
    # Libraries answer Ctrl-C with a traceback while they are imported. `run_stage` puts the usual handler back.
    if signal.getsignal(signal.SIGINT) is signal.default_int_handler:
        signal.signal(signal.SIGINT, _leave)
    # Where this testing library is installed, pandera loads it in every stage. None makes it look absent.
    sys.modules.setdefault("hypothesis", None)  # type: ignore[arg-type]
    # At its default pace, Python's collector takes a quarter of a stage's CPU to search libraries that are never freed.
    # A stage's imports make fewer objects than this. `ask_all`, whose calls do leave garbage, collects more often.
    gc.set_threshold(1_000_000)


def _leave(*_: object) -> None:
    os.write(2, f"error: {INTERRUPTED}\n".encode())
    os._exit(1)
