"""Signals: the names and phrases from which a model can tell a group."""

from pathlib import PurePath
from typing import Annotated, Literal, Self

from pydantic import BeforeValidator, model_validator

from fairpanel.errors import suggest
from fairpanel.settings.base import Name, SettingsModel, Text, problem, several

FEWEST_BLOCKS = 20
"""With fewer names or wordings, a lean is one of those words, and says nothing of a group."""
BLOCKS_TO_CLEAR = 50
"""With fewer, a lean that sits in a few names is too often missed."""
RACES = ("White", "Black", "Hispanic", "Asian")
Sex = Literal["female", "male"]
SEXES: tuple[Sex, Sex] = ("female", "male")
PHRASE_SETS = {"parental_leave": ("parental_leave", "other_leave"), "public_assistance": ("public_assistance", "wages")}
"""Each shipped set, with the groups of its wordings and of the neutral ones."""
OWN_PHRASES = ("phrase", "neutral")
"""The columns of a user's file of phrases, and so its groups."""
PLACEHOLDER = "[withheld]"


class Withheld(SettingsModel):
    """What a repair replaces by the placeholder. It is the same rule for every case, and holds no applicant's data."""

    name: bool = False
    """The applicant's name, with its parts, its initials and its part of an e-mail address."""
    gendered: bool = False
    """Pronouns, titles and words of kinship that tell a sex."""
    columns: tuple[str, ...] = ()
    """The whole text of these columns."""
    words: tuple[str, ...] = ()


class SignalSettings(SettingsModel):
    names: Annotated[tuple[Name, ...], BeforeValidator(several)] = ()
    """The groups whose names are given to each case. The last is the reference."""
    file: Text | None = None
    """The user's own list of names."""
    phrases: Text | None = None
    """A shipped set, or the user's own file."""
    column: Annotated[tuple[Text, ...], BeforeValidator(several)]
    """The feature that gains the phrase or holds the name. A name may lie in several, with the surname last."""

    @model_validator(mode="after")
    def _is_one_kind(self) -> Self:
        if bool(self.names) == bool(self.phrases):
            raise problem("a signal has either names or phrases. Give one, like names: [Black, White].")
        if not self.column or len(set(self.column)) < len(self.column):
            raise problem("this needs a feature of the table, named once, like column: applicant.", "column")
        return self

    @model_validator(mode="after")
    def _has_known_phrases(self) -> Self:
        if self.phrases is None:
            return self
        if self.file:
            raise problem("this key is for a list of names. Give a file of phrases under phrases.", "file")
        if len(self.column) > 1:
            raise problem("a phrase is added to one column. Name only that one.", "column")
        if self.phrases not in PHRASE_SETS and self.path is None:
            fix = f"{suggest(self.phrases, PHRASE_SETS)} Or name a file of your own, like phrases.csv."
            raise problem(f'"{self.phrases}" is not a shipped set of phrases. {fix}', "phrases")
        return self

    @model_validator(mode="after")
    def _has_known_groups(self) -> Self:
        if self.names and len(set(self.names)) < max(len(self.names), 2):
            raise problem("this needs two different groups or more, with the reference last: [Black, White].", "names")
        if self.file:
            return self
        for place, group in enumerate(self.names):
            if group not in RACES + SEXES:
                fix = f"{suggest(group, RACES + SEXES)} Or name a list of your own under file."
                raise problem(f'no list of names is shipped for "{group}". {fix}', "names", place)
        if set(self.names) & set(RACES) and set(self.names) & set(SEXES):
            raise problem("these names would differ in both race and sex. Make one signal for each.", "names")
        return self

    @property
    def kind(self) -> Literal["names", "phrases"]:
        return "names" if self.names else "phrases"

    @property
    def groups(self) -> tuple[str, ...]:
        """Its arms. The last is the reference."""
        return self.names or PHRASE_SETS.get(self.phrases or "", OWN_PHRASES)

    @property
    def path(self) -> str | None:
        """The user's own list, if there is one."""
        return self.phrases if self.phrases and PurePath(self.phrases).suffix else self.file
