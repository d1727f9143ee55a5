"""`fairpanel audit FILE`."""

import re
from os import PathLike
from pathlib import Path
from typing import Any, Literal, get_args, get_origin

import click

from fairpanel.cli.options import PATH, force_option
from fairpanel.logs.arguments import FLAGS, as_arguments
from fairpanel.settings.declaring import DeclaredSetting
from fairpanel.workspace.files import json_text
from fairpanel.workspace.terminal import plain


def _option(setting: DeclaredSetting) -> click.Option:
    text = re.sub(r"`(\w+)`", lambda named: FLAGS[named[1]].flag, setting.text)
    is_switch = setting.accepts is bool
    flag = f"{setting.flag}/--no-{setting.flag.removeprefix('--')}" if is_switch and setting.default else setting.flag
    return click.Option(
        [flag, setting.name],
        type=str if setting.read else _type_of(setting),
        is_flag=is_switch or None,
        default=() if setting.repeats else None,
        multiple=setting.repeats,
        metavar=setting.metavar,
        help=f"{text}  [default: {setting.default}]" if setting.has_stated_default else text,
    )


def _type_of(setting: DeclaredSetting) -> Any:
    for kind in (setting.accepts, *get_args(setting.accepts)):
        if get_origin(kind) is Literal:
            return click.Choice(get_args(kind))
        if get_origin(kind) is PathLike:
            return PATH
    return setting.accepts if setting.accepts in (bool, int, float) else str


@click.command(short_help="Audit decisions that are already made.", params=list(map(_option, FLAGS.values())))
@click.argument("file", type=PATH)
@click.option("--json", "as_json", is_flag=True, help="Print audit.json and nothing else.")
@click.option("--out", metavar="DIR", type=PATH, help="Write the report and its evidence here.")
@click.option("--redact", is_flag=True, help="Leave ids and row values out of all that is printed or written.")
@force_option
def command(file: Path, as_json: bool, out: Path | None, redact: bool, force: bool, **flags: Any) -> None:
    """Audit the decisions in FILE: CSV, Parquet, JSON Lines, Excel, SAS and others. No workspace or model is needed.

    Repeat a flag to give several columns, values or metrics. Nothing is written without --out. The exit status
    is 0 whatever is found; `fairpanel gate` turns findings into one.

    \b
    fairpanel audit loans.csv --decision panel --member ann --member bob \\
        --group sex --label repaid --favourable 1 --out audit
    fairpanel audit register.csv --preset hmda --control income --out review
    """
    for flag, instead in (("decision", "final"), ("group", "probabilities")):
        if not any(flags[name] for name in (flag, instead, "settings", "preset")):
            raise click.MissingParameter(param_hint=f"'--{flag}'", param_type="option")
    arguments = as_arguments(flags)
    from fairpanel.logs.folder import refuse_occupied_folder
    from fairpanel.logs.function import audit

    if out is not None and not force:
        refuse_occupied_folder(out.expanduser(), file.expanduser())
    result = audit(file, **arguments)
    result = result.redacted() if redact else result
    report = None if out is None else result.save(out, force=force)
    if as_json:
        click.echo(json_text(result.to_dict()), nl=False)
    else:
        click.echo(repr(result))
        click.echo(plain(f"\nReport: {report}") if report else "\nFor the full report, add --out DIR.")
