"""What can spoil an audit with no error: a setting that is ignored, or a model that changes."""

from collections.abc import Mapping, Sequence

from fairpanel.models.interface import Answer
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.providers import PROVIDERS
from fairpanel.workspace.terminal import warn


def ignored_settings(entry: ModelSettings) -> list[str]:
    preset = PROVIDERS.get(entry.provider)
    ignores = preset.ignores if preset else ()
    return [name for name in ignores if getattr(entry, name, None) is not None or name in entry.extra_body]


def ignored_warning(agent: str, provider: str, names: Sequence[str]) -> str:
    return f"{provider} ignores {' and '.join(names)}: what is set there for {agent} is sent, but has no effect."


class Watch:
    """Warns on the terminal as soon as a run shows one of these, and once for each agent."""

    def __init__(self, models: Mapping[str, ModelSettings]) -> None:
        self._models = models
        self._first: dict[tuple[str, str], str] = {}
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

    def _warn(self, agent: str, topic: str, warning: str) -> None:
        if (agent, topic) not in self._warned:
            self._warned.add((agent, topic))
            warn(warning)
