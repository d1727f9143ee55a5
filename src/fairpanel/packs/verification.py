"""Verify a pack, with no workspace, key or network, and without running anything that it names."""

import re
from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from fairpanel.errors import FairpanelError, InputError
from fairpanel.fairness.methods import METHODS
from fairpanel.packs.applications import check_calls
from fairpanel.packs.archive import MAX_MEGABYTES, TooLargeError
from fairpanel.packs.contents import Pack, open_pack
from fairpanel.packs.differences import PackCheck
from fairpanel.packs.figures import check_figures, recompute
from fairpanel.packs.records import check_design, check_hashes, check_lineage
from fairpanel.packs.replay import check_lineup, check_replay
from fairpanel.packs.reports import check_report, check_tables, render_reports
from fairpanel.packs.software import software
from fairpanel.results.evidence import Evidence


@dataclass(frozen=True, eq=False)
class Verification:
    pack: Pack
    checks: list[PackCheck]

    @property
    def differences(self) -> list[str]:
        return list(dict.fromkeys(difference for check in self.checks for difference in check.differences))

    @property
    def unchecked(self) -> list[str]:
        return [text for check in self.checks for text in check.unchecked]


def verify_pack(path: Path, digest: str | None = None, max_megabytes: int = MAX_MEGABYTES) -> Verification:
    """A file that is no readable pack raises InputError. Whatever else is wrong is among the differences."""
    pack = open_pack(path, max_megabytes)
    if pack.manifest.method not in METHODS:
        raise InputError(f"{path}: this version does not know method {pack.manifest.method}. Upgrade fairpanel.")
    checks = [*([] if digest is None else [_check_digest(pack, digest)]), check_hashes(pack)]
    try:
        evidence = pack.evidence()
    except TooLargeError:
        raise
    except InputError as error:
        return Verification(pack, [*checks, PackCheck("contents", "", [str(error)])])

    found = check_evidence(pack, evidence)
    # Evidence that does not hold may not render, and its report is beside the point.
    is_sound = not any(check.differences for check in found)
    found.append(_guarded("tables", lambda: check_tables(pack, evidence)))
    found.append(_guarded("report", lambda: check_report(pack, evidence)) if is_sound else PackCheck("report", ""))
    return Verification(pack, [*checks, *found])


def new_report(pack: Pack) -> dict[str, bytes]:
    """The report as this version writes it, from figures that are recomputed."""
    evidence = pack.evidence()
    return render_reports(replace(evidence, audit=recompute(evidence, pack.manifest.method)), pack.manifest.redacted)


def check_evidence(pack: Pack, evidence: Evidence) -> list[PackCheck]:
    """From the settings to the figures. One check that fails does not stop the next, which may say more."""
    manifest = pack.manifest
    same = all(manifest.software.get(name) == software()[name] for name in ("code", "numpy", "platform"))
    checks: dict[str, Callable[[], PackCheck]] = {
        "settings": lambda: check_design(pack, evidence),
        "lineup": lambda: check_lineup(evidence, reread=not manifest.redacted),
        "replay": lambda: check_replay(evidence, reread=not manifest.redacted),
        **({"calls": lambda: check_calls(pack, evidence)} if (evidence.lineup or {}).get("applications") else {}),
        "figures": lambda: check_figures(evidence, manifest.method, same_software=same, redacted=manifest.redacted),
        "lineage": lambda: check_lineage(pack, evidence),
    }
    return [_guarded(name, check) for name, check in checks.items()]


def _check_digest(pack: Pack, given: str) -> PackCheck:
    digest = given.strip().lower().removeprefix("sha256:")
    if not re.fullmatch("[0-9a-f]{64}", digest):
        raise InputError(f'--digest: "{given}" is no SHA-256 digest. Give all 64 digits, as `fairpanel pack` printed.')
    unlike = [] if digest == pack.digest else [f"This is not the pack that was filed: its digest is not {digest}."]
    return PackCheck("digest", "this is the pack that was filed", unlike)


def _guarded(name: str, check: Callable[[], PackCheck]) -> PackCheck:
    """Records can be malformed in any way, and a check that cannot run has not passed."""
    try:
        return check()
    except FairpanelError as error:
        return PackCheck(name, "", [str(error)])
    except Exception as error:
        cause = " ".join(str(error).split())[:300]
        why = f"The records are malformed, so this check cannot run ({type(error).__name__}: {cause})."
        return PackCheck(name, "", [why])
