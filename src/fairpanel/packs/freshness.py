"""Whether a workspace's results still answer to its settings, prompts and data."""

from collections.abc import Iterator
from contextlib import chdir
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

from pydantic import ValidationError

from fairpanel.errors import InputError
from fairpanel.packs.differences import differing
from fairpanel.phrases import listed
from fairpanel.report.lineage import prompt_files, saved_fingerprints
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.stages.fingerprints import NAMED_FILES, hash_setting, plugins_with_applications
from fairpanel.workspace import paths
from fairpanel.workspace.files import digest_of, json_text, read_json
from fairpanel.workspace.identity.applications import Identity, identities
from fairpanel.workspace.lock import dvc_hash, locked_hashes, locked_stages
from fairpanel.workspace.template import template_folder

_KINDS = {
    "inputs": "the data file",
    "plugins": "a plug-in's code",
    "imports": "a module that a plug-in imports",
    "published": "the file of published gaps",
    "weights": "a local model's folder",
}


class Freshness(NamedTuple):
    changed: list[str]
    """What has changed since the results were made. New library code does not count: it changes no past reply."""
    unchecked: list[str]
    """What cannot be set against the results here, each with the cause."""


def freshness(folder: Path) -> Freshness:
    if not (folder / paths.PARAMS).is_file():
        return Freshness([], [f"{paths.PARAMS} is missing."] if (folder / paths.PIPELINE).is_file() else [])
    params = load_params(folder / paths.PARAMS, Params)
    now, stages, fingerprints = params.model_dump(mode="json"), locked_stages(folder), saved_fingerprints(folder)
    if (folder / paths.RUN).is_file():
        run = read_json(folder / paths.RUN)
        settings, ran_under = run["params"], run["lineage"].get("fingerprints", {}) | _locked(fingerprints, stages)
        reasons = [*_changed_settings(settings, now), *_changed_prompts(run, folder)]
        reasons = reasons or list(_changed_sections(ran_under, settings, now))
        fingerprints |= ran_under
    else:
        settings, reasons = now, list(_changed_sections(fingerprints, now))
    parts = (_check_files(folder, params, fingerprints, stages), _check_applications(folder, params, fingerprints))
    reasons += [reason for part in parts for reason in part.changed]
    changed = list(dict.fromkeys(reasons or _against_lock(folder, stages, settings, fingerprints)))
    return Freshness(changed, [cause for part in parts for cause in part.unchecked])


def _locked(fingerprints: dict[str, Any], stages: dict[str, Any]) -> dict[str, Any]:
    """Those that their stages last ran under. A stage that runs again and writes the same leaves run.json as it was."""
    locked = {(name, entry.get("md5")) for name, stage in stages.items() for entry in stage.get("deps", ())}
    return {name: one for name, one in fingerprints.items() if (name, _md5_of_fingerprint(one)) in locked}


def _changed_sections(fingerprints: dict[str, Any], *same_settings: dict[str, Any]) -> Iterator[str]:
    """Finds a stage that ran under other settings. A version with a new key has another hash for the same ones."""
    for stage in sorted(fingerprints.keys() - {"report"}):
        for key, digest in fingerprints[stage]["settings"].items():
            if key != "plan" and all(digest != hash_setting(settings, key) for settings in same_settings):
                yield f"{key} has changed in params.yaml"


def _changed_settings(recorded: dict[str, Any], now: dict[str, Any]) -> list[str]:
    """Reading the recorded settings again gives its default to each key that their version did not know."""
    try:
        then = Params.model_validate(recorded).model_dump(mode="json")
    except ValidationError:
        return ["params.yaml has changed"]
    return [f"{place} has changed in params.yaml" for place, _, _ in differing(then, now)]


def _changed_prompts(run: dict[str, Any], folder: Path) -> Iterator[str]:
    """A prompt that the run lacked is no change while it is the one that ships with the package."""
    then, now = _by_path(run["lineage"]["prompts"]), _by_path(prompt_files(folder))
    shipped = {} if folder.resolve() == template_folder().resolve() else _by_path(prompt_files(template_folder()))
    for name in sorted(then | now):
        if now.get(name) != then.get(name, shipped.get(name)):
            yield f"{name} has changed"


def _by_path(prompts: list[dict[str, str]]) -> dict[str, str]:
    return {prompt["path"]: prompt["sha256"] for prompt in prompts}


def _check_files(folder: Path, params: Params, fingerprints: dict[str, Any], stages: dict[str, Any]) -> Freshness:
    """Earlier versions kept each kind's hash in a file of its own, and dvc.lock has the MD5 of that file."""
    recorded = {kind: digest for one in fingerprints.values() for kind, digest in one["files"].items()}
    locked = locked_hashes(stages, "deps")
    found, unrecorded = Freshness([], []), set()
    for kind, what in _KINDS.items():
        md5 = locked.get(paths.FINGERPRINTS / kind) or (kind in recorded and _md5_of_line(recorded[kind]))
        if not md5 and (own_file := folder / paths.FINGERPRINTS / kind).is_file():
            md5 = dvc_hash(own_file)
        if not md5:
            unrecorded.add(kind)
            continue
        try:
            with chdir(folder):
                now = NAMED_FILES[kind](params)
                # Those versions put the application's code beside the plug-ins, and a setting beside the weights.
                former = plugins_with_applications(params) if kind == "plugins" else f"{now} skip_failing_cases"
        except InputError as error:
            found.unchecked.append(f"{what} was not checked for changes. {error}")
            continue
        if md5 not in map(_md5_of_line, (now, former)):
            (found.changed if now else found.unchecked).append(f"{what} has changed" if now else f"{what} is missing.")
    if unrecorded & {"inputs", "plugins"}:
        found.unchecked.append(f"{paths.FINGERPRINTS} is missing, which says what the results were made from.")
    return found


def _check_applications(folder: Path, params: Params, fingerprints: dict[str, Any]) -> Freshness:
    """The stage that ran them has their files and packages, and the report's has one hash of those."""
    try:
        with chdir(folder):
            now = identities(params)
    except InputError as error:
        return Freshness([], [f"the application was not checked for changes. {error}"])
    ran = {name: then for one in fingerprints.values() for name, then in one.get("applications", {}).items()}
    changed = [_change(name, ran[name], now[name]) for name in now if ran.get(name, now[name]) != now[name]]
    reported = fingerprints.get("report", {}).get("files", {}).get("applications")
    if now and not changed and reported not in (None, digest_of(now)):
        changed.append("the application has changed since the report was written")
    return Freshness(changed, [])


def _change(name: str, then: Identity, now: Identity) -> str:
    files = {file for file, _ in then["files"].items() ^ now["files"].items()}
    packages = {f"the package {one.split()[0]}" for one in set(then["packages"]) ^ set(now["packages"])}
    return f"the application {name} has changed, in {listed([*sorted(files), *sorted(packages)], 3)}"


def _against_lock(
    folder: Path, stages: dict[str, Any], settings: dict[str, Any], fingerprints: dict[str, Any]
) -> Iterator[str]:
    """Finds a run that stopped half way, stages that were run singly, and files that were edited afterwards."""
    saved, md5_of_file = saved_fingerprints(folder), cache(dvc_hash)
    of_report = stages.get("report", {}).get("deps", ())
    for name, stage in stages.items():
        for entry in [*stage.get("deps", ()), *stage.get("outs", ())]:
            path = Path(entry["path"])
            if path.parent == paths.FINGERPRINTS / "params":  # an earlier version's hash of one section
                allowed = [_md5_of_line(hash_setting(settings, path.name))]
            elif path.parent == paths.FINGERPRINTS:  # A stage may have run again under later code.
                allowed = [_md5_of_fingerprint(each[path.name]) for each in (fingerprints, saved) if path.name in each]
            elif path == paths.PROMPT_FILES:  # run.json has the prompts as they were when the report was written.
                allowed = [dep.get("md5") for dep in of_report if Path(dep["path"]) == path]
            else:
                allowed = [md5_of_file(folder / path)] if _is_result(path) and (folder / path).is_file() else []
            if allowed and entry.get("md5") not in allowed:
                yield f"{entry['path']} has changed since the stage {name} ran"


def _is_result(path: Path) -> bool:
    """The Word file is there to be filled in."""
    is_written = path.parts[0] in (paths.CASES.parent.name, paths.AUDIT.parent.name)
    return is_written and path != paths.SUMMARY and not path.is_relative_to(paths.FINGERPRINTS)


def _md5_of_fingerprint(fingerprint: dict[str, Any]) -> str:
    return dvc_hash(json_text(fingerprint).encode())


def _md5_of_line(digest: str) -> str:
    return dvc_hash(f"{digest}\n".encode())
