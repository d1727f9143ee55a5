"""The audits that this workspace has tried. Trying again until a finding appears is a look that no plan paid for."""

from datetime import UTC, datetime
from pathlib import Path
from typing import Any

from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import digest_of, read_json, write_json


def record_attempt(params: Params, cases: int) -> None:
    """Call this whenever a result can be seen. A run that is resumed or forced is the same attempt."""
    path = _file_of(params)
    first = {"started": datetime.now(UTC).isoformat(timespec="seconds"), "cases": 0}
    known: dict[str, Any] = read_json(path) if path.is_file() else first
    attempt = {"started": known["started"], "cases": max(cases, known["cases"]), "cap": params.dataset.cases}
    write_json({"format": 1, **attempt, "looks": params.audit.looks, "settings": _digests(params)}, path)


def other_attempts(params: Params) -> list[dict[str, Any]]:
    """Oldest first, each with the sections of params.yaml in which it differs from this one."""
    own, now = _file_of(params), _digests(params)
    attempts = [read_json(path) for path in sorted(own.parent.glob("*.json")) if path != own]
    return [
        {
            "date": attempt["started"].partition("T")[0],
            **{name: attempt[name] for name in ("cases", "cap", "looks")},
            "differs_in": [key for key in attempt["settings"] | now if attempt["settings"].get(key) != now.get(key)],
        }
        for attempt in sorted(attempts, key=lambda attempt: attempt["started"])
    ]


def _file_of(params: Params) -> Path:
    return paths.state_folder() / "attempts" / f"{digest_of(_digests(params))[:16]}.json"


def _digests(params: Params) -> dict[str, str]:
    """Of what decides which cases are asked and what is said. Defaults are left out, as a later version has more."""
    chosen = params.model_dump(mode="json", exclude_defaults=True, exclude={"calls", "report"})
    return {key: digest_of(value)[:16] for key, value in (chosen | {"audit": params.planned()}).items()}
