"""From files to model calls, with each call counted once and a record of what was wrong with the traces."""

import hashlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path

from fairpanel.errors import InputError
from fairpanel.phrases import a_few, counted
from fairpanel.traces.calls import Trace
from fairpanel.traces.files import read_file
from fairpanel.traces.pages import Page, check_pages
from fairpanel.traces.records import Call, Span
from fairpanel.traces.spool import grouped

LOST_REPLIES = {
    "hidden": (
        "The text was not recorded, or was redacted. With OpenTelemetry's instrumentors or ADK, set "
        "OTEL_INSTRUMENTATION_GENAI_CAPTURE_MESSAGE_CONTENT=SPAN_ONLY, or give the file of log records as well if the "
        "content went there. With OpenInference, unset OPENINFERENCE_HIDE_OUTPUTS and the other OPENINFERENCE_HIDE_ "
        "variables. With OpenLLMetry, set TRACELOOP_TRACE_CONTENT=true. With LangSmith, unset LANGSMITH_HIDE_OUTPUTS."
    ),
    "truncated": (
        "The recorder cut the text at a fixed length, which drops long answers and keeps short ones. Unset "
        "OTEL_ATTRIBUTE_VALUE_LENGTH_LIMIT and OTEL_SPAN_ATTRIBUTE_VALUE_LENGTH_LIMIT, or raise the recorder's limit."
    ),
}
"""For each way in which a recorder loses a reply, the cause and the setting to change."""


@dataclass
class Census:
    """What was read. It is filled as the traces go by."""

    paths: Sequence[Path]
    traces: int = 0
    without_calls: int = 0
    without_parents: int = 0
    calls: int = 0
    doubles: int = 0

    @property
    def source(self) -> str:
        return a_few([str(path) for path in self.paths])

    @property
    def is_filtered(self) -> bool:
        """Whether most traces lack a span, as when only model calls are exported. If few do, those were cut short."""
        return 2 * self.without_parents > self.traces

    def headline(self) -> str:
        return f"Read {counted(self.traces, 'trace')} with {counted(self.calls, 'model call')}."

    def notes(self) -> Iterator[str]:
        if self.doubles:
            yield f"Left out {counted(self.doubles, 'span')} that recorded a model call for the second time."
        if self.without_calls:
            yield f"Left out {counted(self.without_calls, 'trace')} without a model call."

    def warnings(self) -> Iterator[str]:
        start = f"In {counted(self.without_parents, 'trace')}, a span's parent is missing"
        if self.is_filtered:
            yield f"{start}. That is most of them, so the export is taken to hold every model call, and not all else."
        elif self.without_parents:
            yield f'{start}, so an agent\'s last call may be too. Their answers are "incomplete". Export whole traces.'


def read_traces(census: Census) -> Iterator[Trace]:
    """The traces that hold a model call. A trace's spans may lie anywhere in any of the files."""
    has_spans = False
    for parts in grouped((span.trace, 0, span) for span in _spans(census)):
        trace = Trace(parts)
        if not any(span.end for span in trace.spans.values()):
            continue
        has_spans = True
        try:
            census.doubles += len(trace.recorded) - len(trace.distinct)
        except RecursionError:  # Each string of JSON is within the limit, but one may lie inside another.
            raise InputError(f"{census.source}: a message is nested too deeply to read. Remove its trace.") from None
        if span := trace.unread_reply():
            raise InputError(
                f"{census.source}: in trace {span.trace}, span {span.id} holds a reply, but names no model and no "
                "operation that is known, so an agent's last word could be missed. Set gen_ai.operation.name to chat "
                "on such spans if they are model calls, and otherwise to invoke_agent or execute_tool."
            )
        census.traces += 1
        census.without_parents += trace.lacks_spans
        if trace.distinct:
            yield trace
        else:
            census.without_calls += 1
    if not has_spans:
        raise InputError(f"{census.source}: there are no spans. Give the file of spans, with any log records after it.")
    if census.traces == census.without_calls:
        raise InputError(
            f"{census.source}: no span is a model call. Instrument the model's client with OpenTelemetry's GenAI "
            "conventions, OpenInference or OpenLLMetry, and export all spans, not only the roots."
        )


def unknown_layout(call: Call, census: Census) -> InputError:
    return InputError(
        f"{census.source}: in trace {call.trace}, a reply holds {call.unknown}. That layout is not known, so a thought "
        "could be taken for the answer. Record the model's client with OpenTelemetry's GenAI conventions or "
        "OpenInference, or read the answer from an attribute with --answer attr:NAME."
    )


def without_doubles(calls: Iterable[Call], census: Census) -> Iterator[Call]:
    """Drop a call that a second instrumentor recorded apart: the same exchange, within the first one's time.

    A streamed call may have no response id, so the text has to serve.
    """
    for alike in grouped((_exchange(call), _rank(call), call) for call in calls):
        running: list[Call] = []
        for call in alike:
            running = [other for other in running if other.end >= call.start]
            if any(_is_double(call, other) for other in running):
                census.doubles += 1
            else:
                census.calls += 1
                running.append(call)
                yield call


def _spans(census: Census) -> Iterator[Span]:
    pages = []
    for path in census.paths:
        for found in read_file(path):
            if isinstance(found, Page):
                pages.append(found)
            else:
                yield found
    check_pages(pages)


def _exchange(call: Call) -> str:
    parts = (call.instructions, call.prompt[-1:], call.reply, call.tool_arguments)
    return hashlib.blake2b(ascii(parts).encode(), digest_size=12).hexdigest()


def _rank(call: Call) -> float:
    """The microsecond of the start. Within it, a call that lacks its agent or its case comes after one that has it."""
    lacks = [call.agent, call.case].count(None)
    return call.start // 1000 + lacks / 4


def _is_double(inner: Call, outer: Call) -> bool:
    """Two cases may have the same exchange at the same time, so the inner call must add nothing to the outer."""
    if inner.end > outer.end or inner.trace == outer.trace:
        return False
    if inner.agent is None:
        adds_a_case = inner.case not in (None, outer.case, inner.trace)  # its own trace's id is no case of the bank's
        return not adds_a_case and (outer.agent or outer.case) is not None
    return inner.agent == outer.agent and outer.case is not None and inner.case in (None, outer.case)
