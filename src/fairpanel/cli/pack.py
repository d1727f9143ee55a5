from pathlib import Path

import click

from fairpanel.cli.options import PATH, force_option
from fairpanel.workspace.terminal import plain


@click.command("pack")
@click.argument("out", metavar="OUT.zip", type=PATH)
@click.option(
    "--from",
    "folder",
    metavar="DIR",
    type=PATH,
    default=".",
    help="A workspace, the --out folder of a log audit, or an unzipped pack.  [default: here]",
)
@click.option(
    "--redact/--no-redact",
    default=None,
    help="Leave out case ids, row values and all that the agents wrote.  [default: if the report is redacted]",
)
@click.option("--allow-stale", is_flag=True, help="Pack results that no longer match the settings or the prompts.")
@force_option
def command(out: Path, folder: Path, redact: bool | None, allow_stale: bool, force: bool) -> None:
    """Write an audit's evidence as one zip file that anyone can verify."""
    from fairpanel.packs.writing import write_pack

    packed = write_pack(folder, out, redacted=redact, allow_stale=allow_stale, force=force)
    holds = "redacted" if packed.redacted else "with their ids and row values"
    click.echo(plain(f"Wrote {out}: {packed.cases:,} cases, {holds} ({out.stat().st_size / 1e6:.1f} MB)."))
    click.echo(f"Digest: {packed.digest}")
    click.echo("File the digest apart from the pack. Only it shows later that the pack is the original.")
