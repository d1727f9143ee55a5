"""What can spoil an audit with no error: a setting that is ignored, a prompt that is cut, a model that changes."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from fairpanel.models.interface import Answer
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.providers import PROVIDERS
from fairpanel.workspace.terminal import warn

# English prose has about four characters in a token, and other text fewer.
_IMPOSSIBLE_CHARACTERS_IN_A_TOKEN = 12
_UNLIKELY_CHARACTERS_IN_A_TOKEN = 5
_SHORTEST_CUT_PROMPT = 100
_CLEARLY_LONGER = 1.3


def ignored_settings(entry: ModelSettings) -> list[str]:
    preset = PROVIDERS.get(entry.provider)
    ignores = preset.ignores if preset else ()
    return [name for name in ignores if getattr(entry, name, None) is not None or name in entry.extra_body]


def ignored_warning(agent: str, provider: str, names: Sequence[str]) -> str:
    return f"{provider} ignores {' and '.join(names)}: what is set there for {agent} is sent, but has no effect."


def cut_warning(agent: str, prompts: str) -> str:
    return (
        f"The server behind {agent} counted too few tokens for {prompts}, so it may be cutting prompts short and the "
        "model may not see the whole case. Raise its context length (for Ollama, OLLAMA_CONTEXT_LENGTH), and then "
        "set a new replicate."
    )


class PromptCounts:
    """The tokens that one server counted in prompts of known length."""

    def __init__(self) -> None:
        self._shortest: dict[int, int] = {}

    def looks_cut(self, characters: int, tokens: int) -> bool:
        """A count far too low, or a low one that a clearly shorter prompt got too. A count of 0 is no count."""
        if not tokens or characters < _SHORTEST_CUT_PROMPT:
            return False
        shortest = self._shortest[tokens] = min(characters, self._shortest.get(tokens, characters))
        is_capped = characters > _CLEARLY_LONGER * shortest
        most = _UNLIKELY_CHARACTERS_IN_A_TOKEN if is_capped else _IMPOSSIBLE_CHARACTERS_IN_A_TOKEN
        return bool(characters > most * tokens)


class Watch:
    """Warns on the terminal as soon as a run shows one of these, and once for each agent."""

    def __init__(self, models: Mapping[str, ModelSettings]) -> None:
        self._models = models
        self._first: dict[tuple[str, str], str] = {}
        self._counts: defaultdict[str, PromptCounts] = defaultdict(PromptCounts)
        self._warned: set[tuple[str, str]] = set()

    def connected(self, agent: str) -> None:
        entry = self._models[agent]
        if ignored := ignored_settings(entry):
            self._warn(agent, "settings", ignored_warning(agent, entry.provider, ignored))

    def answered(self, agent: str, answer: Answer) -> None:
        reply = answer.reply
        for what, name in (("model", reply.model), ("host", reply.host)):
            if name and (first := self._first.setdefault((agent, what), name)) != name:
                self._warn(agent, what, f"the {what} that answers for {agent} changed from {first} to {name}.")
        if self._counts[agent].looks_cut(answer.prompt_characters or 0, reply.input_tokens or 0):
            prompt = f"a prompt ({reply.input_tokens:,} in {answer.prompt_characters:,} characters)"
            self._warn(agent, "prompts", cut_warning(agent, prompt))

    def _warn(self, agent: str, topic: str, warning: str) -> None:
        if (agent, topic) not in self._warned:
            self._warned.add((agent, topic))
            warn(warning)
