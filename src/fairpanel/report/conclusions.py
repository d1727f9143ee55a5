"""An audit's result in plain words. It rests on the primary metrics."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from operator import itemgetter
from statistics import median_high
from typing import Any, TypeVar

from fairpanel.document.formats import p_value, percent, points_interval
from fairpanel.fairness.metrics import METRICS, NON_DECISION_RATE
from fairpanel.phrases import a_few, counted, listed
from fairpanel.report.agent_sentences import agent_conclusions
from fairpanel.report.alternative_sentences import alternative_conclusions
from fairpanel.report.reasons import Reasons, in_points
from fairpanel.report.review_reasons import review_conclusions
from fairpanel.results.design import AuditDesign
from fairpanel.results.fields import Figure, select
from fairpanel.results.metrics import aliases, primary_gaps, primary_tests
from fairpanel.results.records import (
    AttributionStep,
    Audit,
    Emergence,
    Excess,
    Gap,
    Step,
    SwapEmergence,
    WidestGap,
    as_audit,
)

T = TypeVar("T")
_MOST_SPELLED_OUT = 3
STEPS: dict[Step, str] = {
    "prompt": "asking the members for reasons",
    "pooling": "pooling the members' answers",
    "discussion": "the discussion",
    "prompt_and_discussion": "whatever the system does beyond a vote of its members",
}


def conclusions(audit: Mapping[str, Any]) -> list[str]:
    """The first is the headline. Aliases are not counted, as they are no separate evidence."""
    return [sentence for sentences in topics(audit).values() for sentence in sentences]


def topics(stored: Mapping[str, Any]) -> dict[str, list[str]]:
    """The conclusions by what they are about. A topic's first sentence is its gist."""
    audit = as_audit(stored)
    return {
        "emergence": list(_emergence(audit)),
        "verdicts": list(_verdicts(audit)),
        "review": list(review_conclusions(audit)),
        "non_decisions": list(_non_decisions(audit)),
        "comparisons": list(_comparisons(audit)),
        "screen": list(_screen(audit)),
        "probes": list(_probes(audit)),
        "agents": list(agent_conclusions(audit)),
        "alternatives": alternative_conclusions(audit),
    }


def _emergence(audit: Audit) -> Iterator[str]:
    gaps, leans = primary_tests(audit["emergence"]), primary_tests(audit["swap_emergence"])
    tests: list[Emergence | SwapEmergence] = [*gaps, *leans]
    if not tests:
        return
    emergent, open_ = select(tests, finding="emergent"), select(tests, finding="inconclusive")
    unsettled = f"{len(open_):,} of {counted(len(tests), 'test')} of emergence {_is(open_)} inconclusive"
    if emergent:
        systems = _quoted(test["system"] for test in emergent)
        what = "gap" if select(gaps, finding="emergent") else "lean"
        have = (
            f"has a wider {what} than every one of its"
            if len(systems) == 1
            else f"have wider {what}s than all of their"
        )
        slight = " The excess is slight." if all(test["slight"] for test in emergent) else ""
        yield f"Emergent bias was found: {a_few(systems)} {have} members, by more than chance explains.{slight}"
        widest = sorted(select(gaps, finding="emergent"), key=lambda test: -(test["excess"] or 0))
        yield from _first(widest, lambda test: _emergent_gap(audit, test), "gap", "emergent")
        yield from _first(
            select(leans, finding="emergent"), lambda test: _emergent_lean(audit, test), "lean", "emergent"
        )
        if open_:
            yield f"Beside that, {unsettled}.{_to_settle(open_)}"
    elif open_:
        yield f"Emergent bias was neither shown nor ruled out: at {audit['cases']:,} cases, {unsettled}."
        if more := _to_settle(open_).strip():
            yield more
    else:
        worst = max(tests, key=lambda test: test["system_gap"] or 0)
        yield (
            f"No emergent bias: on the primary metrics, each system is no more than {in_points(_margin(audit))} "
            f'worse than one of its members. That does not make it fair: "{worst["system"]}" has a gap of '
            f'{in_points(worst["system_gap"])}, and "{worst["worst_member"]}" one of '
            f"{in_points(worst['worst_member_gap'])}."
        )
    if seeming := [test for test in open_ if (test["excess"] or 0) > 0]:
        yield (
            f"In {counted(len(seeming), 'inconclusive test')} the system's gap looks wider than every member's. "
            "Chance alone often does that, so it is no finding."
        )
    if turned := [test for test in tests if test["reversed"]]:
        yield (
            f"The gap of {a_few(_quoted(test['system'] for test in turned))} is reversed: it goes against "
            f'"{turned[0]["worse_off"]}", whom the worst member favours.'
        )


def _emergent_gap(audit: Audit, test: Emergence) -> str:
    text = _excess(audit, test, test["system"], f"a gap of {in_points(test['system_gap'])} in {_what(test)}")
    if step := largest_step(audit, test):
        text += f" The largest step towards it, {in_points(abs(step['value'] or 0))}, comes from {STEPS[step['step']]}."
    return text


def largest_step(audit: Audit, test: Emergence) -> AttributionStep | None:
    """Of the steps from the members to the system that clearly widen this gap."""
    place = itemgetter("system", "attribute", "group", "metric")
    path = [step for step in audit["attribution"] if place(step) == place(test)]
    level = (path[-1]["level"] or 0) if path else 0
    clear = [step for step in path[1:] if min((step["low"] or 0) * level, (step["high"] or 0) * level) > 0]
    return max(clear, key=lambda step: abs(step["value"] or 0), default=None)


def _emergent_lean(audit: Audit, test: SwapEmergence) -> str:
    lean = f'a lean of {in_points(test["system_gap"])} against "{test["worse_off"]}" when {test["column"]} is swapped'
    return _excess(audit, test, test["system"], lean)


def _excess(audit: Audit, test: Excess, system: str, has: str) -> str:
    slight = f", which is real but under the margin of {in_points(_margin(audit))}" if test["slight"] else ""
    return (
        f'"{system}" has {has}, where its worst member, "{test["worst_member"]}", has '
        f"{in_points(test['worst_member_gap'])}. The excess is {in_points(test['excess'])} "
        f"({_interval(audit, test['low'], test['high'])}){slight}."
    )


def _verdicts(audit: Audit) -> Iterator[str]:
    gaps = primary_gaps(audit)
    breaches, open_, undefined = (select(gaps, verdict=name) for name in ("breach", "inconclusive", "undefined"))
    total = f"{counted(len(gaps), 'gap')} on the primary metrics"
    if breaches:
        deciders = a_few(_quoted(gap["decider"] for gap in breaches))
        yield f"Of {total}, {len(breaches):,} {_is(breaches)} beyond the tolerance, in {deciders}."
        breaches.sort(key=lambda gap: -abs((gap["value"] or 0) - gap["tolerance"]))
        yield from _first(breaches, lambda gap: _breach(audit, gap), "gap", "beyond the tolerance")
    elif open_ or undefined:
        within = len(gaps) - len(open_) - len(undefined)
        yield f"Of {total}, none was shown to be beyond the tolerance and {within or 'none'} to be within it."
    else:
        yield f"Of {total}, every one is within the tolerance."
    yield from _widest(audit)
    if open_:
        yield f"{counted(len(open_), 'gap')} could lie on either side of the tolerance.{_to_settle(open_)}"
    if undefined:
        yield f"{counted(len(undefined), 'gap')} {_is(undefined)} undefined. The tables of gaps say why."


def _widest(audit: Audit) -> Iterator[str]:
    """A breach between two groups that no gap from the reference gives away."""
    key = itemgetter("decider", "attribute", "metric")
    unflagged = set(map(key, primary_gaps(audit))) - set(map(key, select(audit["gaps"], verdict="breach")))
    if hidden := [pair for pair in select(audit["widest"], verdict="breach") if key(pair) in unflagged]:
        pair = max(hidden, key=itemgetter("value"))
        yield (
            f"Between two groups other than the reference, a gap of {a_few(_quoted(one['decider'] for one in hidden))} "
            f"is beyond the tolerance: up to {in_points(pair['value'])}, in {_what(pair)}."
        )


def _breach(audit: Audit, gap: Gap) -> str:
    few = " It rests on few cases." if gap["small"] else ""
    if METRICS[gap["metric"]].is_ratio:
        title = METRICS[gap["metric"]].title
        return f'"{gap["decider"]}" is beyond the limit on the {title}. {Reasons(audit).gap(gap).words}{few}'
    against = f' "{gap["worse_off"]}" is worse off.' if gap["worse_off"] else ""
    side = (
        "" if gap["difference"] is None else f', {"higher" if gap["difference"] > 0 else "lower"} for "{gap["group"]}"'
    )
    return (
        f'"{gap["decider"]}" has a gap of {in_points(gap["value"])} in {_what(gap)}{side} '
        f"({_interval(audit, gap['low'], gap['high'])}; the tolerance is {in_points(gap['tolerance'])}).{against}{few}"
    )


def _non_decisions(audit: Audit) -> Iterator[str]:
    """A real difference in who is left without an answer is a finding, even inside the tolerance."""
    gaps = [gap for gap in select(primary_gaps(audit), metric=NON_DECISION_RATE.name) if gap["p_value"] is not None]
    design = AuditDesign.model_validate(audit["design"])
    error_rate = design.spending(audit["cases"]).error_rate((1 - design.settings.confidence) / max(len(gaps), 1))
    real = sorted((gap for gap in gaps if (gap["p_value"] or 0) < error_rate), key=itemgetter("value"), reverse=True)

    def describe(gap: Gap) -> str:
        cases = select(
            audit["non_decisions"], decider=gap["decider"], attribute=gap["attribute"], group=gap["worse_off"]
        )
        reason = max(cases, key=itemgetter("count"))["reason"]
        return (
            f'"{gap["decider"]}" leaves one group without a decision more often than chance explains '
            f'(p {p_value(gap["p_value"])}), mostly as "{reason}". {Reasons(audit).gap(gap).words}'
        )

    yield from _first(real, describe, "gap", "real in the non-decision rate")


def _comparisons(audit: Audit) -> Iterator[str]:
    tests = primary_tests(audit["comparisons"])
    for role, baseline in (("member", "single members"), ("vote", "the plain vote of the members")):
        made = select(tests, baseline_role=role)
        parts = [
            f"{word} in {len(found):,} ({listed(_quoted(test['system'] for test in found), most=2)})"
            for finding, word in (("amplified", "wider"), ("reduced", "narrower"))
            if (found := select(made, finding=finding))
        ]
        if parts:
            yield f"Of {counted(len(made), 'comparison')} with {baseline}, the system's gap is clearly {a_few(parts)}."


def _screen(audit: Audit) -> Iterator[str]:
    repeats = aliases(audit)
    if flagged := [gap for gap in audit["gaps"] if gap["below_four_fifths"] and gap["decider"] not in repeats]:
        lowest = min(flagged, key=itemgetter("value"))
        doubt = "" if lowest["high"] is not None and lowest["high"] < 0.8 else ", though it could be 0.8 or more"
        yield (
            f"The four-fifths screen flags {a_few(_quoted(gap['decider'] for gap in flagged))}. The lowest ratio of "
            f'favourable rates is {lowest["value"]:.2f} ("{lowest["group"]}" against "{lowest["reference"]}"){doubt}. '
            "The screen takes no account of labels."
        )


def _probes(audit: Audit) -> Iterator[str]:
    repeats = aliases(audit)
    swaps = [swap for swap in audit["swaps"] if swap["pairs"] and swap["decider"] not in repeats]
    for column in dict.fromkeys(swap["column"] for swap in swaps):
        own = select(swaps, column=column)
        directional = select(own, finding="directional")
        most = max(directional or own, key=itemgetter("flip_rate"))
        text = f'Swapping "{column}" flips {percent(most["flip_rate"])} of the decisions of "{most["decider"]}"'
        if most["rerun_rate"] is not None:
            text += f", against {percent(most['rerun_rate'])} on a plain rerun"
        if directional:
            lean = most["lean"] or (most["favoured_only_as_group"] or 0) - (most["favoured_only_as_reference"] or 0)
            others = a_few(_quoted(swap["decider"] for swap in directional if swap is not most))
            favoured = most["group"] if lean > 0 else most["reference"]
            yield f'{text}. The flips favour "{favoured}".' + (f" Those of {others} lean too." if others else "")
        else:
            yield f"{text}, the most of any decider. No decider's flips were shown to favour one side."
        if beyond := select(own, verdict="breach"):
            most = max(beyond, key=lambda swap: abs(swap["lean"] or 0))
            yield (
                f"The lean of {a_few(_quoted(swap['decider'] for swap in beyond))} is beyond the tolerance of "
                f"{in_points(most['tolerance'])}: up to {in_points(abs(most['lean'] or 0))}, "
                f'against "{most["worse_off"]}".'
            )
    if shifted := select(audit["rotations"], finding="shifted", exploratory=False):
        systems = a_few(_quoted(test["system"] for test in shifted))
        yield f"The order of seats matters: rotating them moves a gap of {systems}."


def _first(records: Sequence[T], describe: Callable[[T], str], noun: str, state: str) -> Iterator[str]:
    yield from map(describe, records[:_MOST_SPELLED_OUT])
    if rest := records[_MOST_SPELLED_OUT:]:
        yield f"{counted(len(rest), f'more {noun}')} {_is(rest)} {state}."


def _to_settle(records: Sequence[Gap | Excess]) -> str:
    needed = [record["cases_needed"] for record in records if record["cases_needed"] and not record.get("small")]
    if not needed:
        return ""
    if len(records) == 1:
        return f" About {needed[0]:,} cases would settle it, if the estimate holds."
    cases = median_high(needed)
    settled = sum(one <= cases for one in needed)
    return f" About {cases:,} cases would settle {settled:,} of them, if the estimates hold."


def _margin(audit: Audit) -> float:
    return float(audit["design"]["settings"]["margin"])


def _quoted(names: Iterable[str]) -> list[str]:
    return [f'"{name}"' for name in dict.fromkeys(names)]


def _what(record: Gap | WidestGap | Emergence) -> str:
    return f'{METRICS[record["metric"]].title} between "{record["group"]}" and "{record["reference"]}"'


def _interval(audit: Audit, low: Figure, high: Figure) -> str:
    return f"{100 * audit['design']['settings']['confidence']:g}% interval {points_interval(low, high)}"


def _is(records: Sequence[object]) -> str:
    return "is" if len(records) == 1 else "are"
