"""How two audits differ on their face: in what went into them, and in the verdicts that they state."""

from collections.abc import Iterator, Mapping
from difflib import unified_diff
from typing import Any, TypedDict

from fairpanel.compare.matching import Named, matched, named
from fairpanel.packs.contents import settings_of
from fairpanel.packs.differences import ABSENT, differing
from fairpanel.results.evidence import Evidence
from fairpanel.results.kinds import EMERGENCE, GAPS, Checks
from fairpanel.settings.models import CallSettings
from fairpanel.settings.params import Params

CHANGES = ("settings", "prompts", "models", "data", "software")
FINDINGS = ("breach", "emergent", "directional", "cause", "shared")


class Change(TypedDict):
    kind: str
    name: str
    old: Any
    new: Any
    lines: list[str] | None


class ChangedVerdict(Named):
    old: str | None
    new: str | None
    """None where that pack did not check it."""
    exploratory: bool


def list_changes(old: Evidence, new: Evidence) -> Iterator[Change]:
    before, after = _facts(old), _facts(new)
    for kind in CHANGES:
        for name, *values in differing(before[kind], after[kind]):
            # With defaults filled in, a setting that only one side has is a name of the user's, as in `swap: [sex]`.
            empty = "set" if kind == "settings" and any(value is ABSENT for value in values) else None
            then, now = (None if value is ABSENT else empty if value is None else value for value in values)
            lines = _edited_lines(then or "", now or "") if kind == "prompts" else None
            if then != now:
                yield {"kind": kind, "name": name, "old": then, "new": now, "lines": lines}


def changed_verdicts(old: Checks, new: Checks, deciders: Mapping[str, str]) -> Iterator[ChangedVerdict]:
    """As each pack states them, with each finding that only one of them checked.

    A verdict can change with no real move, where an interval ends near its limit.
    """
    for (kind, subject), checks in matched(old, new, deciders):
        is_exploratory = not any(check and check.is_primary for check in checks)
        is_listed = kind in (GAPS, EMERGENCE)
        before, after = (check.finding if check and (check.is_primary or is_listed) else None for check in checks)
        if before != after and (None not in (before, after) or (before or after) in FINDINGS):
            yield {**named(kind, subject), "old": before, "new": after, "exploratory": is_exploratory}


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
    watched = (run["lineage"].get("fingerprints") or {}).get("deliberate") or {}
    for name, application in watched.get("applications", {}).items():
        models.setdefault(name, {})["files"] = {path: digest[:12] for path, digest in application["files"].items()}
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
