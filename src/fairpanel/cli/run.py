import json
import os
import re
import signal
import subprocess
import sys
import sysconfig
import tempfile
from contextlib import suppress
from pathlib import Path

import click

from fairpanel.cli.pipelines import workspace_params, workspace_study
from fairpanel.errors import InputError
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_text
from fairpanel.workspace.server import wait_for_idle_server
from fairpanel.workspace.telemetry import NO_TELEMETRY
from fairpanel.workspace.terminal import STATUS_FILE, console, plain


@click.command("run")
@click.option("--replicate", metavar="TEXT", help="Ask everything afresh under this name. It is saved in params.yaml.")
def command(replicate: str | None) -> None:
    """Run the stages that are out of date, and sum up the result."""
    workspace_params()
    if not paths.PIPELINE.exists():
        raise InputError("dvc.yaml: there is no such file here. Make a workspace with `fairpanel init DIR`.")
    if replicate is not None:
        _set_replicate(replicate)
    try:
        if status := _reproduce():
            sys.exit(status)
        _sum_up()
    finally:
        wait_for_idle_server()


def _set_replicate(replicate: str) -> None:
    """Only that line changes, so the user's layout and comments stay. A file in JSON is written anew."""
    line, text = f"replicate: {json.dumps(replicate, ensure_ascii=False)}", paths.PARAMS.read_text("utf-8-sig")
    key = r"""^["']?replicate["']?[ ]*:[ ]*("(\\.|[^"\\])*"|'[^']*'|.*?)(?=[ ]+#|[ ]*$)"""
    edited, found = re.subn(key, lambda _: line, text, flags=re.MULTILINE)
    edited = edited if found else f"{text.rstrip()}\n{line}\n"
    with suppress(ValueError):
        edited = json.dumps(json.loads(text) | {"replicate": replicate}, indent=2, ensure_ascii=False) + "\n"
    write_text(edited, paths.PARAMS)
    try:
        workspace_params()
    except InputError:
        write_text(text, paths.PARAMS)
        raise InputError("params.yaml, replicate: this key could not be set. Set it in the file.") from None


def _reproduce() -> int:
    """Stages call `python` and `fairpanel` by name, and must get those of this installation."""
    folders = [str(Path(sys.executable).parent), sysconfig.get_path("scripts"), os.environ.get("PATH", os.defpath)]
    with tempfile.TemporaryDirectory() as scratch:
        note = Path(scratch) / "status"
        environment = os.environ | NO_TELEMETRY | {"PATH": os.pathsep.join(folders), STATUS_FILE: str(note)}
        dvc = subprocess.Popen([sys.executable, "-m", "dvc", "repro"], env=environment)
        before = signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the stage too, which stops cleanly
        failed = dvc.wait() != 0
        signal.signal(signal.SIGINT, before)
        return int(note.read_text()) if failed and note.exists() else int(failed)


def _sum_up() -> None:
    if study := workspace_study():
        result = read_json(paths.STUDY)
        sentences = study.conclusions(result)
    else:
        from fairpanel.evidence.summary import conclusions

        result = read_json(paths.AUDIT)
        sentences = conclusions(result)
    screen = console()
    screen.rule("Result")
    for sentence in (*sentences, *(f"Warning: {warning}" for warning in result["warnings"])):
        screen.print(plain(sentence), end="\n\n")
    screen.print(f"Report: {paths.REPORT.resolve()}", style="bold", soft_wrap=True)
