"""The aggregation study's part of params.yaml."""

from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fairpanel.settings.base import PositiveCount, SettingsModel, is_number, problem
from fairpanel.settings.params import StudyParams

ConfidenceRule = Literal["inverse", "linear", "echo", "random"]
CONFIDENCE_RULES: tuple[ConfidenceRule, ...] = get_args(ConfidenceRule)
EXPERIMENTS = {"A": "agents", "B": "correlation", "C": "quality"}
"""What each experiment varies."""
_MOST_OPINIONS = 10_000_000


def _correlation(value: Any) -> Any:
    if not (is_number(value) and 0 <= value <= 1):
        raise problem(f"{value!r} is no correlation here. Write a number from 0 (independent) to 1 (identical errors).")
    return abs(value)


def _quality(value: Any) -> Any:
    if not (is_number(value) and 0 < value <= 1):
        raise problem(f"{value!r} is no evidence quality. Write a number above 0 and at most 1, such as 0.8.")
    return value


Agents = Annotated[PositiveCount, Field(le=200)]
Correlation = Annotated[float, BeforeValidator(_correlation)]
Quality = Annotated[float, BeforeValidator(_quality)]
_RISING = AfterValidator(lambda values: tuple(sorted(set(values))))
_ONE_OR_MORE = BeforeValidator(lambda values: [values] if is_number(values) else values)


class Setting(SettingsModel):
    """One simulated panel."""

    agents: Agents = 7
    correlation: Correlation = 0.3
    quality: Quality = 0.8


class StudySettings(SettingsModel):
    problems: PositiveCount = 500
    """For each setting and seed."""
    seeds: PositiveCount = 20
    calibration: Annotated[PositiveCount, Field(ge=3)] = 200
    """Separate problems on which the hybrid estimates the error correlation."""
    defaults: Setting = Setting()
    agents: Annotated[tuple[Agents, ...], _ONE_OR_MORE, _RISING] = (3, 5, 7, 9, 11, 15, 21)
    correlation: Annotated[tuple[Correlation, ...], _ONE_OR_MORE, _RISING] = (0.0, 0.1, 0.2, 0.3, 0.5, 0.7, 0.9)
    quality: Annotated[tuple[Quality, ...], _ONE_OR_MORE, _RISING] = (0.5, 0.6, 0.7, 0.8, 0.9, 0.95)
    confidence: ConfidenceRule = "inverse"
    """The rule that the figures lead with. All four are run and reported."""
    linked: bool = False
    """Whether an agent's evidence sets the size of its error."""

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.seeds < 2:
            raise problem("an interval over seeds needs two or more. Write 20, for example.", "seeds")
        if not self.experiments():
            raise problem("no experiment is left. List values under agents, correlation or quality.", "agents")
        most = _MOST_OPINIONS // max((self.defaults.agents, *self.agents))
        for key in ("problems", "calibration"):
            if getattr(self, key) > most:
                raise problem(f"so many would not fit in memory. Write at most {most}, and raise seeds instead.", key)
        return self

    def experiments(self) -> dict[str, list[Setting]]:
        """Each experiment's settings. One whose list is empty is left out."""
        return {
            name: [self.defaults.model_copy(update={varied: value}) for value in getattr(self, varied)]
            for name, varied in EXPERIMENTS.items()
            if getattr(self, varied)
        }


class Params(StudyParams):
    """The settings of the aggregation study, which calls no model."""

    study: StudySettings = StudySettings()

    def agents(self) -> list[str]:
        return []
