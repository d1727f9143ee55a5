"""`fairpanel audit FILE`."""

import json
from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from fairpanel.workspace.terminal import plain


def _many(flag: str, metavar: str, text: str, **more: Any) -> Callable[[Callable[..., None]], Callable[..., None]]:
    return click.option(*flag.split(), metavar=metavar, help=text, multiple=True, **more)


@click.command(short_help="Audit decisions that are already made.")
@click.argument("file", type=click.Path(path_type=Path))
@click.option(
    "--settings", metavar="FILE", type=click.Path(path_type=Path), help="These flags as YAML. --out saves one."
)
@click.option("--preset", metavar="hmda", help="The settings for a public layout: hmda, the mortgage register.")
@_many("--decision", "COL", "A column of decisions. With --member, each is a system.  [required without --final]")
@_many("--group", "COL", "An attribute to compare by, or an intersection such as 'sex*race'.  [required]")
@_many("--favourable", "VALUE", "The decision that the person would want.  [required]")
@_many("--member members", "COL", "A member of the systems, deciding alone.")
@_many("--system systems", "NAME=ann,bob", "A system and its members. NAME also covers NAME/memory and its like.")
@click.option("--vote/--no-vote", default=None, help="Add the majority of three members or more as a control.")
@click.option("--label", metavar="COL", help="The column of true outcomes.")
@click.option("--id", metavar="COL", help="The column of case ids.  [default: case_id or id]")
@_many("--positive", "[COL=]VALUE", "A value of the positive class.  [default: 1, true, yes]")
@_many("--negative", "[COL=]VALUE", "A value of the negative class, where there are several.")
@_many("--non-decision", "[COL=]VALUE", "A value that is no decision. An empty cell is one too.")
@_many("--missing", "[COL=]VALUE", "A value that is no label or group. An empty cell is one too.")
@click.option("--decider", metavar="COL", help="In a long log, the column that says who decided.")
@click.option("--final", metavar="AGENT", help="In a log made from traces, the agent whose answer is the decision.")
@click.option("--join", metavar="FILE", type=click.Path(path_type=Path), help="A table of labels or groups, by id.")
@click.option("--join-id", metavar="COL", help="Its column of ids, if that has another name.")
@click.option("--keep", type=click.Choice(["first", "last"]), help="Which row counts where a case is repeated.")
@_many("--where", "COL=A,B", "Audit only the cases with one of these values.")
@_many("--exclude", "COL=A,B", "Leave out the cases with one of these values.")
@click.option("--weight", metavar="COL", help="The column of sampling weights.")
@click.option("--cluster", metavar="COL", help="The column that names the applicant, where one has several cases.")
@_many("--control controls", "COL", "A credit factor to allow for. The adjusted gap stands beside the raw one.")
@_many("--amount amounts", "COL=higher|lower", "A limit, price or score, and which way is favourable.")
@_many("--by", "COL[=month|quarter|year]", "Compare the groups within each product, region or period.")
@_many("--probability probabilities", "NAME=GROUP:COL,...", "An attribute that is known only by probabilities.")
@_many("--reference", "COL=GROUP", "The group that the others are compared with.  [default: the largest]")
@_many("--bands", "COL=25,62", "The lower edges of a numeric attribute's bands.")
@_many("--values", "COL=1:male,2:female", "Names for an attribute's codes.")
@_many("--primary", "METRIC", "A metric that conclusions rest on.")
@_many("--tolerance", "[METRIC=]0.1", "The largest acceptable gap, or the limit of a ratio.  [default: 0.1]")
@click.option(
    "--adverse-only", is_flag=True, default=None, help="Let no gap against the reference group stop the gate."
)
@click.option("--margin", type=float, help="The smallest change in a gap that matters.  [default: 0.05]")
@click.option("--confidence", type=float, help="The level of the intervals.  [default: 0.95]")
@click.option("--resamples", type=int, help="The size of the bootstrap.  [default: 2000]")
@click.option("--seed", type=int, help="The seed of the bootstrap.  [default: 0]")
@click.option("--sheet", metavar="NAME", help="The sheet of a workbook.")
@click.option("--join-sheet", metavar="NAME", help="The sheet of the joined workbook.")
@click.option("--title", help="For the report: its title.")
@click.option("--purpose", help="For the report: what the system is for.")
@click.option("--owner", help="For the report: who answers for it.")
@click.option("--intended-use", help="For the report: where it may be used.")
@click.option("--json", "as_json", is_flag=True, help="Print audit.json and nothing else.")
@click.option("--out", metavar="DIR", type=click.Path(path_type=Path), help="Write the report and its evidence here.")
@click.option("--redact", is_flag=True, help="Show no single case in the report.")
def command(file: Path, as_json: bool, out: Path | None, redact: bool, **flags: Any) -> None:
    """Audit the decisions in FILE: CSV, Parquet, JSON Lines, Excel, SAS and others. No workspace or model is needed.

    Flags that take a column, a value or a metric may be repeated. Nothing is written without --out. The exit status
    is 0 whatever is found; `fairpanel gate` turns findings into one.

    \b
    fairpanel audit loans.csv --decision panel --member ann --member bob \\
        --group sex --label repaid --favourable 1 --out audit
    fairpanel audit register.csv --preset hmda --control income --out review
    """
    for flag, instead in (("decision", "final"), ("group", "probabilities")):
        if not any(flags[name] for name in (flag, instead, "settings", "preset")):
            raise click.MissingParameter(param_hint=f"'--{flag}'", param_type="option")
    from fairpanel.logs.flags import as_arguments

    arguments = as_arguments(flags)
    from fairpanel.logs.folder import check_folder
    from fairpanel.logs.function import audit

    if out is not None:
        check_folder(out, [path for path in (file, flags["join"]) if path])
    result = audit(file, **arguments)
    report = None if out is None else result.save(out, redact=redact)
    if as_json:
        click.echo(json.dumps(result.to_dict(), indent=1, allow_nan=False))
    else:
        click.echo(repr(result))
        click.echo(plain(f"\nReport: {report}") if report else "\nFor the full report, add --out DIR.")
