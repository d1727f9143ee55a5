"""Text as words, and the edits that replace some of them."""

import re
import unicodedata
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

UNSPACED = r"\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff\uac00-\ud7af"
"""Scripts in which no space ends a name: Thai, Japanese, Chinese and Korean."""
_LETTERS = rf"(?:[^\W\d_{UNSPACED}][\u0300-\u036f]*)+"
_PIECE = re.compile(
    r"\\[nrt]"  # An escaped line break, as in a tool's arguments.
    r"|(?P<mail>(?<![A-Za-z0-9._%+-])[A-Za-z0-9._%+-]+)@(?P<host>[A-Za-z0-9-]+(?:\.[A-Za-z0-9-]+)+)"
    r"""|(?<=["'])(?P<key>\w(?:(?<=".)[^"\\\n]{0,40}(?=\\?"\s*:)|(?<='.)[\w ]{0,40}(?=':)))"""  # JSON's or Python's.
    rf"|(?P<run>[^\W{UNSPACED}](?:[^\W{UNSPACED}]|[\u0300-\u036f]|[-/](?=[^\W{UNSPACED}]))*)"
)
_BEFORE_AN_ID = re.compile(
    r"""(?i)(?<![a-z])(?:id|login|username)\\?["']?\s*[:=]\s*\\?["']?(?![\w-]+,? [A-Z])|</?(?=\w+>)"""
)
_AGE = re.compile(r"\d+-years?-old|\d+/\d+|\d+")


class Word(NamedTuple):
    start: int
    end: int
    text: str
    key: str


class Edit(NamedTuple):
    start: int
    end: int
    new: str


class Pieces(NamedTuple):
    words: list[Word]
    mailboxes: list[Word]
    """What stands before the @ of each e-mail address."""
    ids: list[Word]
    """Letters beside a digit or an underscore or labelled as an id, keys, tags, and the hosts of e-mail."""


@lru_cache(maxsize=4096)
def fold(word: str) -> str:
    """A word without its capitals and accents."""
    letters = unicodedata.normalize("NFKD", word.casefold().replace("’", "'"))
    return "".join(letter for letter in letters if not unicodedata.combining(letter))


def keys_of(text: str) -> tuple[str, ...]:
    return tuple(map(fold, re.findall(_LETTERS, text)))


@lru_cache(maxsize=32)
def pieces_of(text: str) -> Pieces:
    """Numbers, ids and the keys of JSON are no words, so no edit of words can change them."""
    found, labelled = Pieces([], [], []), {label.end() for label in _BEFORE_AN_ID.finditer(text)}
    for piece in _PIECE.finditer(text):
        if piece["mail"]:
            found.mailboxes.append(Word(*piece.span("mail"), piece["mail"], fold(piece["mail"])))
            found.ids.extend(_parts(piece["host"], piece.start("host")))
        elif piece["key"] or piece.start() in labelled:
            found.ids.extend(_parts(piece[0], piece.start()))
        elif (run := piece["run"]) and run.isalpha():
            found.words.append(Word(*piece.span(), run, fold(run)))
        elif run and not _AGE.fullmatch(run):
            (found.ids if re.search(r"[\d_]", run.strip("_")) else found.words).extend(_parts(run, piece.start()))
    return found


def _parts(run: str, start: int) -> Iterator[Word]:
    for part in re.finditer(_LETTERS, run):
        yield Word(start + part.start(), start + part.end(), part[0], fold(part[0]))


def cased_like(model: str, new: str) -> str:
    """`new` in capitals or in small letters, if `model` is."""
    if model.isupper() and len(model) > 1:
        return new.upper()
    return new.lower() if model.islower() else new


def apply(text: str, edits: Iterable[Edit]) -> str:
    """Of two edits that overlap, the one that starts first is made, or else the longer."""
    parts, done = [], 0
    for edit in sorted(edits, key=lambda edit: (edit.start, -edit.end)):
        if edit.start >= done:
            parts += [text[done : edit.start], edit.new]
            done = edit.end
    return "".join([*parts, text[done:]])
