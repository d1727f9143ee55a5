"""`fairpanel traces FILE...`."""

from pathlib import Path

import click

from fairpanel.cli.options import PATH, force_option
from fairpanel.workspace.terminal import plain


@click.command(short_help="Turn an application's traces into a log to audit.")
@click.argument("files", metavar="FILE...", nargs=-1, required=True, type=PATH)
@click.option("--case", metavar="SPEC", help="Where the case id is.")
@click.option("--answer", "answers", metavar="[AGENT=]SPEC", multiple=True, help="Where an agent's decision is.")
@click.option("--agent", "agents", metavar="NAME=PATTERN", multiple=True, help="Name an agent by its instructions.")
@click.option("--out", metavar="LOG.parquet", type=PATH, help="Write the log here.")
@force_option
def command(
    files: tuple[Path, ...],
    case: str | None,
    answers: tuple[str, ...],
    agents: tuple[str, ...],
    out: Path | None,
    force: bool,
) -> None:
    """Read OTLP traces, or an export of Phoenix, MLflow, LangSmith or Langfuse.

    Without --out, it lists the agents, likely case ids and sample replies, and prints the command to run next. A SPEC
    is attr:NAME, json:PATH or re:PATTERN, whose first group is the value.

    \b
    fairpanel traces spans.jsonl --case attr:case_id --answer 're:DECISION: (\\w+)' \\
        --answer supervisor=json:decision --out decisions.parquet
    """
    from fairpanel.traces.log import write_log
    from fairpanel.traces.specs import read_options
    from fairpanel.traces.survey import survey
    from fairpanel.traces.wording import describe_conversion, describe_survey

    options = read_options(case, answers, agents)
    if out is None:
        lines = describe_survey(survey(files, options))
    else:
        lines = describe_conversion(write_log(files, options, out, force=force), out)
    for line in lines:
        click.echo(plain(line))
