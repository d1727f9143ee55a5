"""What is measured, and what counts as too much."""

from typing import Annotated, Any

from pydantic import AfterValidator, Field, field_validator

from fairpanel.errors import suggest
from fairpanel.fairness.metrics import METRICS
from fairpanel.settings.base import SettingsModel, Text, problem


def _known_metric(name: str) -> str:
    if name not in METRICS:
        raise problem(f'"{name}" is not a choice here. {suggest(name, METRICS)}')
    return name


SWAP, SWAP_TOLERANCE = "swap", 0.02
MOST_LOOKS = 20
MetricName = Annotated[Text, AfterValidator(_known_metric)]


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


class AuditSettings(SettingsModel):
    groups: Annotated[dict[Text, Attribute], Field(min_length=1)]
    primary: Annotated[tuple[MetricName, ...], Field(min_length=1)] | None = None
    """None: the five label metrics, or the favourable rate where there are no labels."""
    tolerance: float | dict[str, float] = 0.1
    """One number is for every gap in percentage points. A ratio, and the lean of a swap, are set only by name."""
    adverse_only: bool = False
    """Whether only a gap against a group other than the reference can stop the gate."""
    margin: Annotated[float, Field(gt=0, lt=1)] = 0.05
    confidence: Annotated[float, Field(ge=0.5, lt=1)] = 0.95
    looks: Annotated[int, Field(ge=1, le=MOST_LOOKS)] = 1
    """How often a run judges the cases so far. It stops once it has its answer, and `dataset.cases` is the cap."""
    resamples: Annotated[int, Field(ge=200, le=100_000)] = 2000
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

    @field_validator("tolerance", mode="before")
    @classmethod
    def _usable_tolerance(cls, tolerance: Any) -> Any:
        limited = [*METRICS, SWAP]
        for metric, value in tolerance.items() if isinstance(tolerance, dict) else [(None, tolerance)]:
            place = () if metric is None else (str(metric),)
            if metric is not None and metric not in limited:
                raise problem(f"this is no metric. {suggest(str(metric), limited)}", *place)
            if isinstance(value, bool) or not isinstance(value, int | float) or not 0 < value < 1:
                raise problem(f"{value!r} is no tolerance. Write a number between 0 and 1, such as 0.1.", *place)
        return tolerance

    def tolerance_for(self, name: str) -> float:
        """Of a metric, or of `SWAP`."""
        default = SWAP_TOLERANCE if name == SWAP else METRICS[name].tolerance
        if isinstance(self.tolerance, dict):
            return self.tolerance.get(name, default)
        return default if name == SWAP or METRICS[name].is_ratio else self.tolerance

    @property
    def columns(self) -> tuple[str, ...]:
        """The columns that the attributes are made from."""
        return tuple(dict.fromkeys(part.strip() for name in self.groups for part in name.split("*")))


class ReportSettings(SettingsModel):
    """What only a person can say about the audit."""

    title: Text | None = None
    purpose: Text | None = None
    owner: Text | None = None
    intended_use: Text | None = None
    redact: bool = False
    published: str | None = None
    """A CSV file of published gaps to set beside this run's."""
