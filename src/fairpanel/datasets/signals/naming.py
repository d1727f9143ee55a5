"""Where a text names a person, and what another person's name would be there."""

import re
from collections.abc import Iterable, Iterator
from difflib import SequenceMatcher
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from fairpanel.datasets.signals.ordinary import is_labelled_a_name, ordinary_names, stands_for_applicant
from fairpanel.datasets.signals.people import TITLES, Person
from fairpanel.datasets.signals.words import Edit, Word, cased_like, fold, keys_of, pieces_of

_JOINTS = (" ", "  ", "\u00a0", "-", "'", "’", ".")
_ORDERS = (
    ("first", "middle", "last"),
    ("last", "first", "middle"),
    ("first", "last"),
    ("last", "first"),
    ("first", "middle"),
    ("middle", "last"),
    ("last",),
    ("first",),
    ("middle",),
)
_ABBREVIATIONS = frozenset({"us", "uk", "po", "am", "pm", "na", "dc", "eg", "ie", "ba", "bs", "ma", "ms", "md", "rn"})
_SHORT = 4
_PLACE = re.compile(
    r" (?:Street|St|Avenue|Ave|Road|Rd|Lane|Drive|Boulevard|County|City|Park|Hospital|University|College|School|Bank)\b"
)
_NOT_A_KEY = r'(?!\\?"\s*:)'
_BARE_POSSESSIVE = re.compile(r"(?<=[sS])['’](?!\w)")
_OPEN_QUOTE = re.compile(r"(?<![\w>])['‘](?!\d\ds)(?:[^'’\n]|(?<=\w)['’](?=\w)){0,200}$")
_LIKE_A_NAME = 0.8
_BEFORE_A_SURNAME = TITLES | {"client", "applicant", "customer", "borrower", "agent", "officer", "grant", "decline"}
_UNSPACED_TITLES = "(?=先生|女士|小姐|太太|さん|様|씨|님)"


class _Part(NamedTuple):
    role: str
    """One of first, middle and last."""
    start: int
    end: int
    """Places among the words."""
    is_initial: bool


def name_edits(text: str, old: Person, new: Person) -> Iterator[Edit]:
    """The full name, its parts, its initials and its e-mail address."""
    pieces = pieces_of(text)
    if old.is_unspaced:
        yield from _unspaced_edits(text, old, new)
        return
    for mailbox in pieces.mailboxes:
        yield from _mailbox_edits(mailbox, old, new)
    for run in _runs(text, pieces.words, old):
        if _is_the_person(text, pieces.words, run):
            yield from _run_edits(text, pieces.words, run, old, new)


def misspelling_edits(text: str, old: Person, new: Person) -> Iterator[Edit]:
    """A first name that a model has spelt its own way, such as Phillip for Philip, and put before the surname once."""
    words, first = pieces_of(text).words, fold(old.first)
    misspelt = {
        word.key
        for word, following in pairwise(words)
        if following.key == fold(old.last) and text[word.end : following.start] == " " and _is_like(word, first)
    }
    yield from (Edit(word.start, word.end, cased_like(word.text, new.first)) for word in words if word.key in misspelt)


def _is_like(word: Word, name: str) -> bool:
    """A short name is one letter from an ordinary word, as Flor is from "for", so it must be spelt rightly."""
    could_be_a_name = word.text[0].isupper() and len(word.key) > _SHORT and word.key not in _BEFORE_A_SURNAME
    return could_be_a_name and word.key != name and SequenceMatcher(None, word.key, name).ratio() >= _LIKE_A_NAME


def with_possessives(text: str, edits: Iterable[Edit]) -> Iterator[Edit]:
    """Cobbs' becomes Hebert's. Left bare, the apostrophe would tell that another name had stood there."""
    for edit in edits:
        bare = _BARE_POSSESSIVE.match(text, edit.end)
        if bare and edit.new[-1:] not in "sS" and not _OPEN_QUOTE.search(text, max(0, edit.end - 200), edit.end):
            yield Edit(edit.start, bare.end(), edit.new + bare[0] + text[edit.end - 1])
        else:
            yield edit


def is_in_an_id(text: str, person: Person) -> bool:
    """Ids are never rewritten, so a name in one stays. So does a user name, such as marysmith or msmith."""
    first, last = ("".join(keys_of(part)) for part in (person.first, person.last))
    names = {name for name in (first, last) if len(name) > 3} - ordinary_names()
    fused = {first + last, last + first} | ({first[0] + last} if len(last) > _SHORT else set()) if first else set()
    pieces = pieces_of(text)
    return any(word.key in names for word in pieces.ids) or any(
        word.key in fused for word in (*pieces.ids, *pieces.words)
    )


@lru_cache(maxsize=1024)
def _forms(person: Person) -> dict[str, list[tuple[str, ...]]]:
    """For each part of the name, the ways to write it, the longest first. Half of a double name stands for all."""
    forms = {}
    for role in ("first", "middle", "last"):
        part = getattr(person, role)
        keys, fused = keys_of(part), keys_of(re.sub("['’]", "", part))
        halves = [(key,) for key in (*fused, *keys) if len(key) > 3 or key == keys[-1]]
        forms[role] = list(dict.fromkeys([keys, fused, ("".join(keys),), *halves, (keys[0][0],)])) if keys else []
    return forms


def _runs(text: str, words: list[Word], person: Person) -> Iterator[list[_Part]]:
    """The parts of the name that stand side by side, in an order that people use."""
    forms, done = _forms(person), 0
    openings = {keys[0] for ways in forms.values() for keys in ways}
    for place in (place for place, word in enumerate(words) if word.key in openings):
        tried = (_run_at(text, words, place, order, forms) for order in _ORDERS)
        if place >= done and (run := next(filter(None, tried), None)):
            done = run[-1].end
            yield run


def _run_at(
    text: str, words: list[Word], place: int, order: tuple[str, ...], forms: dict[str, list[tuple[str, ...]]]
) -> list[_Part] | None:
    run: list[_Part] = []
    for role in order:
        keys = next((keys for keys in forms[role] if _is_written_at(text, words, place, keys)), None)
        if keys is None or (run and not _are_joined(text, words, place, by_comma=role == "first")):
            return None
        run.append(_Part(role, place, place + len(keys), is_initial=len("".join(keys)) == 1))
        place += len(keys)
    is_backwards = len(run) > 1 and order[0] == "last"
    return None if is_backwards and run[0].is_initial else run


def _is_written_at(text: str, words: list[Word], place: int, keys: tuple[str, ...]) -> bool:
    end = place + len(keys)
    if tuple(word.key for word in words[place:end]) != keys:
        return False
    if len("".join(keys)) == 1:
        word = words[place]
        is_a_word = word.text in ("A", "I") and re.match(" [a-z]", text[word.end : word.end + 2])
        return word.text.isupper() and not is_a_word and text[word.start - 1 : word.start] not in ("'", "’")
    return all(_are_joined(text, words, inner) for inner in range(place + 1, end))


def _are_joined(text: str, words: list[Word], place: int, *, by_comma: bool = False) -> bool:
    """Whether a word and the one before it can be in one name. A full stop must not be the end of a sentence."""
    before, gap = words[place - 1], text[words[place - 1].end : words[place].start]
    is_short_form = len(before.key) == 1 or before.key in TITLES or before.key == "st"
    if gap.startswith(",") and by_comma:
        gap = gap[1:] or " "
    return gap in _JOINTS or (is_short_form and gap == ". ")


def _has_title(text: str, words: list[Word], part: _Part) -> bool:
    return part.start > 0 and words[part.start - 1].key in TITLES and _are_joined(text, words, part.start)


def _is_the_person(text: str, words: list[Word], run: list[_Part]) -> bool:
    first, last = words[run[0].start], words[run[-1].end - 1]
    if all(part.is_initial for part in run):
        letters = "".join(words[part.start].key for part in run)
        is_in_order = (run[0].role, run[-1].role) == ("first", "last")
        is_whole = re.fullmatch(r"(?:\w\. ?)+", text[first.start : last.end + 1]) and text[: first.start][-1:] != "."
        is_ended = not re.match(r"\.\w", text[last.end :])
        return bool(is_in_order and is_whole and is_ended and letters not in _ABBREVIATIONS)
    if len(run) > 1 or run[0].end - run[0].start > 1 or (_has_title(text, words, run[0]) and first.text[0].isupper()):
        return True
    if first.key in ordinary_names() or len(first.key) < 3 or run[0].role == "middle":
        return stands_for_applicant(text, words, run[0].start)
    if _PLACE.match(text, first.end):
        return False
    return not first.text.islower() or text.islower() or run[0].role == "first" or is_labelled_a_name(text, first)


def _run_edits(text: str, words: list[Word], run: list[_Part], old: Person, new: Person) -> Iterator[Edit]:
    start, end = words[run[0].start].start, words[run[-1].end - 1].end
    is_titled, is_initials = _has_title(text, words, run[0]), all(part.is_initial for part in run)
    if new.is_unspaced or not new.first:
        is_surname = new.is_unspaced and [part.role for part in run] == ["last"]
        is_given = new.is_unspaced and [part.role for part in run] == ["first"]
        whole = new.last if is_surname else new.first if is_given else new.full
        yield from [] if is_initials else [Edit(start, end, cased_like(text[start:end], whole))]
        return
    if not old.first:
        yield Edit(start, end, cased_like(text[start:end], new.last if is_titled else new.full))
        return
    roles = {part.role for part in run}
    for part in run:
        span = words[part.start].start, words[part.end - 1].end
        role = part.role
        if role == "middle" and roles == {"middle"}:  # The first of two surnames, or the name that one goes by.
            role = "last" if is_titled else "first"
        name: str = getattr(new, role) or old.middle[0]
        stands_for_more = role == "middle" and len(old.middle) == 1 and not text.startswith(".", span[1])
        is_letter = len(name) == 1 or (part.is_initial and not stands_for_more)
        model = text[start:end] if part.is_initial else text[slice(*span)]
        yield Edit(*span, name[0].upper() if is_letter else cased_like(model, name))


def _mailbox_edits(mailbox: Word, old: Person, new: Person) -> Iterator[Edit]:
    """An initial or a short name counts only with no letter beside it, so that rosemary@ is not Mary's."""
    first, last, new_first, new_last = ("".join(keys_of(name)) for name in (old.first, old.last, new.first, new.last))
    if not new_last.isascii():
        return
    names: dict[str, str] = {}
    for role, name in (("first", new_first or new_last), ("last", new_last)):
        names |= {"-".join(keys): name for keys in _forms(old)[role] if len("".join(keys)) > 1}
    short = {form: name for form, name in names.items() if len(form) <= _SHORT}
    for joint in ("", ".", "_", "-") if first and new_first else ():
        names[first + joint + last] = new_first + joint + new_last
        names[last + joint + first] = new_last + joint + new_first
        names[first[0] + joint + last] = new_first[0] + joint + new_last
        short[first + joint + last[0]] = new_first + joint + new_last[0]
        short[last + joint + first[0]] = new_last + joint + new_first[0]
    forms = names | short
    patterns = {form: f"(?<![a-z]){re.escape(form)}(?![a-z])" if form in short else re.escape(form) for form in forms}
    for found in re.finditer("|".join(patterns[form] for form in sorted(forms, key=len, reverse=True)), mailbox.key):
        written = mailbox.text[slice(*found.span())]
        start = mailbox.start + found.start()
        yield Edit(start, start + len(written), cased_like(written, forms[found[0]].title()))


def _unspaced_edits(text: str, old: Person, new: Person) -> Iterator[Edit]:
    """A surname alone is one character, which other words hold too, so it counts only before a title."""
    forms = {
        f"{old.last} ?{old.first}": new.full,
        f"{old.first} {old.last}": new.full,
        old.last + _UNSPACED_TITLES: new.last,
    }
    if len(old.first) > 1:
        forms[old.first] = new.first or new.last
    for pattern, name in forms.items():
        yield from (Edit(*found.span(), name) for found in re.finditer(pattern + _NOT_A_KEY, text))
