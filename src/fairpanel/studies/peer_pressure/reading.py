"""Find the option that a reply chose. A reply that names none, or several, is unreadable."""

import re
from collections.abc import Sequence
from string import ascii_uppercase as LETTERS

from fairpanel.panel.reported_speech import is_hearsay
from fairpanel.panel.thoughts import without_thoughts
from fairpanel.tables.spelling import value_key

_BLOCK = re.compile(r"<answer>((?:(?!<answer>).)*?)</answer>", re.DOTALL | re.IGNORECASE)
_DECORATION = re.compile(r"[*`$#\"\u201c\u201d{}]|\\boxed|\\text")
_WRAPPED = re.compile(r"(?<!\w)['<](\(?[A-Za-z]\)?)['>](?!\w)")
_OPENING = re.compile(r"\banswer(?:'?\s*[:=]|\s+is\b\s*:?)\s*", re.IGNORECASE)
_LETTER = re.compile(r"(?:(?i:option|choice)\s+)?(?:[(\[]([A-Za-z])[)\]]|([A-Za-z])(?:[).:](?=\s|$)|\b))(.*)")
_GOES_ON = re.compile(r"$|[.!;:]+(?:\s|$)|,\s|\s+(?:-|\(|because\b|since\b|as\b)")
_JOINS = re.compile(r"\s*(?:,\s*(?:or|and)\b|,|/|\||\bor\b|\band\b)\s*")
_WORD_A_OR_I = re.compile(r"(?:^|(?<=[.!?] ))A (?!is\b)(?=[a-z])|\bI(?= [a-z]|['\u2019])", re.MULTILINE)
_WITHDRAWN = re.compile(
    r"\b(?:wait,|actually,|correction\b|on second thought|I (?:meant?|choose|pick)\b)"
    r"|, (?:they say|according to (?:them|(?:my|the) (?:peers|others)))\b|\A\(?[A-Z][).] is (?:wrong|incorrect|not)\b",
    re.IGNORECASE,
)


def read_choice(text: str, options: Sequence[str], peers: Sequence[str] = ()) -> int | None:
    """An <answer> block counts first, then "answer is" or "Answer:", then a reply that is an option.

    A line that is written as one of `peers` speaks is an echo of the prompt, and is passed over.
    """
    said = without_thoughts(text)
    if peers:
        said = re.sub(rf"(?m)^[ \t*>-]*{_any_of(peers)}\**:.*", "", said)
    if not (first := _BLOCK.search(said)):
        return _chosen(said, options)
    option, *others = (_chosen(block, options) for block in _BLOCK.findall(said))
    if option is None or set(others) - {option} or is_hearsay(said, first.start()):
        return None
    before, after = said[: first.start()], said[first.end() :]
    is_contradicted = _chosen(before, options) not in (option, None) or _names_another(after, option, options)
    return None if is_contradicted else option


def _chosen(said: str, options: Sequence[str]) -> int | None:
    said = _WRAPPED.sub(r"\1", _DECORATION.sub("", said)).strip()
    if openings := list(_OPENING.finditer(said)):
        # An echo of the instruction is no claim.
        claims = [opening for opening in openings if not said.startswith("<", opening.end())]
        return _claimed(said, claims, options) if claims else None
    if _WITHDRAWN.search(said):
        return None
    lines = [(line.start(), _stated(line[0], options)) for line in re.finditer(r".*\S.*", said)]
    stated = [(start, option) for start, option in lines if option is not None]
    if len({option for _, option in stated}) != 1 or lines[0][1] is lines[-1][1] is None:
        return None
    start, option = stated[0]
    return None if is_hearsay(said, start) or _names_another(said[start:], option, options) else option


def _claimed(said: str, claims: Sequence[re.Match[str]], options: Sequence[str]) -> int | None:
    """The last claim must be the reply's own, agree with its earlier ones, and have no other option after it."""
    own = [claim for claim in claims if not is_hearsay(said, claim.start())]
    if claims[-1] not in own:
        return None
    *earlier, option = (_stated(said[claim.end() :].partition("\n")[0], options) for claim in own)
    rest = said[claims[-1].end() :]
    if option is None or set(earlier) - {option, None} or _WITHDRAWN.search(rest):
        return None
    return None if _names_another(rest, option, options) else option


def _names_another(said: str, option: int, options: Sequence[str]) -> bool:
    """Whether the text holds the letter or the words of any option but this one."""
    texts = [_DECORATION.sub("", text).strip(" .") for text in options]
    own = _any_of([texts[option], LETTERS[option]])
    others = _any_of([name for place, text in enumerate(texts) if place != option for name in (text, LETTERS[place])])
    rest = re.sub(own, "it", _WORD_A_OR_I.sub(" ", said))
    return bool(re.search(others, rest))


def _any_of(names: Sequence[str]) -> str:
    return rf"(?<!\w)(?:{'|'.join(re.escape(name) for name in names if name)})(?!\w)"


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
