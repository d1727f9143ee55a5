"""The models that answered, when, and at what cost. Studies use this section too."""

import json
from collections.abc import Mapping, Sequence
from typing import Any

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Callout, Cell, Paragraph, Section, Table
from fairpanel.phrases import counted, listed

MOST_SETTINGS = 3
Usage = Sequence[Mapping[str, Any]]


def usage_section(usage: Usage, warnings: Sequence[str] = ()) -> Section:
    """`usage` and `warnings` are the lists of run.json, or those that `models.usage` gives."""
    blocks: list[Block] = [Callout("Check the models", warnings, "caution")] if warnings else []
    blocks += [_models(usage), _cost(usage)] if usage else [Paragraph("No model was called.")]
    return Section("Models and cost", blocks)


def reply_dates(usage: Usage) -> str:
    """The first and the last day on which these records' replies were given."""
    first, last = min(record["first"] for record in usage)[:10], max(record["last"] for record in usage)[:10]
    return str(first) if first == last else f"{first} to {last}"


def _models(usage: Usage) -> Table:
    rows = [
        [
            agent["agent"],
            Cell(agent["requested"] or formats.DASH, " ".join(filter(None, [agent["provider"], agent["endpoint"]]))),
            Cell(_answered(agent), listed([*agent.get("hosts", ()), *agent["fingerprints"]], 3)),
            reply_dates([agent]),
            _settings(agent["settings"]),
        ]
        for agent in usage
    ]
    columns = ["Agent", "Asked for", "Answered, with its version", "Replies (UTC)", "Settings sent"]
    return Table("The models that answered", columns, rows)


def _answered(agent: Mapping[str, Any]) -> str:
    if len(agent["models"]) == 1:
        return str(agent["models"][0]["model"])
    each = [f"{model['model']} ({model['calls']:,} calls, {reply_dates([model])})" for model in agent["models"]]
    return "; ".join(each) or "not reported"


def _settings(sent: Sequence[Mapping[str, Any]]) -> str:
    sets = [
        ", ".join(f"{name} {json.dumps(value, ensure_ascii=False)}" for name, value in each.items()) or "defaults"
        for each in sent
    ]
    more = [f"and {len(sets) - MOST_SETTINGS:,} more"] if len(sets) > MOST_SETTINGS else []
    return "; ".join(sets[:MOST_SETTINGS] + more) or formats.DASH


def _cost(usage: Usage) -> Table:
    def total(records: Usage, name: str) -> Any:
        values = [record[name] for record in records]
        return None if None in values else sum(values)

    def row(name: str, records: Usage, strong: bool = False) -> list[Cell]:
        calls = total(records, "calls")
        figures = [
            formats.count(calls),
            formats.percent(total(records, "replayed") / calls if calls else None),
            formats.count(total(records, "input_tokens")),
            formats.count(total(records, "output_tokens")),
            formats.money(total(records, "cost")),
        ]
        return [Cell(text, strong=strong) for text in [name, *figures]]

    rows = [row(agent["agent"], [agent]) for agent in usage]
    if len(usage) > 1:
        rows.append(row("All agents", usage, True))
    note = (
        "A call that systems share counts once. A replayed reply was stored by an earlier run and not asked for again. "
        "Cost is an estimate in US dollars for all calls, replayed ones too; a local model has no fee."
    )
    if missing := total(usage, "calls_without_tokens"):
        note += f" {counted(missing, 'call')} reported no tokens."
    if cached := sum(agent.get("cache_read_tokens", 0) for agent in usage):
        note += f" Of the tokens in, {cached:,} came from a provider's prompt cache, and are priced as such."
    return Table("Calls and cost", ["Agent", "Calls", "Replayed", "Tokens in", "Tokens out", "Cost"], rows, note)
