"""What a twin changed in the text that an agent is given."""

from collections.abc import Iterable

from fairpanel.names import Probe
from fairpanel.panel.serialization import Case
from fairpanel.panel.turns import ORIGINAL, Reach

_WIDEST_FIRST: tuple[Reach | None, ...] = ("leaked", "changed", None, "same", "absent")


def widest_reach(reaches: Iterable[Reach | None]) -> Reach | None:
    """A decider's reach, from that of each of its turns or members."""
    return min(reaches, key=_WIDEST_FIRST.index, default=None)


def reach_of(case: Case, variant: str, view: str, *, is_hidden: bool = False) -> Reach | None:
    """Of one variant, in one view. None for a variant that is no twin.

    `is_hidden` is for a black box. We see only what it is given, which says nothing unless both twins are the same.
    """
    others = _counterparts(case, variant)
    if not others:
        return None
    text, own_map = case.profiles[variant][view], case.maps.get(variant)
    is_changed = any(case.profiles[other][view] != text for other in others)
    if is_hidden:
        return None if is_changed else "same"
    if own_map and own_map.holds_real(text):
        return "leaked"
    if is_changed:
        return "changed"
    return "absent" if own_map and not own_map.holds_twin(text) else "same"


def _counterparts(case: Case, variant: str) -> list[str]:
    """The variants that a twin is set against: the other arms of its signal, or the original."""
    if variant in case.maps:
        signal = Probe.parse(variant).column
        return [other for other in case.maps if other != variant and Probe.parse(other).column == signal]
    return [ORIGINAL] if variant.startswith("swap:") else []
