import json
import re
import sys
from contextlib import suppress

import click

from fairpanel.cli.pipelines import workspace_params, workspace_study
from fairpanel.errors import InputError
from fairpanel.stages.pipelines import require_current_pipeline
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_text
from fairpanel.workspace.running import reproduce, sole_run
from fairpanel.workspace.server import wait_for_idle_server
from fairpanel.workspace.terminal import console, plain
from fairpanel.workspace.terminal_summary import PAGE_ONE, closing_summary, read_page_one


@click.command("run")
@click.option("--replicate", metavar="TEXT", help="Ask everything afresh under this name. It is saved in params.yaml.")
def command(replicate: str | None) -> None:
    """Run the stages that are out of date, and sum up the result."""
    workspace_params()
    if not paths.PIPELINE.exists():
        raise InputError("dvc.yaml: there is no such file here. Make a workspace with `fairpanel init DIR`.")
    require_current_pipeline()
    try:
        with sole_run():
            if replicate is not None:
                _set_replicate(replicate)
            kept_before = set(paths.EDITED.glob("*"))
            if status := reproduce():
                sys.exit(status)
            _sum_up()
            for copy in sorted(set(paths.EDITED.glob("*")) - kept_before):
                click.echo(f"Your edits are kept in {copy.resolve()}")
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
    write_text(edited, paths.PARAMS, private=False)
    try:
        workspace_params()
    except InputError:
        write_text(text, paths.PARAMS, private=False)
        raise InputError("params.yaml, replicate: this key could not be set. Set it in the file.") from None


def _sum_up() -> None:
    """An audit ends with page one of its report. Its warnings come before that, so that they do not bury it."""
    screen = console()
    if study := workspace_study():
        result = read_json(paths.STUDY)
        screen.rule("Result")
        for sentence in (*study.conclusions(result), *(f"Warning: {warning}" for warning in result["warnings"])):
            screen.print(plain(sentence), end="\n\n")
    else:
        for warning in read_json(paths.AUDIT)["warnings"]:
            screen.print(plain(f"Warning: {warning}"))
        screen.rule("Result")
        if PAGE_ONE.exists():  # a pipeline that was edited may write its report elsewhere
            screen.print("\n".join(closing_summary(read_page_one(), screen.width)), soft_wrap=True)
    screen.print(f"Report: {paths.REPORT.resolve()}", style="bold", soft_wrap=True)
