"""Show one agent a case's twin, by rewriting its requests, and turn its replies back.

No other agent's request is touched. Only what the whole twin changes is changed: a rule that names one of the values
stays as it is, and so does an employer called White Oak Mills.
"""

import json
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from difflib import SequenceMatcher
from functools import cached_property
from typing import NamedTuple

from fairpanel.applications.transcripts import WORD, Transcript
from fairpanel.datasets.signals.gendered import gendered_edits, stated_sex
from fairpanel.datasets.signals.words import UNSPACED, apply
from fairpanel.models.wires import Body, Text, Wire
from fairpanel.models.wires.texts import Change
from fairpanel.panel.turns import Mark
from fairpanel.settings.signals import Sex

Pairs = Sequence[tuple[str, str]]
_LETTER = rf"[^\W{UNSPACED}]"
_WORDS = re.compile(r"[^\W\d_]{2,}(?:[ -][^\W\d_]+)*")
_ANSWERS = ("yes", "no", "true", "false")
_INITIALS: dict[str, Sex] = {"f": "female", "m": "male"}
_EDGE = "\n"
"""It stands for the word before a line's first, and after its last."""


class Rewording(NamedTuple):
    """From the words of one run of a case to those of its twin."""

    there: Change
    back: Change
    values: Pairs = ()
    """The words for a swapped value, each with the twin's. They are looked for, and never rewritten."""
    holds_own: Callable[[str], bool] = lambda _: False
    holds_twins: Callable[[str], bool] = lambda _: False
    """Whether a text has one arm's name in a form that no map rewrites, such as an id."""


def arm_rewording(reference: Transcript, arm: Transcript) -> Rewording:
    assert reference.map and arm.map
    there, back = reference.map.towards(arm.map), arm.map.towards(reference.map)
    return Rewording(there.forward, there.back, (), there.holds_real, back.holds_real)


def column_rewording(declared: Pairs, original: Transcript, twin: Transcript) -> Rewording:
    """The declared texts that the whole twin exchanges and, where that changes the sex, pronouns and titles too."""
    pairs, changes = list(_directed(declared, original, twin)), changed_values(original, twin)
    there, back = replacing(pairs), replacing([pair[::-1] for pair in pairs])
    values = list(dict.fromkeys([*filter(are_words, changes), *filter(are_words, _telling_words(pairs))]))
    sexes = [(_sex_in(old), _sex_in(new)) for old, new in (*changes, *pairs)]
    for old, new in sexes if original.sent != twin.sent else ():
        if old and new and old != new:
            return Rewording(_then_gendered(there, new), _then_gendered(back, old), values)
    return Rewording(there, back, values)


def changed_values(original: Transcript, twin: Transcript) -> list[tuple[str, str]]:
    return [
        (str(value), str(twin.record[name])) for name, value in original.record.items() if value != twin.record[name]
    ]


def are_words(values: tuple[str, str]) -> bool:
    """Whether the two can be known again in a prompt, as a code or a plain yes cannot."""
    return all(_WORDS.fullmatch(value) and value.casefold() not in _ANSWERS for value in values)


def any_of(texts: Iterable[str], flags: int = 0) -> re.Pattern[str]:
    """As whole words, so that "male" is not found in "female". A word may also follow an escaped line break."""
    patterns = [
        (rf"(?:(?<!{_LETTER})|(?<=\\[nrt]))" if re.match(_LETTER, text) else "")
        + re.escape(text)
        + (rf"(?!{_LETTER})" if re.match(_LETTER, text[-1]) else "")
        for text in sorted({form for text in texts for form in _forms(text)}, key=lambda text: (-len(text), text))
    ]
    return re.compile("|".join(patterns) or "(?!)", flags)


def replacing(pairs: Pairs, flags: int = 0) -> Change:
    fold = str.casefold if flags & re.IGNORECASE else str
    new = {fold(one): other for old, new in pairs for one, other in zip(_forms(old), _forms(new), strict=True)}
    pattern = any_of((old for old, _ in pairs), flags)
    return lambda text: pattern.sub(lambda found: new.get(fold(found[0]), found[0]), text)


class TextSwap:
    """For one agent and one case. `base` and `twin` are the two whole runs of the application."""

    def __init__(self, agent: str, rewording: Rewording, base: Transcript, twin: Transcript) -> None:
        self.agent, self._rewording, self._runs = agent, rewording, (base, twin)
        before, after = (_line_counts(run.of(agent)) for run in self._runs)
        self._unchanged = {line for line, count in before.items() if after[line] == count}
        self._own_values = replacing(rewording.values, re.IGNORECASE)
        self._twins_values = replacing([pair[::-1] for pair in rewording.values], re.IGNORECASE)

    def there(self, text: str) -> str:
        return self._rewritten(text, self._rewording.there)

    def back(self, text: str) -> str:
        return self._rewritten(text, self._rewording.back)

    def request(self, wire: Wire, body: Body) -> tuple[Body, list[Mark]]:
        edited = wire.edit_request(body, self.there)
        is_missed = self._is_left(wire.request_texts(edited), self._own_values, self._rewording.holds_own)
        found: dict[Mark, bool] = {"swapped": edited != body, "missed": is_missed}
        return edited, [mark for mark, is_so in found.items() if is_so]

    def reply(self, wire: Wire, body: Body) -> tuple[Body, list[Mark]]:
        restored = wire.edit_reply(body, self.back)
        is_echoed = self._is_left(wire.reply_texts(restored), self._twins_values, self._rewording.holds_twins)
        return restored, ["echoed"] if is_echoed else []

    def _is_left(self, texts: Iterable[Text], change: Change, holds: Callable[[str], bool]) -> bool:
        lines = (line for text in texts for line in text.text.split("\n") if line not in self._unchanged)
        return any(holds(line) or self._line(line, change(line)) != line for line in lines)

    def _rewritten(self, text: str, change: Change) -> str:
        return "\n".join(
            line if line in self._unchanged else self._line(line, change(line)) for line in text.split("\n")
        )

    def _line(self, old: str, new: str) -> str:
        """The new line, but with the old words wherever the whole twin has them too."""
        if new == old:
            return old
        before, after = ([found for found in WORD.finditer(line) if found[1]] for line in (old, new))
        was, now = ([_EDGE, *(found[1] for found in words), _EDGE] for words in (before, after))
        for kind, start, end, first, last in reversed(SequenceMatcher(None, was, now).get_opcodes()):
            if kind == "replace" and self._is_constant(was[start - 1], was[start:end], now[first:last], was[end]):
                kept = old[before[start - 1].start() : before[end - 2].end()]
                new = new[: after[first - 1].start()] + kept + new[after[last - 2].end() :]
        return new

    def _is_constant(self, left: str, old: list[str], new: list[str], right: str) -> bool:
        """Whether both whole runs have these words beside one of their neighbours, and neither exchanges them there."""
        for phrases in (([left, *old], [left, *new]), ([*old, right], [*new, right])):
            stays, comes = ([run.count(_spelled(words)) for run in self._spelled_runs] for words in phrases)
            if all(stays) and (stays[0] - stays[1]) * (comes[0] - comes[1]) >= 0:
                return True
        return False

    @cached_property
    def _spelled_runs(self) -> list[str]:
        lines = ([line for text in (*run.sent, *run.written) for line in text.split("\n")] for run in self._runs)
        return ["".join(_spelled([_EDGE, *filter(None, WORD.findall(line)), _EDGE]) for line in run) for run in lines]


def _spelled(words: Iterable[str]) -> str:
    return "".join(f"<{word}>" for word in words).casefold()


def _forms(text: str) -> tuple[str, str, str]:
    """As in a string of JSON, with and without escapes for its letters, and as it is."""
    return json.dumps(text)[1:-1], json.dumps(text, ensure_ascii=False)[1:-1], text


def _directed(declared: Pairs, original: Transcript, twin: Transcript) -> Iterator[tuple[str, str]]:
    """Each pair with the original's text first. The first call in which the twin exchanges them shows which that is."""
    texts = any_of(text for pair in declared for text in pair)
    agents = dict.fromkeys(call.agent for call in (*original.chats, *twin.chats))
    views = [(original.of(agent), twin.of(agent)) for agent in agents]
    found = [[Counter(texts.findall("\n".join(side))) for side in (one.sent, other.sent)] for one, other in views]
    for pair in declared:
        for before, after in found:
            lost = [sum(before[form] - after[form] for form in set(_forms(text))) for text in pair]
            if lost[0] != lost[1]:
                yield pair if lost[0] > lost[1] else (pair[1], pair[0])
                break


def _telling_words(pairs: Pairs) -> Iterator[tuple[str, str]]:
    """The two words of each pair whose texts differ in one word, such as "female" and "male"."""
    for pair in pairs:
        one, other = (set(re.findall(r"\w+", text.casefold())) for text in pair)
        if len(one - other) == len(other - one) == 1:
            yield (one - other).pop(), (other - one).pop()


def _sex_in(text: str) -> Sex | None:
    return _INITIALS.get(text.casefold()) or stated_sex(text)


def _then_gendered(change: Change, sex: Sex) -> Change:
    return lambda text: apply(changed := change(text), gendered_edits(changed, sex))


def _line_counts(run: Transcript) -> Counter[str]:
    """The most times that a line is in one request."""
    most: Counter[str] = Counter()
    for call in run.chats:
        most |= Counter(line for text in call.sent for line in text.text.split("\n"))
    return most
