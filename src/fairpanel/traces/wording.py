"""What `fairpanel traces` prints, line by line. Whoever prints a line must pass it through `plain`."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

from fairpanel.phrases import a_few, counted
from fairpanel.traces.answers import read_answer
from fairpanel.traces.calls import TRACE_ID, excerpt
from fairpanel.traces.log import Conversion, Tally
from fairpanel.traces.survey import Survey
from fairpanel.workspace.programs import typed

_FAVOURABLE = ("approve", "approved", "accept", "accepted", "grant", "granted")
_SHOWN_AGENTS = 30
_SHOWN_IDS = 4
_SHOWN_REPLIES = 3
_SHOWN_VALUES = 6


def describe_survey(survey: Survey) -> Iterator[str]:
    yield survey.census.headline()
    yield from survey.census.notes()
    yield "\nAgents, with sample replies:"
    for name in list(survey.agents)[:_SHOWN_AGENTS]:
        yield f"  {name or '(no name)'}: {counted(survey.agents[name].calls, 'call')}"
        yield from _samples(survey, name)
    if len(survey.agents) > _SHOWN_AGENTS:
        yield f"  and {len(survey.agents) - _SHOWN_AGENTS:,} more"
    yield "\nLikely case ids:"
    for guess in survey.cases[:_SHOWN_IDS]:
        examples = ", ".join(excerpt(case, 40) for case in guess.examples[:3])
        yield f"  {guess.spec}  finds {examples or 'no single id'} (in {guess.share:.0%} of the sampled calls)"
    yield from _warnings(survey.warnings())
    yield ""
    if survey.options.case == TRACE_ID:
        yield "Each trace is taken as one case, so your table of groups needs the trace ids."
    if None in survey.agents:
        yield "Some calls have no agent's name. Add --agent NAME=PATTERN, with a pattern over each one's instructions."
    elif not survey.options.answers:
        yield "No answer was recognised. Add --answer with the path or pattern, such as --answer 're:Verdict: (\\w+)'."
    elif not survey.cases[0].examples:
        yield "That --case finds no single id. Leave it out to see likely ones."
    else:
        yield "Check the ids and answers above, then write the log:"
        flags = [f"{flag} {typed(value)}" for flag, value in survey.options.flags()]
        files = typed(*survey.census.paths)
        yield f"  fairpanel traces {files} {' '.join(flags)} --out {_unused_name()}"


def describe_conversion(conversion: Conversion, out: Path) -> Iterator[str]:
    yield conversion.census.headline()
    yield from conversion.notes()
    yield f"\nWrote {counted(conversion.cases, 'case')} to {out}:"
    values: Counter[str] = Counter()
    for name, tally in sorted(conversion.deciders.items()):
        values += tally.decisions
        yield f"  {name}: {_counts(tally.decisions) or 'no decision'}"
        yield from _details(tally, conversion.cases)
    yield from _warnings(conversion.warnings())
    yield ""
    if len(values) > 2:
        yield "There are more than two answers. Assign each with --positive, --negative or --non-decision."
    favourable = next((value for value in _FAVOURABLE if value in values), "VALUE")
    yield "Next, audit it. CASES.csv is your table with a case_id column, and COLUMN is the attribute to compare by:"
    final = _likely_final(conversion)
    layout = f"--final {typed(final)}" if final else "--decision decision --decider decider"
    rest = f"--join CASES.csv --group COLUMN --favourable {favourable}"
    yield f"  fairpanel audit {typed(out)} {layout} {rest}"
    if final:
        yield "Check that --final names the agent whose answer is the decision."
    else:
        yield "If one agent's answer is the decision, add --final AGENT to judge that one and see who heard whom."
    if favourable == "VALUE":
        yield "VALUE is the answer that the person would want."


def _likely_final(conversion: Conversion) -> str | None:
    """The application's own result, or else the one agent that heard others and that no one heard."""
    heard = {name for tally in conversion.deciders.values() for name in tally.heard}
    last = [name for name, tally in conversion.deciders.items() if tally.heard and name not in heard]
    likely = sorted(conversion.deciders.keys() - conversion.agents) or last
    return likely[0] if len(likely) == 1 else None


def _samples(survey: Survey, name: str | None) -> Iterator[str]:
    """Replies with different answers, each with what would be read from it. Unnamed calls show their instructions."""
    agent = survey.agents[name]
    if name is None:
        for text in list(dict.fromkeys(excerpt(call.instructions) for call in agent.sample))[:_SHOWN_VALUES]:
            yield f'      instructions: "{text}"'
        return
    specs = survey.options.answers_of(name)
    examples: dict[str, str] = {}
    for call in agent.last_calls():
        reply = f'"{excerpt(call.reply or " ".join(call.tool_arguments))}"'
        answer = read_answer(call, specs)
        reading = excerpt(answer.decision, 40) if answer.decision else f"no decision ({answer.non_decision})"
        examples.setdefault(reading if specs else reply, f"{reply} -> {reading}" if specs else reply)
    for example in list(examples.values())[:_SHOWN_REPLIES]:
        yield f"      {example}"


def _details(tally: Tally, cases: int) -> Iterator[str]:
    if tally.non_decisions:
        yield f"      non-decisions: {_counts(tally.non_decisions)}"
    if tally.rows < cases:
        yield f"      absent from {counted(cases - tally.rows, 'case')}"
    if tally.heard:
        yield f"      heard {a_few(sorted(tally.heard))}"
    if tally.heard_unknown:
        yield f"      whom it heard is unknown in {counted(tally.heard_unknown, 'case')}"


def _counts(counts: Counter[str]) -> str:
    ordered = sorted(counts.items(), key=lambda item: (-item[1], item[0]))
    parts = [f"{value} {count:,}" for value, count in ordered[:_SHOWN_VALUES]]
    if len(counts) > _SHOWN_VALUES:
        parts.append(f"and {counted(len(counts) - _SHOWN_VALUES, 'other value')}")
    return ", ".join(parts)


def _warnings(warnings: Iterable[str]) -> Iterator[str]:
    return (f"\nWarning: {warning}" for warning in warnings)


def _unused_name() -> Path:
    """A command that is pasted must not overwrite a file."""
    path = Path("decisions.parquet")
    number = 1
    while path.exists():
        number += 1
        path = Path(f"decisions-{number}.parquet")
    return path
