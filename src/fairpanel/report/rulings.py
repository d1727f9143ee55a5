"""The gate's opinions and rulings in words. Each check is told by its own topic."""

from collections.abc import Callable, Iterator, Sequence

from fairpanel.document.blocks import Anchor, Cell, Table, Tone
from fairpanel.fairness.methods import METHOD
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import listed
from fairpanel.report.exhibits.tabulate import MOST_ROWS
from fairpanel.report.topics import emergence, swaps, topic_of, topics_led_by
from fairpanel.report.topics.controls import given_by_controls
from fairpanel.report.view import ResultView, grouped
from fairpanel.report.words import capital, counting, joined, quoted, why_no_stop
from fairpanel.results.check import Check, Measure
from fairpanel.results.opinions import Opinion, Outcome, Ruling, Standing
from fairpanel.settings.audit import LABEL

STANDING_TONES: dict[Standing, Tone] = {"stopped": "alert", "not cleared": "caution", "cleared": "clear"}
_OUTCOME_TONES: dict[Outcome, Tone] = {"stop": "alert", "doubt": "caution", "clear": "clear"}
UNMEASURED = "It decided too few cases, in one group or in all, for its decisions to be compared."
_DOUBTS = {
    "unconfirmed breach": "a difference looks larger than is allowed, but could be chance",
    "unconfirmed excess": "it looks more biased than any of its agents is alone, but that could be chance",
    "explained breach": "groups differ by more than is allowed, though the credit factors explain it",
    "disparity": "one group is accepted less often than is allowed",
    "threshold": "one credit factor gives all its answers, so similar files cannot be compared",
    "few blocks": "too few names or wordings were tried to speak for a group",
    "reversed": "it goes against the group that its worst agent favours",
}
_FIGURES: dict[Measure, str] = {"rate": "gap", "amount": "standardised difference", "lean": "lean", "share": "share"}


def headline(opinion: Opinion) -> str:
    return f"{quoted(opinion.system)} is {opinion.standing}"


def grounds(opinion: Opinion, most: int | None = None) -> str | None:
    """Why a system is stopped or in doubt, in one sentence. Faults beyond the first `most` are only counted."""
    if not (opinion.is_measured or opinion.having("stop")):
        return UNMEASURED
    rulings = opinion.having("stop") or opinion.having("doubt")
    clauses = _faults([ruling for ruling in rulings if not ruling.is_unsettled])
    if most and len(clauses) > most + 1:
        clauses[most:] = [f"it has {len(clauses) - most:,} more faults"]
    if unsettled := sum(ruling.is_unsettled for ruling in rulings):
        some = f"{unsettled:,} of its {len(opinion.rulings):,} tests could not be settled"
        clauses.append(some if unsettled < len(opinion.rulings) else "none of its tests could be settled")
    if not (opinion.is_current or opinion.having("stop")):
        clauses.append("an earlier method left some tests out")
    return capital(", and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))) + "." if clauses else None


def _faults(rulings: Sequence[Ruling]) -> list[str]:
    """Each kind of fault once, at the first step that has it. A lower step is named once, after its last fault."""
    first = (min(own, key=lambda one: bool(one.check.subject.step)) for own in grouped(rulings, _fault).values())
    steps = grouped(first, lambda one: one.check.subject.step)
    clauses = [_fault(one) for one in steps.pop(None, [])]
    return clauses + [" and ".join([*map(_fault, own[:-1]), ground(own[-1])]) for own in steps.values()]


def ground(ruling: Ruling) -> str:
    """What kind of thing a stop or a doubt is, as a clause."""
    step = ruling.check.subject.step
    return _fault(ruling) + (f" when it comes to who gets {quoted(step)} or better" if step else "")


def _fault(ruling: Ruling) -> str:
    if ruling.word == "explained breach" and ruling.reasons == (LABEL,):
        return "groups differ by more than is allowed, though the true answers on file explain it"
    return _DOUBTS.get(ruling.word) or topic_of(ruling.check).ground(ruling.check)


def in_words(view: ResultView, check: Check[object]) -> str:
    said = given_by_controls(check) or topic_of(check).sentence(view.at(check.subject.step), check)
    return joined(None if view.step else counting(check.subject.step), said, why_no_stop(view, check))


def in_figures(check: Check[object]) -> str:
    """One terse line: what was measured, the estimate with its interval, and the limit."""
    subject, measure = check.subject, check.kind.measure
    parts = [
        subject.step and f"{subject.step} or better",
        subject.segment and f"{subject.segment.by} {subject.segment.name}",
        f"adjusted {subject.metric}" if subject.adjusted else subject.metric,
        subject.agent and f"agent {subject.agent}",
        subject.reference and f"{subject.attribute} {subject.group} against {subject.reference}",
    ]
    name = "ratio" if measure == "rate" and METRICS[subject.metric].is_ratio else _FIGURES[measure]
    figure = "undefined" if check.value is None else f"{check.value:.3f}"
    if None not in (check.value, check.low, check.high):
        figure += f" ({check.low:.3f} to {check.high:.3f})"
    limit = f", limit {check.limit:g}" if check.limit else ""
    what = "excess over the worst member" if check.kind.is_excess else name
    what = f"{what} at worst" if check.kind.source == "unrecorded" else what
    return f"{', '.join(filter(None, parts))}: {what} {figure}{limit}"


def rulings_table(view: ResultView, title: str, is_listed: Callable[[Ruling], object]) -> Table:
    """Of every system, the gravest first."""
    found = [(one.system, ruling) for one in view.pressing_opinions for ruling in filter(is_listed, one.rulings)]
    found.sort(key=lambda entry: (list(_OUTCOME_TONES).index(entry[1].outcome), entry[1].is_unsettled))
    rows: list[list[str | Cell]] = [
        [
            system,
            Cell(outcome, word, _OUTCOME_TONES[outcome], target=None if view.step else behind(check)),
            Cell(in_words(view, check), in_figures(check)),
        ]
        for system, (outcome, word, check, _) in found[:MOST_ROWS]
    ]
    note = f"These are the {MOST_ROWS} most pressing of {len(found):,}." if len(found) > MOST_ROWS else ""
    return Table(title, ["System", "Result", "Reason"], rows, note)


def behind(check: Check[object]) -> Anchor:
    """The table that holds a check's record."""
    return Anchor("steps") if check.subject.step else topic_of(check).anchor(check)


def not_checked(view: ResultView) -> Iterator[str]:
    """What the gate's opinions do not cover."""
    if view.method.number < METHOD.number:
        yield (
            f"All that method {METHOD.number} adds, such as cases with no group and penalties between like cases. This "
            f"audit was made by method {view.method.number}: run it again."
        )
    for topic in topics_led_by(swaps.TOPIC, emergence.TOPIC):
        yield from topic.unchecked(view)
    yield from _below_the_best(view)
    if view.adverse_only and view.attributes:
        yield "Gaps in favour of a group, and gaps between two groups that are not the reference."
        for one in view.audit["attributes"]:
            if view.design.settings.groups[one["attribute"]].reference is None:
                yield (
                    f"Any gap against {quoted(one['reference'])} ({one['attribute']}). It is the reference only "
                    "because it is the largest group, so declare the reference that you mean."
                )
    yield f"Any attribute but {listed(view.audited_by)}."


def _below_the_best(view: ResultView) -> Iterator[str]:
    if view.checks.lower and view.design.systems:
        best = quoted(view.design.outcomes[0])
        yield f"In which round a gap below {best} arose, or which alternative would narrow it."
