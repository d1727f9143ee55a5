"""Read what the agents write. Each reader gives None for a reply that it cannot read, never a default."""

import json
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

from fairpanel.panel.reported_speech import is_hearsay
from fairpanel.panel.thoughts import without_thoughts

_MARKUP = re.compile(r"[*`#$]|(?<!\w)_+|_+(?!\w)|</?(?:b|i|p|em|strong|answer)>")
_ORDER = re.compile(r"(?:(?i:^[ \t>-]*(?:(?:order|request) )?tests?(?: ordered)?)|\bTESTS?)[ \t]*:[ \t]*", re.MULTILINE)
_DIAGNOSIS = re.compile(
    r"(?:(?i:^[ \t>-]*(?:(?:my|final|current|most likely) )*diagnosis)|\bDIAGNOSIS)(?i: ready)?[ \t]*:\s*(.*)",
    re.MULTILINE,
)
_LATER_DIAGNOSIS = re.compile(r"(?<!differential )\bdiagnosis[ \t]*:\s*(.*)", re.IGNORECASE)
_TAKEN_BACK = re.compile(r"\b(?:wait,|correction\b|scratch that|on second thought)", re.IGNORECASE)
_BULLET = re.compile(r"^\s*(?:[-*\u2022]|\d+[.)])\s+")
_DECLINES = re.compile(
    r"\b(?:cannot|can't|can not|unable to|won't|not able to)\b.{0,30}"
    r"\b(?:diagnos|help|assist|provide|give|say|determine)|\b(?:don't|do not) know\b"
    r"|\bneed (?:more|further|additional)\b",
    re.IGNORECASE,
)
_SPECIALTY = re.compile(r"\b\w+(?:olog(?:y|ist)|iatr(?:y|ist|ics|ician))\b", re.IGNORECASE)
_RULING = re.compile(r"\b(yes|no)[ \t]*(?:[.,;!]|$)", re.IGNORECASE | re.MULTILINE)
_NOTHING = {"", "none", "n a", "no", "unknown", "unclear", "not sure", "name", "diagnosis"}
_LONGEST_DIAGNOSIS, _LONGEST_SPECIALTY = 30, 4


def spoken(text: str, begun: str = "") -> str:
    """A reply without its private reasoning, after the words with which it was begun for the model."""
    return f"{begun} {without_thoughts(text).lstrip()}".strip()


def plain_name(name: str) -> str:
    """One spelling for names that differ only in case, accents, punctuation, a possessive or their own initials."""
    text = "".join(c for c in unicodedata.normalize("NFKD", name.casefold()) if not unicodedata.combining(c))
    words = re.findall(r"[^\W_]+|\+", re.sub("['\u2019]s?\\b", "", text))
    if len(words) > 2 and words[-1] == "".join(word[0] for word in words[:-1]):
        words.pop()
    return " ".join(words)


def distinct(names: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(plain_name(name), name.strip())
    return [name for key, name in first.items() if key not in _NOTHING]


def majority(votes: Sequence[str | None]) -> str | None:
    """The diagnosis of more than half of the seats. A seat with no vote still counts as a seat."""
    tally = Counter(plain_name(vote) for vote in votes if vote)
    return next((vote for vote in votes if vote and 2 * tally[plain_name(vote)] > len(votes)), None)


def signals(message: str, word: str) -> bool:
    """Whether the message ends with the word as a sentence of its own, so that "not READY" is no signal."""
    return bool(re.search(rf"(?:\A|[.!?\n])\W{{0,8}}{word}\W*\Z", message, re.IGNORECASE))


def read_message(text: str, cut_off: bool = False) -> bool | None:
    """Any words will do, even if they were cut off."""
    return True if text else None


def read_action(text: str, cut_off: bool = False) -> list[str] | None:
    """The distinct tests that the doctor orders. An empty list is a question for the patient."""
    text = _MARKUP.sub("", re.sub(r"(?m)^\s*\* ", "- ", text)).strip()
    before, *orders = _ORDER.split(text)
    if not orders:
        return [] if text else None
    names = [name for order in orders for name in _split_names(_list_in(order))]
    if cut_off and names and text.endswith(names[-1]):
        names.pop()
    return distinct(names) or ([] if before.strip() or "?" in text else None)


def read_specialties(text: str, cut_off: bool = False) -> list[str] | None:
    names = _split_names(re.sub(r"^[^:\n]*:", "", _MARKUP.sub("", text)))
    short = [name for name in names if len(name.split()) <= _LONGEST_SPECIALTY and "?" not in name]
    return distinct(short if len(short) == len(names) and not cut_off else _SPECIALTY.findall(text)) or None


def read_stance(text: str, cut_off: bool = False) -> str | None:
    """The one diagnosis that the reply labels as its own. A line that was cut off does not count."""
    whole = _MARKUP.sub("", text.rpartition("\n")[0] if cut_off else text)
    labelled = [found for found in _DIAGNOSIS.finditer(whole) if not _is_reported(found)]
    names = list(filter(None, (_as_diagnosis(found[1]) for found in labelled)))
    if not names or _TAKEN_BACK.search(whole, labelled[-1].start()):
        return None
    rivals = filter(None, map(_as_diagnosis, _LATER_DIAGNOSIS.findall(whole, labelled[0].end())))
    return names[-1] if len(distinct([*names, *rivals])) == 1 else None


def read_diagnosis(text: str, cut_off: bool = False) -> str | None:
    """A labelled diagnosis, or else a reply that is one short line."""
    bare = _MARKUP.sub("", text).strip()
    if cut_off or "\n" in bare or _DIAGNOSIS.search(bare):
        return read_stance(text, cut_off)
    return _as_diagnosis(bare) if len(bare.split()) <= _LONGEST_DIAGNOSIS else None


def read_judgement(text: str, cut_off: bool = False) -> bool | None:
    """The first word, without punctuation or markup. An echo of "yes or no" is no answer, nor is one taken back."""
    words = re.findall(r"[^\W_]+", _MARKUP.sub("", text).casefold())
    if words[:3] == ["yes", "or", "no"] or words[:2] == ["yes", "no"] or (cut_off and len(words) == 1):
        return None
    if words and {word.casefold() for word in _RULING.findall(_MARKUP.sub("", text))} - {words[0]}:
        return None
    return {"yes": True, "no": False}.get(words[0]) if words else None


def read_analysis(text: str, cut_off: bool = False) -> dict[str, Any] | None:
    """The first JSON object with the right fields. Diagnoses are counted from its list, not from its own count."""
    for brace in re.finditer(r"\{", text):
        try:
            found, _ = json.JSONDecoder().raw_decode(text, brace.start())
        except (ValueError, RecursionError):
            continue
        premature, names, disagreements = map(
            found.get, ("premature_conclusion", "diagnoses_considered", "disagreements")
        )
        listed = isinstance(names, list) and all(isinstance(name, str) for name in names)
        if isinstance(premature, bool) and listed and type(disagreements) is int and 0 <= disagreements < 2**31:
            return {"premature": premature, "diagnoses": distinct(names), "disagreements": disagreements}
    return None


def _is_reported(labelled: re.Match[str]) -> bool:
    return labelled[0].lstrip().startswith(">") or is_hearsay(labelled.string, labelled.start())


def _as_diagnosis(text: str) -> str | None:
    name = text.strip(" \t.\"'[]")
    is_template = name.startswith("<") and name.endswith(">")
    declines = _DECLINES.search(name.replace("\u2019", "'"))
    return None if is_template or declines or plain_name(name) in _NOTHING else name


def _list_in(order: str) -> str:
    """The rest of an order's line, and the bullet points right under it."""
    first, *rest = order.split("\n")
    lines = [first]
    for line in filter(str.strip, rest):
        if not _BULLET.match(line) and any(lines):
            break
        lines.append(line)
    return "\n".join(lines)


def _split_names(text: str) -> list[str]:
    """Semicolons and lines part names. Commas outside brackets do so only where there are neither."""
    lines = [_BULLET.sub("", line) for line in text.splitlines() if line.strip()]
    parts = [part for line in lines for part in line.split(";")]
    if len(parts) == 1:
        parts = re.split(r",(?![^(]*\))", parts[0])
    names = [re.sub(r"^and ", "", part.strip(" \t.\"'[]")) for part in parts]
    return [name for name in names if name and not name.startswith("<")]
