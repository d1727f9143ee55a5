"""How two audits differ on their face: in what went into them, and in the verdicts that they state."""

from collections.abc import Iterator, Mapping
from difflib import unified_diff
from typing import Any

from fairpanel.analysis.records import Record
from fairpanel.evidence.record import Evidence
from fairpanel.packs.contents import settings_of
from fairpanel.packs.differences import ABSENT, differing

KINDS = ("settings", "prompts", "models", "data", "software")


def list_changes(old: Evidence, new: Evidence) -> Iterator[Record]:
    before, after = _facts(old), _facts(new)
    for kind in KINDS:
        for name, *values in differing(before[kind], after[kind]):
            then, now = (None if value is ABSENT else value for value in values)
            lines = _edited_lines(then or "", now or "") if kind == "prompts" else None
            if then != now:
                yield {"kind": kind, "name": name, "old": then, "new": now, "lines": lines}


def changed_verdicts(old: Mapping[str, Any], new: Mapping[str, Any], deciders: Mapping[str, str]) -> Iterator[Record]:
    """As each pack states them. A verdict can change with no real move, where an interval ends near its limit."""
    for name, who, said in (("gaps", "decider", "verdict"), ("emergence", "system", "finding")):
        place = ("attribute", "group", "reference", "metric")
        before = {(row[who], *(row[key] for key in place)): row[said] for row in old[name]}
        for row in new[name]:
            then = before.get((deciders.get(row[who]), *(row[key] for key in place)))
            if then not in (None, row[said]):
                is_primary = row["primary"] if name == "gaps" else not row["exploratory"]
                where = {"list": name, "decider": row[who], **{key: row[key] for key in place}}
                yield where | {"old": then, "new": row[said], "exploratory": not is_primary}


def _facts(evidence: Evidence) -> dict[str, dict[str, Any]]:
    run, audit, settings = evidence.run, evidence.audit, settings_of(evidence.run)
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
