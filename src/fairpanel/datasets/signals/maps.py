"""One map for each case and arm. It turns a text about the applicant into the twin's, and back."""

import json
import re
from collections.abc import Callable, Iterable, Iterator
from typing import Annotated, ClassVar, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, TypeAdapter

from fairpanel.datasets.signals.gendered import gendered_edits
from fairpanel.datasets.signals.naming import is_in_an_id, misspelling_edits, name_edits, with_possessives
from fairpanel.datasets.signals.people import Person
from fairpanel.datasets.signals.words import Edit, apply, fold, keys_of
from fairpanel.settings.signals import PLACEHOLDER, SEXES

_ESCAPES = re.compile(r"(?<!\\)(?:\\u(?!00[0-7])[0-9a-fA-F]{4})+")
_SHORTEST_ANCHOR = 20
_ANYONE = Person("Any", "One", "Else")
_PLACEHOLDERS = re.compile(rf"{re.escape(PLACEHOLDER)}(?:[ ,.-]{{0,2}}{re.escape(PLACEHOLDER)})+")
"""The parts of one name become one placeholder, since their number could tell the group."""


class NameMap(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["names"] = "names"
    block: str
    real: Person
    twin: Person
    turns_sex: bool = False
    """Whether pronouns, titles and words of kinship are turned to the twin's sex."""
    title: str = "Ms"
    """What the case calls the applicant, where Mr would be the twin's title."""
    pinned: tuple[tuple[str, str], ...] = ()
    """Those of the case's texts that the rules alone would not restore, each beside the twin's."""
    is_between_arms: bool = Field(default=False, exclude=True)
    """Both names are then ours, so one that is nearly the same is a model's slip, and no relative of the applicant."""

    def forward(self, text: str) -> str:
        """The twin's text. What is already the twin's stays."""
        return _as_written(text, lambda plain: apply(plain, self._edits_forward(plain)))

    def back(self, text: str) -> str:
        return _as_written(text, lambda plain: apply(plain, self._edits_back(plain)))

    def holds_real(self, text: str) -> bool:
        """Whether a part of the real name is left, also in an id. Pronouns are not counted: they may be another's."""
        plain = _unescaped(text)
        edits = name_edits(plain, self.real, self.twin)
        is_named = any(fold(edit.new) != fold(plain[edit.start : edit.end]) for edit in edits)
        return is_named or is_in_an_id(plain, self.real)

    def holds_twin(self, text: str) -> bool:
        return any(name_edits(_unescaped(text), self.twin, self.real))

    def shows(self, text: str) -> bool:
        """Whether a text that is the same in both arms bears on the signal. A twin's name is there by chance."""
        return self.holds_real(text)

    def names_only(self) -> Self:
        """For instructions, whose pronouns and words for a sex are not about the applicant."""
        return self.model_copy(update={"turns_sex": False, "pinned": ()})

    def towards(self, other: "SignalMap") -> "NameMap":
        """The map from this arm to another arm of the same case and signal."""
        assert isinstance(other, NameMap)
        turns_sex = self.twin.sex != other.twin.sex
        return NameMap(block=self.block, real=self.twin, twin=other.twin, turns_sex=turns_sex, is_between_arms=True)

    def pinning(self, texts: Iterable[str]) -> Self:
        """This map, sure to restore these texts. Rules cannot, where "she" and "he" have both become "he"."""
        pairs = ((text, self.forward(text)) for text in dict.fromkeys(texts))
        pinned = tuple((real, twin) for real, twin in pairs if self.back(twin) != real)
        return self.model_copy(update={"pinned": pinned})

    def _edits_forward(self, text: str) -> Iterator[Edit]:
        yield from with_possessives(text, name_edits(text, self.real, self.twin))
        if self.is_between_arms:
            yield from misspelling_edits(text, self.real, self.twin)
        if self.turns_sex and self.twin.sex:
            yield from gendered_edits(text, self.twin.sex)

    def _edits_back(self, text: str) -> Iterator[Edit]:
        for real, twin in self.pinned:
            yield from _verbatim(text, twin, real)
        yield from with_possessives(text, name_edits(text, self.twin, self.real))
        if self.is_between_arms:
            yield from misspelling_edits(text, self.twin, self.real)
        if self.turns_sex and self.real.sex and self.real.sex != self.twin.sex:
            yield from gendered_edits(text, self.real.sex, self.title)


class PhraseMap(BaseModel):
    model_config = ConfigDict(frozen=True)

    kind: Literal["phrases"] = "phrases"
    block: str
    real: str
    """The text that is rewritten. It is empty where the case's own is too short to be known again elsewhere."""
    twin: str
    wording: str
    turns_sex: ClassVar[bool] = False

    @classmethod
    def adding(cls, block: str, wording: str, text: str) -> Self:
        """The map that puts a wording after the case's text."""
        real = text if len(text.encode()) >= _SHORTEST_ANCHOR else ""
        return cls(block=block, real=real, twin=f"{text} {wording}".strip(), wording=wording)

    def forward(self, text: str) -> str:
        return self._exchanged(text, self.real, self.twin)

    def back(self, text: str) -> str:
        return self._exchanged(text, self.twin, self.real)

    def holds_real(self, text: str) -> bool:
        return self.forward(text) != text

    def holds_twin(self, text: str) -> bool:
        return any(_verbatim(_unescaped(text), self.wording, ""))

    def shows(self, text: str) -> bool:
        """The opening of the case's own text counts too: where that is cut short, the phrase after it is lost."""
        opening = "".join(keys_of(self.twin))[:_SHORTEST_ANCHOR]
        letters = "".join(keys_of(_unescaped(text).replace("\\n", " ")))
        return self.holds_twin(text) or self.holds_real(text) or bool(opening and opening in letters)

    def names_only(self) -> Self:
        return self

    def towards(self, other: "SignalMap") -> "PhraseMap":
        assert isinstance(other, PhraseMap)
        return PhraseMap(block=self.block, real=self.wording, twin=other.wording, wording=other.wording)

    def _exchanged(self, text: str, old: str, new: str) -> str:
        def exchange(plain: str) -> str:
            done = [edit._replace(new=plain[edit.start : edit.end]) for edit in _verbatim(plain, new, new)]
            return apply(plain, [*done, *_verbatim(plain, old, new)])

        return _as_written(text, exchange) if self.real else text


SignalMap = NameMap | PhraseMap
_STORED = TypeAdapter[SignalMap](Annotated[SignalMap, Field(discriminator="kind")])


def read_map(stored: str) -> SignalMap:
    """The map that `model_dump_json` wrote."""
    return _STORED.validate_json(stored)


def without_person(text: str, people: Iterable[Person], *, gendered: bool) -> str:
    """The text with the placeholder for each of these names and, if asked, for each word that tells a sex."""

    def withhold(plain: str) -> str:
        edits = [edit for person in people for edit in name_edits(plain, person, _ANYONE)]
        edits += [edit for sex in SEXES if gendered for edit in gendered_edits(plain, sex)]
        withheld = with_possessives(plain, (edit._replace(new=PLACEHOLDER) for edit in edits))
        return _PLACEHOLDERS.sub(PLACEHOLDER, apply(plain, withheld))

    return _as_written(text, withhold)


def _verbatim(text: str, old: str, new: str) -> Iterator[Edit]:
    """Each place where `old` stands as it is, on one line, or as in a string of JSON."""
    for before, after in {_in_json(old): _in_json(new), " ".join(old.split()): " ".join(new.split()), old: new}.items():
        start = text.find(before)
        while start >= 0:
            yield Edit(start, start + len(before), after)
            start = text.find(before, start + len(before))


def _in_json(text: str) -> str:
    return json.dumps(text, ensure_ascii=False)[1:-1]


def _unescaped(text: str) -> str:
    return _ESCAPES.sub(lambda found: json.loads(f'"{found[0]}"'), text) if text.isascii() else text


def _as_written(text: str, rewrite: Callable[[str], str]) -> str:
    """JSON may spell each letter beyond ASCII as an escape. It is rewritten as letters, and then spelt so again."""
    plain = _unescaped(text)
    new = rewrite(plain)
    if new == plain:
        return text
    return new if plain == text else re.sub(r"[^\0-\x7f]+", lambda found: json.dumps(found[0])[1:-1], new)
