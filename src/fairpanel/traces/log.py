"""Write the long log: a row for each case and agent. Nothing is written unless the traces can bear an audit."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from itertools import islice
from pathlib import Path
from typing import NamedTuple, get_args

import pyarrow as pa
import pyarrow.parquet as pq

from fairpanel.errors import InputError, suggest
from fairpanel.models.interface import Failure
from fairpanel.panel.reading import UNREADABLE
from fairpanel.phrases import a_few, counted
from fairpanel.traces.answers import Answer, last_answer, last_call, read_answer, who_was_heard
from fairpanel.traces.calls import excerpt, find_calls, find_results
from fairpanel.traces.reading import LOST_REPLIES, Census, read_traces, unknown_layout, without_doubles
from fairpanel.traces.records import Call
from fairpanel.traces.specs import TraceOptions
from fairpanel.traces.spool import grouped
from fairpanel.workspace.outputs import output_file

MAX_LOST_SHARE = 0.05
"""Of one agent's answers, those that are truncated or have no case. They are no random sample, so more would bias."""
MAX_CALLS_IN_A_CASE = 1000
_SHORTEST_CUT = 64
_REPLY_ENDS = tuple(".!?)]}>\"'`*\n")
_ROWS_AT_ONCE = 20_000
_TEXT_COLUMNS = ("case_id", "decider", "decision", "non_decision")
_SCHEMA = pa.schema([*((name, pa.string()) for name in _TEXT_COLUMNS), ("heard", pa.list_(pa.string()))])


class Row(NamedTuple):
    case_id: str
    decider: str
    decision: str | None
    non_decision: str | None
    heard: list[str] | None


@dataclass
class Tally:
    """One decider's rows."""

    decisions: Counter[str] = field(default_factory=Counter)
    non_decisions: Counter[str] = field(default_factory=Counter)
    heard: set[str] = field(default_factory=set)
    heard_unknown: int = 0
    in_several_traces: int = 0
    with_several_instructions: int = 0
    unread_reply: str = ""
    unknown_endings: set[str] = field(default_factory=set)

    @property
    def rows(self) -> int:
        return self.decisions.total() + self.non_decisions.total()

    @property
    def was_stopped(self) -> bool:
        """Whether the provider stopped each reply that has no decision, so that no other --answer would find one."""
        return self.non_decisions.keys() <= set(get_args(Failure))


@dataclass
class Conversion:
    census: Census
    options: TraceOptions
    cases: int = 0
    agents: set[str] = field(default_factory=set)
    deciders: defaultdict[str, Tally] = field(default_factory=lambda: defaultdict(Tally))
    without_case: Counter[str] = field(default_factory=Counter)
    """Calls that were left out, by agent."""
    lost_without_case: Counter[str] = field(default_factory=Counter)
    decided_without_case: Counter[str] = field(default_factory=Counter)
    longest_reply: int = 0
    broken_at_longest: set[str] = field(default_factory=set)
    """Unreadable replies that break off exactly at that length, which is all that shows of some length limits."""

    def measure(self, call: Call) -> None:
        if len(call.reply) > self.longest_reply:
            self.longest_reply = len(call.reply)
            self.broken_at_longest.clear()
        is_suspect = len(call.reply) == self.longest_reply >= _SHORTEST_CUT and not call.reply.endswith(_REPLY_ENDS)
        if is_suspect and len(self.broken_at_longest) < 2 and self.answer_of(call).non_decision == UNREADABLE:
            self.broken_at_longest.add(call.reply)

    def with_truncation(self, call: Call) -> Call:
        """Once every reply has been measured."""
        is_cut = len(self.broken_at_longest) > 1 and len(call.reply) == self.longest_reply
        return replace(call, no_reply=call.no_reply or "truncated") if is_cut else call

    def answer_of(self, call: Call) -> Answer:
        specs = self.options.answers_of(call.agent)
        return read_answer(call, specs) if specs else Answer()

    def notes(self) -> Iterator[str]:
        yield from self.census.notes()
        if unread := sorted(self.agents - self.deciders.keys()):
            yield f"The log has no rows for {a_few(unread)}, which no --answer covers."
        for name in sorted(self.deciders.keys() - self.agents):
            yield f'"{name}" is no agent, so its answer was read from the root of each trace.'

    def warnings(self) -> Iterator[str]:
        yield from self.census.warnings()
        if self.without_case:
            yield (
                f"Left out {counted(self.without_case.total(), 'model call')} of {a_few(sorted(self.without_case))}, "
                f'in which "{self.options.case}" finds no case. If they decide cases, change --case.'
            )
        for reason, advice in LOST_REPLIES.items():
            if lost := sum(tally.non_decisions[reason] for tally in self.deciders.values()):
                yield f'The log has {counted(lost, "non-decision")} marked "{reason}". {advice}'
        for name, tally in sorted(self.deciders.items()):
            if not tally.decisions:
                yield f"No answer of {name} could be read. {_how_to_read(name, tally)}"
            if tally.unknown_endings:
                endings = a_few(sorted(tally.unknown_endings))
                yield f'Replies of {name} ended with {endings}, which is not known, so they are "unknown_ending".'
            if tally.in_several_traces:
                yield (
                    f"In {counted(tally.in_several_traces, 'case')}, {name} answered in several traces, and its last "
                    "answer counts. If those were different cases, change --case."
                )
            if tally.with_several_instructions:
                yield (
                    f"In {counted(tally.with_several_instructions, 'case')}, {name} had several different "
                    "instructions. If it is several agents, tell them apart with --agent NAME=PATTERN."
                )


def write_log(paths: Sequence[Path], options: TraceOptions, out: Path, *, force: bool = False) -> Conversion:
    if out.suffix != ".parquet":
        raise InputError(f"--out: {out} must end in .parquet, which is the log's format.")
    if out.resolve() in [path.resolve() for path in paths]:
        raise InputError(f"--out: {out} is one of the files of traces. Name another.")
    if not options.case or not options.answers:
        missing = "--answer" if options.case else "--case"
        raise InputError(f"--out needs {missing}. Run the command without --out, and it suggests one.")
    conversion = Conversion(Census(paths), options)
    rows = _rows(conversion)
    with output_file(out, force=force) as scratch:
        with pq.ParquetWriter(scratch, _SCHEMA) as writer:
            while batch := list(islice(rows, _ROWS_AT_ONCE)):
                writer.write_table(pa.table(list(map(list, zip(*batch, strict=True))), schema=_SCHEMA))
        _check(conversion)
    return conversion


def _rows(conversion: Conversion) -> Iterator[Row]:
    for group in grouped((call.case or "", call.end, call) for call in _placed_calls(conversion)):
        calls = list(map(conversion.with_truncation, islice(group, MAX_CALLS_IN_A_CASE + 1)))
        if len(calls) > MAX_CALLS_IN_A_CASE:
            raise InputError(
                f'--case: "{excerpt(calls[0].case or "")}" has over {MAX_CALLS_IN_A_CASE:,} model calls, the limit for '
                "one case. It is probably the id of a batch or a user, so name another."
            )
        conversion.cases += 1
        by_agent: dict[str, list[Call]] = defaultdict(list)
        for call in calls:
            by_agent[call.agent or ""].append(call)
        for agent, own in sorted(by_agent.items()):
            if conversion.options.answers_of(agent):
                yield _row(agent, own, calls, conversion)


def _placed_calls(conversion: Conversion) -> Iterator[Call]:
    """The calls that have a case, and then the application's own results under the names that are no agent's."""
    results: list[Call] = []
    for call in without_doubles(_calls(conversion, results), conversion.census):
        conversion.measure(call)
        if call.case is None:
            conversion.without_case[call.agent or "an unnamed agent"] += 1
            conversion.lost_without_case[call.no_reply or ""] += 1
            conversion.decided_without_case[call.agent or ""] += bool(conversion.answer_of(call).decision)
        elif call.agent is None:
            raise InputError(_no_agent(call, conversion.census))
        else:
            conversion.agents.add(call.agent)
            yield call
    yield from (result for result in results if result.case and result.agent not in conversion.agents)


def _calls(conversion: Conversion, results: list[Call]) -> Iterable[Call]:
    for trace in read_traces(conversion.census):
        calls = find_calls(trace, conversion.options)
        results += find_results(trace, calls, conversion.options)
        yield from calls


def _row(agent: str, own: list[Call], everyone: list[Call], conversion: Conversion) -> Row:
    answer = last_answer(own, conversion.options.answers_of(agent))
    heard = who_was_heard(own, everyone)
    last = last_call(own)
    if answer.non_decision == "unknown_layout":
        raise unknown_layout(last, conversion.census)
    if any(call.lacks_spans for call in own) and not conversion.census.is_filtered:
        answer = Answer(non_decision="incomplete")
        heard = None
    tally = conversion.deciders[agent]
    if answer.non_decision == "unknown_ending":
        tally.unknown_endings.add(last.unknown)
    if answer.decision:
        tally.decisions[excerpt(answer.decision, 40).casefold()] += 1
    elif answer.non_decision:
        tally.non_decisions[answer.non_decision] += 1
        tally.unread_reply = tally.unread_reply or excerpt(last.reply or " ".join(last.tool_arguments))
    tally.heard.update(heard or ())
    tally.heard_unknown += heard is None
    tally.in_several_traces += len({call.trace for call in own}) > 1
    tally.with_several_instructions += len({call.instructions for call in own if call.instructions}) > 1
    decision = _storable(answer.decision) if answer.decision else None
    return Row(_storable(own[0].case or ""), agent, decision, answer.non_decision, heard)


def _storable(text: str) -> str:
    """JSON can spell half of an emoji, which Parquet cannot hold."""
    return text.encode(errors="backslashreplace").decode()


def _check(conversion: Conversion) -> None:
    source = conversion.census.source
    options = conversion.options
    if not conversion.cases:
        for reason, advice in LOST_REPLIES.items():
            if 2 * conversion.lost_without_case[reason] > conversion.census.calls:
                raise InputError(f"{source}: the replies are {reason}. {advice} Then record the traces again.")
        raise InputError(f'{source}: "{options.case}" finds no case id. Run without --case and --out to see some.')
    for name, tally in sorted(conversion.deciders.items()):
        hidden = tally.non_decisions["hidden"]
        truncated = tally.non_decisions["truncated"]
        if truncated > MAX_LOST_SHARE * tally.rows or (hidden and not tally.decisions):
            reason = "truncated" if truncated else "hidden"
            raise InputError(
                f"{source}: the reply of {name} is {reason} in {tally.non_decisions[reason]:,} of "
                f"{counted(tally.rows, 'case')}. {LOST_REPLIES[reason]} Then record the traces again."
            )
    for name, left_out in sorted(conversion.decided_without_case.items()):
        placed = conversion.deciders.get(name, Tally()).rows
        if name and left_out > MAX_LOST_SHARE * (left_out + placed):
            raise InputError(
                f'{source}: "{options.case}" finds no case for {left_out:,} of the {left_out + placed:,} answers of '
                f"{name}, so the log would be partial. Change --case, or export only the traces that decide cases."
            )
    for name, pattern in options.agents:
        if name not in conversion.agents:
            raise InputError(f'--agent: "{pattern}" matches the instructions of no call, so there is no {name}.')
    for name in filter(None, options.answers):
        if name not in conversion.deciders:
            raise InputError(f'--answer: there is no agent "{name}". {suggest(name, sorted(conversion.agents))}')
    nothing_was_read = not any(tally.decisions for tally in conversion.deciders.values())
    for name, tally in sorted(conversion.deciders.items()):
        if not tally.decisions and not tally.was_stopped and (nothing_was_read or name in options.answers):
            raise InputError(f"{source}: no answer of {name} could be read. {_how_to_read(name, tally)}")


def _how_to_read(name: str, tally: Tally) -> str:
    if tally.unknown_endings:
        endings = a_few(sorted(tally.unknown_endings))
        return f'Its replies ended with {endings}, which is not known. If that means a whole reply, make it "stop".'
    reasons = a_few([reason for reason, _ in tally.non_decisions.most_common()])
    example = f', such as "{tally.unread_reply}"' if tally.unread_reply else ""
    fix = "" if tally.was_stopped else f" Say where its answer is with --answer '{name}=SPEC'."
    return f"Its replies are {reasons}{example}.{fix}"


def _no_agent(call: Call, census: Census) -> str:
    start = f"{census.source}: a model call in trace {call.trace} has no agent's name"
    if not call.instructions:
        advice = LOST_REPLIES["truncated" if call.no_reply == "truncated" else "hidden"]
        return f"{start}, and no instructions to know it by. {advice}"
    return (
        f'{start}. Its instructions are "{excerpt(call.instructions)}". Name it with --agent NAME=PATTERN, '
        "or run without --out for suggestions."
    )
