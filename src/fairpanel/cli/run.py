"""`fairpanel run`, and what `repair` shares with it: set one key of params.yaml, run the stages, and sum up."""

import json
import re
import sys
from collections.abc import Callable
from contextlib import suppress

import click

from fairpanel.cli.pipelines import workspace_params, workspace_study
from fairpanel.errors import InputError
from fairpanel.stages.pipelines import require_current_pipeline
from fairpanel.studies import study_module
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_text
from fairpanel.workspace.running import reproduce, sole_run
from fairpanel.workspace.server import wait_for_idle_server
from fairpanel.workspace.terminal import console, plain
from fairpanel.workspace.terminal_summary import PAGE_ONE, closing_summary, read_page_one, repair_summary


@click.command("run")
@click.option("--replicate", metavar="TEXT", help="Ask everything afresh under this name. It is saved in params.yaml.")
def command(replicate: str | None) -> None:
    """Run the stages that are out of date, and sum up the result."""
    run_workspace(lambda: None if replicate is None else set_key("replicate", replicate))


def run_workspace(before: Callable[[], None]) -> None:
    """`before` is called once no other run can begin."""
    workspace_params()
    if not paths.PIPELINE.exists():
        raise InputError("dvc.yaml: there is no such file here. Make a workspace with `fairpanel init DIR`.")
    require_current_pipeline()
    try:
        with sole_run():
            before()
            kept_before = set(paths.EDITED.glob("*"))
            if status := reproduce():
                sys.exit(status)
            _sum_up()
            for copy in sorted(set(paths.EDITED.glob("*")) - kept_before):
                click.echo(f"Your edits are kept in {copy.resolve()}")
    finally:
        wait_for_idle_server()


def set_key(name: str, value: str | bool) -> None:
    """Only that line changes, so the user's layout and comments stay. A file in JSON is written anew."""
    line, text = f"{name}: {json.dumps(value, ensure_ascii=False)}", paths.PARAMS.read_text("utf-8-sig")
    key = rf"""^["']?{name}["']?[ ]*:[ ]*("(\\.|[^"\\])*"|'[^']*'|.*?)(?=[ ]+#|[ ]*$)"""
    edited, found = re.subn(key, lambda _: line, text, flags=re.MULTILINE)
    edited = edited if found else f"{text.rstrip()}\n{line}\n"
    with suppress(ValueError):
        edited = json.dumps(json.loads(text) | {name: value}, indent=2, ensure_ascii=False) + "\n"
    write_text(edited, paths.PARAMS, private=False)
    try:
        workspace_params()
    except InputError:
        write_text(text, paths.PARAMS, private=False)
        raise InputError(f"params.yaml, {name}: this key could not be set. Set it in the file.") from None


def _sum_up() -> None:
    """An audit ends with page one of its report. Its warnings come before that, so that they do not bury it."""
    screen = console()
    if study := workspace_study():
        result = read_json(paths.STUDY)
        conclusions = study_module(study, "findings").conclusions(result)
        screen.rule("Result")
        for sentence in (*conclusions, *(f"Warning: {warning}" for warning in result["warnings"])):
            screen.print(plain(sentence), end="\n\n")
    else:
        for warning in read_json(paths.AUDIT)["warnings"]:
            screen.print(plain(f"Warning: {warning}"))
        screen.rule("Result")
        if PAGE_ONE.exists():  # a pipeline that was edited may write its report elsewhere
            lines = read_page_one()
            screen.print("\n".join(closing_summary(lines, screen.width)), soft_wrap=True)
            if repairs := repair_summary(lines):
                screen.rule("Repair")
                screen.print("\n\n".join(repairs))
    screen.print(f"Report: {paths.REPORT.resolve()}", style="bold", soft_wrap=True)
