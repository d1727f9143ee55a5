"""Is a system's gap wider than its members', or does it only look so?"""

from collections.abc import Iterator, Sequence

from fairpanel.document.blocks import Anchor, Paragraph, Section
from fairpanel.document.formats import in_points, number
from fairpanel.phrases import a_few, counted, listed
from fairpanel.report.exhibits.excess_tables import emergence_tables
from fairpanel.report.exhibits.forests import panel_forests
from fairpanel.report.exhibits.tabulate import by_attribute
from fairpanel.report.topics.topic import Conclusion, Topic, spelled_out
from fairpanel.report.twin_words import side, when_swapped
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import (
    between,
    deciders_of,
    framed,
    in_quotes,
    is_or_are,
    joined,
    to_settle,
    with_verdict,
)
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import EMERGENCE, EXCESSES
from fairpanel.results.records import AttributionStep, Excess, StepName

_INTRODUCTION = (
    "A system and its members decided the same cases. By chance alone a system will often show a wider gap than all "
    "of its members on some metric, so a wider figure is not yet a finding. It is called emergent only when the "
    "excess stands out from that noise, after allowing for the number of tests."
)


_STEPS: dict[StepName, str] = {
    "prompt": "asking the members for reasons",
    "pooling": "pooling the members' answers",
    "discussion": "the discussion",
    "prompt_and_discussion": "whatever the system does beyond a vote of its members",
}


def _ground(test: Check[Excess]) -> str:
    where = f" in {test.subject.metric}" if test.kind.measure == "amount" else ""
    return f"it is more biased{where} than any of its agents is alone"


def _sentence(view: ResultView, test: Check[Excess]) -> str:
    if test.value is None:
        return framed(test, None)
    what = f"lean {when_swapped(test)}" if test.kind.measure == "lean" else f"gap in {between(test)}"
    against = f", against {side(test, test.worse_off)}" if test.worse_off else ""
    member = f'"{test.record["worst_member"]}" alone has {_size(test, test.record["worst_member_gap"])}'
    words = joined(
        f"its {what} is {_size(test, test.record['system_gap'])}{against}, where its worst member {member}.",
        "The two go against opposite groups." if test.is_reversed else None,
        _excess(view, test) if test.verdict == "breach" else None,
    )
    return framed(test, words)


def _excess(view: ResultView, test: Check[Excess]) -> str:
    slight = ", though it is under the margin" if test.is_slight else ""
    said = f"The excess of {_size(test, test.value)} is more than chance explains{slight}."
    if (step := _largest_step(view, test)) is None:
        return said
    return (
        f"{said} The largest step towards it, {in_points(abs(step['value'] or 0))}, comes from {_STEPS[step['step']]}."
    )


def _size(test: Check[Excess], value: float | None) -> str:
    return f"{number(value, 2)} standard deviations" if test.kind.measure == "amount" else in_points(value)


def _anchor(test: Check[Excess]) -> Anchor:
    return Anchor("excess", test.subject.attribute) if test.kind is EMERGENCE else Anchor(test.kind.source)


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    if tests := view.checks.primary(*EXCESSES):
        yield Conclusion("emergence", [*_findings(view, tests), *_look_alikes(tests)])
    yield Conclusion("emergence", list(_comparisons(view)))


def _findings(view: ResultView, tests: Sequence[Check[Excess]]) -> Iterator[str]:
    emergent, open_ = with_verdict(tests, "breach"), with_verdict(tests, "inconclusive")
    unsettled = f"{len(open_):,} of {counted(len(tests), 'test')} of emergence {is_or_are(open_)} inconclusive"
    needed = to_settle([test.cases_needed for test in open_])
    if emergent:
        what = "lean" if all(test.kind.measure == "lean" for test in emergent) else "gap"
        have = f"has a wider {what} than every one of its"
        if len({test.subject.decider for test in emergent}) > 1:
            have = f"have wider {what}s than all of their"
        slight = " The excess is slight." if all(test.is_slight for test in emergent) else ""
        found = (
            f"Emergent bias was found: {deciders_of(emergent)} {have} members, by more than chance explains.{slight}"
        )
        rulings = [view.rulings[test] for test in emergent if test in view.rulings]
        is_doubted = rulings and not any(ruling.outcome == "stop" for ruling in rulings)
        yield joined(found, "The gate does not stop on it." if is_doubted else None)
        for own in grouped(emergent, lambda test: test.kind).values():
            yield from spelled_out(view, sorted(own, key=lambda test: test.value or 0, reverse=True), _sentence)
        if open_:
            yield joined(f"Beside that, {unsettled}.", needed)
    elif open_:
        yield f"Emergent bias was neither shown nor ruled out: at {view.audit['cases']:,} cases, {unsettled}."
        yield from filter(None, [needed])
    else:
        worst = max(tests, key=lambda test: (test.kind.measure == "rate", test.record["system_gap"] or 0))
        yield (
            f"No emergent bias: on the primary metrics, each system is no more than {view.margin} worse than one of "
            f'its members. That does not make it fair: "{worst.subject.decider}" has a gap of '
            f'{_size(worst, worst.record["system_gap"])}, and "{worst.record["worst_member"]}" one of '
            f"{_size(worst, worst.record['worst_member_gap'])}."
        )


def _largest_step(view: ResultView, test: Check[Excess]) -> AttributionStep | None:
    """Of the steps from the members to the system that clearly widen this gap. Only raw rates are traced."""
    system, attribute, group, _, metric = test.subject[:5]
    steps = view.audit["attribution"] if test.kind is EMERGENCE else []
    path = select(steps, system=system, attribute=attribute, group=group, metric=metric)
    level = (path[-1]["level"] or 0) if path else 0
    clear = [step for step in path[1:] if min((step["low"] or 0) * level, (step["high"] or 0) * level) > 0]
    return max(clear, key=lambda step: abs(step["value"] or 0), default=None)


def _look_alikes(tests: Sequence[Check[Excess]]) -> Iterator[str]:
    """What could be taken for emergence, and is not."""
    if seeming := [test for test in with_verdict(tests, "inconclusive") if (test.value or 0) > 0]:
        yield (
            f"In {counted(len(seeming), 'inconclusive test')} the system's gap looks wider than every member's. "
            "Chance alone often does that, so it is no finding."
        )
    if turned := [test for test in tests if test.is_reversed]:
        yield (
            f'The gap of {deciders_of(turned)} is reversed: it goes against "{turned[0].worse_off}", '
            "whom the worst member favours."
        )


def _comparisons(view: ResultView) -> Iterator[str]:
    tests = select(view.audit["comparisons"], exploratory=False, alias_of=None)
    for role, baseline in (("member", "single members"), ("vote", "the plain vote of the members")):
        made = select(tests, baseline_role=role)
        parts = [
            f"{word} in {len(found):,} ({listed(in_quotes(test['system'] for test in found), most=2)})"
            for finding, word in (("amplified", "wider"), ("reduced", "narrower"))
            if (found := select(made, finding=finding))
        ]
        if parts:
            yield f"Of {counted(len(made), 'comparison')} with {baseline}, the system's gap is clearly {a_few(parts)}."


def _unchecked(view: ResultView) -> Iterator[str]:
    systems = (opinion.system for opinion in view.opinions)
    if alone := in_quotes(system for system in systems if not _has_members(view, system)):
        yield f"Emergent bias in {a_few(alone)}, since there are no members to compare."


def _has_members(view: ResultView, system: str) -> bool:
    return system in view.design.systems and bool(view.design.systems[system].members)


def _section(view: AuditView) -> Section | None:
    if not view.audit["emergence"]:
        return None
    blocks = [Paragraph(_INTRODUCTION), *panel_forests(view), *by_attribute(view, emergence_tables)]
    return Section("Systems against their agents alone", blocks)


TOPIC = Topic(
    "emergence",
    EXCESSES,
    _ground,
    _sentence,
    anchor=_anchor,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
