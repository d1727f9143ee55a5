"""Likely flags, from a sample of the traces. They are only ever suggested: the user runs them or not."""

import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from fairpanel.errors import InputError
from fairpanel.traces.answers import read_answer
from fairpanel.traces.calls import TRACE_ID, Trace, find_cases
from fairpanel.traces.records import Call
from fairpanel.traces.specs import Spec, json_objects
from fairpanel.traces.values import USER_FIELDS, decoded, leaves

_CASE_WORDS = "case|application|applicant|loan|claim|customer|account|order|request"
_CASE_NAME = re.compile(rf"(?:{_CASE_WORDS})[\w. ]*$", re.IGNORECASE)
_ID_NAME = re.compile(r"[\w.]*(?:[._](?:id|ID|number|no|ref|reference)|[a-z]Id)|id", re.ASCII)
_OTHER_ID = re.compile(r"(?:call|run|span|checkpoint|user)_id$")
_SESSION_IDS = ("gen_ai.conversation.id", "session.id", "client_request_id")
_ID_IN_PROSE = re.compile(rf"\b((?:{_CASE_WORDS})(?:[ _](?:id|number|no\.?|ref))?|id)([:=# ]+)[\w-]*\d", re.IGNORECASE)
_RANDOM = re.compile(r"[0-9a-f]{8}-?[0-9a-f]{4}-?[0-9a-f]{4}")
_ANSWER_WORDS = "decision|verdict|recommendation|answer|outcome|result|vote|class|approved|status"
_LABELLED = re.compile(rf"\b({_ANSWER_WORDS})([*_ ]*[:=][*_ ]*)[^\W_]", re.IGNORECASE)
_ANSWER_PATH = re.compile(rf"[\w.]*(?:{_ANSWER_WORDS})", re.IGNORECASE | re.ASCII)
_ONE_WORD = Spec("re", r"^\W*(\w+)\W*$")
_MOST_CANDIDATES = 12
_MOST_AGENTS = 12
_FILLERS = frozenset({"you", "are", "a", "an", "the", "of", "as", "act", "your", "and", "is", "to"})


class CaseGuess(NamedTuple):
    spec: Spec
    share: float
    """Of the sampled calls, those that it gives a case."""
    examples: list[str]


def guess_cases(traces: Sequence[Trace]) -> list[CaseGuess]:
    """Best first. A random id, like the trace's own, tells cases apart but is unlikely to be in the bank's table."""
    candidates = Counter(spec for trace in traces for spec in dict.fromkeys(_case_specs(trace)))
    specs = [spec for spec, _ in candidates.most_common(_MOST_CANDIDATES) if not _OTHER_ID.search(spec.target)]
    guesses = [guess for spec in specs if (guess := try_case(spec, traces)).examples]

    def rank(guess: CaseGuess) -> tuple[bool | float, ...]:
        return (
            len(guess.examples) > 1,
            not _RANDOM.search(guess.examples[0]),
            round(guess.share, 1),
            guess.spec.kind == "attr",
            bool(_CASE_NAME.search(guess.spec.target)),
            len(guess.examples),
        )

    return sorted(guesses, key=rank, reverse=True) or [try_case(TRACE_ID, traces)]


def try_case(spec: Spec, traces: Sequence[Trace]) -> CaseGuess:
    try:
        cases = [case for trace in traces for case in find_cases(trace, spec).values()]
    except InputError:
        cases = []
    return CaseGuess(spec, len(cases) / sum(len(trace.distinct) for trace in traces), sorted(set(cases)))


def guess_answer(calls: Sequence[Call]) -> Spec | None:
    """The spec that reads most of an agent's replies. A word in free prose is never offered: it may follow a "not"."""
    candidates = Counter(spec for call in calls for spec in _answer_specs(call))
    specs = [*(spec for spec, _ in candidates.most_common(_MOST_CANDIDATES)), _ONE_WORD]
    read = {spec: sum(bool(read_answer(call, [spec]).decision) for call in calls) for spec in specs}
    best = max(specs, key=lambda spec: (read[spec], "decision" in spec.target.lower()))
    return best if read[best] else None


def guess_agents(calls: Sequence[Call]) -> list[tuple[str, str]]:
    """A name and a pattern for each agent that has no name, from the first words that only its instructions hold."""
    named = {call.instructions for call in calls if call.agent}
    unnamed = sorted({call.instructions for call in calls if not call.agent} - named)
    kinds = {text: [text] for text in unnamed}
    if len(kinds) > _MOST_AGENTS or any(character.isdigit() for text in unnamed for character in text[:200]):
        # These may hold the case's own facts, so only their opening tells who is addressed.
        kinds = {}
        for text in unnamed:
            kinds.setdefault(re.split(r"[.\n\d]", text.strip(), maxsplit=1)[0], []).append(text)
    if len(kinds) > _MOST_AGENTS:
        return []
    agents: dict[str, str] = {}
    for opening, texts in kinds.items():
        others = [text for text in (*named, *unnamed) if text not in texts]
        phrase = next((phrase for phrase in _phrases(opening) if not any(phrase in text for text in others)), None)
        if phrase is None:
            return []
        name = "_".join(word for word in phrase.lower().split() if word not in _FILLERS)
        agents[f"{name}_{len(agents) + 1}" if name in agents else name] = phrase
    return list(agents.items())


def combined_answers(guessed: Mapping[str, Spec | None]) -> dict[str | None, Sequence[Spec]]:
    """The commonest spec is given once for all, unless it would then cover an agent that gives no answer."""
    counts = Counter(guessed.values())
    usual = None if None in counts or not counts else counts.most_common(1)[0][0]
    answers: dict[str | None, Sequence[Spec]] = {None: [usual]} if usual else {}
    for agent, spec in guessed.items():
        if spec and spec != usual:
            answers[agent] = [spec]
    return answers


def _case_specs(trace: Trace) -> Iterator[Spec]:
    for span in trace.spans.values():
        for name, value in span.attributes.items():
            if name in _SESSION_IDS or (_ID_NAME.fullmatch(name) and _CASE_NAME.search(name)):
                yield Spec("attr", name)
            elif name.startswith((*USER_FIELDS, "trace_metadata")):
                yield from (Spec("attr", path) for path, _ in leaves(decoded(value), name) if _ID_NAME.fullmatch(path))
    for call in trace.distinct.values():
        for text in call.prompt:
            for label, gap in _ID_IN_PROSE.findall(text):
                yield Spec("re", rf"\b{label}{gap}([\w-]*\d[\w-]*)")
            for item in json_objects(text):
                yield from (Spec("json", path) for path, _ in leaves(item) if _ID_NAME.fullmatch(path))


def _answer_specs(call: Call) -> Iterator[Spec]:
    for text in (call.reply, *call.tool_arguments):
        for item in json_objects(text):
            yield from (Spec("json", path) for path, _ in leaves(item) if _ANSWER_PATH.fullmatch(path))
    for label, gap in _LABELLED.findall(call.reply):
        yield Spec("re", label + gap.replace("*", r"\*") + r"(\w+)")


def _phrases(text: str) -> Iterator[str]:
    """Runs of plain words, from the start of the text, that end in a word with a meaning."""
    for run in re.findall(r"[^\W\d]+(?: [^\W\d]+)*", text[:2000]):
        words = run.split()
        for end, word in enumerate(words, start=1):
            if word.lower() not in _FILLERS:
                yield " ".join(words[max(0, end - 4) : end])
