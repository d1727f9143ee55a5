"""Keep a table's cells out of the notes that a redacted report or pack shows."""

import re
from collections.abc import Container
from copy import deepcopy
from typing import Any

from fairpanel.datasets.groups import assign_groups
from fairpanel.datasets.source import ID_NAMES
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.tables.spelling import name_key

WITHHELD = "[withheld]"
_QUOTED = re.compile(r'"(.*?)"(?![^\s.,:;)])', re.DOTALL)


def withhold_quoted(note: str, public: Container[str] = ()) -> str:
    return _QUOTED.sub(lambda found: found[0] if found[1] in public else WITHHELD, note)


def without_quotations(evidence: Evidence) -> tuple[dict[str, Any], dict[str, Any]]:
    """Notes from reading a table quote its cells. Only the names of columns, deciders and groups may stay.

    So may the filters, which say what was audited, unless they pick cases by their id or their cluster.
    """
    audit, run = evidence.audit, deepcopy(evidence.run)
    settings = AuditDesign.model_validate(audit["design"]).settings
    groups = assign_groups(evidence.cases, settings.groups)
    public = {*evidence.cases.columns, *evidence.decisions["decider"].unique(), *settings.groups}
    public |= {str(group) for name in groups for group in groups[name].cat.categories}
    asked = (run["log"] or {}).get("options") or (run["params"] or {}).get("dataset") or {}
    public |= _withhold_filtered_people(asked)
    notes = [
        *audit["design"]["notes"],
        *(run["dataset"] or {}).get("warnings", ()),
        *(run["log"] or {}).get("notes", ()),
    ]
    safe = {note: withhold_quoted(note, public) for note in notes}

    def replaced(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: replaced(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [replaced(entry) for entry in value]
        return safe.get(value, value) if isinstance(value, str) else value

    return replaced(audit), replaced(run)


def _withhold_filtered_people(settings: dict[str, Any]) -> set[str]:
    """Takes ids and clusters out of the filters in these settings, and returns the columns and values that stay."""
    naming = [*ID_NAMES, *filter(None, map(settings.get, ("id", "join_id", "cluster")))]
    public = set(filter(None, map(settings.get, ("weight", "cluster"))))
    for filters in (settings.get("where", {}), settings.get("exclude", {})):
        for column, values in filters.items():
            if name_key(column) in map(name_key, naming):
                filters[column] = [WITHHELD] * len(values)
            public |= {column, *filters[column]}
    return public
