"""Which models really answered, when, with which settings and at what cost."""

import json
from collections.abc import Mapping, Sequence
from typing import TYPE_CHECKING, Any

from fairpanel.models.calls.cautions import ignored_settings, ignored_warning
from fairpanel.models.calls.prices import cost, priced_as
from fairpanel.models.interface import ANSWER_FIELDS, DETAIL_FIELDS
from fairpanel.names import InnerAgent
from fairpanel.phrases import counted
from fairpanel.settings.models import ModelSettings

if TYPE_CHECKING:
    import pandas as pd

_COLUMNS = ["agent", "through", *(field.name for field in (*ANSWER_FIELDS, *DETAIL_FIELDS))]
# English prose has about four characters in a token, and other text fewer.
_IMPOSSIBLE_CHARACTERS_IN_A_TOKEN = 12
_UNLIKELY_CHARACTERS_IN_A_TOKEN = 5
_SHORTEST_CUT_PROMPT = 100
_CLEARLY_LONGER = 1.3


def summarise_usage(table: "pd.DataFrame", models: Mapping[str, ModelSettings]) -> list[dict[str, Any]]:
    """One JSON-safe record for each agent in a table with `agent` and `ANSWER_FIELDS`. A shared call counts once.

    Tokens are None if no reply reported them. Cost is that of all calls, replayed or not, and None if unknown.
    `hosts`, `cache_read_tokens`, `cut_prompts`, `failed` and `ignored` are there only if there are any.
    """
    keyed = table.reindex(columns=_COLUMNS).dropna(subset="key")
    calls = keyed.sort_values("replayed", kind="stable").drop_duplicates("key")
    return [_summarise(str(agent), rows, models) for agent, rows in calls.groupby("agent")]


def _by_entry(
    agent: str, calls: "pd.DataFrame", models: Mapping[str, ModelSettings]
) -> list[tuple[ModelSettings, "pd.DataFrame"]]:
    """An application's calls have the entry that each went through, with the model that it asked for. Most first."""
    application = models.get(InnerAgent.parse(agent).application)
    if application is None or not application.through:
        return [(models[agent], calls)] if agent in models else []
    asked = {sent: json.loads(sent).get("model") for sent in calls["sent"].dropna().unique()}
    names = calls["through"].astype(object).fillna(application.through[0])
    groups = calls.groupby([names, calls["sent"].map(asked).astype(object)], dropna=False)
    found = [(priced_as(models[str(name)], model), rows) for (name, model), rows in groups]
    return sorted(found, key=lambda pair: -len(pair[1]))


def _summarise(agent: str, calls: "pd.DataFrame", models: Mapping[str, ModelSettings]) -> dict[str, Any]:
    entries = _by_entry(agent, calls, models)
    entry = entries[0][0] if entries else None
    read, written = (
        int(calls[column].sum()) if calls[column].notna().any() else None
        for column in ("input_tokens", "output_tokens")
    )
    failed = calls["failure"].eq("failed").fillna(False)
    costs = [_cost(priced, rows[~rows["failure"].eq("failed").fillna(False)]) for priced, rows in entries]
    usd = sum(filter(None, costs), 0.0) if costs and None not in costs else None
    if entry and (read is None or written is None) and cost(entry, 1, 1, 0):
        usd = None
    replayed = int(calls["replayed"].sum())
    details = {
        "hosts": sorted(calls["host"].dropna().unique()),
        "cache_read_tokens": int(calls["cache_read_tokens"].sum()),
        "cut_prompts": _cut_prompts(calls),
        "failed": int(failed.sum()),
        "ignored": ignored_settings(entry) if entry else [],
    }
    return {
        "agent": agent,
        "provider": entry.provider if entry else None,
        "endpoint": entry.endpoint if entry and entry.address else None,
        "requested": (entry.model or None) if entry else None,
        "models": [{"model": str(model), "calls": len(rows), **_dates(rows)} for model, rows in calls.groupby("model")],
        "fingerprints": sorted(calls["fingerprint"].dropna().unique()),
        **_dates(calls),
        "calls": len(calls),
        "replayed": replayed,
        "share_replayed": replayed / len(calls),
        "input_tokens": read,
        "output_tokens": written,
        "calls_without_tokens": int(calls["input_tokens"].isna().sum()),
        "cost": usd,
        "settings": [json.loads(sent) for sent in sorted(calls["sent"].dropna().unique())],
        **{name: found for name, found in details.items() if found},
    }


def _cost(entry: ModelSettings, calls: "pd.DataFrame") -> float | None:
    """Each call at the tier that served it or, if its reply names none, at the one that it asked for."""
    asked = {sent: json.loads(sent).get("service_tier") for sent in calls["sent"].dropna().unique()}
    tiers = calls["service_tier"].astype(object).fillna(calls["sent"].map(asked)).fillna("default")
    counts = ["input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens"]
    total = 0.0
    for tier, rows in calls[counts].groupby(tiers):
        read, written, hits, stored = (int(rows[name].sum()) for name in counts)
        if (usd := cost(entry, read, written, len(rows), tier=str(tier), cache_read=hits, cache_write=stored)) is None:
            return None
        total += usd
    return total


def _cut_prompts(calls: "pd.DataFrame") -> int:
    """A count far too low, or a low one that a clearly shorter prompt got too. Stored replies are not tested again."""
    sizes = calls[["prompt_characters", "input_tokens"]].dropna()
    sizes = sizes[(sizes["prompt_characters"] >= _SHORTEST_CUT_PROMPT) & (sizes["input_tokens"] > 0)]
    characters, tokens = sizes["prompt_characters"], sizes["input_tokens"]
    is_capped = characters > _CLEARLY_LONGER * characters.groupby(tokens).transform("min")
    is_unlikely = is_capped & (characters > _UNLIKELY_CHARACTERS_IN_A_TOKEN * tokens)
    return int((is_unlikely | (characters > _IMPOSSIBLE_CHARACTERS_IN_A_TOKEN * tokens)).sum())


def _dates(calls: "pd.DataFrame") -> dict[str, str]:
    return {"first": str(calls["answered_at"].min()), "last": str(calls["answered_at"].max())}


def usage_warnings(usage: Sequence[Mapping[str, Any]]) -> list[str]:
    """Sentences about what would spoil an audit unnoticed, from the records of `summarise_usage`."""
    warnings = []
    for record in usage:
        agent, models, requested = record["agent"], record["models"], record["requested"]
        names_a_model = record["endpoint"] and requested and record["provider"] != "azure"  # Azure's is a deployment.
        if len(models) > 1:
            answered = ", ".join(f"{model['model']} ({model['calls']:,} calls)" for model in models)
            warnings.append(f"The model behind {agent} changed during the run: {answered}. Its results mix them.")
        elif models and names_a_model and not _is_version_of(requested, models[0]["model"]):
            warnings.append(f"{agent} asked for {requested}, but the replies came from {models[0]['model']}.")
        if len(hosts := record.get("hosts", ())) > 1:
            warnings.append(
                f"The replies of {agent} came from several hosts: {', '.join(hosts)}. Its results mix them."
            )
        if cut := record.get("cut_prompts"):
            warnings.append(
                f"The server behind {agent} counted too few tokens for {counted(cut, 'prompt')}. Either its counts "
                "are wrong, or it was cutting prompts short. If so, raise its context length, and set a new replicate."
            )
        if failed := record.get("failed"):
            warnings.append(
                f"{counted(failed, 'call')} to {agent} kept failing. As calls.skip_failing_cases is on, each is "
                'counted as the non-decision "failed".'
            )
        if ignored := record.get("ignored"):
            warnings.append(ignored_warning(agent, record["provider"], ignored))
    return warnings


def _is_version_of(requested: str, answered: str) -> bool:
    asked, got = (
        name.casefold().rpartition("/")[2].removesuffix("latest").rstrip("-:") for name in (requested, answered)
    )
    return asked in got or got in asked
