"""Cases with no recorded group, and how far they could move a gap."""

from collections.abc import Iterator

from fairpanel.document.blocks import Cell, Paragraph, Section
from fairpanel.document.formats import in_points, number, percent
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import counted
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import TONES, Columns, folded, listing, metric_title
from fairpanel.report.privacy.quotations import WITHHELD
from fairpanel.report.topics.topic import Conclusion, Topic, flagged
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import between, with_verdict
from fairpanel.results.check import Check
from fairpanel.results.kinds import UNRECORDED_AMOUNTS, UNRECORDED_RATES
from fairpanel.results.records import Unrecorded

_ABOUT = (
    "A gap compares only the cases whose group is known, so it can be hidden by leaving the group off some refusals. "
    "Here the cases with no group are assigned in the way that widens each gap most. To be cleared, no gap may then be "
    "beyond its limit, or a person must give a reason why the group is missing."
)


def _size(check: Check[Unrecorded], value: float | None) -> str:
    if check.kind.measure == "amount":
        return "a size that is withheld" if value is None else f"{number(value, 2)} standard deviations"
    return f"a ratio of {number(value, 2)}" if METRICS[check.subject.metric].is_ratio else in_points(value)


def _means(check: Check[Unrecorded]) -> tuple[str, str, str]:
    """What was averaged, and its mean among the cases with no group and among the rest."""
    own, rest = check.record["their_mean"], check.record["others_mean"]
    if check.kind.measure == "amount":
        theirs, others = (WITHHELD if mean is None else number(mean, 2) for mean in (own, rest))
        return f"mean {check.subject.metric}", theirs, others
    return METRICS[check.subject.metric].rates[0].title, percent(own), percent(rest)


def _sentence(view: ResultView, check: Check[Unrecorded]) -> str:
    what, own, rest = _means(check)
    adjusted = "adjusted " if check.subject.adjusted else ""
    is_ratio = check.kind.measure == "rate" and METRICS[check.subject.metric].is_ratio
    value, limit = (number(size, 2) if is_ratio else _size(check, size) for size in (check.value, check.limit))
    return (
        f"With no {check.subject.attribute} recorded, {counted(check.record['cases'], 'case')} had a {what} of {own}, "
        f"against {rest} for the rest. They could put the {adjusted}{'' if is_ratio else 'gap in '}{between(check)} "
        f"at {value}, and the limit is {limit}."
    )


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    ruled = [check for check in with_verdict(view.gated(*TOPIC.kinds), "inconclusive") if check in view.rulings]
    firsts = [own[0] for own in grouped(ruled, lambda check: check.subject.attribute).values()]
    yield Conclusion(TOPIC.name, flagged(view, firsts, "Cases with no group could hide a gap.", _sentence))


def _unchecked(view: ResultView) -> Iterator[str]:
    for attribute in (attribute for attribute in view.audit["attributes"] if attribute["no_group"]):
        yield f"The true group of {counted(attribute['no_group'], 'case')} with no {attribute['attribute']}."


def _section(view: AuditView) -> Section | None:
    if not (checks := view.checks.of(*TOPIC.kinds)):
        return None
    columns: Columns[Check[Unrecorded]] = {
        **cells.places(checks),
        "Metric": lambda check: Cell(metric_title(check), "adjusted" if check.subject.adjusted else ""),
        "With no group": lambda check: Cell(_means(check)[1], counted(check.record["cases"], "case")),
        "The rest": lambda check: _means(check)[2],
        "Gap at worst": lambda check: Cell(_size(check, check.value), check.verdict, TONES[check.verdict]),
    }
    note = "For a ratio, the two middle columns have the favourable rate."
    table = listing("How far they could move each gap", checks, columns, "unrecorded", note)
    return Section("Cases with no group", [Paragraph(_ABOUT), folded(table)])


TOPIC: Topic[Unrecorded] = Topic(
    "unrecorded",
    [UNRECORDED_RATES, UNRECORDED_AMOUNTS],
    ground=lambda check: "a difference could lie among applicants whose group is not recorded",
    sentence=_sentence,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
