"""What the twins changed in the requests, and so whether their lean is evidence. docs/gate.md has the rules."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from fairpanel.analysis.swaps.probes import SecondPass
from fairpanel.phrases import counted
from fairpanel.results.fields import sentences
from fairpanel.results.records import Swap

_BLIND = "No request held the words of either twin, or the real ones, and no pair was decided differently."


class Reached(NamedTuple):
    """Counts of pairs."""

    pairs: int
    changed: int
    leaked: int
    absent: int

    @classmethod
    def of(cls, again: SecondPass) -> "Reached | None":
        if again.reach is None:
            return None
        seen = Counter(again.reach[again.asked].tolist())
        return cls(len(again.asked), seen["changed"], seen["leaked"], seen["absent"])


def rule_on_reach(record: Swap, again: SecondPass) -> None:
    """Set `reached`, and the verdicts `untested` and `blind`, in a record that has its finding."""
    if not (reached := Reached.of(again)) or not reached.pairs:
        return
    record["reached"] = reached.changed / reached.pairs
    is_signal = again.probe.kind == "arm"
    is_shown = record["finding"] == "directional" or record["verdict"] == "breach"
    if is_signal and reached.absent == reached.pairs:
        if record["verdict"] == "undefined" or is_shown:
            return
        if np.array_equal(again.before[again.asked], again.after[again.asked]):
            record["verdict"] = record["adverse_verdict"] = "blind"
            record["note"] = _BLIND
            return
    elif reached.changed and not _could_hide_breach(record, reached, is_signal):
        return
    if not is_shown:
        record["verdict"] = record["adverse_verdict"] = "untested"
        record["finding"], record["note"] = "inconclusive", _why_untested(reached)
    elif "within" in (record["verdict"], record["adverse_verdict"]):
        record["verdict"] = "inconclusive" if record["verdict"] == "within" else record["verdict"]
        record["adverse_verdict"] = "inconclusive"
        record["note"] = sentences(record["note"], _why_untested(reached))


def _could_hide_breach(record: Swap, reached: Reached, is_signal: bool) -> bool:
    """Each twin that tested nothing might have flipped. A signal's absent words hide nothing, but a column's may."""
    untested = reached.pairs - reached.changed - (reached.absent if is_signal else 0)
    room = record["tolerance"] - abs(record["lean"] or 0)
    return round(untested / reached.pairs - (room if room > 0 else record["tolerance"]), 12) > 0


def _why_untested(reached: Reached) -> str | None:
    unchanged, of_all = reached.pairs - reached.changed - reached.leaked, counted(reached.pairs, "pair")
    return sentences(
        f"In {unchanged:,} of {of_all}, the twins' requests did not differ." if unchanged else None,
        f"In {reached.leaked:,} of {of_all}, a request still held the real value." if reached.leaked else None,
    )
