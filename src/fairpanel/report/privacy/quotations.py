"""Keep a table's cells out of the notes and the filters that a report or a redacted pack shows."""

import re
from collections.abc import Container
from copy import deepcopy
from dataclasses import replace
from typing import Any

from fairpanel.datasets.factors import shown_name
from fairpanel.datasets.source import ID_NAMES
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.tables.spelling import name_key

WITHHELD = "[withheld]"
CROWD = 10
"""What fewer applicants than this have in common counts as one applicant's value."""
_QUOTED = re.compile(r'(column |whose )?"(.*?)"(?![^\s.,:;)])', re.DOTALL)
_ROW_NUMBER = re.compile(r"\b(line|row|position) \d+")
_FLAG = re.compile(r".|yes|no|true|false", re.IGNORECASE)


def withhold_quoted(note: str, public: Container[str] = ()) -> str:
    """The note without the cells that it quotes, or the numbers of their rows. The names of columns stay."""
    private = [found for found in _QUOTED.finditer(note) if not found[1] and found[2] not in public]
    spans = [found.span() for found in private]
    is_odd = any('"' in found[2] or found[2].endswith("\\") for found in private)
    if is_odd or (private and '"' in _QUOTED.sub("", note)):
        spans = [(spans[0][0], note.rindex('"') + 1)]  # A cell holds quotes of its own, so its end is not known.
    for start, end in reversed(spans):
        note = note[:start] + WITHHELD + note[end:]
    return _ROW_NUMBER.sub(rf"\1 {WITHHELD}", note) if spans else note


def table_notes(evidence: Evidence) -> list[str]:
    """All that was noted while the table was read and filtered."""
    run = evidence.run
    stored = (run["dataset"] or {}).get("warnings", ()), (run["log"] or {}).get("notes", ())
    return list(dict.fromkeys([*evidence.audit["design"]["notes"], *stored[0], *stored[1]]))


def population_settings(run: dict[str, Any]) -> dict[str, Any]:
    return (run["log"] or {}).get("options") or (run["params"] or {}).get("dataset") or {}


def without_quotations(evidence: Evidence, *, redact: bool) -> Evidence:
    """The names of columns, deciders, groups, segments and outcomes stay, since the figures go by them."""
    run, public = deepcopy(evidence.run), _names(evidence)
    public |= _withhold_filters(population_settings(run), evidence, public, redact)
    safe = {note: withhold_quoted(note, public) for note in table_notes(evidence)}

    def replaced(value: Any) -> Any:
        if isinstance(value, dict):
            return {key: replaced(entry) for key, entry in value.items()}
        if isinstance(value, list):
            return [replaced(entry) for entry in value]
        return safe.get(value, value) if isinstance(value, str) else value

    return replace(evidence, audit=replaced(evidence.audit), run=replaced(run))


def _names(evidence: Evidence) -> set[str]:
    audit, mapping = evidence.audit, (evidence.run["log"] or {}).get("mapping", ())
    settings = AuditDesign.model_validate(audit["design"]).settings
    return {
        *map(shown_name, evidence.cases.columns),
        *settings.groups,
        *settings.amounts,
        *(one["decider"] for one in audit["deciders"]),
        *(one["group"] for one in audit["groups"]),
        *(one["segment"] for one in audit.get("segments", ())),
        *(entry["column"] for entry in mapping),
        *(str(word) for entry in mapping for side in ("positive", "negative", "neither") for word in entry[side]),
    }


def _withhold_filters(asked: dict[str, Any], evidence: Evidence, public: Container[str], redact: bool) -> set[str]:
    """Takes out of these settings each filter's value that could be an applicant's, and returns those that stay.

    An outcome always stays. Unless redacted, so does what says which population was audited: a value that the cases
    share, a group, or a flag.
    """
    groups = AuditDesign.model_validate(evidence.audit["design"]).settings.groups
    naming = {*map(name_key, [*ID_NAMES, *filter(None, map(asked.get, ("id", "join_id", "cluster", "pair", "block")))])}
    outcomes = {name_key(entry["column"]) for entry in (evidence.run["log"] or {}).get("mapping", ())}
    attributes = {name_key(name) for name, attribute in groups.items() if not attribute.bands}
    kept = set()
    for setting in ("where", "exclude"):
        for column, values in (asked.get(setting) or {}).items():
            key, is_shared = name_key(column), setting == "where" and len(evidence.cases) >= CROWD * len(values)
            for place, value in enumerate(values):
                is_population = is_shared or key in attributes or _FLAG.fullmatch(value)
                if key not in naming and (key in outcomes or value in public or (is_population and not redact)):
                    kept.add(value)
                else:
                    values[place] = WITHHELD
    return kept
