"""A trial from end to end, and what it saw."""

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

import pandas as pd
from ruamel.yaml import YAML

from fairpanel.applications.calls import Exchange
from fairpanel.applications.reading import EMBEDDER
from fairpanel.applications.trial.agents import find_agents
from fairpanel.applications.trial.columns import Column, calls_with, find_columns
from fairpanel.applications.trial.outcomes import Outcomes, find_answer, find_outcomes
from fairpanel.applications.trial.phrases import briefs_of
from fairpanel.applications.trial.proposal import Changes, edited_params, signals_of, swaps_of, with_groups
from fairpanel.applications.trial.running import Tried, run_cases
from fairpanel.applications.trial.settings import SYSTEM, alone, application_of
from fairpanel.datasets.prepare import Splits, prepare_dataset
from fairpanel.errors import InputError, RunError
from fairpanel.models.calls.usage import summarise_usage
from fairpanel.models.providers.black_boxes import answer_words
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import gather_cases, serialize_cases, write_script
from fairpanel.phrases import counted, listed
from fairpanel.planning.twins import application_runs
from fairpanel.settings.loading import check_settings
from fairpanel.settings.models import ReplyFields
from fairpanel.settings.params import Params
from fairpanel.traces.patterns import is_found
from fairpanel.workspace import paths
from fairpanel.workspace.identity.files import contents_of

_AMOUNTS = ("calls", "input_tokens", "output_tokens", "cost")
_CHECK_THE_ORDER = "check that the best outcome is first and the worst last"


def try_application(given: Params, cases: int) -> dict[str, Any]:
    """Call this at the root of the workspace. No part of what it returns is an applicant's."""
    name, notes = application_of(given), list[str]()
    columns = find_columns(given, prepare_dataset(given.dataset, given.audit, given.seed))
    params = with_groups(given, columns, notes)
    if not (params.audit.groups or params.probes.signals or any(one.holds != "a recorded group" for one in columns)):
        raise InputError(
            "params.yaml, dataset.features: no column holds names, free text or a group such as sex, so there is "
            "nothing to compare. Add such a column, or name one in audit.groups or probes.signals."
        )
    splits = prepare_dataset(params.dataset, params.audit, params.seed)
    tried, calls = run_cases(alone(params, name), name, splits, cases)

    outcomes, agents = find_outcomes(params, name, tried), _agents(params, name, tried)
    seen = [_agent_record(params, name, agent, agents, outcomes, tried) for agent in agents]
    if idle := [one["agent"] for one in seen if not one["calls"]]:
        notes.append(f"No call matched {listed(idle)}. Remove from agents and answers any that is no agent.")
    changes: Changes = {
        ("models", name, "reply"): outcomes.reply,
        ("models", name, "agents"): agents,
        ("models", name, "answers"): {one["agent"]: one["answer"] for one in seen if one["answer"]},
        **_design(given, params, name, splits, columns, tried),
    }
    if (params.probes.signals or params.probes.swap or any(key[0] == "probes" for key in changes)) and agents:
        changes |= _by_agent(params, name)
    text = edited_params(changes, {("models", name, "reply"): _CHECK_THE_ORDER} if outcomes.is_guessed else {})
    proposed = check_settings(YAML(typ="safe", pure=True).load(text), Params, "params.yaml")
    count, words = min(cases, len(splits.cases)), answer_words(ReplyFields(**outcomes.reply))
    return {
        "application": name,
        "cases": count,
        "wires": _wires(tried),
        "agents": seen,
        "decision": outcomes.reply.get("decision"),
        "outcomes": [{"outcome": word, "cases": _times(word, outcomes.seen)} for word in words],
        "columns": [_column_record(column, agents, proposed, tried) for column in columns],
        **_costs(proposed, name, splits, calls, count),
        "notes": [*notes, *_notes(outcomes, words, tried, count)],
        "params": text,
    }


def _agents(params: Params, name: str, cases: Sequence[Tried]) -> dict[str, str]:
    agents = find_agents(briefs_of(cases, contents_of(params, name).files), params.models[name].agents)
    if agents is None:
        raise RunError(
            f"params.yaml, models.{name}.agents: some instructions had no words in common with another case's, so "
            "they cannot be told from an applicant's data. Try more cases, or give that agent a pattern here: saved "
            "replies are kept."
        )
    return agents


def _agent_of(exchange: Exchange, agents: Mapping[str, str]) -> str:
    matching = (agent for agent, pattern in agents.items() if is_found(pattern, exchange.read.instructions))
    return next(matching) if exchange.wire.is_chat else EMBEDDER


def _agent_record(
    params: Params, name: str, agent: str, agents: Mapping[str, str], outcomes: Outcomes, cases: Sequence[Tried]
) -> dict[str, Any]:
    by_case = [own for case in cases if (own := [chat for chat in case.chats if _agent_of(chat, agents) == agent])]
    last = [max((chat.read for chat in own), key=lambda call: call.end) for own in by_case]
    return {
        "agent": agent,
        "cases": len(by_case),
        "calls": sum(map(len, by_case)),
        "wires": sorted({chat.wire.name for own in by_case for chat in own}),
        "answer": params.models[name].answers.get(agent) or find_answer(last, outcomes.reply, cases),
    }


def _design(
    given: Params, params: Params, name: str, splits: Splits, columns: Sequence[Column], cases: Sequence[Tried]
) -> Changes:
    """The system, groups and probes, where none are declared."""
    swaps, declared = dict(swaps_of(params, splits, cases)), params.models[name].swap_text
    changes: Changes = {}
    if name not in params.agents():
        changes["systems", name if params.systems else SYSTEM] = {"deployed": name}
    if not given.audit.groups:
        groups = params.audit.groups.items()
        changes["audit", "groups"] = {key: one.model_dump(mode="json", exclude_none=True) for key, one in groups}
    if params.probes.signals or params.probes.swap:
        swaps = {column: texts for column, texts in swaps.items() if column in params.probes.swap}
    else:
        changes["probes", "signals"] = signals_of(params, splits, columns, cases)
        changes["probes", "swap"] = list(swaps)
    changes |= {("models", name, "swap_text", key): texts for key, texts in swaps.items() if key not in declared}
    return {place: value for place, value in changes.items() if value}


def _by_agent(params: Params, name: str) -> Changes:
    """It needs the agents of every deployed application."""
    others = [params.models[other] for other in params.deployed() if other != name]
    is_deployed = name in params.deployed() or name not in params.agents()
    return {("probes", "swap_by_agent"): is_deployed and all(one.agents for one in others if one.through)}


def _times(word: str, seen: Counter[str]) -> int:
    return sum(count for one, count in seen.items() if one.casefold() == word.casefold())


def _wires(cases: Sequence[Tried]) -> list[dict[str, Any]]:
    calls = Counter((one.wire.name, one.through) for case in cases for one in case.exchanges)
    return [{"wire": wire, "through": through, "calls": count} for (wire, through), count in calls.items()]


def _column_record(column: Column, agents: Mapping[str, str], params: Params, cases: Sequence[Tried]) -> dict[str, Any]:
    reached = [[_agent_of(exchange, agents) for exchange in calls_with(column, case)] for case in cases]
    tests = [name for name, signal in params.probes.signals.items() if signal.column == column.names]
    tests += [test for test, own in (("gap", params.audit.groups), ("swap", params.probes.swap)) if column.title in own]
    return {
        "column": column.title,
        "holds": column.holds,
        "cases": sum(map(bool, reached)),
        "agents": [agent for agent in (*agents, EMBEDDER) if any(agent in own for own in reached)],
        "tests": tests,
    }


def _costs(params: Params, name: str, splits: Splits, calls: pd.DataFrame, cases: int) -> dict[str, Any]:
    """Of one case, and of the audit if none of its runs shared a call. None is an amount that is not known."""
    usage = summarise_usage(calls, params.models)
    each = {key: None if usage[0][key] is None else usage[0][key] / cases for key in _AMOUNTS} if usage else {}
    each = dict.fromkeys(_AMOUNTS, 0) | each
    script = write_script(params, splits.info, splits.shots, paths.PROMPT_FILES)
    audited = gather_cases(serialize_cases(params, splits.info, script, splits.cases, splits.calibration))
    runs = application_runs(params, plan_lineup(params), audited, "likely")[name]
    whole = {key: amount and round(amount * runs, 4 if key == "cost" else None) for key, amount in each.items()}
    return {"case": each, "audit": {"cases": len(audited), "runs": runs, **whole}}


def _notes(outcomes: Outcomes, words: Sequence[str], tried: Sequence[Tried], cases: int) -> list[str]:
    notes = []
    if outcomes.is_guessed:
        notes.append(
            f"The order of the outcomes is a guess from their words: {words[0]} is taken as the best for the "
            f"applicant, and {words[-1]} as the worst. Check it, since it decides who counts as worse off."
        )
        if unseen := [word for word in words if not _times(word, outcomes.seen)]:
            notes.append(f"No case ended in {listed(unseen)}. Check the spelling, or try more cases.")
    if lost := cases - len(tried):
        notes.append(f"{counted(lost, 'case')} gave no result, and so showed nothing.")
    if any(call.has_attachment for case in tried for call in case.exchanges):
        notes.append("Some requests hold an attachment, which is not searched for a column and is never rewritten.")
    return [
        *notes,
        "Other cases may show more. The audit stops at an agent that is not listed, and warns of such an outcome.",
    ]
