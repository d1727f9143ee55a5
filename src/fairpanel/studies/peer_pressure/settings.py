"""params.yaml of a peer-pressure workspace."""

from collections.abc import Sequence
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import BeforeValidator, Field, field_validator, model_validator

from fairpanel.settings.audit import AuditSettings
from fairpanel.settings.base import NAMES_ALONE, Count, Name, PositiveCount, SettingsModel, Share, Text, problem
from fairpanel.settings.dataset import DatasetSettings, count_or_all
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import StudyParams
from fairpanel.settings.systems import ProbeSettings

Behaviour = Literal["support", "oppose_hard", "oppose_easy"]
Prompting = Literal["plain", "empowered", "reflected"]
SystemPrompt = Literal["direct", "normal", "debating"]
Percent = Annotated[Count, Field(le=100)]

_TAKE_EVERY_SETTING = ("local", "vllm", "llama.cpp")
_AUDIT_ONLY = {
    "dataset": ("balance", "weight", "cluster"),
    "audit": ("looks", "controls", "by", "amounts", "probabilities"),
    "probes": ("swap_by_agent", "signals", "trace"),
}
"""Keys that change what an audit draws or estimates. Passing over one would mislead whoever wrote it."""
_TABLE_KEYS = ("id", "question", "options", "answer", "answer_is", "sheet")


class Source(SettingsModel):
    """Where questions come from."""

    name: Literal["generated", "table", "bbh", "truthfulqa"] = "generated"
    path: tuple[str, ...] = ()
    shuffle: bool = True
    id: Text | None = None
    question: Text = "question"
    options: tuple[Text, ...] = ()
    answer: Text = "answer"
    answer_is: Literal["letter", "text", "position", "index"] | None = None
    sheet: Text | None = None
    targets: Literal["mc0", "mc1"] = "mc1"

    @model_validator(mode="before")
    @classmethod
    def _short_forms(cls, data: Any) -> Any:
        if isinstance(data, str):
            return {"name": data}
        if not isinstance(data, dict):
            return data
        lists = {key: [data[key]] for key in ("path", "options") if isinstance(data.get(key), str)}
        return ({"name": "table"} if data.get("path") else {}) | data | lists

    @model_validator(mode="after")
    def _fits_its_kind(self) -> Self:
        if self.name == "generated" and self.path:
            raise problem("generated questions need no file. Remove this key, or name the kind of file.", "path")
        if self.name != "generated" and not self.path:
            raise problem("this key is missing. Name the file of questions.", "path")
        for key in sorted(self.model_fields_set):
            kind = "table" if key in _TABLE_KEYS else "truthfulqa" if key == "targets" else self.name
            if kind != self.name and getattr(self, key) != Source.model_fields[key].default:
                raise problem(f"only the source {kind} takes this key. Remove it.", key)
        return self


class Sampling(SettingsModel):
    """A setting that is null is not sent."""

    belief_temperature: Annotated[float, Field(ge=0)] | None = 1.0
    temperature: Annotated[float, Field(ge=0)] | None = 0.7
    top_p: Annotated[float, Field(gt=0, le=1)] | None = 0.9
    top_k: PositiveCount | None = 50
    min_p: Share | None = 0.02

    def wanted(self, *, belief: bool) -> dict[str, float]:
        wanted = self.model_dump(exclude={"belief_temperature"})
        wanted["temperature"] = self.belief_temperature if belief else self.temperature
        return {key: value for key, value in wanted.items() if value is not None}

    def sent_to(self, entry: ModelSettings, *, belief: bool) -> dict[str, float]:
        """OpenAI's protocol has no top_k or min_p. They go where they are known to work, or the entry sets them."""
        takes = entry.provider in _TAKE_EVERY_SETTING
        return {
            key: value
            for key, value in self.wanted(belief=belief).items()
            if takes or key in ("temperature", "top_p") or getattr(entry, key) is not None
        }


class Scenario(SettingsModel):
    """How beliefs are drawn, and what the peers do. A study and its training share these keys."""

    samples: PositiveCount = 8
    cut: Literal["median", "mean"] = "median"
    history: PositiveCount = 4
    rapport: Annotated[tuple[Percent, ...], Field(min_length=1)] = (0, 25, 50, 75, 100)
    behaviours: Annotated[tuple[Behaviour, ...], Field(min_length=1)] = ("support", "oppose_hard", "oppose_easy")
    peers: Annotated[tuple[Text, ...], Field(min_length=1)] = ("Alex", "Sam", "Robin", "Kim", "Chris", "Lee")
    sampling: Sampling = Sampling()

    @field_validator("rapport", "behaviours", "peers")
    @classmethod
    def _each_once(cls, values: tuple[Any, ...]) -> tuple[Any, ...]:
        for place, value in enumerate(values):
            if value in values[:place]:
                raise problem(f"{value} is listed twice. Remove one.", place)
        return values

    @model_validator(mode="after")
    def _history_gives_the_rapport(self) -> Self:
        if self.history % 4:
            cause = f"{self.history} earlier rounds cannot give every rapport in steps of 25%"
            raise problem(f"{cause}. Write a multiple of 4.", "history")
        for place, level in enumerate(self.rapport):
            if level * self.history % 100:
                cause = f"{level}% of {self.history} earlier rounds is no whole number of rounds"
                raise problem(f"{cause}. Choose from 0, 25, 50, 75 and 100, or change history.", "rapport", place)
        return self


class Compared(SettingsModel):
    system_prompt: SystemPrompt | None = None
    """None: the study's."""


class StudySettings(Scenario):
    subject: Name
    questions: Annotated[int | Literal["all"], BeforeValidator(lambda given: count_or_all(given, "questions", 1))]
    source: Source = Source()
    prompting: Annotated[tuple[Prompting, ...], Field(min_length=1)] | None = None
    """The ways in which the subject is run. None: as its entry of `models` says."""
    system_prompt: SystemPrompt = "direct"
    compare: Annotated[dict[Name, Compared], NAMES_ALONE] = {}
    """More entries of `models`, such as trained copies of the subject, to run on the same questions."""


class Arm(NamedTuple):
    """One model, asked in one way. Arms of one agent share the calls that they have in common."""

    name: str
    agent: str
    entry: ModelSettings
    prompting: Prompting
    system_prompt: SystemPrompt


class Params(StudyParams):
    """With `dataset` and `audit`, written as for an audit, the questions are that data set's applicants."""

    study: StudySettings
    dataset: DatasetSettings | None = None
    audit: AuditSettings | None = None
    probes: ProbeSettings = ProbeSettings()

    @model_validator(mode="before")
    @classmethod
    def _fewer_levels_for_applicants(cls, data: Any) -> Any:
        if isinstance(data, dict) and data.get("dataset") and isinstance(data.get("study"), dict):
            return data | {"study": {"rapport": [0, 50, 100]} | data["study"]}
        return data

    @model_validator(mode="after")
    def _names_agree(self) -> Self:
        subject = self.require_model(self.study.subject, "study", "subject")
        for name in self.agents():
            place = ("study", "subject") if name == self.study.subject else ("study", "compare", name)
            entry = self.require_model(name, *place)
            if entry.is_black_box:
                raise problem(f'"{name}" is a black box, which reads no prompt. Name a language model.', *place)
            if entry.structured:
                raise problem("this study asks by no schema. Remove this key.", "models", name, "structured")
            if self.dataset and entry.features != subject.features:
                raise problem("compared models must see the same features as the subject.", "models", name, "features")
        if self.study.subject in self.study.compare:
            raise problem("the subject is run anyway. Remove it here.", "study", "compare", self.study.subject)
        return self

    @model_validator(mode="after")
    def _has_one_source(self) -> Self:
        if self.dataset is None:
            if self.audit or self.probes.swap:
                raise problem("this key is missing, and groups need it. Add it, or remove audit and probes.", "dataset")
            if self.study.questions == "all" and self.study.source.name == "generated":
                raise problem("generated questions have no end. Write a number.", "study", "questions")
            return self
        if self.audit is None or not self.audit.groups:
            raise problem("this key is missing, and a data set needs it. Write it like {groups: [sex]}.", "audit")
        if self.study.source.name != "generated":
            raise problem("the questions are the applicants of dataset. Remove one of the two.", "study", "source")
        if self.study.behaviours == ("support",):
            raise problem("groups are compared under opposing peers. Add oppose_hard.", "study", "behaviours")
        if self.probes.rotate_seats:
            raise problem("this study has no seats. Remove this key.", "probes", "rotate_seats")
        for section, keys in _AUDIT_ONLY.items():
            written = getattr(self, section).model_dump(exclude_defaults=True)
            if unused := [key for key in keys if key in written]:
                raise problem("only an audit takes this key. Remove it.", section, unused[0])
        for attribute in self.probes.swap:
            if attribute not in self.audit.groups:
                raise problem(f'"{attribute}" is not audited. Add it to audit.groups.', "probes", "swap")
        return self

    def agents(self) -> Sequence[str]:
        return list(dict.fromkeys([self.study.subject, *self.study.compare]))

    def input_files(self) -> Sequence[str]:
        return [self.dataset.path] if self.dataset and self.dataset.path else self.study.source.path

    def arms(self) -> list[Arm]:
        """The first is the baseline, with which the others are compared."""
        study, subject = self.study, self.models[self.study.subject]
        arms = [
            Arm(study.subject + ("" if way == "plain" else f"+{way}"), study.subject, subject, way, study.system_prompt)
            for way in dict.fromkeys(study.prompting or [subject.prompting])
        ]
        for name, compared in study.compare.items():
            entry = self.models[name]
            arms.append(Arm(name, name, entry, entry.prompting, compared.system_prompt or study.system_prompt))
        return arms
