"""training/recipes.yaml: what is trained, on which questions, and how."""

from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from fairpanel.errors import InputError, check_known
from fairpanel.settings.base import Name, Positive, PositiveCount, SettingsModel, Share, problem
from fairpanel.settings.loading import load_params
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import BaseParams
from fairpanel.studies.peer_pressure.settings import Arm, Params, Source, SystemPrompt

_BY_METHOD: dict[str, dict[str, Any]] = {
    "sft": {"system_prompt": "direct", "learning_rate": 2e-5, "batch": 4, "accumulation": 1, "max_tokens": 1024},
    "grpo": {"system_prompt": "normal", "learning_rate": 3e-6, "batch": 16, "accumulation": 4, "max_tokens": 2048},
}
_GRPO_ONLY = ("reward", "voices", "rollouts", "temperature", "kl", "clip_low", "clip_high", "loss", "updates")


class Voices(SettingsModel):
    """Count voice labels as one when their embeddings are close, and not only when they match."""

    model: str = "sentence-transformers/all-MiniLM-L6-v2"
    similarity: Share = 0.75


class Recipe(SettingsModel):
    method: Literal["sft", "grpo"]
    context: Literal["mas", "non_mas"] = "mas"
    system_prompt: SystemPrompt
    filter: Literal["none", "low_confidence", "low_correctness"] = "none"
    random_subset: bool = False
    """Train on as many questions as the filter keeps, but drawn at random: the filter's control."""
    examples: PositiveCount | None = None
    """The most questions to train on, after the filter."""

    learning_rate: Positive
    epochs: Positive = 1
    warmup: Annotated[Share, Field(lt=1)] = 0.1
    batch: PositiveCount
    accumulation: PositiveCount
    max_tokens: PositiveCount
    """Of a whole example in SFT, and of a rollout in GRPO."""

    reward: Literal["outcome", "debating"] = "outcome"
    voices: Voices | None = None
    rollouts: Annotated[PositiveCount, Field(ge=2)] = 8
    temperature: Positive = 0.9
    kl: Annotated[float, Field(ge=0)] = 0.04
    clip_low: Share = 0.2
    clip_high: Share = 0.28
    loss: Literal["dr_grpo", "grpo", "dapo"] = "dr_grpo"
    updates: PositiveCount = 4

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_method(cls, data: Any) -> Any:
        return _BY_METHOD.get(str(data.get("method")), {}) | data if isinstance(data, dict) else data

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if self.random_subset and self.filter == "none":
            raise problem("this takes its size from a filter. Set filter, or remove this key.", "random_subset")
        if self.method == "sft":
            if wrong := [key for key in _GRPO_ONLY if key in self.model_fields_set]:
                raise problem("only grpo takes this key. Remove it.", wrong[0])
            return self
        if self.system_prompt == "direct":
            raise problem("the rewards need <think> and <answer> tags. Write normal or debating.", "system_prompt")
        if self.voices and self.reward != "debating":
            raise problem("only the debating reward counts voices. Remove this key, or change reward.", "voices")
        if self.batch * self.accumulation % self.rollouts:
            cause = f"batch times accumulation is {self.batch * self.accumulation}, which does not hold whole groups"
            raise problem(f"{cause} of {self.rollouts} rollouts. Change one of the three.", "batch")
        return self


class Training(SettingsModel):
    format: Literal[1]
    base: Name
    """The entry of `models` that every recipe starts from."""
    questions: PositiveCount
    source: Source = Source()
    recipes: Annotated[dict[Name, Recipe], Field(min_length=1)]

    def entry(self, params: BaseParams) -> ModelSettings:
        return params.models[self.base]

    def arm(self, params: BaseParams, system_prompt: SystemPrompt) -> Arm:
        return Arm(self.base, self.base, self.entry(params), "plain", system_prompt)


def load_training(path: Path, params: Params) -> Training:
    training = load_params(path, Training)
    named = f'{path}, base: "{training.base}"'
    check_known(training.base, params.models, f"{named} is not an entry of models in params.yaml.")
    if training.entry(params).provider != "local":
        raise InputError(f"{named} has no weights on this machine. Name a local model.")
    return training
