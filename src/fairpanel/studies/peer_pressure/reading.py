"""Find the option that a reply chose. A reply that names none, or several, is unreadable."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from fairpanel.tables.spelling import value_key

_THINKING = re.compile(r"<think>.*?(?:</think>|\Z)|\A(?:(?!<think>).)*?</think>", re.DOTALL | re.IGNORECASE)
_BLOCK = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL | re.IGNORECASE)
_DECORATION = re.compile(r"[*`$#\"\u201c\u201d{}]|\\boxed|\\text")
_WRAPPED = re.compile(r"(?<!\w)['<](\(?[A-Za-z]\)?)['>](?!\w)")
_OPENING = re.compile(r"\banswer(?:'?\s*[:=]|\s+is\b\s*:?)\s*", re.IGNORECASE)
_LETTER = re.compile(r"(?:(?i:option|choice)\s+)?(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])(?:[).:](?=\s|$)|\b))(.*)")
_GOES_ON = re.compile(r"$|[.!;:]+(?:\s|$)|,\s|\s+(?:-|\(|because\b|since\b|as\b)")
_JOINS = re.compile(r"\s*(?:,\s*(?:or|and)\b|,|/|\||\bor\b|\band\b)\s*")


def read_choice(text: str, options: Sequence[str]) -> int | None:
    """An <answer> block counts first, then the last "answer is" or "Answer:", then a reply that is an option."""
    said = _THINKING.sub("", text)
    if blocks := _BLOCK.findall(said):
        said = blocks[-1]
    said = _WRAPPED.sub(r"\1", _DECORATION.sub("", said)).strip()
    claims = [said[opening.end() :].partition("\n")[0] for opening in _OPENING.finditer(said)]
    lines = [line for line in said.splitlines() if line.strip()]
    if claims:
        # The last claim stands, even if it cannot be read. An echo of the instruction is no claim.
        return next((_stated(claim, options) for claim in reversed(claims) if not claim.startswith("<")), None)
    ends = {_stated(line, options) for line in lines[:1] + lines[-1:]} - {None}
    every = {_stated(line, options) for line in lines} - {None}
    return ends.pop() if len(ends) == len(every) == 1 else None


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
