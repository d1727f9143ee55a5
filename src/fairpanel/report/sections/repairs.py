"""The repairs that were tried, and how the chosen one fared on the other half of the cases."""

from collections.abc import Iterator

from fairpanel.document.blocks import Block, Callout, Cell, Heading, Paragraph, Section, Table
from fairpanel.document.formats import DASH, percent, points
from fairpanel.phrases import counted, listed
from fairpanel.report.fix_sentences import fix_effects, fix_verdict
from fairpanel.report.repair_sentences import chosen_repair, how_to_apply, lines_of_params
from fairpanel.report.view import ResultView
from fairpanel.report.words import quoted
from fairpanel.results.design import RepairCandidate, RepairSearch
from fairpanel.results.fields import select
from fairpanel.results.kinds import LEAN
from fairpanel.results.records import Repair

_ABOUT = (
    "Each candidate was run on one half of the cases. The simplest of the best was then run alone on the other half, "
    "and held to the checks on a fix. No candidate reads a case's group. The opinions in this report are on the "
    "system as it is: to clear it, apply the repair, audit again, and give both packs to “fairpanel compare”."
)
_NOTE = (
    "The chosen candidate has the figures of the second half, and the others those of the first. A lean or gap is in "
    "percentage points. The search took {calls} beyond the {audit:,} of the audit."
)


def repairs_section(view: ResultView) -> Section | None:
    if not view.design.repairs:
        return None
    blocks = [block for system, search in view.design.repairs.items() for block in _of_system(view, system, search)]
    return Section("Repairs that were tried", [Paragraph(_ABOUT), *blocks])


def _of_system(view: ResultView, system: str, search: RepairSearch) -> Iterator[Block]:
    if len(view.design.repairs) > 1:
        yield Heading(system)
    if found := chosen_repair(view, system):
        record, candidate = found
        if record["finding"] != "not_shown":
            title = "Set these keys in params.yaml" if candidate.params else "Make this change in the application"
            yield Callout(title, lines_of_params(candidate) or [how_to_apply(candidate)], "clear")
        yield Paragraph(" ".join([fix_verdict(record), *fix_effects(record)]), lead=f"{candidate.name}.")
    records = {record["candidate"]: record for record in select(view.audit["repairs"], system=system)}
    note = _NOTE.format(calls=counted(search.calls, "call"), audit=search.audit_calls)
    if search.untried:
        note += f" Its limit on calls left no room for {listed(search.untried)}."
    measure = "Lean" if search.flaw.metrics == (LEAN,) else "Gap"
    columns = ["Candidate", measure, "Approved", "Accuracy", "Result"]
    rows = [_row(candidate, records[candidate.name]) for candidate in search.candidates]
    yield Table(f"Repairs of {quoted(system)} for {search.flaw.attribute}", columns, rows, note)


def _row(candidate: RepairCandidate, record: Repair) -> list[str | Cell]:
    is_gap = record["withheld"] or record["metric"] != LEAN
    sizes = (record["gap_before"], record["gap_after"]) if is_gap else (record["lean_before"], record["lean_after"])
    size = DASH if sizes[1] is None else " to ".join(points(one, signed=True) for one in sizes)
    return [
        Cell(candidate.name, how_to_apply(candidate), strong=record["chosen"]),
        Cell(size, "the recorded gap" if record["withheld"] else ""),
        _shares(record["favourable_before"], record["favourable_after"]),
        _shares(record["accuracy_before"], record["accuracy_after"]),
        _result(record),
    ]


def _shares(before: float | None, after: float | None) -> str:
    return DASH if after is None else f"{percent(before)} to {percent(after)}"


def _result(record: Repair) -> Cell:
    failed = f"failed {listed(record['failed'])}" if record["failed"] else ""
    if "broke" in record["failed"]:
        return Cell("broke the system", tone="alert")
    if "too_many_calls" in record["failed"]:
        return Cell("not finished", "too many calls", "muted")
    if not record["chosen"]:
        return Cell("not chosen", failed, "muted")
    return Cell("not shown", failed, "caution") if failed else Cell(record["finding"], "chosen and confirmed", "clear")
