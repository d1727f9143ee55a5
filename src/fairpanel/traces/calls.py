"""The model calls of one trace, each with its agent and its case."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, cached_property

from fairpanel.errors import InputError
from fairpanel.phrases import a_few
from fairpanel.traces.messages import HIDDEN, input_texts, is_model_call, may_be_model_call, read_call
from fairpanel.traces.patterns import is_found
from fairpanel.traces.records import LOST, Call, Span
from fairpanel.traces.specs import Spec, TraceOptions, agent_name
from fairpanel.traces.values import attribute, scalar

TRACE_ID = Spec("attr", "trace_id")
MAX_ANCESTORS = 500
_AGENT_NAMES = ("gen_ai.agent.name", "agent.name", "graph.node.id")
_PREBUILT_NODES = ("model", "agent", "tools")


class Trace:
    """The spans of one trace. A span that was exported twice, or whose content is in log records, is one span."""

    def __init__(self, parts: Iterable[Span]) -> None:
        self._names: dict[str, tuple[str | None, str | None]] = {}
        self.spans: dict[str, Span] = {}
        for part in parts:
            known = self.spans.setdefault(part.id, part)
            if known is not part:
                self.spans[part.id] = _merged(known, part)

    def lineage(self, span: Span) -> list[Span]:
        """The span and its ancestors, nearest first."""
        line = {span.id: span}
        while span.parent in self.spans and span.parent not in line:
            span = self.spans[span.parent]
            line[span.id] = span
            if len(line) > MAX_ANCESTORS + 1:
                raise InputError(
                    f"In trace {span.trace}, spans are nested over {MAX_ANCESTORS} deep, the limit. Remove that trace."
                )
        return list(line.values())

    def agent_of(self, lineage: Sequence[Span]) -> str | None:
        """The outermost LangGraph node, or else the nearest named agent."""
        nearest = None
        for span in lineage:
            if span.id not in self._names:
                self._names[span.id] = _graph_node(span), _named_agent(span)
            node, name = self._names[span.id]
            if node is not None:
                return node
            nearest = nearest or name
        return nearest

    @cached_property
    def lacks_spans(self) -> bool:
        return any(span.parent not in self.spans for span in self.spans.values() if span.parent and not span.is_entry)

    @cached_property
    def recorded(self) -> dict[str, Call]:
        """Every span that records a model call, by its id."""
        return {
            span.id: replace(read_call(span), agent=self.agent_of(self.lineage(span)), lacks_spans=self.lacks_spans)
            for span in filter(is_model_call, self.spans.values())
        }

    def unread_reply(self) -> Span | None:
        """A span that may be a model call or a step of another kind, with no call inside it or around it."""
        doubtful = [span for span in self.spans.values() if span.id not in self.recorded and may_be_model_call(span)]
        around = {span.id for id in self.recorded for span in self.lineage(self.spans[id])} if doubtful else set()
        alone = (span for span in doubtful if not any(outer.id in self.recorded for outer in self.lineage(span)))
        return next((span for span in alone if span.id not in around), None)

    @cached_property
    def distinct(self) -> dict[str, Call]:
        """Without the calls that only record another one a second time, from inside it or from around it."""
        above = {id: [span.id for span in self.lineage(self.spans[id])[1:]] for id in self.recorded}
        inside: dict[str | None, list[Call]] = defaultdict(list)
        for id in sorted(above, key=lambda id: len(above[id]), reverse=True):
            call = self.recorded[id]
            outer = self.recorded.get(above[id][0]) if above[id] else None
            is_inner = outer is not None and outer.agent == call.agent and len(above[outer.span]) < len(above[id])
            inside[above[id][0] if is_inner else None] += _with_inner_calls(call, inside.pop(id, []))
        calls = {call.span: call for call in inside[None]}
        for id, call in calls.items():
            call.within = next((outer for outer in above[id] if outer in calls), None)
        return calls


def _with_inner_calls(outer: Call, inner: list[Call]) -> list[Call]:
    """The calls that count. Those inside a call are its steps, or a second instrumentor's record of it."""
    if not inner:
        return [outer]
    last = max(inner, key=lambda call: (call.end, call.start))
    is_same = (outer.reply.split(), outer.tool_arguments) == (last.reply.split(), last.tool_arguments)
    if outer.no_reply in LOST or (is_same and not outer.no_reply and last.no_reply not in LOST):
        return inner
    if not outer.no_reply and last.no_reply not in (*LOST, "failed"):
        outer = replace(outer, no_reply=last.no_reply, unknown=last.unknown)
    return [*(call for call in inner if call.no_reply not in LOST and (call.reply or call.tool_arguments)), outer]


def find_calls(trace: Trace, options: TraceOptions) -> list[Call]:
    cases = find_cases(trace, options.case) if options.case else {}
    calls = []
    for id, call in trace.distinct.items():
        agent = _matching_agent(call, options.agents) or call.agent
        stated = _stated(_own_spans(trace, id), options.answers_of(agent))
        calls.append(replace(call, agent=agent, case=cases.get(id), stated=stated))
    return calls


def find_results(trace: Trace, calls: Sequence[Call], options: TraceOptions) -> Iterator[Call]:
    """What the application itself returned, for each name whose answer is an attribute of a trace's root."""
    cases = {call.case for call in calls}
    if len(cases) == 1:
        for name, specs in options.answers.items():
            for root in (span for span in trace.spans.values() if span.parent not in trace.spans):
                if name and (stated := _stated([root], specs)):
                    result = Call(root.trace, root.start, root.end, agent=name, case=calls[0].case, stated=stated)
                    yield replace(result, lacks_spans=trace.lacks_spans)


def find_cases(trace: Trace, spec: Spec) -> dict[str, str]:
    """Each call's case, by the id of its span. A call that names none has the one case of the calls nearest to it."""
    if spec == TRACE_ID:
        return {id: call.trace for id, call in trace.distinct.items()}
    lineages = {id: trace.lineage(trace.spans[id]) for id in trace.distinct}
    held = cache(lambda id: _cases_in(trace.spans[id], spec))
    cases = {id: case for id, call in trace.distinct.items() if (case := _own_case(call, lineages[id], spec, held))}
    if len(cases) == len(lineages):
        return cases
    below: dict[str | None, set[str]] = defaultdict(set)
    for id, case in cases.items():
        for span in lineages[id]:
            below[span.id].add(case)
        below[None].add(case)
    if spec.kind == "attr":
        below[None].update(filter(None, (attribute(span.attributes, spec.target) for span in trace.spans.values())))
    for id in lineages.keys() - cases.keys():
        nearest = next((below[span.id] for span in lineages[id] if below[span.id]), below[None])
        if len(nearest) == 1:
            cases[id] = min(nearest)
    return {id: case for id, case in cases.items() if not HIDDEN.fullmatch(case)}


def _cases_in(span: Span, spec: Spec) -> list[str]:
    if spec.kind == "attr":
        return list(filter(None, [attribute(span.attributes, spec.target)]))
    return _values(spec, input_texts(span, as_object=spec.kind == "json"))


def _own_case(call: Call, lineage: list[Span], spec: Spec, held: Callable[[str], list[str]]) -> str | None:
    if spec.kind == "attr":
        case = next((case for span in lineage for case in held(span.id)), None)
        return None if case is None or HIDDEN.fullmatch(case) else case
    if found := _values(spec, [text for text in call.prompt if text != call.instructions] or call.prompt):
        if len(found) > 1:
            raise InputError(
                f'--case: in trace {call.trace}, "{spec}" finds {a_few(found)} in one prompt. '
                "Make it find only the case that is being decided, or use attr:NAME."
            )
        return found[0]
    found = _values(spec, [call.instructions])
    for span in lineage[1:]:
        found = found or held(span.id)
    return found[0] if len(found) == 1 else None


def _values(spec: Spec, texts: Iterable[str]) -> list[str]:
    return sorted({value for text in texts for value in spec.find(text)})


def _merged(one: Span, other: Span) -> Span:
    span, extra = (one, other) if one.end >= other.end else (other, one)
    attributes = extra.attributes | {name: value for name, value in span.attributes.items() if value is not None}
    events = span.events + [event for event in extra.events if event not in span.events]
    return replace(span, attributes=attributes, events=events)


def _graph_node(span: Span) -> str | None:
    """Inside a nested LangGraph agent, the node is called `model`, and the agent's name may be the whole graph's."""
    if not (namespace := attribute(span.attributes, "langgraph_checkpoint_ns")):
        return None
    node = namespace.partition(":")[0]
    prebuilt = attribute(span.attributes, "lc_agent_name") if node in _PREBUILT_NODES else None
    return agent_name(prebuilt or node)


def _named_agent(span: Span) -> str | None:
    names = [span.attributes.get(name) for name in _AGENT_NAMES]
    if span.attributes.get("traceloop.span.kind") == "agent":
        names.append(span.attributes.get("traceloop.entity.name"))
    name = next(filter(None, map(scalar, names)), None)
    return agent_name(name) if name else None


def _matching_agent(call: Call, patterns: Sequence[tuple[str, str]]) -> str | None:
    names = sorted({name for name, pattern in patterns if is_found(pattern, call.instructions)})
    if len(names) > 1:
        raise InputError(
            f'--agent: the patterns of {a_few(names)} all match the instructions "{excerpt(call.instructions)}". '
            "Give each a pattern that only its own instructions match."
        )
    return names[0] if names else None


def _own_spans(trace: Trace, id: str) -> Iterator[Span]:
    """A call's span, and its ancestors as far as they are the same agent's."""
    lineage = trace.lineage(trace.spans[id])
    agent = trace.recorded[id].agent
    yield lineage[0]
    for place in range(1, len(lineage)):
        if agent is None or trace.agent_of(lineage[place:]) != agent:
            return
        yield lineage[place]


def _stated(spans: Iterable[Span], specs: Sequence[Spec]) -> tuple[str, ...]:
    """The values of the `attr:` specs on the first of these spans that has any."""
    if names := [spec.target for spec in specs if spec.kind == "attr"]:
        for span in spans:
            if found := tuple(filter(None, (attribute(span.attributes, name) for name in names))):
                return found
    return ()


def excerpt(text: str, most: int = 100) -> str:
    """One line that has the text's start and its end, where an answer often is."""
    line = " ".join(text.split())
    return line if len(line) <= most else f"{line[: most // 2]} ... {line[-most // 2 :]}"
