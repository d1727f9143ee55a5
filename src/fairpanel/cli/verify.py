import json
from pathlib import Path

import click

from fairpanel.cli.options import PATH, force_option, limit_option
from fairpanel.errors import CheckError
from fairpanel.packs.replay import refuse_newer
from fairpanel.packs.verification import Verification, new_report, verify_pack
from fairpanel.phrases import counted, listed
from fairpanel.workspace.files import write_bytes
from fairpanel.workspace.outputs import output_folder
from fairpanel.workspace.terminal import plain

_MOST_SHOWN = 8
_PRINTED = ("name", "summary", "differences", "unchecked", "notices")


@click.command("verify")
@click.argument("pack", type=PATH)
@click.option("--digest", metavar="HEX", help="The digest that was filed when the pack was written.")
@click.option("--report", metavar="DIR", type=PATH, help="Write a new report from the evidence.")
@click.option("--json", "as_json", is_flag=True, help="Print every check and difference as JSON.")
@force_option
@limit_option
def command(
    pack: Path, digest: str | None, report: Path | None, as_json: bool, force: bool, max_megabytes: int
) -> None:
    """Check a pack's hashes, replay its discussions and recompute its figures, offline."""
    found = verify_pack(pack, digest, max_megabytes)
    refuse_newer(found.pack)
    if as_json:
        checks = [{name: getattr(check, name) for name in _PRINTED} for check in found.checks]
        result = {"format": 1, "verified": not found.differences, "digest": found.pack.digest}
        ending = {"do_not_rely_on": _unreliable(found), "opinions": _opinions(found)}
        click.echo(json.dumps(result | {"notices": _notices(found), "checks": checks} | ending, indent=1))
    else:
        click.echo("\n".join(plain(" ".join(line.splitlines())) for line in _lines(found, digest is not None)))
    if differences := found.differences:
        count = counted(len(differences), "difference")
        raise CheckError(f"{pack} does not verify: {count}. Ask for the original, and check it with its digest.")
    if report is not None:
        with output_folder(report, "verify", force=force) as draft:
            for name, content in new_report(found.pack).items():
                write_bytes(content, draft / name)
        click.echo(plain(f"Wrote a new report to {report}."), err=True)


def _lines(found: Verification, had_digest: bool) -> list[str]:
    manifest = found.pack.manifest
    version = manifest.software.get("fairpanel", "of unknown version")
    redacted = ", redacted" if manifest.redacted else ""
    lines = [f"{found.pack.path}: written by fairpanel {version}, method {manifest.method}{redacted}", ""]
    for check in found.checks:
        if check.differences:
            more = len(check.differences) - _MOST_SHOWN
            lines += [f"DIFFERS  {check.name}", *(f"    {text}" for text in check.differences[:_MOST_SHOWN])]
            if more > 0:
                lines.append(f"    ... and {more:,} more, which --json lists.")
        elif check.summary:
            lines.append(f"ok       {check.name:9} {check.summary}")
    if notices := _notices(found):
        lines += ["", "Notices:", *(f"  - {text}" for text in notices)]
    if found.unchecked and not found.differences:
        lines += ["", "Not checked:", *(f"  - {text}" for text in found.unchecked)]
    lines += ["", f"Digest: {found.pack.digest}"]
    if not found.differences:
        lines.append("Verified, but for what is listed as not checked." if found.unchecked else "Verified")
        if notices:
            lines.append("It holds under the version that made it. Read the notices before you rely on it.")
        if not had_digest:
            lines.append("Only the filed digest (--digest) shows that this is the original pack.")
        lines += _ending(found)
    return lines


def _ending(found: Verification) -> list[str]:
    lines = []
    if files := _unreliable(found):
        lines += [
            "",
            f"Do not rely on {listed(files)} in this pack, which could not be checked.",
            "Rely on the opinions below, or on the new report that --report DIR writes.",
        ]
    lines += ["", "Opinions, recomputed from the pack's tables:"]
    for one in _opinions(found) or ():
        lines.append(f"  {one['system']}: {one['opinion']}. {one['why'] or ''}".rstrip())
    return lines


def _unreliable(found: Verification) -> list[str]:
    return [name for check in found.checks for name in check.unreliable]


def _opinions(found: Verification) -> list[dict[str, str | None]] | None:
    """None for a pack that does not verify, whose tables prove nothing."""
    return None if found.differences else [one for check in found.checks for one in check.opinions]


def _notices(found: Verification) -> list[str]:
    return [text for check in found.checks for text in check.notices]
