"""Look at the cases as they are decided, and stop once the gate has its answer. docs/plan.md has the rules.

A look is the audit's own verdicts and the gate's own rules, on all the cases so far and at that look's error rates.
"""

from collections.abc import Callable, Collection, Iterator, Sequence

import pandas as pd
import pyarrow as pa

from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Tables
from fairpanel.analysis.verdicts import judge_tables
from fairpanel.datasets.source import LOOK
from fairpanel.datasets.strata import cases_up_to
from fairpanel.errors import CheckError
from fairpanel.fairness.methods import METHOD, Method
from fairpanel.panel.consensus import decide
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.turns import ORIGINAL
from fairpanel.results.check import Check
from fairpanel.results.design import AuditDesign
from fairpanel.results.fields import finish
from fairpanel.results.gate import judge
from fairpanel.results.kinds import PAIRS, SEATS, UNRECORDED_AMOUNTS, UNRECORDED_RATES, Checks
from fairpanel.results.opinions import Ruling
from fairpanel.results.records import Ending, Look, Verdicts
from fairpanel.workspace.contracts import to_frame
from fairpanel.workspace.terminal import plain

Ask = Callable[[str, Collection[str]], pa.Table]
"""From a title and some case ids to their turns."""
ENDINGS: dict[Ending, str] = {
    "settled": "every question is settled",
    "gate_stops": "the gate stops it, whatever the open questions come to",
    "cap": "it has reached its cap, so the open questions stay inconclusive",
}
_MOST_SHOWN = 12
_UNSETTLED = ("inconclusive", "undefined", "unconfirmed breach", "few blocks")


def deliberate_in_looks(
    ask: Ask, cases: pd.DataFrame, lineup: Lineup, design: AuditDesign, show: Callable[[Sequence[Look]], object]
) -> pa.Table:
    """The turns of as many looks as it takes. `show` gets all the looks so far, after each one.

    Nothing is kept between runs but the replies, so a run that is resumed or forced comes to the same stop.
    """
    turns: list[pa.Table] = []
    decided: list[pd.DataFrame] = []
    looks: list[Look] = []
    while not looks or looks[-1]["ending"] is None:
        number = len(looks) + 1
        turns.append(ask(f"Look {number}", set(cases.loc[cases[LOOK] == number, "case_id"])))
        decided.append(decide(turns[-1], lineup))
        rows = pd.concat(decided, ignore_index=True)
        is_original = rows["variant"] == ORIGINAL
        tables = Tables(
            cases_up_to(cases, number), rows[is_original], to_frame(pa.concat_tables(turns)), rows[~is_original]
        )
        judged = judge_tables(METHOD, (), tables, design)
        looks.append(take_look(judged.scope, judged.verdicts, looks))
        show(looks)
    return pa.concat_tables(turns)


def replay_looks(method: Method, tables: Tables, design: AuditDesign) -> list[Look]:
    """The looks that led to these tables, which must end where the plan says."""
    if design.plan is None or not design.plan.has_looks:
        return []
    if design.plan.settings != design.settings:
        raise CheckError("The audit's settings are not those that its looks were planned with. Run it again.")
    looks: list[Look] = []
    for number in range(1, len(design.spending(len(tables.cases)).fractions) + 1):
        if looks and looks[-1]["ending"]:
            raise CheckError(f"The run went on after look {len(looks)}, where its plan stops. Run the audit again.")
        judged = judge_tables(method, (), _up_to(tables, number), design)
        looks.append(take_look(judged.scope, judged.verdicts, looks))
    if looks[-1]["ending"] is None:
        raise CheckError(f"The run ended at look {len(looks)}, where its plan goes on. Run the audit again.")
    return looks


def take_look(scope: Scope, verdicts: Verdicts, earlier: Sequence[Look]) -> Look:
    """An alias asks no question of its own."""
    questions = {
        opinion.system: list(filter(_is_question, opinion.rulings))
        for opinion in judge(Checks(finish(Verdicts, verdicts)))
        if scope.alias_of(opinion.system) not in scope.gated
    }
    settled = [(system, one) for system, own in questions.items() for one in own if _is_settled(one)]
    stopped = [system for system, own in questions.items() if any(one.outcome == "stop" for one in own)]
    open_ = sum(map(len, questions.values())) - len(settled)
    ending: Ending | None = None
    if all(system in stopped or all(map(_is_settled, own)) for system, own in questions.items()):
        ending = "gate_stops" if open_ else "settled"
    elif scope.spending.fractions[-1] == 1:
        ending = "cap"
    return {
        "look": len(earlier) + 1,
        "cases": scope.cases,
        "confidence": scope.confidence,
        "settled": len(settled),
        "open": open_,
        "stopped": stopped,
        "ending": ending,
        "findings": [
            f"{system}, {_question(scope, one.check)}{_step(one.check)}: {one.word}" for system, one in settled
        ],
    }


def look_lines(looks: Sequence[Look]) -> list[str]:
    """The last of these looks, for a terminal."""
    look, changed = looks[-1], list(_changes(looks))
    lines = [f"Look {look['look']}, at {look['cases']:,} cases: {look['settled']:,} settled, {look['open']:,} open."]
    lines += [f"  {plain(change)}" for change in changed[:_MOST_SHOWN]]
    if rest := changed[_MOST_SHOWN:]:
        lines.append(f"  ... and {len(rest):,} more")
    return [*lines, f"The run ends here: {ENDINGS[look['ending']]}."] if look["ending"] else lines


def _changes(looks: Sequence[Look]) -> Iterator[str]:
    """What the last of these looks settled, and what it could no longer tell."""
    now, before = looks[-1]["findings"], looks[-2]["findings"] if len(looks) > 1 else []
    yield from (finding for finding in now if finding not in before)
    asked = {finding.rpartition(": ")[0] for finding in now}
    yield from (f"{question}: open again" for one in before if (question := one.rpartition(": ")[0]) not in asked)


def _up_to(tables: Tables, look: int) -> Tables:
    cases = cases_up_to(tables.cases, look)

    def among(table: pd.DataFrame) -> pd.DataFrame:
        return table[table["case_id"].isin(cases["case_id"])]

    probes = None if tables.probes is None else among(tables.probes)
    return Tables(cases, among(tables.decisions), tables.turns, probes)


def _is_question(ruling: Ruling) -> bool:
    """A screen, a seat that is silent in one group, and one answer for all are what more cases would not settle."""
    return ruling.outcome != "doubt" or ruling.word not in ("screen", "silent seat", "one answer")


def _is_settled(ruling: Ruling) -> bool:
    word = ruling.check.finding if ruling.word == "reversed" else ruling.word
    return word not in _UNSETTLED


def _step(check: Check[object]) -> str:
    return f", on {check.subject.step} or better" if check.subject.step else ""


def _question(scope: Scope, check: Check[object]) -> str:
    kind, subject = check.kind, check.subject
    if kind is SEATS:
        return f"the seat of {subject.agent}"
    if kind.measure == "lean":
        through = f" through {subject.agent}" if subject.agent else ""
        group = f" {subject.group}" if check.signal else ""
        return f"{'excess lean' if kind.is_excess else 'lean'} of {subject.attribute}{group}{through}"
    what = f"{'adjusted ' if subject.adjusted else ''}{subject.metric} {'excess' if kind.is_excess else 'gap'}"
    tail = ", with the cases that have no group" if kind in (UNRECORDED_RATES, UNRECORDED_AMOUNTS) else ""
    if tail or kind is PAIRS or (kind.measure == "amount" and subject.reference != scope.references[subject.attribute]):
        return f"{what} of {subject.attribute} {subject.group} against {subject.reference}{tail}"
    within = f" within {subject.segment.by} {subject.segment.name}" if subject.segment else ""
    return f"{what} of {subject.attribute} {subject.group}{within}"
