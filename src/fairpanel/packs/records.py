"""Check a pack's files against its manifest, and its records against each other."""

import hashlib
from collections.abc import Iterator
from pathlib import PurePosixPath
from typing import Any

from fairpanel.analysis.lineup_design import design_of
from fairpanel.datasets.source import BLOCK, CLUSTER, PAIR, STRATUM, WEIGHT, DatasetInfo
from fairpanel.logs.arguments import ABOUT
from fairpanel.logs.options import LogOptions
from fairpanel.models.calls.usage import summarise_usage
from fairpanel.packs.contents import AUDIT, MANIFEST, RUN, SETTINGS, Pack, is_part_of_format, settings_of
from fairpanel.packs.differences import PackCheck, differing, shown
from fairpanel.packs.plans import unlike_plan
from fairpanel.panel.lineup import Lineup
from fairpanel.report.privacy.redaction import DAY
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.settings.audit import AuditSettings
from fairpanel.workspace.lock import dvc_hash

_SETTINGS_BY_COLUMN = {
    WEIGHT: ("weight", "balance"),
    CLUSTER: ("cluster", "pair"),
    STRATUM: ("balance",),
    PAIR: ("pair",),
    BLOCK: ("block",),
}
_COUNTED = ("calls", "replayed", "share_replayed", "input_tokens", "output_tokens", "fingerprints", "settings")


def check_hashes(pack: Pack) -> PackCheck:
    listed, differences = pack.manifest.files, []
    for name in sorted({*listed, *pack.files}):
        if name not in pack.files:
            differences.append(f"{name}: the manifest lists it, but it is missing.")
        elif name not in listed:
            differences.append(f"{name}: it is in the pack, but not in the manifest.")
        elif hashlib.sha256(pack.files[name]).hexdigest() != listed[name]:
            differences.append(f"{name}: its hash is not the one in the manifest.")
    foreign = [f"{name}, which is no part of the format." for name in listed if not is_part_of_format(name)]
    return PackCheck("hashes", f"{len(listed):,} files match the manifest", differences, foreign)


def check_design(pack: Pack, evidence: Evidence) -> PackCheck:
    """Thresholds stand in the settings, in the record of the run and in the audit. They must be the same."""
    run, design = evidence.run, AuditDesign.model_validate(evidence.audit["design"])
    differences = [
        *_unlike(SETTINGS, pack.json(SETTINGS), RUN, settings_of(run)),
        *_unlike(f"{AUDIT}, design", _judged_by(design), "the settings", _judged_by(_design_due(evidence, design))),
        *_unlike(MANIFEST, {"method": pack.manifest.method}, AUDIT, {"method": evidence.audit["method"]}),
    ]
    asked = run["params"]["dataset"] if run["params"] else run["log"]["options"]
    for column, settings in _SETTINGS_BY_COLUMN.items():
        if any(map(asked.get, settings)) != (column in evidence.cases):
            which = " or a ".join(settings)
            differences.append(f'cases.parquet: it must have the column "{column}" if and only if a {which} is set.')
    differences += unlike_plan(evidence, design, redacted=pack.manifest.redacted)
    if params := run["params"]:
        differences += _unlike(f"{RUN}, about", run["about"], "the settings", {k: params["report"][k] for k in ABOUT})
    return PackCheck("settings", "the audit was judged by the recorded settings", differences)


def check_lineage(pack: Pack, evidence: Evidence) -> PackCheck:
    if evidence.turns is None:
        disowned = f"{RUN} says that this is a log, but the pack holds turns."
        return PackCheck("lineage", "", [disowned] if "turns.parquet" in pack.files else [])
    lineage, redacted = evidence.run["lineage"], pack.manifest.redacted
    differences = [*_changed_prompts(pack, lineage["prompts"]), *_unlike_usage(evidence, redacted)]
    recorded = {PurePosixPath(entry["path"]).name: entry["md5"] for entry in lineage["dvc"]}
    tracked = [] if redacted else sorted(recorded.keys() & pack.files.keys())
    differences += [
        f"{name}: it is not the file that the run wrote, whose DVC hash is in {RUN}."
        for name in tracked
        if dvc_hash(pack.files[name]) != recorded[name]
    ]
    unchecked = ["Cost, adequacy checks, git state and package versions are as the run recorded them."]
    if not tracked:
        unchecked.append(f"The {'redacted' if redacted else 'stored'} tables have no DVC hashes to be held against.")
    summary = "prompts, models, dates and call counts" + (f", and {len(tracked)} DVC hashes," if tracked else "")
    return PackCheck("lineage", f"{summary} match the record of the run", differences, unchecked)


def _design_due(evidence: Evidence, stored: AuditDesign) -> AuditDesign:
    run = evidence.run
    if evidence.lineup is not None:
        settings = AuditSettings.model_validate(run["params"]["audit"])
        info = DatasetInfo.model_validate(run["dataset"])
        return design_of(Lineup.model_validate(evidence.lineup), settings, info)
    options = LogOptions.model_validate(run["log"]["options"])
    due = {"settings": options.audit_settings(SETTINGS), "outcomes": options.outcomes, "seed": options.seed}
    return stored.model_copy(update=due | {"plan": None})


def _judged_by(design: AuditDesign) -> dict[str, Any]:
    return design.model_dump(mode="json", exclude={"notes"})


def _changed_prompts(pack: Pack, prompts: list[dict[str, str]]) -> Iterator[str]:
    recorded = {prompt["path"]: prompt for prompt in prompts}
    for name in sorted({*recorded, *(name for name in pack.files if name.startswith("prompts/"))}):
        content, prompt = pack.files.get(name), recorded.get(name)
        if prompt is None or content != prompt["text"].encode():
            yield f"{name}: it is not the prompt that {RUN} records."
        elif hashlib.sha256(content).hexdigest() != prompt["sha256"]:
            yield f"{name}: its hash is not the one that {RUN} records."


def _unlike_usage(evidence: Evidence, redacted: bool) -> list[str]:
    def counted(usage: list[dict[str, Any]]) -> dict[str, Any]:
        return {
            record["agent"]: {name: record[name] for name in _COUNTED}
            | {name: record[name][: DAY if redacted else None] for name in ("first", "last")}
            | {"models": {model["model"]: model["calls"] for model in record["models"]}}
            for record in usage
        }

    recounted = [] if evidence.turns is None else summarise_usage(evidence.turns, {})
    return _unlike(f"{RUN}, usage", counted(evidence.run["usage"]), "turns.parquet", counted(recounted))


def _unlike(name: str, stored: Any, source: str, due: Any) -> list[str]:
    return [
        f"{name}, {place}: it is {shown(found)}, but {shown(wanted)} in {source}."
        for place, found, wanted in differing(stored, due)
    ]
