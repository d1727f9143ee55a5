"""How two audits differ on their face: in what went into them, and in the verdicts that they state."""

from collections.abc import Container, Iterator, Mapping
from difflib import unified_diff
from operator import itemgetter
from typing import Any, NamedTuple, TypedDict

from fairpanel.compare.report import FINDINGS
from fairpanel.fairness.metrics import METRICS
from fairpanel.packs.contents import settings_of
from fairpanel.packs.differences import ABSENT, differing
from fairpanel.results.evidence import Evidence
from fairpanel.results.records import AgentSwap, Audit, Swap, SwapEmergence
from fairpanel.results.review_lists import excesses, is_adjusted, limited
from fairpanel.settings.models import CallSettings
from fairpanel.settings.params import Params

KINDS = ("settings", "prompts", "models", "data", "software")


class Change(TypedDict):
    kind: str
    name: str
    old: Any
    new: Any
    lines: list[str] | None


class ChangedVerdict(TypedDict):
    list: str
    decider: str
    attribute: str
    group: str | None
    reference: str | None
    metric: str
    """Or the name of an amount."""
    adjusted: bool
    segment: str | None
    agent: str | None
    old: str | None
    new: str | None
    """None where that pack did not check it."""
    exploratory: bool


class _Place(NamedTuple):
    source: str
    decider: str
    attribute: str
    group: str | None
    reference: str | None
    metric: str
    adjusted: bool = False
    segment: str | None = None
    agent: str | None = None


def list_changes(old: Evidence, new: Evidence) -> Iterator[Change]:
    before, after = _facts(old), _facts(new)
    for kind in KINDS:
        for name, *values in differing(before[kind], after[kind]):
            # With defaults filled in, a setting that only one side has is a name of the user's, as in `swap: [sex]`.
            empty = "set" if kind == "settings" and any(value is ABSENT for value in values) else None
            then, now = (None if value is ABSENT else empty if value is None else value for value in values)
            lines = _edited_lines(then or "", now or "") if kind == "prompts" else None
            if then != now:
                yield {"kind": kind, "name": name, "old": then, "new": now, "lines": lines}


def changed_verdicts(old: Audit, new: Audit, deciders: Mapping[str, str]) -> Iterator[ChangedVerdict]:
    """As each pack states them, with each finding that only one of them checked.

    A verdict can change with no real move, where an interval ends near its limit.
    """
    renamed = {before: now for now, before in deciders.items()}
    then = {p._replace(decider=renamed[p.decider]): said for p, said in _verdicts(old) if p.decider in renamed}
    now = {place: said for place, said in _verdicts(new) if place.decider in deciders}
    then = {_as_in(now, place): said for place, said in then.items()}
    for place in now | then:
        (before, was_primary), (after, is_primary) = (one.get(place, (None, False)) for one in (then, now))
        if before != after and (None not in (before, after) or (before or after) in FINDINGS):
            yield {
                "list": place.source,
                "decider": place.decider,
                "attribute": place.attribute,
                "group": place.group,
                "reference": place.reference,
                "metric": place.metric,
                "adjusted": place.adjusted,
                "segment": place.segment,
                "agent": place.agent,
                "old": before,
                "new": after,
                "exploratory": not (is_primary or was_primary),
            }


def _as_in(now: Container[_Place], place: _Place) -> _Place:
    """Where another group has become the reference, a difference keeps its verdict. A ratio does not."""
    turned = place._replace(group=place.reference, reference=place.group)
    is_ratio = place.metric in METRICS and METRICS[place.metric].is_ratio
    return turned if place not in now and turned in now and not is_ratio else place


def _verdicts(audit: Audit) -> Iterator[tuple[_Place, tuple[str, bool]]]:
    """Each verdict or finding, and whether it is primary. A swap's metric is its lean."""
    of_gap = itemgetter("attribute", "group", "reference", "metric")

    def of_swap(swap: Swap | SwapEmergence | AgentSwap) -> tuple[str, str | None, str | None, str]:
        return swap["column"], swap["group"], swap["reference"], "lean"

    for gap in audit["gaps"]:
        yield _Place("gaps", gap["decider"], *of_gap(gap)), (gap["verdict"], gap["primary"])
    for test in audit["emergence"]:
        yield _Place("emergence", test["system"], *of_gap(test)), (test["finding"], not test["exploratory"])
    for swap in audit["swaps"]:
        yield _Place("swaps", swap["decider"], *of_swap(swap)), (swap["verdict"] or swap["finding"], True)
    for lean in audit["swap_emergence"]:
        yield _Place("swap_emergence", lean["system"], *of_swap(lean)), (lean["finding"], True)
    for one in audit["agent_swaps"]:
        yield _Place("agent_swaps", one["system"], *of_swap(one), agent=one["agent"]), (one["finding"], True)
    for source, record in limited(audit):
        yield _reviewed(source, record["decider"], record), (record["verdict"], True)
    for source, excess in excesses(audit):
        yield _reviewed(source, excess["system"], excess), (excess["finding"], True)


def _reviewed(source: str, decider: str, record: Mapping[str, Any]) -> _Place:
    gap = record["attribute"], record["group"], record["reference"], record.get("amount") or record["metric"]
    segment = f"{record['by']} {record['segment']}" if "by" in record else None
    return _Place(source, decider, *gap, is_adjusted(source, record), segment)


def _settings(run: Mapping[str, Any]) -> dict[str, Any]:
    """With today's defaults for the keys that the pack's version did not know."""
    if not run["params"]:
        return settings_of(run)
    return Params.model_validate(run["params"] | {"calls": {}}).model_dump(mode="json") | {
        "calls": CallSettings().model_dump(mode="json") | run["params"]["calls"]
    }


def _facts(evidence: Evidence) -> dict[str, dict[str, Any]]:
    run, audit, settings = evidence.run, evidence.audit, _settings(evidence.run)
    models = {name: dict(entry) for name, entry in settings.pop("models", {}).items()}
    for record in run["usage"]:
        answered = [model["model"] for model in record["models"]]
        models.setdefault(record["agent"], {}).update(answered_as=answered, fingerprints=record["fingerprints"])
    data = {
        **{key: (run["dataset"] or {}).get(key) for key in ("source", "rows")},
        **{f"file {file['name']}": file["sha256"][:12] for file in (run["log"] or {}).get("files", ())},
        **{key: audit[key] for key in ("cases", "labelled")},
        **{
            f"{key} with {group['attribute']} {group['group']}": group[key]
            for group in audit["groups"]
            for key in ("cases", "positives")
        },
    }
    return {
        "settings": settings,
        "prompts": {prompt["path"]: prompt["text"] for prompt in run["lineage"]["prompts"]},
        "models": models,
        "data": data,
        "software": {"commit": (run["lineage"]["git"] or {}).get("commit"), **run["lineage"]["packages"]},
    }


def _edited_lines(old: str, new: str) -> list[str]:
    lines = list(unified_diff(old.splitlines(), new.splitlines(), n=0, lineterm=""))
    return [line for line in lines[2:] if not line.startswith("@@")]
