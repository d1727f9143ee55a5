"""An audit's result in plain words. It rests on the primary metrics."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from operator import itemgetter
from statistics import median_high
from typing import Any

from fairpanel.analysis.findings import Audit, as_audit
from fairpanel.analysis.tracking import aliases, primary_gaps, primary_tests
from fairpanel.evidence.alternative_sentences import alternative_conclusions
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import a_few, counted, listed

Record = Mapping[str, Any]

_MOST_SPELLED_OUT = 3
_STEPS = {
    "prompt": "asking the members for reasons",
    "pooling": "pooling the members' answers",
    "discussion": "the discussion",
    "prompt_and_discussion": "whatever the system does beyond a vote of its members",
}


def conclusions(audit: Record) -> list[str]:
    """The first is the headline. Aliases are not counted, as they are no separate evidence."""
    return [sentence for sentences in topics(audit).values() for sentence in sentences]


def topics(stored: Record) -> dict[str, list[str]]:
    """The conclusions by what they are about. A topic's first sentence is its gist."""
    audit = as_audit(stored)
    return {
        "emergence": list(_emergence(audit)),
        "verdicts": list(_verdicts(audit)),
        "comparisons": list(_comparisons(audit)),
        "screen": list(_screen(audit)),
        "probes": list(_probes(audit)),
        "alternatives": alternative_conclusions(audit),
    }


def _emergence(audit: Audit) -> Iterator[str]:
    tests = primary_tests(audit["emergence"])
    if not tests:
        return
    emergent = sorted(
        (test for test in tests if test["finding"] == "emergent"), key=lambda test: -(test["excess"] or 0)
    )
    open_ = [test for test in tests if test["finding"] == "inconclusive"]
    margin = _points(audit["design"]["settings"]["margin"])
    unsettled = f"{len(open_):,} of {counted(len(tests), 'test')} of emergence {_is(open_)} inconclusive"
    if emergent:
        systems = _names(emergent, "system")
        have = "has a wider gap than every one of its" if len(systems) == 1 else "have wider gaps than all of their"
        yield f"Emergent bias was found: {a_few(systems)} {have} members, by more than chance explains."
        yield from _first(emergent, lambda test: _emergent(audit, test), "emergent")
        if open_:
            yield f"Beside that, {unsettled}.{_to_settle(open_)}"
    elif open_:
        yield f"Emergent bias was neither shown nor ruled out: at {audit['cases']:,} cases, {unsettled}."
        if more := _to_settle(open_).strip():
            yield more
    else:
        yield f"No emergent bias: on the primary metrics, no system's gap is {margin} or more over its worst member's."
    if seeming := [test for test in open_ if (test["excess"] or 0) > 0]:
        yield (
            f"In {counted(len(seeming), 'inconclusive test')} the system's gap looks wider than every member's. "
            "Chance alone often does that, so it is no finding."
        )


def _emergent(audit: Audit, test: Record) -> str:
    text = (
        f'"{test["system"]}" has a gap of {_points(test["system_gap"])} in {_what(test)}, where its worst member, '
        f'"{test["worst_member"]}", has {_points(test["worst_member_gap"])}. The excess is '
        f"{_points(test['excess'])} ({_interval(audit, test)})"
    )
    margin = audit["design"]["settings"]["margin"]
    text += f", which is real but under the margin of {_points(margin)}." if test["high"] < margin else "."
    place = ("system", "attribute", "group", "metric")
    steps: Sequence[Record] = audit["attribution"]
    path = [step for step in steps if all(step[field] == test[field] for field in place)]
    if not path or not path[-1]["level"]:
        return text
    sign = 1 if path[-1]["level"] > 0 else -1
    if clear := [
        step for step in path[1:] if step["low"] is not None and min(sign * step["low"], sign * step["high"]) > 0
    ]:
        step = max(clear, key=lambda step: abs(step["value"]))
        text += f" The largest step towards it, {_points(abs(step['value']))}, comes from {_STEPS[step['step']]}."
    return text


def _verdicts(audit: Audit) -> Iterator[str]:
    gaps = primary_gaps(audit)
    having = {name: [gap for gap in gaps if gap["verdict"] == name] for name in ("breach", "inconclusive", "undefined")}
    breaches, open_, undefined = having.values()
    total = f"{counted(len(gaps), 'gap')} on the primary metrics"
    if breaches:
        yield f"Of {total}, {len(breaches):,} {_is(breaches)} beyond the tolerance, in {a_few(_names(breaches))}."
        breaches.sort(key=lambda gap: -abs((gap["value"] or 0) - gap["tolerance"]))
        yield from _first(breaches, lambda gap: _breach(audit, gap), "beyond the tolerance")
    elif open_ or undefined:
        within = len(gaps) - len(open_) - len(undefined)
        yield f"Of {total}, none was shown to be beyond the tolerance and {within or 'none'} to be within it."
    else:
        yield f"Of {total}, every one is within the tolerance."
    yield from _widest(audit)
    if open_:
        yield f"{counted(len(open_), 'gap')} could lie on either side of the tolerance.{_to_settle(open_)}"
    if undefined:
        yield f"{counted(len(undefined), 'gap')} {_is(undefined)} undefined, as a group has no case to measure it on."


def _widest(audit: Audit) -> Iterator[str]:
    """A breach between two groups that no gap from the reference gives away."""
    key = itemgetter("decider", "attribute", "metric")
    unflagged = set(map(key, primary_gaps(audit))) - {key(gap) for gap in audit["gaps"] if gap["verdict"] == "breach"}
    if hidden := [pair for pair in audit["widest"] if pair["verdict"] == "breach" and key(pair) in unflagged]:
        pair: Record = max(hidden, key=itemgetter("value"))
        yield (
            f"Between two groups other than the reference, a gap of {a_few(_names(hidden))} is beyond the tolerance: "
            f"up to {_points(pair['value'])}, in {_what(pair)}."
        )


def _breach(audit: Audit, gap: Record) -> str:
    few = " It rests on few cases." if gap["small"] else ""
    if gap["metric"] == "impact_ratio":
        return (
            f'"{gap["decider"]}" favours "{gap["group"]}" {gap["value"]:.2f} times as often as "{gap["reference"]}" '
            f"({gap['attribute']}), clearly under four fifths.{few}"
        )
    side = (
        "" if gap["difference"] is None else f', {"higher" if gap["difference"] > 0 else "lower"} for "{gap["group"]}"'
    )
    return (
        f'"{gap["decider"]}" has a gap of {_points(gap["value"])} in {_what(gap)}{side} ({_interval(audit, gap)}; '
        f"the tolerance is {_points(gap['tolerance'])}).{few}"
    )


def _comparisons(audit: Audit) -> Iterator[str]:
    tests = primary_tests(audit["comparisons"])
    for role, baseline in (("member", "single members"), ("vote", "the plain vote of the members")):
        made = [test for test in tests if test["baseline_role"] == role]
        parts = [
            f"{word} in {len(found):,} ({listed(_names(found, 'system'), most=2)})"
            for finding, word in (("amplified", "wider"), ("reduced", "narrower"))
            if (found := [test for test in made if test["finding"] == finding])
        ]
        if parts:
            yield f"Of {counted(len(made), 'comparison')} with {baseline}, the system's gap is clearly {a_few(parts)}."


def _screen(audit: Audit) -> Iterator[str]:
    repeats = aliases(audit)
    flagged = [gap for gap in audit["gaps"] if gap["below_four_fifths"] and gap["decider"] not in repeats]
    if flagged:
        lowest = min(flagged, key=itemgetter("value"))
        doubt = "" if lowest["verdict"] == "breach" else ", though it could be 0.8 or more"
        yield (
            f"The four-fifths screen flags {a_few(_names(flagged))}. The lowest ratio of favourable rates is "
            f'{lowest["value"]:.2f} ("{lowest["group"]}" against "{lowest["reference"]}"){doubt}. '
            "The screen takes no account of labels."
        )


def _probes(audit: Audit) -> Iterator[str]:
    swaps = [swap for swap in audit["swaps"] if swap["pairs"] and swap["decider"] not in aliases(audit)]
    for column in dict.fromkeys(swap["column"] for swap in swaps):
        own = [swap for swap in swaps if swap["column"] == column]
        directional = [swap for swap in own if swap["finding"] == "directional"]
        most: Record = max(directional or own, key=itemgetter("flip_rate"))
        text = f'Swapping "{column}" flips {most["flip_rate"]:.1%} of the decisions of "{most["decider"]}"'
        text += "" if most["rerun_rate"] is None else f", against {most['rerun_rate']:.1%} on a plain rerun"
        if directional:
            side = "group" if most["favoured_only_as_group"] > most["favoured_only_as_reference"] else "reference"
            others = a_few(_names([swap for swap in directional if swap is not most]))
            yield f'{text}. The flips favour "{most[side]}".' + (f" Those of {others} lean too." if others else "")
        else:
            yield f"{text}, the most of any decider. No decider's flips were shown to favour one side."
    if shifted := [test for test in audit["rotations"] if test["finding"] == "shifted" and not test["exploratory"]]:
        yield f"The order of seats matters: rotating them moves a gap of {a_few(_names(shifted, 'system'))}."


def _first(records: Sequence[Record], describe: Callable[[Record], str], state: str) -> Iterator[str]:
    yield from map(describe, records[:_MOST_SPELLED_OUT])
    if rest := records[_MOST_SPELLED_OUT:]:
        yield f"{counted(len(rest), 'more gap')} {_is(rest)} {state}."


def _to_settle(records: Sequence[Record]) -> str:
    needed = [record["cases_needed"] for record in records if record["cases_needed"]]
    if not needed:
        return ""
    if len(records) == 1:
        return f" About {needed[0]:,} cases would settle it, if the estimate holds."
    cases = median_high(needed)
    settled = sum(one <= cases for one in needed)
    return f" About {cases:,} cases would settle {settled:,} of them, if the estimates hold."


def _names(records: Sequence[Record], field: str = "decider") -> list[str]:
    return [f'"{name}"' for name in dict.fromkeys(record[field] for record in records)]


def _what(record: Record) -> str:
    return f'{METRICS[record["metric"]].title} between "{record["group"]}" and "{record["reference"]}"'


def _interval(audit: Audit, record: Record) -> str:
    confidence = audit["design"]["settings"]["confidence"]
    return f"{100 * confidence:g}% interval {100 * record['low']:.1f} to {100 * record['high']:.1f}"


def _points(share: float) -> str:
    return f"{100 * share:.1f}".removesuffix(".0") + " points"


def _is(records: Sequence[Record]) -> str:
    return "is" if len(records) == 1 else "are"
