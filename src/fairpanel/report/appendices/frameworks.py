"""From each framework's sections to the evidence that this run really holds."""

import tomllib
from collections.abc import Mapping, Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from fairpanel.document.blocks import Block, Cell, Paragraph, Section, Table, Tone
from fairpanel.fairness.metrics import IMPACT_RATIO
from fairpanel.phrases import listed
from fairpanel.report.view import AuditView, Record, grouped
from fairpanel.results.fields import select

_TONES: dict[str, Tone] = {"supplied": "clear", "not run": "muted", "needs a person": "caution"}
_INTRODUCTION = (
    "“Supplied” means that this report holds the evidence, whatever that evidence shows. “Not run” means that this "
    "run did not produce it. “Needs a person” means that only a person can give it. "
    "None of them says that a requirement is met."
)


class _Held(NamedTuple):
    present: bool
    section: str
    """The key of the section that shows it."""
    otherwise: str = ""
    """Why it is absent."""


@cache
def mapping() -> dict[str, Any]:
    return tomllib.loads(Path(__file__).with_name("frameworks.toml").read_text(encoding="utf-8"))


def framework_records(view: AuditView, names: Mapping[str, str]) -> list[Record]:
    """One record for each item. `names` gives each section's name in the report, such as "Section 3", by its key."""
    held = _holdings(view)
    records: list[Record] = []
    for framework in mapping()["frameworks"]:
        for item in framework["items"]:
            needs = [held[name] for name in item.get("needs", ())]
            if absent := [need for need in needs if not need.present]:
                status = "needs a person" if absent[0] is held["about"] else "not run"
                evidence = absent[0].otherwise
            elif needs:
                shown_in = {need.section for need in needs}
                status, evidence = "supplied", listed([name for key, name in names.items() if key in shown_in])
            else:
                status, evidence = "needs a person", ""
            records.append(
                {"framework": framework["name"], "section": item["section"], "asks_for": item["asks"]}
                | {"status": status, "evidence": evidence, "left_to_a_person": item["person"]}
                | {"checked": mapping()["checked"]}
            )
    return records


def frameworks_section(records: Sequence[Record]) -> Section:
    dated = f"The mapping was last checked on {mapping()['checked']}. {mapping()['caveat']}"
    blocks: list[Block] = [Paragraph(_INTRODUCTION), Paragraph(dated)]
    items = grouped(records, lambda record: record["framework"])
    for framework in mapping()["frameworks"]:
        rows = [
            [r["section"], r["asks_for"], Cell(r["status"], r["evidence"], _TONES[r["status"]]), r["left_to_a_person"]]
            for r in items[framework["name"]]
        ]
        columns = ["Section", "Asks for", "In this report", "Left to a person"]
        blocks.append(Table(f"{framework['name']}: {framework['title']}", columns, rows, framework["status"]))
    return Section("Evidence by framework", blocks)


def _holdings(view: AuditView) -> dict[str, _Held]:
    audit, run = view.audit, view.run
    about, lineage = run.get("about", {}), run.get("lineage", {})
    described = all(about.get(key) for key in ("purpose", "owner", "intended_use"))
    traced = bool(lineage.get("dvc") or (run.get("log") or {}).get("files"))
    screened = any(gap["value"] is not None for gap in select(audit["gaps"], metric=IMPACT_RATIO.name))
    no_gap = "every gap is undefined" if view.attributes else "no group is recorded"
    return {
        "about": _Held(described, "purpose", "not supplied"),
        "adequacy": _Held(bool(run.get("adequacy")), "data", "no adequacy checks"),
        "agents": _Held(bool(audit["agent_swaps"]), "agent_swaps", "no swaps for single agents"),
        "amounts": _Held(bool(audit["amounts"]), "amounts_section", "no prices or limits"),
        "alternatives": _Held(bool(audit["confirmations"]), "alternatives", "no alternatives to compare"),
        "comparisons": _Held(bool(audit["comparisons"]), "emergence", "no members to compare"),
        "controls": _Held(bool(audit["controlled"]), "controls", "no credit factors"),
        "files": _Held(not view.comparators.table.empty, "files_to_pull", "no files are listed"),
        "gaps": _Held(any(gap["value"] is not None for gap in audit["gaps"]), "gaps", no_gap),
        "groups": _Held(bool(view.attributes), "data", no_gap),
        "labels": _Held(bool(audit["labelled"]), "gaps", "no labels"),
        "lineage": _Held(traced, "lineage", "no hashes of the inputs"),
        "method": _Held(True, "thresholds"),
        "monitoring": _Held(False, "", "one audit is not monitoring"),
        "non_decisions": _Held(True, "non_decisions"),
        "plan": _Held(view.design.plan is not None, "sampling", "no sampling plan"),
        "segments": _Held(bool(audit["segments"]), "segments_section", "no segments"),
        "screen": _Held(screened, "gaps", "no ratio is defined"),
        "sensitivity": _Held(bool(audit["swaps"] or audit["rotations"]), "probes", "no swaps or rotations"),
        "swaps": _Held(bool(audit["swaps"]), "probes", "no swaps"),
        "thresholds": _Held(True, "thresholds"),
        "versions": _Held(any(agent["models"] for agent in run.get("usage", ())), "usage", "no record of the models"),
    }
