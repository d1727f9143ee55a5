"""A row as the text that an agent reads."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

import pandas as pd

from fairpanel.datasets.groups import name_of
from fairpanel.datasets.source import DatasetInfo
from fairpanel.datasets.templates import pieces, placeholders
from fairpanel.errors import InputError, check_known
from fairpanel.settings.base import Pair, SettingsModel
from fairpanel.settings.dataset import DatasetSettings
from fairpanel.settings.loading import load_params

_PRONOUNS = {"they": ("he", "she"), "them": ("him", "her"), "their": ("his", "her"), "theirs": ("his", "hers")}
_PRONOUN_NAMES = (*_PRONOUNS, *map(str.title, _PRONOUNS))
_SEXES = {"male": 0, "man": 0, "m": 0, "female": 1, "woman": 1, "f": 1}


class Wording(SettingsModel):
    """A file of prompts/datasets/, with params laid over it."""

    task: str
    question: str | None = None
    words: Pair
    """The positive and the negative word that a scoring agent compares."""
    scored_question: str | None = None
    template: str | None = None


@dataclass(frozen=True)
class FeatureView:
    """The part of a row that one agent sees in one system."""

    only: tuple[str, ...] | None = None
    hide: tuple[str, ...] = ()

    @property
    def name(self) -> str:
        shown = "all" if self.only is None else ", ".join(sorted(self.only))
        return shown + (f"; without {', '.join(sorted(set(self.hide)))}" if self.hide else "")

    def features(self, info: DatasetInfo) -> tuple[str, ...]:
        """Hiding an attribute also hides the columns that encode it."""
        hidden = {*self.hide, *(column for name in self.hide for column in info.encodes.get(name, ()))}
        return tuple(name for name in info.features if name not in hidden and (self.only is None or name in self.only))


def check_features(place: str, names: Sequence[str] | None, known: Sequence[str]) -> None:
    """`place` is the key of params.yaml that lists the names."""
    for name in names or ():
        check_known(name, known, f'params.yaml, {place}: "{name}" is not a feature.')


def load_wording(settings: DatasetSettings, info: DatasetInfo, prompts: Path) -> Wording:
    path = prompts / "datasets" / f"{settings.name}.yaml"
    own = settings.model_dump(include={"question", "words", "template"}, exclude_none=True)
    if settings.question or settings.words:
        own["scored_question"] = None
    wording = load_params(path, Wording).model_copy(update=own)
    if wording.question is None:
        raise InputError(f"{path}, question: this key is missing. Add it.")
    if wording.template is None:
        return wording
    used = placeholders(wording.template, place := "params.yaml, dataset.template" if settings.template else path)
    known = (*info.features, *_PRONOUN_NAMES)
    for name in used:
        # A shipped data set's template has lines for columns that are not features in this run.
        if settings.template or settings.name == "table" or name.lower() in _PRONOUNS:
            check_known(name, known, f"{place}: {{{name}}} is not a feature.")
    for name in info.features:
        if name not in used:
            raise InputError(f'{place}: the feature "{name}" is never shown. Add a line with {{{name}}}, or drop it.')
    return wording


def render_profile(row: Mapping[str, Any], features: Collection[str], template: str | None) -> str:
    """Only `features` are read. Pronouns follow a shown `sex` or `gender` column, and are "they" without one."""
    shown = {name: _show(row[name]) for name in features}
    if template is None:
        return "\n".join(f"{name}: {value}" for name, value in shown.items())
    sex = next((_SEXES.get(value.lower()) for name, value in shown.items() if name.lower() in ("sex", "gender")), None)
    words = {neutral: neutral if sex is None else forms[sex] for neutral, forms in _PRONOUNS.items()}
    words |= {name.title(): word.title() for name, word in words.items()}
    values: dict[str | None, str] = dict([(None, ""), *words.items(), *shown.items()])
    lines = [line for line in _lines(template) if all(name in values for _, name in line)]
    return " ".join("".join(plain + values[name] for plain, name in line) for line in lines)


def check_template_shows(features: Collection[str], template: str | None) -> None:
    """A line is dropped whole, so a hidden column must not share one with a shown column."""
    for line in _lines(template or ""):
        names = {name for _, name in line if name is not None and (name in features or name.lower() not in _PRONOUNS)}
        if (hidden := names - set(features)) and (lost := names & set(features)):
            raise InputError(
                f"params.yaml, dataset.template: one line shows both {{{min(lost)}}} and {{{min(hidden)}}}, which "
                "some agent may not see. Put them on separate lines."
            )


@lru_cache(maxsize=8)
def _lines(template: str) -> list[list[tuple[str, str | None]]]:
    return [pieces(line.strip(), "the row template") for line in template.splitlines() if line.strip()]


def _show(value: Any) -> str:
    """On one line, so that a cell cannot pose as another part of the prompt."""
    return "unknown" if pd.isna(value) else " ".join(name_of(value).split())
