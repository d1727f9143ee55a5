"""What the run was made from. Studies use this section too."""

import json
from collections.abc import Mapping
from typing import Any

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Details, Facts, Paragraph, Passage, Section, Table, Transcript
from fairpanel.phrases import counted, listed
from fairpanel.workspace.files import digest_of

_RECOMPUTING = (
    "“fairpanel pack” files this evidence as one archive, and “fairpanel verify” recomputes the audit from it with no "
    "model, key or network. That reproduces these results from the stored decisions and replies; it does not "
    "reproduce the models or their training."
)


def lineage_section(run: Mapping[str, Any], *, has_pack: bool) -> Section:
    """From run.json. A study has no pack."""
    lineage, params, log = run["lineage"], run["params"], run["log"]
    facts = [] if log else _git(lineage["git"])
    if params:
        facts.append(("Seed and replicate", f"{params['seed']} and {params['replicate']}"))
    if log:
        facts += [(file["name"], f"{file['bytes']:,} bytes, SHA-256 {file['sha256']}") for file in log["files"]]
        options = [
            f"{name}: {json.dumps(value, ensure_ascii=False)}" for name, value in log["options"].items() if value
        ]
        facts += [("Options", "; ".join(options))] if options else []
    facts.append(("Packages", ", ".join(f"{name} {version}" for name, version in lineage["packages"].items())))
    blocks: list[Block] = [Facts(facts)]
    for name in lineage.get("applications", ()):
        blocks += _application(name, lineage)
    if outputs := lineage["dvc"]:
        rows = [[out["path"], out["stage"], formats.count(out["bytes"]), out["md5"] or "none"] for out in outputs]
        table = Table("What each stage wrote", ["File", "Stage", "Bytes", "DVC hash (MD5)"], rows)
        blocks.append(Details(f"DVC hashes of what each stage wrote ({counted(len(rows), 'file')})", [table]))
    elif not log:
        blocks.append(Paragraph("No DVC hashes are on record: this run was not made by DVC.", small=True))
    if prompts := lineage["prompts"]:
        texts = [Passage(prompt["path"], prompt["text"].strip(), f"SHA-256 {prompt['sha256']}") for prompt in prompts]
        blocks.append(
            Details(f"Prompt templates ({len(prompts)})", [Transcript("Every prompt template in the workspace", texts)])
        )
    if has_pack:
        blocks.append(Paragraph(_RECOMPUTING, lead="To recompute."))
    return Section("Lineage", blocks)


def _application(name: str, lineage: Mapping[str, Any]) -> list[Block]:
    own = lineage["applications"][name]
    state = "" if own["clean"] else ", with changes that are not committed"
    facts = [(f"Commit of {name}", f"{own['commit']}{state}" if own["commit"] else "none: its folder has no commit")]
    identity = lineage["fingerprints"].get("deliberate", {}).get("applications", {}).get(name)
    if identity is None:
        return [Facts([*facts, (f"Files of {name}", "not on record: this run was not made by DVC")])]
    files = Table(f"The files of {name}", ["File", "SHA-256"], [list(row) for row in identity["files"].items()])
    packages = Paragraph(", ".join(identity["packages"]) or "None was found.", small=True)
    return [
        Facts([*facts, (f"Files and packages of {name}", f"SHA-256 {digest_of(identity)}")]),
        Details(f"Files of the application {name}", [files]),
        Details(f"Packages of the application {name} ({len(identity['packages'])})", [packages]),
    ]


def _git(git: Mapping[str, Any] | None) -> list[tuple[str, str]]:
    if git is None or git["commit"] is None:
        return [("Git commit", "none: " + ("this is no repository" if git is None else "nothing is committed yet"))]
    state = "clean" if git["clean"] else f"not clean. Changed since that commit: {listed(git['changed'], 8)}"
    return [("Git commit", git["commit"]), ("Working tree", state)]
