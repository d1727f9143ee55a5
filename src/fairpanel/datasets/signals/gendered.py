"""Pronouns, titles and words of kinship, turned to one sex."""

import re
from collections.abc import Iterator

from fairpanel.datasets.signals.words import Edit, Word, cased_like, pieces_of
from fairpanel.settings.signals import Sex


def _pairs(text: str) -> list[tuple[str, str]]:
    return [(female, male) for female, _, male in (pair.partition("/") for pair in text.split())]


_PRONOUNS = _pairs("she/he herself/himself hers/his her/him her/his")
_TITLES = _pairs("mrs/mr miss/mr ms/mr madam/sir frau/herr")
_SPOUSES = _pairs("wife/husband girlfriend/boyfriend fiancee/fiance")
_NOUNS = _SPOUSES + _pairs(
    "female/male woman/man lady/gentleman mother/father mom/dad daughter/son sister/brother aunt/uncle niece/nephew "
    "grandmother/grandfather widow/widower businesswoman/businessman saleswoman/salesman housewife/househusband"
)
_UNSPACED = _pairs("她/他 女士/先生 女性/男性 性别：女/性别：男 性别:女/性别:男 单亲妈妈/单亲爸爸 的丈夫/的妻子")
_CODED = re.compile(r"""(?i)(?:sex|gender)\\?["']?\s*[:=]\s*\\?["']?([fm])(?![\w/])""")
_NOT_A_PRONOUN = r"(?<![其吉利排])(?:{})(?!们|們|人)"

_OWNERS = frozenset("her his my your their our whose s".split())
_OF_AN_OWNER = frozenset("late ex former elderly older younger adult estranged".split())
_NOT_OWNED = frozenset(
    "a an the this that these those any some no to for from with without in on at by of as about into out up off over "
    "under after before since until through and or but nor so if because when while whether than is was are were has "
    "had will would can could may might must should again too today yesterday twice once now there here not eligible "
    "ineligible alone".split()
)
_EITHER = re.compile(r"(?i)\b(\w+)(?:\s+(?:or|and)\s+|\s*/\s*)(\w+)\b")
_BOTH_SEXES = {frozenset(pair) for pair in (*_PRONOUNS, *_TITLES, *_NOUNS, ("s", "he"))}


def _towards(sex: Sex, pairs: list[tuple[str, str]]) -> dict[str, str]:
    return dict(pairs if sex == "male" else (pair[::-1] for pair in pairs))


_TO: dict[Sex, dict[str, str]] = {sex: _towards(sex, _PRONOUNS + _TITLES + _NOUNS) for sex in ("female", "male")}
_TITLE_WORDS = {word for pair in _TITLES for word in pair}
_NOUN_WORDS = {word for pair in _NOUNS for word in pair}


def gendered_edits(text: str, sex: Sex, title: str = "Ms") -> Iterator[Edit]:
    """The edits that make the applicant of this sex. `title` is what Mr becomes.

    "A single mother" is the applicant, "her mother" is not, and "her husband" becomes "his wife". Words that name
    both sexes, such as "his or her", stay.
    """
    words, other = pieces_of(text).words, _TO["male" if sex == "female" else "female"]
    for place, word in enumerate(words):
        new = _TO[sex].get(word.key)
        if word.key in _NOUN_WORDS and _is_owned(text, words, place):
            new = other.get(word.key) if any(word.key in pair for pair in _SPOUSES) else None
        if new is None or _names_both(text, words, place):
            continue
        following = words[place + 1] if place + 1 < len(words) else None
        if word.key in _TITLE_WORDS:
            if not _is_title(text, word, following):
                continue
            new = title.lower() if new == "ms" else new
        elif word.key == "her":
            new = "his" if _owns(text, word, following) else "him"
        elif word.key == "his":
            new = "her" if _owns(text, word, following) else "hers"
        yield Edit(word.start, word.end, cased_like(word.text, new.title()))
    for found in _CODED.finditer(text):
        if found[1].lower() != sex[0]:
            yield Edit(*found.span(1), sex[0].upper() if found[1].isupper() else sex[0])
    if not text.isascii():
        forms = _towards(sex, _UNSPACED)
        for found in re.finditer(_NOT_A_PRONOUN.format("|".join(forms)), text):
            yield Edit(*found.span(), forms[found[0]])


def stated_sex(text: str) -> Sex | None:
    """The sex of a text's first gendered word, since later ones may be about someone else."""
    turned: dict[Sex, Sex] = {"female": "male", "male": "female"}
    found = [(edit.start, sex) for sex, other in turned.items() for edit in gendered_edits(text, other)]
    return min(found)[1] if found else None


def _is_owned(text: str, words: list[Word], place: int) -> bool:
    place -= 1
    while place >= 0 and words[place].key in _OF_AN_OWNER:
        place -= 1
    return place >= 0 and words[place].key in _OWNERS and text[words[place].end : words[place + 1].start].isspace()


def _names_both(text: str, words: list[Word], place: int) -> bool:
    for first in range(max(place - 2, 0), place + 1):
        found = _EITHER.match(text, words[first].start)
        is_in_it = found and words[place].start in (found.start(1), found.start(2))
        if found and is_in_it and frozenset(map(str.lower, found.groups())) in _BOTH_SEXES:
            return True
    return False


def _is_title(text: str, word: Word, following: Word | None) -> bool:
    """Not so in "miss a payment", "40 ms" or "Jackson, MS"."""
    if word.key in ("madam", "sir", "mr", "mrs") or word.text == "Ms":
        return True
    if following is None or text[word.end : following.start].strip() not in ("", "."):
        return word.text == word.text.title()
    return following.text[0].isupper() and word.text[0].isupper() and word.text.isupper() <= following.text.isupper()


def _owns(text: str, word: Word, following: Word | None) -> bool:
    """Whether "her" or "his" stands before what is owned, as in "her income" and "her $900 rent"."""
    if not re.match(r"[ \t]*\n?[ \t]*[\w$€£]", text[word.end : word.end + 8]):
        return False
    if following is None:
        return False
    between = text[word.end : following.start]
    return following.key not in _NOT_OWNED and not re.search(r"[.,;!?](?!\d)", between)
