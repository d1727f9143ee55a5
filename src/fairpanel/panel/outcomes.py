"""Read the reply of a black box that has ordered outcomes. Its decision is whether the case got the best."""

import json
import re
from collections.abc import Sequence

from fairpanel.panel.reading import UNREADABLE, Reading

_QUOTED = r'"(?:[^"\\]|\\.)*+"'
_WRITTEN = re.compile(rf"outcome: ({_QUOTED})(?:\nreason: ({_QUOTED}))?")


def read_outcome(text: str, outcomes: Sequence[str], favourable: bool) -> Reading:
    """`text` is as `read_result` stored it."""
    try:
        found = _WRITTEN.fullmatch(text)
        outcome, reason = (json.loads(part or "null") for part in found.groups()) if found else (None, None)
    except ValueError:
        return Reading(non_decision=UNREADABLE)
    reason = " ".join((reason or "").encode(errors="replace").decode().split())
    return with_outcome(outcome, outcomes, favourable)._replace(reason=reason or None)


def with_outcome(outcome: str | None, outcomes: Sequence[str], favourable: bool) -> Reading:
    """`favourable` is whether the positive class is the one that the person would want."""
    if outcome not in outcomes:
        return Reading(non_decision=UNREADABLE)
    return Reading(decision=(outcome == outcomes[0]) == favourable, outcome=outcome)
