"""Adjusted gaps, amounts and segments in plain words. The gate and the conclusions both quote these."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby, islice
from operator import itemgetter
from typing import Any, TypeVar

from fairpanel.analysis.scope import gated_deciders
from fairpanel.document.formats import interval, number, percent, points_interval
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import a_few, counted
from fairpanel.report.reasons import Reason, in_points
from fairpanel.results.fields import Figure, select, sentences
from fairpanel.results.records import Amount, Audit, OfDecider
from fairpanel.results.review_lists import excesses, is_adjusted, limited

Record = Mapping[str, Any]
OfGated = TypeVar("OfGated", bound=OfDecider)
NOT_LEGAL = "None of this is a legal conclusion: it does not show that discrimination occurred, or that it did not."
_MOST_SPELLED_OUT = 3


def review_reason(source: str, record: Record) -> Reason:
    """For a record of any list of the review."""
    adjusted = is_adjusted(source, record)
    subject = [
        *([f"{record['by']} {record['segment']}"] if "by" in record else []),
        ("adjusted " if adjusted else "") + (record.get("amount") or record["metric"]),
        f"{record['attribute']} {record['group']} against {record['reference']}",
    ]
    if "excess" in record:
        name, value, words = "excess over the worst member", record["excess"], _excess(record)
    elif "amount" in record:
        name, value, words = "standardised difference", record["standardised"], _amount(record)
    else:
        name, value, words = "ratio" if METRICS[record["metric"]].is_ratio else "gap", record["value"], _gap(record)
    limit = f", limit {record['tolerance']:g}" if "tolerance" in record else ""
    span = "" if record["low"] is None or record["high"] is None else f" ({record['low']:.3f} to {record['high']:.3f})"
    figures = f"{', '.join(subject)}: {name} {'undefined' if value is None else f'{value:.3f}'}{span}{limit}"
    where = [f'within {record["by"]} "{record["segment"]}"'] if "by" in record else []
    opening = ", ".join([*where, *(["with the controls allowed for"] if adjusted else [])])
    text = f"{opening}, {words}" if opening else words
    if value is None:
        text = sentences(f"{opening}:" if opening else None, record["note"] or "It is undefined.") or ""
    elif record.get("verdict", record.get("finding")) == "inconclusive":
        text = f"{text} {record['note'] or 'More cases would settle it.'}"
    return Reason(text[0].upper() + text[1:], figures, source, record)


def review_conclusions(audit: Audit) -> Iterator[str]:
    gated = gated_deciders({one["decider"]: one["role"] for one in audit["deciders"] if not one["alias_of"]})

    def own(records: Sequence[OfGated]) -> list[OfGated]:
        return [one for one in records if one["decider"] in gated]

    yield from _adjusted(own(audit["controlled"]), favourable=audit["design"]["favourable"])
    yield from _amounts(own(audit["amounts"]), own(audit["controlled_amounts"]))
    found = [entry for entry in excesses(audit) if entry[1]["system"] in gated and entry[1]["finding"] == "emergent"]
    for _, tests in groupby(found, key=itemgetter(0)):
        for source, test in islice(tests, _MOST_SPELLED_OUT):
            yield f'Emergent bias was found in "{test["system"]}". {review_reason(source, test).words}'
    judged = [entry for entry in limited(audit) if entry[1]["decider"] in gated]
    for by in dict.fromkeys(gap["by"] for gap in audit["segments"]):
        yield from _segments(by, [entry for entry in judged if entry[1].get("by") == by])


def amount_text(value: Figure, deviation: Figure, *, signed: bool = False) -> str:
    """With about three digits of the amount's standard deviation."""
    return number(value, amount_digits(deviation), signed=signed)


def amount_digits(deviation: Figure) -> int:
    return next((digits for digits in range(6) if (deviation or 1) * 10**digits >= 100), 6)


def _adjusted(gaps: Sequence[Record], *, favourable: bool) -> Iterator[str]:
    """The gaps that are not 0, or that the controls explain. Breaches come first, then the most adverse raw gaps."""
    defined = [gap for gap in gaps if gap["low"] is not None]
    notable = [gap for gap in defined if gap["low"] > 0 or gap["explains"]] or defined
    notable.sort(key=lambda gap: -gap["raw_difference"] * METRICS[gap["metric"]].harm(favourable))
    notable.sort(key=lambda gap: (gap["verdict"] != "breach", gap["small"]))
    for gap in notable[:_MOST_SPELLED_OUT]:
        span = points_interval(gap["difference_low"], gap["difference_high"], signed=True)
        ending = {"breach": "beyond the tolerance", "within": "within the tolerance"}.get(
            gap["verdict"], "inconclusive"
        )
        yield (
            f'For "{gap["decider"]}", the {METRICS[gap["metric"]].title} of "{gap["group"]}" is '
            f'{_signed(gap["raw_difference"])} than that of "{gap["reference"]}", and {_signed(gap["difference"])} '
            f"with the controls allowed for ({span}). The adjusted gap is {ending}."
        )
    if undefined := select(gaps, verdict="undefined"):
        yield f"Of {counted(len(gaps), 'adjusted gap')}, {len(undefined):,} cannot be given. The tables say why."


def _amounts(raw: Sequence[Amount], adjusted: Sequence[Amount]) -> Iterator[str]:
    for name in dict.fromkeys(record["amount"] for record in raw):
        own = select(raw, amount=name)
        breaches = [
            (source, record)
            for source, records in (("amounts", raw), ("controlled_amounts", adjusted))
            for record in select(records, amount=name, verdict="breach")
        ]
        if not breaches:
            within = len(select(own, verdict="within"))
            yield f"Of {counted(len(own), 'gap')} in {name}, {_none_beyond(within)}."
        for source, record in breaches[:_MOST_SPELLED_OUT]:
            yield f'"{record["decider"]}" is beyond the tolerance on {name}. {review_reason(source, record).words}'


def _segments(by: str, judged: Sequence[tuple[str, Record]]) -> Iterator[str]:
    breaches = sorted(
        (entry for entry in judged if entry[1]["verdict"] == "breach"), key=lambda entry: entry[1]["p_breach"] or 1
    )
    total = f"Of {counted(len(judged), 'gap')} within the segments of {by}"
    if not breaches:
        within = sum(one["verdict"] == "within" for _, one in judged)
        yield f"{total}, {_none_beyond(within)}."
        return
    names = a_few(list(dict.fromkeys(f'"{one["segment"]}"' for _, one in breaches)))
    yield f"{total}, {len(breaches):,} {'is' if len(breaches) == 1 else 'are'} beyond the tolerance, in {names}."
    yield f'The clearest is that of "{breaches[0][1]["decider"]}". {review_reason(*breaches[0]).words}'


def _none_beyond(within: int) -> str:
    return f"none was shown to be beyond the tolerance and {within or 'none'} to be within it"


def _signed(difference: float) -> str:
    return f"{in_points(abs(difference))} {'lower' if difference < 0 else 'higher'}"


def _gap(gap: Record) -> str:
    metric = METRICS[gap["metric"]]
    if gap["value"] is None:
        return ""
    if metric.is_ratio:
        what = f'the {metric.title} of "{gap["group"]}" to "{gap["reference"]}"'
        return f"{what} is {gap['value']:.2f}, and the limit is {gap['tolerance']:g}."
    raw = f" The raw gap is {in_points(abs(gap['raw_difference']))}." if gap.get("raw_difference") is not None else ""
    against = f' "{gap["worse_off"]}" is worse off.' if gap["worse_off"] else ""
    return (
        f'the gap in {metric.title} between "{gap["group"]}" and "{gap["reference"]}" is {in_points(gap["value"])}, '
        f"and the limit is {in_points(gap['tolerance'])}.{against}{raw}"
    )


def _amount(gap: Record) -> str:
    if gap["difference"] is None:
        return ""
    size, base = abs(gap["difference"]), gap["reference_mean"]
    share = f", or {percent(size / base, 0)}," if base and base > gap["deviation"] / 2 else ""
    span = interval(gap["difference_low"], gap["difference_high"], amount_digits(gap["deviation"]), signed=True)
    against = f' "{gap["worse_off"]}" is worse off.' if gap["worse_off"] else ""
    return (
        f'the mean {gap["amount"]} of "{gap["group"]}" is {amount_text(size, gap["deviation"])}{share} '
        f'{"lower" if gap["difference"] < 0 else "higher"} than that of "{gap["reference"]}" ({span}). That is '
        f"{abs(gap['standardised']):.2f} standard deviations, and the limit is {gap['tolerance']:g}.{against}"
    )


def _excess(test: Record) -> str:
    if test["excess"] is None:
        return ""
    what = test["amount"] if "amount" in test else METRICS[test["metric"]].title
    own, worst = (
        f"{test[name]:.2f} standard deviations" if "amount" in test else in_points(test[name])
        for name in ("system_gap", "worst_member_gap")
    )
    ending = " That is more than any member has, by more than chance explains." if test["finding"] == "emergent" else ""
    reversal = " The two go against opposite groups." if test["reversed"] else ""
    return (
        f'its gap in {what} between "{test["group"]}" and "{test["reference"]}" is {own}, where its worst member '
        f'"{test["worst_member"]}" alone has {worst}.{reversal}{ending}'
    )
