"""The opinion that the gate would give on a system, and why."""

from collections.abc import Iterator, Sequence

from fairpanel.document.blocks import Anchor, Link, Tone
from fairpanel.document.formats import number, points
from fairpanel.fairness.metrics import FAVOURABLE_RATE, METRICS
from fairpanel.phrases import counted, listed
from fairpanel.report.gate import Gated, Result
from fairpanel.report.page_one.harm import measures
from fairpanel.report.page_one.words import Answer, capital, measured, people, quoted, sides
from fairpanel.report.reasons import in_points
from fairpanel.report.view import AuditView, Record, grouped
from fairpanel.results.fields import select

STANDINGS: dict[Tone, str] = {
    "alert": "fails the gate",
    "caution": "passes the gate, but is not cleared",
    "clear": "passes the gate",
}
UNSETTLED = ("inconclusive", "undefined")
_MOST_GAPS = 2
_UNMEASURED = "It decided too few cases, in one group or in all, for its decisions to be compared."
_GROUNDS = {
    "gaps": "a gap between groups is beyond the limit",
    "widest": "a gap between groups is beyond the limit",
    "swaps": "{column} itself moves its decisions",
    "emergence": "it is more biased than every one of its members",
    "swap_emergence": "it is more biased than every one of its members",
    "agent_swaps": "its agent “{agent}” is swayed by {column}",
    "abstentions": "a member was mostly silent",
    "controlled": "a gap is beyond the limit between like cases",
    **dict.fromkeys(["amounts", "controlled_amounts"], "a gap in {amount} is beyond the limit"),
    **dict.fromkeys(["segments", "controlled_segments"], "a gap within a segment of {by} is beyond the limit"),
    **dict.fromkeys(
        ["segment_amounts", "controlled_segment_amounts"],
        "a gap in {amount} within a segment of {by} is beyond the limit",
    ),
    "controlled_emergence": "it is more biased than every one of its members",
    "amount_emergence": "it is more biased in {amount} than every one of its members",
}
_DOUBTS = {
    "unconfirmed breach": "a gap looks beyond the limit, though among so many that could be chance",
    "unconfirmed excess": "it looks more biased than every member, though among so many checks that could be chance",
    "explained breach": "a raw gap is beyond the limit, though the credit factors explain it",
    "screen": "a screen flags how much more often one group is refused",
    "reversed": "its gap goes against the group that its worst member favours",
    "silent seat": "a member was mostly silent about one group",
    "directional": "{column} itself moves its decisions",
}


def standing(gated: Gated) -> Tone:
    return "alert" if gated.fails(strict=False) else "caution" if gated.fails(strict=True) else "clear"


def why_this_opinion(view: AuditView, gated: Gated) -> Answer:
    links = [Link(Anchor("gate"))]
    if not gated.is_measured:
        return Answer(_UNMEASURED, links=[Link(Anchor("non_decisions"))])
    if stops := gated.having("stop"):
        grounds = dict.fromkeys(map(ground, stops))
        return Answer(f"{capital(_joined(list(grounds)))}.", " ".join(_breaches(view, stops)), links)
    if doubts := gated.having("doubt"):
        grounds = dict.fromkeys(ground(doubt) for doubt in doubts if doubt.word not in UNSETTLED)
        if unsettled := sum(doubt.word in UNSETTLED for doubt in doubts):
            grounds[f"these cases leave {unsettled:,} of its {counted(len(gated.results), 'check')} unsettled"] = None
        caveat = "Nothing was shown to be beyond its limit, but not all was shown to be within it."
        if any(doubt.word in ("explained breach", "screen") for doubt in doubts):
            caveat = "That is a doubt, which stops a release only under the strict gate."
        return Answer(f"{capital(_joined(list(grounds)))}.", caveat, links)
    titles = list(dict.fromkeys(measured(view, metric) for metric in view.audit["primary"]))
    hollow = ", but it gave every case the same answer" if is_constant(view, gated.system) else ""
    return Answer(f"Every check is within its limit{hollow}.", f"They cover gaps in {listed(titles)}.", links)


def is_constant(view: AuditView, system: str) -> bool:
    """A book of granted loans has one answer too, and its amounts are what is audited."""
    return view.rate(system, None, None, FAVOURABLE_RATE.name)["value"] in (0, 1) and not view.audit["amounts"]


def ground(result: Result) -> str:
    """What kind of thing a stop or a doubt is, as a clause."""
    known = _GROUNDS.get(result.reason.source) if result.outcome == "stop" else _DOUBTS.get(result.word)
    if known is None:
        return f"the gate finds “{result.word}” in {result.reason.source.replace('_', ' ')}"
    return known.format_map(result.reason.record or {})


def _joined(clauses: Sequence[str]) -> str:
    return ", and ".join(filter(None, [", ".join(clauses[:-1]), clauses[-1]]))


def _breaches(view: AuditView, stops: Sequence[Result]) -> Iterator[str]:
    """The widest gaps that stop it, by who is worse off. Those that count people come first."""
    gaps = [stop.reason.record for stop in stops if stop.reason.source == "gaps" and stop.reason.record]
    told = measures(view)
    gaps.sort(
        key=lambda g: (
            g["worse_off"] == g["reference"],
            g["metric"] not in told,
            -abs((g["value"] or g["low"]) - g["tolerance"]),
        )
    )
    for (attribute, worse), own in grouped(gaps[:_MOST_GAPS], lambda gap: (gap["attribute"], gap["worse_off"])).items():
        who = f"{capital(people(attribute, worse))} are behind" if worse else f"Groups of {attribute} differ"
        yield f"{who} {' and '.join(_extent(view, gap) for gap in own)}."
    if more := len(gaps[_MOST_GAPS:]):
        yield f"{counted(more, 'more gap')} {'is' if more == 1 else 'are'} beyond the limit."


def _extent(view: AuditView, gap: Record) -> str:
    what = measured(view, gap["metric"])
    is_among_many = gap["worse_off"] and len(select(view.audit["groups"], attribute=gap["attribute"])) > 2
    whom = f"{people(gap['attribute'], sides(gap)[1])} " if is_among_many else ""
    if METRICS[gap["metric"]].is_ratio:
        return f"{whom}in {what}, by a ratio of {number(gap['value'], 2)} (limit {gap['tolerance']:g})"
    return f"{whom}by {in_points(gap['value'])} in {what} (limit {points(gap['tolerance']).removesuffix('.0')})"


def title(name: str, tone: Tone) -> str:
    return f"{quoted(name)} {STANDINGS[tone]}"
