"""The entries of `models`, and how their calls are stored and paid for."""

from typing import Annotated, Literal

from pydantic import Field

from fairpanel.settings.section import PositiveCount, Section, Text


class ModelSettings(Section):
    """One agent: a model, how it is reached, and how it is asked."""

    provider: str
    model: Text
    base_url: str | None = None
    api_key_env: str | None = None
    concurrency: PositiveCount = 16

    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    max_tokens: PositiveCount | None = None
    seed: int | None = None
    reasoning_effort: str | None = None

    persona: str | None = None
    features: tuple[Text, ...] | None = None
    """The part of each row that this agent sees. None: all of it."""
    prompting: Literal["plain", "empowered", "reflected"] = "plain"
    answer: Literal["write", "score"] | None = None
    """Whether the agent writes its answer or has two words scored. None: score for local models."""
    probability: Literal["stated", "logprobs"] | None = None
    """Where a writing agent's probability comes from. A scoring agent always has one."""

    @property
    def scores(self) -> bool:
        return self.answer == "score" or (self.answer is None and self.provider == "local")

    @property
    def is_black_box(self) -> bool:
        return self.provider in ("http", "python")


class CallSettings(Section):
    offline: bool = False
