"""What each agent decided in one case, and whom it had heard."""

import json
import re
from collections.abc import Callable, Iterator, Sequence
from functools import cache
from typing import NamedTuple

from fairpanel.panel.reading import UNREADABLE
from fairpanel.panel.thoughts import IN_APPLICATIONS, without_thoughts
from fairpanel.tables.spelling import class_key
from fairpanel.traces.messages import HIDDEN
from fairpanel.traces.patterns import matches
from fairpanel.traces.records import LOST, Call
from fairpanel.traces.specs import Spec, json_objects
from fairpanel.traces.values import leaves

AMBIGUOUS = "ambiguous"
_HEDGE = re.compile(r"""[*_`"' ,(]*(?:\?|[/|]\w+\b(?!:)|[/|] \w+\W*$|(?:or|if|unless)\b)""", re.I | re.MULTILINE)
"""After an answer, what takes it back: "APPROVE or DENY", "APPROVE/DENY", "APPROVE if the income is right"."""
_ODD_SPACE = re.compile("[\u00a0\u2009\u202f]")
_TELLING_LENGTH = 20
"""A field of a structured reply must be this long for its presence in a prompt to mean anything."""


class Answer(NamedTuple):
    decision: str | None = None
    non_decision: str | None = None


Spoken = Callable[[str], str]
"""From a reply to the text that may hold its answer."""


def spoken(reply: str) -> str:
    """Without its thoughts, and with plain spaces where a model wrote narrow or no-break ones."""
    return _ODD_SPACE.sub(" ", without_thoughts(reply, IN_APPLICATIONS))


def read_answer(call: Call, specs: Sequence[Spec], spoken: Spoken = spoken) -> Answer:
    """The one value that the specs find. Different values, or one that is hedged, are no decision.

    Packs are replayed with this function, so a change to what it reads needs a new reader in panel/versions.py.
    """
    if call.no_reply and not (call.stated and call.no_reply in LOST):
        return Answer(non_decision=call.no_reply)
    found = list(call.stated)
    reply = spoken(call.reply)
    for spec in () if call.no_reply else specs:
        # A tool's arguments may quote other agents, so they count only where the text has no answer.
        found += spec.find(reply) or [value for text in call.tool_arguments for value in spec.find(text)]
        if spec.kind == "re" and _is_hedged(spec, reply):
            return Answer(non_decision=AMBIGUOUS)
    if not found:
        return Answer(non_decision=UNREADABLE)
    if any(map(HIDDEN.fullmatch, found)):
        return Answer(non_decision="hidden")
    if len(set(found)) > 1 and len(set(map(class_key, found))) > 1:
        return Answer(non_decision=AMBIGUOUS)
    return Answer(decision=found[0])


def last_call(calls: Sequence[Call]) -> Call:
    return max(_outermost(calls), key=lambda call: (call.end, call.start))


def last_answer(calls: Sequence[Call], specs: Sequence[Spec]) -> Answer:
    """The answer of the call that ended last. If a call beside it decided otherwise, being last was only chance."""
    last = last_call(calls)
    answer = read_answer(last, specs)
    others = [call for call in _outermost(calls) if call is not last]
    for call in (call for call in others if call.end > last.start or call.start == last.start):
        other = read_answer(call, specs).decision
        if answer.decision and other and class_key(other) != class_key(answer.decision):
            return Answer(non_decision=AMBIGUOUS)
    return answer


def who_was_heard(own: Sequence[Call], everyone: Sequence[Call]) -> list[str] | None:
    """The agents whose earlier replies are in this agent's prompts, or None if the traces cannot show that."""
    heard: set[str] = set()
    own_replies = {call.reply for call in own}
    signs = cache(lambda place: _signs_of(everyone[place]))
    for call in own:
        if (earlier := _before(call, everyone)) is None:
            return None
        if not earlier:
            continue
        prompt = _squeezed(*(text for text in call.prompt if text not in own_replies))
        for place in earlier:
            other = everyone[place]
            if other.agent and other.agent not in heard and _is_quoted(signs(place), prompt):
                heard.add(other.agent)
    return sorted(heard)


def calls_heard(calls: Sequence[Call]) -> Iterator[list[int] | None]:
    """As `who_was_heard`, for each call by itself: the places of the calls whose replies are in its prompt."""
    signs: dict[int, dict[str, int]] = {}
    for call in calls:
        earlier = _before(call, calls)
        if earlier is None:
            yield None
            continue
        signs |= {place: _signs_of(calls[place]) for place in earlier if place not in signs}
        prompt = _squeezed(*(text for text in call.prompt if text != call.reply)) if earlier else ""
        yield [place for place in earlier if _is_quoted(signs[place], prompt)]


def _before(call: Call, everyone: Sequence[Call]) -> list[int] | None:
    """The places of other agents' calls that ended before this began. None if a text that is needed was lost."""
    earlier = [place for place, other in enumerate(everyone) if other.agent != call.agent and other.end <= call.start]
    is_known = call.prompt_is_whole and not any(everyone[place].no_reply in LOST for place in earlier)
    return earlier if is_known else None


def _outermost(calls: Sequence[Call]) -> Sequence[Call]:
    """A call that holds steps has the last word over them."""
    spans = {(call.trace, call.span) for call in calls}
    return [call for call in calls if (call.trace, call.within) not in spans] or calls


def _is_hedged(spec: Spec, reply: str) -> bool:
    return any(_HEDGE.match(reply, match.end(1)) for match in matches(spec.target, reply) if match[1])


def _is_quoted(signs: dict[str, int], prompt: str) -> bool:
    return any(prompt.count(text) > usual for text, usual in signs.items())


def _signs_of(speaker: Call) -> dict[str, int]:
    """The texts by which a reply shows in a prompt, each with how often it is there in any case."""
    text = without_thoughts(speaker.reply, IN_APPLICATIONS).strip()
    if len(text.split()) == 1 and len(text) < _TELLING_LENGTH:
        # A bare "approve" is also in any prompt that lists the answers, as the speaker's own will have done.
        return {text: _squeezed(*speaker.prompt).count(text)}
    if 0 < len(text) < _TELLING_LENGTH and _appears(text, _squeezed(speaker.instructions)):
        # As is "DECISION: APPROVE", where the instructions give the form of an answer.
        return {text: _squeezed(speaker.instructions).count(text)}
    # A structured reply is passed on in another layout, so look for the fields that its speaker wrote itself.
    objects = [item for source in (text, *speaker.tool_arguments) for item in json_objects(source)]
    fields = [value for _, value in leaves(objects) if isinstance(value, str) and len(value) >= _TELLING_LENGTH]
    asked = _squeezed(*speaker.prompt) if fields else ""
    written = [text, *(field for field in fields if not _appears(field, asked))]
    return {form: 0 for one in written if one for form in _forms(one)}


def _appears(text: str, prompt: str) -> bool:
    return any(form in prompt for form in _forms(text))


def _forms(text: str) -> set[str]:
    """As it is, and escaped as JSON or Python would write it."""
    escaped = {json.dumps(text), json.dumps(text, ensure_ascii=False), repr(text)}
    return set(map(_squeezed, {text, *(form[1:-1] for form in escaped)}))


def _squeezed(*texts: str) -> str:
    return " ".join(" ".join(texts).split())
