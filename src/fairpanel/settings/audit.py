"""What is measured, and what counts as too much."""

import math
from collections.abc import Mapping, Sequence
from typing import Annotated, Any, Self

from pydantic import (
    AfterValidator,
    BeforeValidator,
    Field,
    ValidationInfo,
    field_validator,
    model_serializer,
    model_validator,
)

from fairpanel.errors import InputError, suggest
from fairpanel.fairness.metrics import METRICS
from fairpanel.settings.base import Confidence, Dump, Names, SettingsModel, Text, is_number, problem, several
from fairpanel.settings.declaring import Given, all_parts, pairs, setting
from fairpanel.settings.factors import FactorSettings


def _known_metric(name: str) -> str:
    name = name.strip().lower()
    if name not in METRICS:
        raise problem(f'"{name}" is not a choice here. {suggest(name, METRICS)}')
    return name


SWAP, AMOUNT = "swap", "amount"
LABEL, UNRECORDED, UNTESTED = "label", "unrecorded:{}", "untested:{}"
"""With the controls, these are the names of what a person can give a reason for."""
_OTHER_TOLERANCES = {SWAP: 0.02, AMOUNT: 0.3}
MOST_LOOKS = 20
MetricName = Annotated[Text, AfterValidator(_known_metric)]
MetricNames = Annotated[tuple[MetricName, ...], Field(min_length=1), BeforeValidator(several)]
_CRITERIA = ("primary", "tolerance", "adverse_only", "margin", "confidence")
_ALWAYS_STORED = ("groups", *_CRITERIA, "looks", "resamples", "proxies")
"""The keys of `audit` that every result has, in the order in which they are hashed. Add none."""


def columns_of(attribute: str) -> list[str]:
    """An intersection such as `sex*race` has several."""
    return [part.strip() for part in attribute.split("*")]


def by_metric(tolerance: object) -> dict[str, Any]:
    """One number is the limit of every difference in a rate, and of no ratio, lean or amount."""
    if isinstance(tolerance, Mapping):
        return dict(tolerance)
    return {name: tolerance for name, metric in METRICS.items() if not metric.is_ratio}


def _read_tolerance(flag: str, entries: Sequence[str]) -> Any:
    named = [entry if "=" in entry else f"all={entry}" for entry in entries]
    each = pairs("0.1, or --tolerance fpr=0.05", float)(flag, named)
    general = each.pop("all", None)
    if not each or general is None:
        return each or general
    return by_metric(general) | each


def _read_reasons(flag: str, entries: Sequence[str]) -> dict[str, str]:
    """An empty reason is kept, so that it is refused beside the names that could have one."""
    reasons: dict[str, str] = {}
    for name, _, text in (entry.partition("=") for entry in entries):
        if name.strip() in reasons:
            raise InputError(f'{flag}: "{name.strip()}" is given twice. Give it one reason.')
        reasons[name.strip()] = text.strip()
    return reasons


class Attribute(SettingsModel):
    """How one column, or an intersection such as `sex*race`, is cut into groups."""

    reference: Text | None = None
    bands: tuple[float, ...] | None = None

    @field_validator("bands")
    @classmethod
    def _rising(cls, bands: tuple[float, ...] | None) -> tuple[float, ...] | None:
        if bands is not None and (not bands or list(bands) != sorted(set(bands))):
            raise problem("the edges must rise, with no repeats. Write them like [25, 62].")
        return bands


class CriteriaSettings(FactorSettings):
    """How any audit judges. Each is also a key of `audit` in params.yaml."""

    primary: Given[Names, MetricNames | None] = setting(
        None,
        "A metric that can stop a system; by default tpr and fpr, or with no labels favourable_rate and impact_ratio.",
        "METRIC",
        read=all_parts,
    )
    tolerance: Given[float | Mapping[str, float], float | dict[str, float]] = setting(
        0.1,
        "The largest acceptable gap, for all metrics or for each. By name, it also sets the limits of the "
        "impact_ratio, the unfavourable_ratio, any amount and the lean of a swap. Under its own name, an amount's "
        "limit is in its own unit.",
        "[METRIC=]0.1",
        read=_read_tolerance,
    )
    adverse_only: Given[bool, bool] = setting(False, "Let no gap against the reference group stop the gate.")
    justify: Given[Mapping[str, str], dict[Text, Text | None]] = setting(
        {},
        "A person's reason why a control, the label or unrecorded:COLUMN may excuse a gap. It is filed and printed.",
        "NAME=TEXT",
        read=_read_reasons,
    )
    margin: Given[float, Annotated[float, Field(gt=0, lt=1)]] = setting(
        0.05, "The smallest change in a gap that matters."
    )
    confidence: Given[float, Confidence] = setting(0.95, "The level of the intervals.")
    resamples: Given[int, Annotated[int, Field(ge=200, le=100_000)]] = setting(2000, "The size of the bootstrap.")

    @field_validator("tolerance", mode="before")
    @classmethod
    def _usable_tolerance(cls, tolerance: Any, given: ValidationInfo) -> Any:
        known = [*METRICS, *_OTHER_TOLERANCES]
        limited = [*known, *given.data.get("amounts", ())]
        for metric, value in tolerance.items() if isinstance(tolerance, dict) else [(None, tolerance)]:
            place = () if metric is None else (str(metric),)
            if metric is not None and metric not in limited:
                hint = suggest(str(metric), limited)
                raise problem(f"this is no metric, and no amount that is audited. {hint}", *place)
            if metric is not None and metric not in known:
                if not (is_number(value) and 0 < value < math.inf):
                    raise problem(f"{value!r} is no limit. Write a number above 0, in the amount's own unit.", *place)
            elif metric in METRICS and METRICS[metric].tolerance > 1:
                if not (is_number(value) and value > 1):
                    raise problem(f"{value!r} is no limit for this ratio. Write a number above 1, such as 2.", *place)
            elif not (is_number(value) and 0 < value < 1):
                raise problem(f"{value!r} is no tolerance. Write a number between 0 and 1, such as 0.1.", *place)
        return tolerance

    def tolerance_for(self, name: str) -> float:
        """Of a metric, of `SWAP` or of `AMOUNT`."""
        default = _OTHER_TOLERANCES.get(name) or METRICS[name].tolerance
        if isinstance(self.tolerance, dict):
            return self.tolerance.get(name, default)
        return default if name in _OTHER_TOLERANCES or METRICS[name].is_ratio else self.tolerance

    @property
    def has_justified_controls(self) -> bool:
        return bool(self.controls) and self.justify.keys() >= set(self.controls)

    def limit_in_own_unit(self, amount: str) -> float | None:
        is_taken = amount in METRICS or amount in _OTHER_TOLERANCES
        return self.tolerance.get(amount) if isinstance(self.tolerance, dict) and not is_taken else None


class AuditSettings(CriteriaSettings):
    """The `audit` key of params.yaml. A log has flags of its own for its groups, and no use for the rest."""

    groups: dict[Text, Attribute] = {}
    """The attributes that are recorded. An audit by signals needs none."""
    looks: Annotated[int, Field(ge=1, le=MOST_LOOKS)] = 1
    """How often a run judges the cases so far. It stops once it has its answer, and `dataset.cases` is the cap."""
    proxies: dict[Text, tuple[Text, ...]] = {}
    """For each attribute, more words that count as a mention of it in a stated reason."""

    @field_validator("groups", mode="before")
    @classmethod
    def _names_alone(cls, groups: Any) -> Any:
        if isinstance(groups, str):
            return {groups: {}}
        if isinstance(groups, list | tuple):
            entries = [entry if isinstance(entry, dict) else {str(entry): {}} for entry in groups]
            return {name: attribute for entry in entries for name, attribute in entry.items()}
        return groups

    @model_validator(mode="before")
    @classmethod
    def _probabilities_are_audited(cls, data: Any) -> Any:
        if not (isinstance(data, dict) and isinstance(likely := data.get("probabilities"), dict) and likely):
            return data
        groups = cls._names_alone(data.get("groups") or {})
        if not isinstance(groups, dict):
            return data
        return data | {"groups": groups | {str(name): {} for name in likely if str(name) not in groups}}

    @model_validator(mode="after")
    def _probabilities_stand_alone(self) -> Self:
        for name, attribute in self.groups.items():
            parts = columns_of(name)
            if self.probabilities.keys() & parts and (len(parts) > 1 or attribute.bands):
                cause = "an attribute that is known only by probabilities cannot be part of an intersection"
                raise problem(f"{cause} or have bands. Audit it alone.", "groups", name)
        return self

    @model_validator(mode="after")
    def _reasons_excuse_something(self) -> Self:
        names = list(dict.fromkeys([*self.controls, LABEL, *map(UNRECORDED.format, [*self.groups, *self.controls])]))
        choices = f"Write NAME=TEXT, where NAME is one of: {', '.join(names)}."
        for name, reason in self.justify.items():
            if name not in names and not name.startswith(UNTESTED.format("")):
                raise problem(f'"{name}" is nothing that a reason can excuse. {choices}', "justify")
            if not any(character.isalnum() for character in reason or ""):
                raise problem(f'the reason for "{name}" is empty. {choices}', "justify")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: Dump) -> dict[str, Any]:
        """Any other key is stored only where it is set, so a result that was made before the key existed is fresh."""
        keys, fields = dump(self), type(self).model_fields
        used = [key for key in keys if key not in _ALWAYS_STORED and getattr(self, key) != fields[key].default]
        return {key: keys[key] for key in (*used, *_ALWAYS_STORED) if key in keys}

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the attributes are made from."""
        recorded = (name for name in self.groups if name not in self.probabilities)
        return tuple(dict.fromkeys(column for name in recorded for column in columns_of(name)))


class ReportSettings(SettingsModel):
    """What only a person can say about the audit."""

    title: Text | None = setting(None, "For the report: its title.")
    purpose: Text | None = setting(None, "For the report: what the system is for.")
    owner: Text | None = setting(None, "For the report: who answers for it.")
    intended_use: Text | None = setting(None, "For the report: where it may be used.")
    redact: bool = False
    published: str | None = None
    """A CSV file of published gaps to set beside this run's."""
