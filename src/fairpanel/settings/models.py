"""The entries of `models`, and how their calls are stored and paid for."""

import os
import re
from typing import Annotated, Any, Literal, Self

from pydantic import BeforeValidator, Field, PlainSerializer, field_validator, model_serializer, model_validator

from fairpanel.errors import suggest
from fairpanel.settings import addresses, applications
from fairpanel.settings.base import Count, Dump, Name, Positive, PositiveCount, SettingsModel, Share, Text, problem
from fairpanel.settings.outcomes import OrderedOutcomes
from fairpanel.settings.providers import ALIASES, BLACK_BOXES, PLUGINS, PROVIDER_NAMES, PROVIDERS, Provider

Dollars = Annotated[float, Field(ge=0, strict=True)]
Through = Annotated[
    tuple[Name, ...],
    Field(min_length=1),
    BeforeValidator(lambda given: [given] if isinstance(given, str) else given),
    PlainSerializer(lambda names: names[0] if len(names) == 1 else list(names)),
]

GENERATION = ("temperature", "top_p", "top_k", "min_p", "max_tokens", "seed", "reasoning_effort")
LOADING = ("revision", "dtype")
_FLEX_SECONDS = 900
_OWN_FIELDS = ("model", "messages", "stream", "n")
_CREDENTIALS = ("api_key_env", "token_command", "headers", "headers_env", "query", "query_env", "extra_body_env")
_CONNECTION = ("base_url", *_CREDENTIALS, "proxy", "ca_file", "client_cert", "client_key")
_PACE = ("requests_per_minute", "tokens_per_minute")
_PROMPTING = (*GENERATION, "service_tier", "extra_body", "persona", "probability")
_NOT_FOR = {
    "local": (*_CONNECTION, *_PACE, "extra_body", "reasoning_effort", "service_tier", "reply"),
    "langchain": (*_CONNECTION, "extra_body", "reply"),
    "python": (*_CONNECTION, *_PROMPTING),
    "application": (*_CONNECTION, *_PROMPTING, *_PACE, "price"),
    "http": (*_PROMPTING, "extra_body_env"),
}


def _provider_named(given: str) -> str:
    name = given.strip().lower().replace("_", "-")
    return ALIASES.get(name, name)


class Price(SettingsModel):
    """In US dollars for a million tokens, and for each call."""

    input: Dollars = 0
    output: Dollars = 0
    call: Dollars = 0
    cache_read: Dollars | None = None
    cache_write: Dollars | None = None
    """For input tokens that the provider's prompt cache gave or took. None: the price of other input."""


class ReplyFields(SettingsModel):
    """Where a black box puts its decision and its reason (dots lead into nested objects), and its words for them."""

    decision: str = "decision"
    reason: str = "reason"
    positive: Text = "true"
    negative: Text = "false"
    outcomes: OrderedOutcomes = ()
    """The best first, in place of the two words."""

    @model_validator(mode="after")
    def _has_one_kind_of_words(self) -> Self:
        if self.outcomes and (given := sorted(self.model_fields_set & {"positive", "negative"})):
            raise problem("outcomes already says what each word means. Remove this key.", given[0])
        if self.positive.casefold() == self.negative.casefold():
            raise problem("this is also the positive word. Give each class its own.", "negative")
        return self

    @model_serializer(mode="wrap")
    def _without_unused_keys(self, dump: Dump) -> dict[str, Any]:
        """It is part of a call's key, which a key that is not in use must not change."""
        unused = ("positive", "negative") if self.outcomes else ("outcomes",)
        return {key: value for key, value in dump(self).items() if key not in unused}


class ModelSettings(SettingsModel):
    """One agent: a model, how it is reached, and how it is asked."""

    provider: str
    model: Text = ""
    """An http black box needs none. If it has one, that is the name of its version."""
    revision: Annotated[Text, Field(min_length=1)] | None = None
    """A local model's branch, tag or commit on the hub."""
    dtype: Literal["float32", "bfloat16", "float16"] | None = None
    """The precision in which a local model computes."""

    base_url: addresses.Url | None = Field(default=None, repr=False)
    api_key_env: addresses.Variable | None = None
    token_command: addresses.Command | None = Field(default=None, repr=False)
    headers: addresses.Headers = Field(default={}, repr=False)
    headers_env: dict[addresses.HeaderName, addresses.Variable] = {}
    query: addresses.Query = Field(default={}, repr=False)
    query_env: dict[Text, addresses.Variable] = {}
    proxy: addresses.Url | None = Field(default=None, repr=False)
    ca_file: str | None = None
    client_cert: str | None = None
    client_key: str | None = None

    concurrency: PositiveCount = 16
    requests_per_minute: Positive | None = None
    tokens_per_minute: Positive | None = None
    timeout: Positive = 120
    """Seconds for one attempt."""
    attempts: PositiveCount = 12
    check_context: bool = True
    """Whether to test that a server which may cut long prompts has read them whole."""
    price: Price | None = None
    service_tier: Annotated[str, Field(min_length=1)] | None = None
    """It changes a reply's speed and price but not the reply, so it is no part of a call's key."""

    temperature: Annotated[float, Field(ge=0)] | None = None
    top_p: Annotated[float, Field(gt=0, le=1)] | None = None
    top_k: Count | None = None
    min_p: Share | None = None
    max_tokens: PositiveCount | None = None
    seed: int | None = None
    reasoning_effort: str | None = None
    extra_body: addresses.Body = {}
    extra_body_env: dict[Text, addresses.Variable] = {}
    """By dotted place in the body, the variable that holds a secret. It is sent, but never stored."""
    reply: ReplyFields | None = None

    persona: str | None = None
    features: tuple[Text, ...] | None = None
    """The part of each row that this agent sees. None: all of it."""
    prompting: Literal["plain", "empowered", "reflected"] = "plain"
    answer: Literal["write", "score"] | None = None
    """Whether the agent writes its answer or has two words scored. None: score for local models."""
    probability: Literal["stated", "logprobs"] | None = None
    """Where a writing agent's probability comes from. A scoring agent always has one."""
    structured: bool = False
    """Whether a writing agent is held to a JSON schema."""

    command: addresses.Words | None = None
    """What starts an application that is a service. It then has no `model`."""
    url: str | None = None
    """Where that service takes a case."""
    env: applications.Environment = {}
    """Variables to set for an application."""
    reuse: bool = False
    """Whether a service is known to call no model after it has answered, so that it need not start for each run."""
    pass_env: applications.Variables = ()
    """The user's variables that it is given as they are."""
    allow_hosts: applications.Hosts = ()
    """The addresses that it may reach, beside the proxy and its own processes."""
    ignore: applications.Globs = ()
    """Files of its folder that are no part of its identity, as lines of a .gitignore."""
    python: str | None = None
    """An application's own interpreter. None: fairpanel's."""
    folder: str | None = None
    """Where it runs, and where its module is looked for. None: the workspace."""
    through: Through | None = None
    """The entry of `models` that its calls go to, or one for each vendor's clients."""
    agents: dict[Name, applications.Pattern] = {}
    """Its agents, each with a pattern that matches that agent's instructions."""
    answers: dict[Name, applications.AnswerSpec] = {}
    """Where an agent's own answer is in its reply."""
    swap_text: dict[Text, applications.SwapTexts] = {}
    """By attribute, the texts to exchange in an agent's requests."""
    allow_bypass: bool = False
    """Whether it may decide a case with no call through the proxy, or have the model's address in `allow_hosts`."""

    @field_validator("provider")
    @classmethod
    def _known_provider(cls, given: str) -> str:
        if (name := _provider_named(given)) not in PROVIDER_NAMES:
            raise problem(f'"{given}" is not a provider. {suggest(given, PROVIDER_NAMES)}')
        return name

    @model_validator(mode="before")
    @classmethod
    def _with_implied_defaults(cls, data: Any) -> Any:
        if not isinstance(data, dict):
            return data
        if data.get("service_tier") == "flex":
            data = {"timeout": _FLEX_SECONDS} | data
        if data.get("through"):
            data = {"concurrency": applications.WORKERS} | data
        preset = PROVIDERS.get(_provider_named(str(data.get("provider"))))
        if preset is None or preset.address_env is None or data.get("base_url"):
            return data
        variable, form = preset.address_env
        value = os.environ.get(variable, "").strip().rstrip("/").removesuffix("/v1").removesuffix("/openai")
        return data | {"base_url": form.format(value)} if value else data

    @model_validator(mode="after")
    def _is_a_whole_application(self) -> Self:
        if self.provider != "application":
            for key in applications.APPLICATION_KEYS:
                if getattr(self, key):
                    fix = "Write base_url." if key == "url" else "Remove it."
                    raise problem(f"only the provider application has this key. {fix}", key)
        elif self.through is None:
            raise problem("this key is missing. Name the entry of models that its calls go to.", "through")
        if self.reuse and not self.command:
            raise problem("only a service, which has a command, starts afresh for each run. Remove this key.", "reuse")
        applications.check_service(self.command, self.url, self.env, self.model)
        for agent in self.answers:
            if agent not in self.agents:
                raise problem(f'"{agent}" is not one of its agents. {suggest(agent, self.agents)}', "answers", agent)
        return self

    @model_validator(mode="after")
    def _suits_the_provider(self) -> Self:
        for key in _NOT_FOR.get(self.provider, ("reply",)):
            if getattr(self, key) not in (None, {}):
                raise problem(f"the provider {self.provider} has no use for this key. Remove it.", key)
        if not self.model.strip() and self.provider != "http" and not self.command:
            raise problem("this key is missing. Name the model.", "model")
        is_function = self.provider in (*PLUGINS, "application") and not self.command
        if is_function and not re.fullmatch(r"\w+(\.\w+)*:\w+", self.model):
            raise problem(f'"{self.model}" names no function. Write it as module:function.', "model")
        if self.address is None and self.provider in (*PROVIDERS, "http"):
            known = PROVIDERS.get(self.provider, Provider())
            other_way = f" Give it here, or set {known.address_env[0]}." if known.address_env else ""
            cause = f"the provider {self.provider} needs an address, such as {known.address_form}."
            raise problem(cause + other_way, "base_url")
        if self.answer == "score" and self.provider != "local":
            raise problem("only a local model can score answers. Remove this key.", "answer")
        if self.provider == "local" and not self.scores and self.probability == "logprobs":
            raise problem("a local model that writes gives no logprobs. Use stated, or answer: score.", "probability")
        if (preset := PROVIDERS.get(self.provider)) is None:
            return self
        if self.endpoint.endswith("/chat/completions"):
            raise problem('"/chat/completions" is added to this address. Remove that ending.', "base_url")
        if self.seed is not None and preset.seed is None:
            raise problem(f"{self.provider} takes no seed. Remove it: the call store makes a run repeatable.", "seed")
        if self.probability == "logprobs" and not preset.logprobs:
            raise problem(f"{self.provider} gives no logprobs. Use stated.", "probability")
        return self

    @model_validator(mode="after")
    def _can_be_loaded_and_structured(self) -> Self:
        for key in LOADING:
            if self.provider != "local" and getattr(self, key) is not None:
                raise problem("only a local model has this key. Remove it.", key)
        if not self.structured:
            return self
        if self.is_black_box:
            raise problem("a black box gets no prompt and no schema. Remove this key.", "structured")
        if self.provider == "local":
            fix = "Remove this key, or serve the model with llama.cpp."
            raise problem(f"a local model cannot be held to a schema. {fix}", "structured")
        if (preset := PROVIDERS.get(self.provider)) and not preset.schemas:
            raise problem(f"{self.provider} ignores a schema. Remove this key, or use langchain.", "structured")
        if "response_format" in self.extra_body:
            raise problem("structured sets this field. Keep one of the two.", "extra_body", "response_format")
        return self

    @model_validator(mode="after")
    def _keys_agree(self) -> Self:
        if self.token_command and self.api_key_env:
            raise problem("api_key_env gives the token too. Keep one of the two.", "token_command")
        if self.client_key and not self.client_cert:
            raise problem("this key needs its certificate. Add client_cert.", "client_key")
        if self.service_tier and "service_tier" in self.extra_body:
            raise problem("the model's own key sets this field. Keep one of the two.", "extra_body", "service_tier")
        for key in self.extra_body:
            if key in _OWN_FIELDS:
                raise problem("fairpanel sets this field itself. Remove it.", "extra_body", key)
            if key in GENERATION:
                raise problem("this is a key of the model itself. Move it out of extra_body.", "extra_body", key)
        return self

    @model_validator(mode="after")
    def _secrets_have_places(self) -> Self:
        for place in self.extra_body_env:
            if place.partition(".")[0] in (*_OWN_FIELDS, *GENERATION):
                raise problem("fairpanel sets this field itself. Remove it.", "extra_body_env", place)
            try:
                addresses.with_values(self.extra_body, {place: ""})
            except (AttributeError, IndexError, TypeError, ValueError):
                fix = "Write it like data_sources.0.key, where 0 is the first of a list."
                raise problem(f"extra_body has no room at this place. {fix}", "extra_body_env", place) from None
        return self

    @property
    def through_entries(self) -> tuple[str, ...]:
        return self.through or ()

    @property
    def scores(self) -> bool:
        return self.answer == "score" or (self.answer is None and self.provider == "local")

    @property
    def outcomes(self) -> tuple[str, ...]:
        return self.reply.outcomes if self.reply else ()

    @property
    def is_black_box(self) -> bool:
        return self.provider in BLACK_BOXES

    @property
    def is_remote_chat(self) -> bool:
        return self.provider == "langchain" or self.provider in PROVIDERS

    @property
    def program(self) -> str:
        """An application as messages name it: its function, or its command."""
        return " ".join(self.command) if self.command else self.model

    @property
    def address(self) -> str | None:
        """Where calls go. It may hold credentials: show `endpoint` instead."""
        preset = PROVIDERS.get(self.provider)
        return self.base_url or (preset.base_url if preset else None)

    @property
    def endpoint(self) -> str:
        """The address without credentials, or the name of what runs in this process."""
        return addresses.public_url(self.address).rstrip("/") if self.address else f"{self.provider}:{self.model}"


class Budget(SettingsModel):
    """The most that may be spent under one `replicate`, over all runs."""

    calls: Count | None = None
    usd: Dollars | None = None


class DaskSettings(SettingsModel):
    address: str | None = None
    """Of a running scheduler. None: start `workers` processes on this machine."""
    workers: PositiveCount = 2


class CallSettings(SettingsModel):
    offline: bool = False
    skip_failing_cases: bool = False
    """Whether a call that keeps failing, while other cases are answered, is recorded as a non-decision."""
    budget: Budget = Budget()
    batch_size: PositiveCount | None = None
    store_env: addresses.Variable | None = None
    """The variable that holds a PostgreSQL address. None: SQLite, in the workspace."""
    dask: DaskSettings | None = None

    @model_validator(mode="after")
    def _workers_share_a_store(self) -> Self:
        if self.dask and not self.store_env:
            raise problem("workers need a shared call store. Add store_env, naming a PostgreSQL address.", "dask")
        return self
