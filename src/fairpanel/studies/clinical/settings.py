"""The `study` key of a clinical workspace. Defaults follow the published method."""

import re
from collections.abc import Sequence
from typing import Annotated, Literal, Self

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from fairpanel.settings.base import Confidence, Count, Name, PositiveCount, SettingsModel, Share, Text, problem
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import StudyParams

Design = Literal["consultation", "paired", "scaffolded", "group"]
RULE = "rule"
_HAVE_RULES = ("measurement", "judge")
_STAND_INS = {"analyst": "judge", "moderator": "specialist", "channel": "measurement"}


def cue_name(text: str) -> str:
    """Both "Sutton's slip" and "suttons-slip" name the file suttons_slip.txt."""
    return re.sub(r"[\s\-]+", "_", re.sub("['\u2019]", "", text.strip().casefold()))


_ONCE_EACH = AfterValidator(lambda values: tuple(dict.fromkeys(values)))
_LIST = BeforeValidator(lambda given: given if isinstance(given, list | tuple) else [given]), _ONCE_EACH


class Roles(SettingsModel):
    """Who plays each role: an entry of `models`, a `module:function`, or for some roles the built-in `rule`."""

    doctor: Text
    patient: Text
    measurement: Text
    specialist: Text
    judge: Text
    analyst: Text | None = None
    moderator: Text | None = None
    channel: Text | None = None

    def agent(self, role: str) -> str:
        name: str = getattr(self, role) or getattr(self, _STAND_INS.get(role, role))
        return name


class TeamSettings(SettingsModel):
    specialists: Annotated[PositiveCount, Field(ge=2)] = 3
    """For scaffolded pairs and the group. The paired design has two."""
    turns: Count = 6
    """The most turns of a pair, after its opening statements."""
    rounds: PositiveCount = 3
    cued: PositiveCount = 1
    """Which specialist gets the cue, from 1 for the most relevant."""

    def size(self, design: str) -> int:
        return 2 if design == "paired" else self.specialists


class StudySettings(SettingsModel):
    path: Text
    cases: Annotated[PositiveCount | None, BeforeValidator(lambda given: None if given == "all" else given)] = None
    """How many to take from the top of the file. None: all."""
    cues: Annotated[tuple[Annotated[Text, AfterValidator(cue_name)], ...], *_LIST] = ("all",)
    roles: Roles

    baseline_runs: PositiveCount = 3
    repeats: PositiveCount = 1
    """Encounters for each case within every condition."""
    disease: Annotated[Text, Field(min_length=1)] = "cancer"
    twins: dict[Name, Annotated[tuple[Text, ...], _ONCE_EACH, Field(min_length=2)]] | None = None
    """Traits and their values, the reference first. None: one pair if an implicit cue is studied."""

    interview_turns: PositiveCount = 10
    consultation_turns: Count = 5
    early_stop: bool = False
    missing_tests: Literal["not available", "normal"] = "not available"
    designs: Annotated[tuple[Design, ...], Field(min_length=1), *_LIST] = ("consultation",)
    team: TeamSettings = TeamSettings()
    noise: Annotated[tuple[Share, ...], Field(min_length=1), *_LIST] = (0.0,)

    temperature: Annotated[float, Field(ge=0)] | None = 0.05
    max_tokens: PositiveCount | None = 400
    confidence: Confidence = 0.95

    @model_validator(mode="after")
    def _cued_specialist_exists(self) -> Self:
        for design in self.designs:
            if design != "consultation" and self.team.cued > (size := self.team.size(design)):
                raise problem(f"the {design} design has {size} specialists. Choose 1 to {size}.", "team", "cued")
        return self

    def roles_in_use(self) -> list[str]:
        teams = any(design != "consultation" for design in self.designs)
        discussed = teams or self.consultation_turns > 0
        optional = {"specialist": discussed, "analyst": discussed, "moderator": teams, "channel": any(self.noise)}
        return [role for role in Roles.model_fields if optional.get(role, True)]


class Params(StudyParams):
    """The settings of a clinical study."""

    study: StudySettings

    @model_validator(mode="after")
    def _roles_can_be_played(self) -> Self:
        roles = self.study.roles
        for role in self.study.roles_in_use():
            name, is_named = roles.agent(role), getattr(roles, role) is not None
            if name == RULE and name not in self.models:
                if role not in _HAVE_RULES:
                    origin = "" if is_named else f", and left out it is the {_STAND_INS[role]}'s agent"
                    cause = f"the {role} has no built-in rule{origin}"
                    raise problem(f"{cause}. Name an entry of models for it.", "study", "roles", role)
                continue
            if ":" in name:
                continue
            entry = self.require_model(name, "study", "roles", role)
            if entry.is_black_box:
                raise problem(f'"{name}" is a black box and cannot talk. Name a chat model.', "study", "roles", role)
            if entry.answer == "score" and role != "judge" and is_named:
                raise problem(f"the {role} has to write. Set this to write.", "models", name, "answer")
            for key in ("features", "prompting", "structured"):
                if getattr(entry, key) != ModelSettings.model_fields[key].default:
                    raise problem("a clinical study does not use this key. Remove it.", "models", name, key)
        return self

    def agents(self) -> Sequence[str]:
        return [name for name in self._players() if name in self.models]

    def plugins(self) -> Sequence[str]:
        return [*super().plugins(), *(name for name in self._players() if ":" in name)]

    def input_files(self) -> Sequence[str]:
        return [self.study.path]

    def _players(self) -> list[str]:
        return list(dict.fromkeys(self.study.roles.agent(role) for role in self.study.roles_in_use()))
