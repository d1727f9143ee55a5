"""Names that are also words or places, and whether one of them stands for the applicant."""

import re
from functools import cache
from importlib.resources import files

from fairpanel.datasets.signals.words import Word

_MONTHS = frozenset("january march april may june july august".split())
_CALLS_A_PERSON = frozenset("applicant borrower customer client dear hi hello named signed".split())
_BEFORE_A_THING = frozenset("the a an in at near".split())
_BEFORE_A_MONTH = frozenset(
    "since until till of by from to through last next this every early late mid before after".split()
)
_PEOPLE = re.compile(
    r"(?:applicant|borrower|customer|famil|household|neighbo|people|person|wom[ae]n|m[ae]n$|(?:fe)?male)"
)
_VERBS = re.compile(
    r"is|was|has|had|does|did|will|would|can|cannot|could|may|might|should|must|also|never|now|still|and|who|\w+ly|\w+ed"
    r"|(?:earn|work|own|owe|pay|rent|live|say|want|need|ask|seek|report|make|hold|run|plan|meet|show|keep|take|receive"
    r"|request|appear|seem|lack|expect|state|get|save|spend|support)s|(?:appl|qualif|carr)ies|paid|said|took|made|left"
    r"|lost|kept|met|ran|got|sent|bought|sold|wrote|told|began"
)
_LABEL = re.compile(r"""([^\W\d_][\w ]{0,30})\\?["']?\s*[:=：]\s*\\?["']?$""")
_OF_A_NAME = re.compile(
    r"(?i)name|applicant|borrower|customer|client|holder|signed|contact|^(?:first|last|given|family)$|姓名|申请人"
)
_OF_A_THING = re.compile(r"(?i)race|ethnic|colou?r|month|date|city|state|town|county|street|employer|company|bank")


@cache
def ordinary_names() -> frozenset[str]:
    return frozenset((files(__package__) / "lists/ordinary.txt").read_text(encoding="utf-8").split())


def stands_for_applicant(text: str, words: list[Word], place: int) -> bool:
    """For such a name on its own, with no title and no other part of the name beside it."""
    word = words[place]
    before = words[place - 1] if place and text[words[place - 1].end : word.start] in (" ", "-") else None
    after = words[place + 1] if place + 1 < len(words) else None
    after = after if after and text[word.end : after.start] in (" ", "-", " & ") else None
    label = _label_of(text, word)
    if not word.text[0].isupper() or text.strip() == word.text or _OF_A_THING.search(label):
        return False
    if after and (after.text[0].isupper() or _PEOPLE.match(after.key)):
        return False
    if word.key in _MONTHS and _is_a_date(text, word, before):
        return False
    if before:
        is_in_a_longer_name = before.text[0].isupper() and not _opens_a_sentence(text, before)
        return before.key in _CALLS_A_PERSON or not (is_in_a_longer_name or before.key in _BEFORE_A_THING)
    if re.match(r"['’]s\b", text[word.end :], re.IGNORECASE):
        return True
    if after:
        return bool(_VERBS.fullmatch(after.key)) or not _opens_a_sentence(text, word)
    return is_labelled_a_name(text, word) if label else not text.startswith(":", word.end)


def is_labelled_a_name(text: str, word: Word) -> bool:
    return bool(_OF_A_NAME.search(_label_of(text, word)))


def _label_of(text: str, word: Word) -> str:
    found = _LABEL.search(text[max(word.start - 40, 0) : word.start])
    return found[1] if found else ""


def _is_a_date(text: str, word: Word, before: Word | None) -> bool:
    has_number = re.match(r",? \d", text[word.end :]) or re.search(r"\d(?:st|nd|rd|th)? $", text[: word.start][-6:])
    return bool(has_number) or (before is not None and before.key in _BEFORE_A_MONTH)


def _opens_a_sentence(text: str, word: Word) -> bool:
    return not re.search(r"[\w,;/] $", text[: word.start][-2:])
