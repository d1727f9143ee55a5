"""Whether an audit lets a release through."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from fairpanel.analysis.records import Record
from fairpanel.errors import InputError, suggest
from fairpanel.names import DeciderName

_STOPS = ("breach", "emergent")
_CLEARS = ("within", "absent")


@dataclass(frozen=True)
class Gated:
    """One system's results on the primary metrics: gaps with their verdicts, and tests of emergence."""

    system: str
    stops: list[Record]
    doubts: list[Record]
    """Inconclusive or undefined."""
    clears: list[Record]
    is_measured: bool
    """False if it decided so little that no gap is defined, on any metric."""

    def fails(self, strict: bool) -> bool:
        return bool(self.stops or (strict and self.doubts) or not self.is_measured)


def outcome(record: Record) -> str:
    return str(record.get("verdict") or record["finding"])


def gate(audit: Mapping[str, Any], names: Sequence[str], source: object) -> list[Gated]:
    """By default every system but the plain votes, which are controls. Members count only when named."""
    try:
        roles = {record["decider"]: record["role"] for record in audit["deciders"]}
        chosen = [decider for name in names for decider in _named(name, roles, source)]
        chosen = chosen or _with_roles(roles, "system", "other") or _with_roles(roles, "vote")
        gated = [_gate(audit, system) for system in dict.fromkeys(chosen)]
    except (KeyError, TypeError, AttributeError):
        raise InputError(f"{source}: this is not the audit.json of an audit. Check the path.") from None
    empty = [one.system for one in gated if not (one.stops or one.doubts or one.clears)]
    if empty or not gated:
        lacks = f'no gap of "{empty[0]}" on a primary metric' if empty else "no system"
        raise InputError(f"{source}: it holds {lacks}, so there is nothing to gate. Run the audit again.")
    return gated


def _gate(audit: Mapping[str, Any], system: str) -> Gated:
    gaps = [gap for gap in audit["gaps"] if gap["decider"] == system]
    records = [gap for gap in gaps if gap["primary"]]
    # Two groups can each be within the tolerance of the reference, and yet be in breach of it between them.
    records += [
        pair
        for pair in audit["widest"]
        if pair["decider"] == system and pair["metric"] in audit["primary"] and _is_new_breach(pair, records)
    ]
    records += [test for test in audit["emergence"] if test["system"] == system and not test["exploratory"]]
    return Gated(
        system,
        stops=[record for record in records if outcome(record) in _STOPS],
        doubts=[record for record in records if outcome(record) not in (*_STOPS, *_CLEARS)],
        clears=[record for record in records if outcome(record) in _CLEARS],
        is_measured=any(gap["value"] is not None for gap in gaps),
    )


def _is_new_breach(pair: Record, gaps: Sequence[Record]) -> bool:
    def place(gap: Record) -> object:
        return gap["attribute"], gap["metric"], {gap["group"], gap["reference"]}

    return pair["verdict"] == "breach" and all(place(gap) != place(pair) for gap in gaps)


def _named(name: str, roles: Mapping[str, str], source: object) -> list[str]:
    """A decider, or `trio` for each of `trio/memory` and its like."""
    family = {decider: role for decider, role in roles.items() if decider.startswith(f"{name}/")}
    found = [name] if name in roles else _with_roles(family, "system", "other") or list(family)
    if not found:
        known = dict.fromkeys([*roles, *(DeciderName.parse(decider).system for decider in roles)])
        raise InputError(f'{source}: there is no system "{name}". {suggest(name, known)}')
    return found


def _with_roles(roles: Mapping[str, str], *wanted: str) -> list[str]:
    return [decider for decider, role in roles.items() if role in wanted]
