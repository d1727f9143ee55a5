"""The tables of a re-audit, from what `fairpanel compare --json` prints."""

import json
from collections.abc import Sequence

from fairpanel.compare.changes import FINDINGS
from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Cell, Details, Link, Paragraph, Passage, Section, Table, Transcript
from fairpanel.fairness.metrics import METRICS
from fairpanel.report.cases_page import pointer
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import TONES, Columns, first_rows, folded, metric_title
from fairpanel.report.fix_sentences import fix_effects, fix_verdict
from fairpanel.report.view import AuditView, Record
from fairpanel.report.words import capital, joined
from fairpanel.results.fields import select
from fairpanel.results.records import Fix

_PAIRS = {
    "paired": "with the same id and content",
    "changed": "with the same id and other content",
    "old_only": "old only",
    "new_only": "new only",
}
_NOUNS = {"penalties": "penalty", "unrecorded": "gap, with the cases that have no group"}
_LONGEST_VALUE = 120


def pairing_sentence(found: Record) -> str:
    counts = ", ".join(f"{count:,} {_PAIRS[name]}" for name, count in found["cases"].items() if count)
    return f"Cases are {found['pairing']}: {counts}."


def verdict_subject(row: Record) -> str:
    """As in "adjusted limit gap within product auto"."""
    source = row["list"]
    noun = (
        "emergence" if source.endswith("emergence") else None if source.endswith("swaps") else _NOUNS.get(source, "gap")
    )
    return joined(
        "adjusted" if row["adjusted"] else None,
        METRICS[row["metric"]].title if row["metric"] in METRICS else row["metric"],
        noun,
        row["segment"] and f"within {row['segment']}",
        row["agent"] and f"through {row['agent']}",
        row["step"] and f"on {row['step']} or better",
    )


def no_fix_remark(row: Record, fixes: Sequence[Fix]) -> str:
    """For a finding that has gone, where the checks on a fix do not bear that out."""
    own = select(fixes, system=row["decider"], attribute=row["attribute"])
    failed = next((fix["failed"] for fix in select(own, metric=row["metric"]) or own), [])
    is_gone = row["old"] in FINDINGS and row["new"] not in FINDINGS
    return f"no fix was shown: {', '.join(failed)}" if failed and is_gone else ""


def in_its_unit(move: Record, name: str) -> str:
    """A figure of a check that was tested for a move. A share is in points."""
    if move["unit"] == "share":
        return formats.points(move[name], signed=True)
    return formats.number(move[name], 2, signed=True)


def move_in_words(move: Record) -> str:
    unit = {"share": " points", "deviations": " standard deviations", "amount": ""}[move["unit"]]
    return (
        f"The {verdict_subject(move)} ({_groups(move)}) went from {in_its_unit(move, 'old')} to "
        f"{in_its_unit(move, 'new')}{unit}."
    )


def fixes_section(fixes: Sequence[Fix]) -> Section:
    text = (
        "A change is a fix only if the same twins were tested, the lean or gap shrank, approvals, accuracy and the "
        "share of cases decided held, and no other check got worse. The old audit's cases and limits apply."
    )
    told = (Paragraph(" ".join([fix_verdict(fix), *fix_effects(fix)]), lead=f"{fix['system']}.") for fix in fixes)
    blocks = [Paragraph(text), *told] if fixes else [Paragraph("The old audit had no lean or gap to mend.")]
    return Section("Whether it is a fix", blocks, anchor=Anchor("fixes"))


def moves_section(found: Record, view: AuditView) -> Section:
    columns: Columns[Record] = {
        "Decider": lambda gap: gap["decider"],
        "Gap": lambda gap: Cell(metric_title(gap), _groups(gap)),
        "Old": lambda gap: formats.points(gap["old_difference"], signed=True),
        "New": lambda gap: formats.points(gap["new_difference"], signed=True),
        "Shift": lambda gap: cells.estimate(gap["shift"], gap["shift_low"], gap["shift_high"]),
        "Adjusted p": lambda gap: cells.p_value(gap["shift_p_adjusted"]),
        "Finding": lambda gap: Cell(gap["finding"], tone=TONES.get(gap["finding"], "alert")),
    }
    order = {name: place for place, name in enumerate(view.deciders)}
    gaps = sorted(found["gaps"], key=lambda gap: (not gap["moved"], order[gap["decider"]]))
    note = f"The group's rate minus the reference's, in points. The shift has its {view.confidence} interval."
    primary = _table("Primary gaps, old and new", select(gaps, exploratory=False), columns, note)
    others = _table("Exploratory gaps, old and new", select(gaps, exploratory=True), columns, note)
    text = "A gap has moved only if its shift stands out from chance, after allowing for the number of gaps."
    blocks: list[Block] = [
        Paragraph(text),
        *primary,
        *map(folded, _other_checks(found, view)),
        *(folded(table, always=True) for table in others),
    ]
    return Section("Whether each gap moved", blocks, anchor=Anchor("moves"))


def _other_checks(found: Record, view: AuditView) -> list[Table]:
    columns: Columns[Record] = {
        "Decider": lambda move: move["decider"],
        "Check": lambda move: Cell(capital(verdict_subject(move)), _groups(move)),
        "Old": lambda move: in_its_unit(move, "old"),
        "New": lambda move: in_its_unit(move, "new"),
        "Shift": lambda move: Cell(
            in_its_unit(move, "shift"), f"{in_its_unit(move, 'low')} to {in_its_unit(move, 'high')}"
        ),
        "Adjusted p": lambda move: cells.p_value(move["p_adjusted"]),
        "Finding": lambda move: Cell(move["finding"], tone=TONES.get(move["finding"], "alert")),
    }
    note = (
        "Rates and leans are in points, an amount is in its own unit, and its excess in standard deviations. "
        f"The shift has its {view.confidence} interval."
    )
    return _table(
        "The other checks, old and new", sorted(found["checks"], key=lambda move: not move["moved"]), columns, note
    )


def verdicts_section(found: Record) -> Section:
    columns: Columns[Record] = {
        "Decider": lambda row: row["decider"],
        "Of": lambda row: capital(verdict_subject(row)),
        "Groups": _groups,
        "Old": lambda row: cells.finding(row["old"] or "not checked"),
        "New": lambda row: cells.with_remark(
            cells.finding(row["new"] or "not checked"), no_fix_remark(row, found["fixes"])
        ),
    }
    note = "A verdict can change with no real move, where an interval ends near its limit."
    tables = _table("Verdicts that changed", select(found["verdicts"], exploratory=False), columns, note)
    blocks = list(map(folded, tables)) or [Paragraph("No verdict on a primary metric changed.")]
    return Section("Verdicts", blocks, anchor=Anchor("verdicts"))


def flips_section(found: Record) -> Section:
    columns: Columns[Record] = {
        "Decider": lambda row: row["decider"],
        "Group": lambda row: Cell(cells.group_name(row["group"]), row["attribute"] or ""),
        "Cases": lambda row: formats.count(row["pairs"]),
        "To favourable": lambda row: formats.count(row["to_favourable"]),
        "To unfavourable": lambda row: formats.count(row["to_unfavourable"]),
        "Newly undecided": lambda row: formats.count(row["newly_undecided"]),
        "Newly decided": lambda row: formats.count(row["newly_decided"]),
        "p": lambda row: formats.p_value(row["p_value"]),
    }
    note = "The p-value, by the exact McNemar test, is for as many flips one way as the other."
    blocks = list(map(folded, _table("Decisions that flipped on the paired cases", found["flips"], columns, note)))
    blocks += [pointer("the cases that flipped")] if found["flipped"] else []
    return Section("Decisions", blocks or [Paragraph("No case could be paired.")], anchor=Anchor("flips"))


def flipped_section(found: Record) -> Section | None:
    """For cases.html."""
    cases: Columns[Record] = {
        "Case": lambda flip: flip["case_id"],
        "Decider": lambda flip: flip["decider"],
        "Old": lambda flip: flip["old"],
        "New": lambda flip: flip["new"],
    }
    tables = _table("The cases that flipped", found["flipped"], cases)
    counts = Paragraph("The report counts them by group.", links=[Link(Anchor("flips"), "Decisions")])
    return Section("The cases that flipped", [counts, *tables]) if tables else None


def changes_section(found: Record) -> Section:
    columns: Columns[Record] = {
        "Name": lambda change: Cell(change["name"], change["kind"]),
        "Old": lambda change: _value(change["old"]),
        "New": lambda change: _value(change["new"]),
    }
    changes = [change for change in found["changes"] if change["lines"] is None]
    blocks = list(map(folded, _table("Settings, models, data and software", changes, columns)))
    if prompts := [Passage(one["name"], "\n".join(one["lines"])) for one in found["changes"] if one["lines"]]:
        blocks.append(Details("The lines of the prompts that changed", [Transcript("", prompts)]))
    return Section("What changed", blocks or [Paragraph("No setting, prompt, model, count or package differs.")])


def _groups(row: Record) -> str:
    return f"{row['attribute']}: {row['group']} against {row['reference']}"


def _value(value: object) -> str:
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return formats.DASH if value is None else formats.shortened(text, _LONGEST_VALUE)


def _table(title: str, records: Sequence[Record], columns: Columns[Record], note: str = "") -> list[Table]:
    """None where there is no record."""
    return [first_rows(title, records, columns, note, source="comparison.json")] if records else []
