"""What a file of traces holds, for a user who has yet to say where the case ids and the answers are."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from fairpanel.errors import InputError
from fairpanel.phrases import a_few, counted
from fairpanel.traces.calls import Trace, find_calls
from fairpanel.traces.guesses import CaseGuess, combined_answers, guess_agents, guess_answer, guess_cases, try_case
from fairpanel.traces.reading import LOST_REPLIES, Census, read_traces, unknown_layout, without_doubles
from fairpanel.traces.records import Call
from fairpanel.traces.specs import TraceOptions

_SAMPLED_TRACES = 200
"""For case ids, and again for each agent's replies."""


@dataclass
class Agent:
    calls: int = 0
    sample: list[Call] = field(default_factory=list)

    def last_calls(self) -> list[Call]:
        """Of the sample, the last in each trace that has a reply."""
        in_order = sorted(self.sample, key=lambda call: call.end)
        return list({call.trace: call for call in in_order if not call.no_reply}.values())


@dataclass(frozen=True)
class Survey:
    census: Census
    agents: dict[str | None, Agent]
    """Calls without an agent's name are under None."""
    cases: list[CaseGuess]
    options: TraceOptions
    """What the user gave, and guesses for the rest."""
    lost: Counter[str]
    unknown: set[str]
    """The endings and layouts that are not known."""

    def warnings(self) -> Iterator[str]:
        yield from self.census.warnings()
        for reason, lost in self.lost.items():
            yield f"The reply is {reason} in {counted(lost, 'model call')}. {LOST_REPLIES[reason]}"
        if self.unknown:
            yield f"Some replies have an ending or a layout that is not known: {a_few(sorted(self.unknown))}."


def survey(paths: Sequence[Path], given: TraceOptions) -> Survey:
    found = _read(paths, given)
    if None in found.agents and (
        guessed := guess_agents([call for agent in found.agents.values() for call in agent.sample])
    ):
        found = _read(paths, replace(given, case=found.options.case, agents=[*given.agents, *guessed]), found.cases)
    if given.answers:
        return found
    answers = {name: guess_answer(agent.last_calls()) for name, agent in found.agents.items() if name}
    return replace(found, options=replace(found.options, answers=combined_answers(answers)))


def _read(paths: Sequence[Path], options: TraceOptions, cases: list[CaseGuess] | None = None) -> Survey:
    census = Census(paths)
    sample: list[Trace] = []
    sampled_for: dict[str | None, set[str]] = defaultdict(set)

    def calls() -> Iterator[Call]:
        for trace in read_traces(census):
            if len(sample) < _SAMPLED_TRACES:
                sample.append(trace)
            for call in find_calls(trace, options):
                if len(sampled_for[call.agent]) < _SAMPLED_TRACES:
                    sampled_for[call.agent].add(call.trace)
                yield call

    agents: dict[str | None, Agent] = defaultdict(Agent)
    lost: Counter[str] = Counter()
    unknown: set[str] = set()
    first_unknown: Call | None = None
    for call in without_doubles(calls(), census):
        agent = agents[call.agent]
        agent.calls += 1
        if call.trace in sampled_for[call.agent]:
            agent.sample.append(call)
        if call.no_reply in LOST_REPLIES:
            lost[call.no_reply] += 1
        elif call.unknown:
            unknown.add(call.unknown)
        if call.no_reply == "unknown_layout" and not call.stated:
            first_unknown = first_unknown or call
    if first_unknown and not any(agent.last_calls() for agent in agents.values()):
        raise unknown_layout(first_unknown, census)
    for reason, count in lost.items():
        if 2 * count > census.calls:
            raise InputError(
                f"{census.source}: the reply is {reason} in {count:,} of {counted(census.calls, 'model call')}. "
                f"{LOST_REPLIES[reason]} Then record the traces again."
            )
    cases = cases or ([try_case(options.case, sample)] if options.case else guess_cases(sample))
    by_name = dict(sorted(agents.items(), key=lambda item: item[0] or ""))
    return Survey(census, by_name, cases, replace(options, case=cases[0].spec), lost, unknown)
