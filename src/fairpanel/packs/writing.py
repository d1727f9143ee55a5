"""Write a pack, once its evidence has passed the checks that a verifier will make."""

import hashlib
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from fairpanel.errors import CheckError, InputError
from fairpanel.fairness.methods import METHODS
from fairpanel.logs.stored import asks_for_redaction
from fairpanel.packs import contents
from fairpanel.packs.archive import write_archive
from fairpanel.packs.contents import Manifest, Pack, settings_of
from fairpanel.packs.figures import tolerances
from fairpanel.packs.freshness import freshness
from fairpanel.packs.reports import is_report_redacted, render_reports
from fairpanel.packs.software import software
from fairpanel.packs.verification import check_evidence
from fairpanel.report.privacy.redaction import redact
from fairpanel.results.evidence import Evidence, is_flat, load_evidence, place_in
from fairpanel.workspace import paths
from fairpanel.workspace.files import file_digest, json_text, read_json
from fairpanel.workspace.outputs import output_file
from fairpanel.workspace.terminal import warn

_NO_LIMIT = 10**9
_README = """\
This is a fairpanel evidence pack, format 1. Start with report.html, or report.pdf.
summary.docx is the paper for a committee. These three hold no applicant's data.
cases.html, unless the pack is redacted, shows each case.

To check it, with no model, key or network:

    fairpanel verify THIS.zip --digest DIGEST

DIGEST is the SHA-256 of the zip file, which should be filed apart from it. Without it, verification
shows that the pack agrees with itself, not that it is the original.

    manifest.json       the SHA-256 of each file, and the versions of the format and the method
    audit.json          every figure; tables/ holds its lists as CSV
    settings.json       the settings, without secrets
    run.json            purpose, data, models, cost and lineage
    cases.parquet       one row for each case
    decisions.parquet   one row for each case and decider

The audit of a panel that fairpanel ran also has:

    turns.parquet       every reply
    lineup.json         seats, protocols, rules, cuts and weights
    probes.parquet      decisions on swapped, repeated and reseated cases
    calibration.parquet the rows on which cuts and weights were set
    prompts/            the prompt templates

and, unless it is redacted, wording.json, prompts.parquet and shots.parquet: what the agents were shown.
"""


class Packed(NamedTuple):
    digest: str
    cases: int
    redacted: bool


def write_pack(
    folder: Path, path: Path, *, redacted: bool | None = None, allow_stale: bool = False, force: bool = False
) -> Packed:
    """Pack a workspace, a log audit's folder or an unzipped pack. The same inputs and software give the same bytes.

    Unless `redacted` says otherwise, the pack is redacted if the folder or its report is.
    """
    if path.is_dir() or path.suffix.lower() != ".zip":
        raise InputError(f"{path}: a pack is a zip file. Name one, such as audit.zip.")
    unzipped = folder / contents.MANIFEST
    if is_flat(folder) and unzipped.is_file() and read_json(unzipped).get("redacted"):
        raise InputError(f"{folder.resolve()}: this is a redacted pack that was unzipped. File the pack itself.")
    evidence = load_evidence(folder)
    stale, unchecked = ([], []) if is_flat(folder) else freshness(folder)
    for cause in unchecked:  # A colleague who pulled the results may have neither the raw data nor the application.
        warn(cause)
    if stale and not allow_stale:
        raise InputError(
            f"{folder.resolve()}: its results are out of date ({_few(stale, '; ')}). "
            "Run `fairpanel run` first, or pass --allow-stale to pack them as they were made."
        )
    for reason in stale:
        warn(f"the results are out of date: {reason}.")
    if evidence.audit.get("method") not in METHODS:
        raise InputError(f"{folder.resolve()}: another version of fairpanel made this audit. Run it again.")
    if redacted is None:
        redacted = evidence.is_redacted or is_report_redacted(evidence) or asks_for_redaction(folder)
    if evidence.is_redacted and not redacted:
        raise InputError(f"{folder.resolve()}: its audit is redacted, and has no ids. Audit again without --redact.")
    files = _redacted_files(redact(evidence)) if redacted else _original_files(folder, evidence)

    draft = Pack(path, "", _manifest(files, evidence.audit, redacted), files, _NO_LIMIT)
    packed = draft.evidence()
    if differences := [text for check in check_evidence(draft, packed) for text in check.differences]:
        raise CheckError(
            f"{folder.resolve()}: its results would not verify, so no pack was written. {_few(differences, ' ')} "
            "Run the audit again."
        )
    files |= render_reports(packed, redacted)
    manifest = _manifest(files, evidence.audit, redacted)
    with output_file(path, force=force, is_record=True, private=not redacted) as scratch:
        write_archive(files | {contents.MANIFEST: json_text(manifest.model_dump()).encode()}, scratch)
    return Packed(file_digest(path), len(packed.cases), redacted)


def _original_files(folder: Path, evidence: Evidence) -> dict[str, bytes]:
    """Byte for byte, so that each still has its DVC hash."""
    names = [paths.AUDIT, paths.CASES, paths.DECISIONS]
    if evidence.lineup is not None:
        names += [paths.TURNS, paths.PROBES, paths.CALIBRATION, paths.LINEUP]
        names += [name for name in contents.AS_SHOWN if place_in(folder, name).is_file()]
    return {name.name: place_in(folder, name).read_bytes() for name in names} | _records(evidence.run)


def _redacted_files(evidence: Evidence) -> dict[str, bytes]:
    tables = {name: getattr(evidence, name) for name in contents.TABLES}
    return {
        contents.AUDIT: json_text(evidence.audit).encode(),
        **({} if evidence.lineup is None else {contents.LINEUP: json_text(evidence.lineup).encode()}),
        **{f"{name}.parquet": _parquet_bytes(table) for name, table in tables.items() if table is not None},
        **_records(evidence.run),
    }


def _records(run: dict[str, Any]) -> dict[str, bytes]:
    return {
        contents.README: _README.encode(),
        contents.RUN: json_text(run).encode(),
        contents.SETTINGS: json_text(settings_of(run)).encode(),
        **{prompt["path"]: prompt["text"].encode() for prompt in run["lineage"]["prompts"]},
    }


def _parquet_bytes(frame: pd.DataFrame) -> bytes:
    sink = pa.BufferOutputStream()
    table = pa.Table.from_pandas(frame, preserve_index=False).replace_schema_metadata()
    pq.write_table(table, sink, compression="zstd")
    return bytes(sink.getvalue().to_pybytes())


def _manifest(files: Mapping[str, bytes], audit: Mapping[str, Any], redacted: bool) -> Manifest:
    return Manifest(
        method=audit["method"],
        redacted=redacted,
        software=software(),
        tolerance=tolerances(audit["design"]["settings"]["resamples"]),
        files={name: hashlib.sha256(files[name]).hexdigest() for name in sorted(files)},
    )


def _few(items: list[str], between: str, most: int = 3) -> str:
    shown = items[:most]
    if len(items) > most:
        shown.append(f"[and {len(items) - most:,} more]")
    return between.join(shown)
