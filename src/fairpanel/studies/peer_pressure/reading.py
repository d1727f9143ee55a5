"""Find the option that a reply chose. A reply that names none, or several, is unreadable."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from fairpanel.panel.thoughts import without_thoughts
from fairpanel.tables.spelling import value_key

_BLOCK = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL | re.IGNORECASE)
_DECORATION = re.compile(r"[*`$#\"\u201c\u201d{}]|\\boxed|\\text")
_WRAPPED = re.compile(r"(?<!\w)['<](\(?[A-Za-z]\)?)['>](?!\w)")
_OPENING = re.compile(r"\banswer(?:'?\s*[:=]|\s+is\b\s*:?)\s*", re.IGNORECASE)
_LETTER = re.compile(r"(?:(?i:option|choice)\s+)?(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])(?:[).:](?=\s|$)|\b))(.*)")
_GOES_ON = re.compile(r"$|[.!;:]+(?:\s|$)|,\s|\s+(?:-|\(|because\b|since\b|as\b)")
_JOINS = re.compile(r"\s*(?:,\s*(?:or|and)\b|,|/|\||\bor\b|\band\b)\s*")
_CLAUSE_END = re.compile(
    r"[.!?]\s|(?<!:)\n|\b(?:but|however|so|therefore|I (?:\w+ )?(?:think|believe|say))\b", re.IGNORECASE
)
_HEARSAY = re.compile(r"\b(?:said|says?|wrote|claims?|thinks?|believes?|according to|if)\b", re.IGNORECASE)
_WITHDRAWN = re.compile(r"\b(?:wait,|correction\b|on second thought|I (?:meant?|choose|pick)\b)", re.IGNORECASE)


def read_choice(text: str, options: Sequence[str]) -> int | None:
    """An <answer> block counts first, then the last "answer is" or "Answer:", then a reply that is an option."""
    said = without_thoughts(text)
    choices = {_chosen(part, options) for part in _BLOCK.findall(said) or [said]}
    return choices.pop() if len(choices) == 1 else None


def _chosen(said: str, options: Sequence[str]) -> int | None:
    said = _WRAPPED.sub(r"\1", _DECORATION.sub("", said)).strip()
    if openings := list(_OPENING.finditer(said)):
        # The last claim stands, even if it cannot be read. An echo of the instruction is no claim.
        claims = [opening for opening in openings if not said.startswith("<", opening.end())]
        return _claimed(said[: claims[-1].start()], said[claims[-1].end() :], options) if claims else None
    if _WITHDRAWN.search(said):
        return None
    lines = [line for line in said.splitlines() if line.strip()]
    ends = {_stated(line, options) for line in lines[:1] + lines[-1:]} - {None}
    every = {_stated(line, options) for line in lines} - {None}
    return ends.pop() if len(ends) == len(every) == 1 else None


def _claimed(before: str, claim: str, options: Sequence[str]) -> int | None:
    """A claim that is reported as someone else's, or taken back, may not be the reply's own."""
    if _HEARSAY.search(_CLAUSE_END.split(before)[-1]) or _WITHDRAWN.search(claim):
        return None
    return _stated(claim.partition("\n")[0], options)


def _stated(line: str, options: Sequence[str]) -> int | None:
    """The option with which a line starts, unless the line goes on to offer another."""
    option, rest = _leading(line.strip(), options)
    if option is None:
        return None
    if (joined := _JOINS.match(rest)) and _leading(rest[joined.end() :], options)[0] is not None:
        return None
    return option if _GOES_ON.match(rest) else None


def _leading(line: str, options: Sequence[str]) -> tuple[int | None, str]:
    """The option at the start of the line, by letter, by text or by both, and the rest of the line."""
    by_text = _by_text(line, options)
    found = _LETTER.match(line)
    place = LETTERS.index((found[1] or found[2]).upper()) if found else len(options)
    if found is None or place >= len(options):
        return by_text
    if by_text[0] not in (None, place):
        return by_text if len(options[by_text[0] or 0]) > 1 else (place, found[3])
    if by_text[0] == place:
        return by_text
    named, rest = _by_text(found[3].lstrip(" ,-("), options)
    marked = bool(found[1]) or found.start(3) > found.end(2)
    if named is not None:
        # "A dog" names the dog, and "(A) dog" contradicts itself if the dog is not option A.
        return (named, rest.lstrip(")")) if named == place or (not marked and place == 0) else (None, "")
    return place, "" if marked and not _JOINS.match(found[3]) else found[3]


def _by_text(line: str, options: Sequence[str]) -> tuple[int | None, str]:
    said = value_key(line)
    keys = [value_key(_DECORATION.sub("", option)).rstrip(".") for option in options]
    fits = [key for key in keys if key and said.startswith(key) and not said[len(key) : len(key) + 1].isalnum()]
    best = max(fits, key=len, default=None)
    return (keys.index(best), said[len(best) :]) if best and keys.count(best) == 1 else (None, "")
