"""A stored audit.json in the two other shapes in which it is read: that of today's version, and that of flat tables."""

from collections.abc import Mapping
from typing import Any, cast

from fairpanel.results.fields import fields_of
from fairpanel.results.records import LISTS, Audit, LowerStep

STEP_TABLES = {f"step_{name}": name for name, field in fields_of(LowerStep).items() if field.item}


def as_audit(stored: Mapping[str, Any]) -> Audit:
    """An audit.json of any version in today's shape. A list that was added since is empty, and a field is None."""
    filled = dict(stored)
    for name, kind in LISTS.items():
        records = stored.get(name, [])
        if records and fields_of(kind).keys() - records[0].keys():
            records = [dict.fromkeys(fields_of(kind)) | record for record in records]
        filled[name] = records
    return cast(Audit, filled)


def flattened(stored: Mapping[str, Any]) -> dict[str, Any]:
    """An audit.json with each list of the lower steps as a flat one, in which a record names its step."""
    own = {name: value for name, value in stored.items() if name != "steps"}
    return own | {
        table: [{"step": step["step"], **record} for step in stored.get("steps", ()) for record in step[name]]
        for table, name in STEP_TABLES.items()
    }
