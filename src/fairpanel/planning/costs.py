"""What the plan of an audit and of every study has: calls, tokens and cost, at the least, likely and most."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal, get_args

from fairpanel.models.calls.cautions import ignored_settings, ignored_warning
from fairpanel.models.calls.prices import cost
from fairpanel.results.fields import Row
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import BaseParams

Scenario = Literal["least", "likely", "most"]
SCENARIOS: tuple[Scenario, ...] = get_args(Scenario)

CHARACTERS_PER_TOKEN = 4
_MESSAGE_TOKENS = 4


@dataclass
class Tally:
    """By agent."""

    calls: Counter[str] = field(default_factory=Counter)
    input_tokens: Counter[str] = field(default_factory=Counter)
    output_tokens: Counter[str] = field(default_factory=Counter)

    def count(self, agent: str, read: int, written: int) -> None:
        """One call."""
        self.calls[agent] += 1
        self.input_tokens[agent] += read
        self.output_tokens[agent] += written

    def add(self, other: "Tally", times: float) -> None:
        for name, counts in vars(other).items():
            getattr(self, name).update({agent: round(count * times) for agent, count in counts.items()})


def message_tokens(text: str) -> int:
    return len(text) // CHARACTERS_PER_TOKEN + _MESSAGE_TOKENS


def make_plan(params: BaseParams, cases: int, tallies: Mapping[Scenario, Tally], notes: list[str]) -> dict[str, Any]:
    """The keys of `fairpanel plan --json` that every plan has. Only an audit fills `detectable`."""
    agents = {scenario: _by_agent(tallies[scenario], params.models) for scenario in SCENARIOS}
    totals = {scenario: _total(rows) for scenario, rows in agents.items()}
    likely = totals["likely"]
    return {
        "format": 1,
        "cases": cases,
        "calls": {scenario: total["calls"] for scenario, total in totals.items()},
        "tokens": {"input": likely["input_tokens"], "output": likely["output_tokens"]},
        "cost": likely["cost"],
        "scenarios": totals,
        "agents": agents["likely"],
        "detectable": [],
        "notes": notes,
        "warnings": _warnings(params, agents["likely"], totals),
    }


def total_of(tally: Tally, models: Mapping[str, ModelSettings]) -> Row:
    return _total(_by_agent(tally, models))


def _by_agent(tally: Tally, models: Mapping[str, ModelSettings]) -> list[Row]:
    return [
        {
            "agent": agent,
            "model": entry.model,
            "calls": tally.calls[agent],
            "input_tokens": tally.input_tokens[agent],
            "output_tokens": tally.output_tokens[agent],
            "cost": cost(entry, tally.input_tokens[agent], tally.output_tokens[agent], tally.calls[agent]),
        }
        for agent, entry in models.items()
        if agent in tally.calls
    ]


def _total(rows: list[Row]) -> Row:
    """The cost of all is unknown if that of one is."""
    names = ("calls", "input_tokens", "output_tokens", "cost")
    return {name: None if any(row[name] is None for row in rows) else sum(row[name] for row in rows) for name in names}


def _warnings(params: BaseParams, agents: list[Row], totals: Mapping[Any, Row]) -> list[str]:
    warnings = []
    if unpriced := [row["agent"] for row in agents if row["cost"] is None and not params.models[row["agent"]].through]:
        warnings.append(
            f"No price is listed for {', '.join(unpriced)}, so the cost is unknown. Give one in US dollars for a "
            f"million tokens, such as models.{unpriced[0]}.price: {{input: 0.5, output: 2}}."
        )
    for row in agents:
        entry = params.models[row["agent"]]
        if ignored := ignored_settings(entry):
            warnings.append(ignored_warning(row["agent"], entry.provider, ignored))
    for key, name in (("calls", "calls"), ("usd", "cost")):
        limit = getattr(params.calls.budget, key)
        for scenario, outlook in (("least", "will"), ("likely", "will probably"), ("most", "may")):
            if limit is not None and (totals[scenario][name] or 0) > limit:
                warnings.append(f"The run {outlook} stop at calls.budget.{key}, which is {limit:g}.")
                break
    return warnings
