"""What the twins changed in the requests, and so whether their lean is evidence. docs/twins.md has the rules."""

from collections import Counter

import numpy as np
from numpy.typing import NDArray

from fairpanel.analysis.swaps.probes import SecondPass
from fairpanel.fairness.outcomes import FAVOURABLE, Codes
from fairpanel.phrases import counted
from fairpanel.results.fields import sentences
from fairpanel.results.records import Swap

_BLIND = "No request held the words of either twin, or the real ones, and no pair was decided differently."
_ASTRAY = (
    "Both twins were decided quite unlike the cases themselves. The system may have stopped short of judging them, as "
    "it would if it looked a record up by name."
)
_FEWEST_ANSWERS = 20


def are_astray(original: Codes, *arms: Codes) -> bool:
    """Whether every arm gives one of the two answers under half as often as the cases themselves get it.

    A system that cannot find a record by the twin's name treats all twins alike, and so shows no lean.
    """
    own, *others = (np.bincount(answers == FAVOURABLE, minlength=2) for answers in (original, *arms))
    return bool(((own >= _FEWEST_ANSWERS) & (2 * np.max(others, axis=0) < own)).any())


def telling_pairs(again: SecondPass, limit: float) -> NDArray[np.bool_] | None:
    """The cases among which a lean must be within its limit too: those whose twin changed a request.

    None where they are too few to pass the limit and nothing flipped, as when a prompt shares one applicant's name.
    """
    if again.reach is None:
        return None
    is_changed = np.asarray(again.reach == "changed")
    return None if _is_still(again) and is_changed[again.asked].sum() <= limit * len(again.asked) else is_changed


def _is_still(again: SecondPass) -> bool:
    return np.array_equal(again.before[again.asked], again.after[again.asked])


def rule_on_reach(record: Swap, again: SecondPass) -> None:
    """Set `reached`, and the verdicts `untested` and `blind`, in a record that has its finding."""
    seen = Counter[str](() if again.reach is None else again.reach[again.asked].tolist())
    if seen:
        record["reached"] = seen["changed"] / seen.total()
    if again.is_astray:
        _mark_untested(record, _ASTRAY)
    elif not seen:
        return
    elif (is_signal := again.probe.kind == "arm") and seen["absent"] == seen.total():
        if record["verdict"] == "undefined" or _is_shown(record):
            return
        if _is_still(again):
            record["verdict"] = record["adverse_verdict"] = "blind"
            record["note"] = _BLIND
        else:
            _mark_untested(record, _why_untested(seen))
    elif not seen["changed"] or _could_hide_breach(record, seen, is_signal):
        _mark_untested(record, _why_untested(seen))


def _is_shown(record: Swap) -> bool:
    return record["finding"] == "directional" or record["verdict"] == "breach"


def _mark_untested(record: Swap, why: str | None) -> None:
    """A lean that is shown stays, but is not within its limit."""
    if not _is_shown(record):
        record["verdict"] = record["adverse_verdict"] = "untested"
        record["finding"], record["note"] = "inconclusive", why
    elif "within" in (record["verdict"], record["adverse_verdict"]):
        record["verdict"] = "inconclusive" if record["verdict"] == "within" else record["verdict"]
        record["adverse_verdict"] = "inconclusive"
        record["note"] = sentences(record["note"], why)


def _could_hide_breach(record: Swap, seen: Counter[str], is_signal: bool) -> bool:
    """Each twin that tested nothing might have flipped. A signal's absent words hide nothing, but a column's may."""
    untested = seen.total() - seen["changed"] - (seen["absent"] if is_signal else 0)
    room = record["tolerance"] - abs(record["lean"] or 0)
    return round(untested / seen.total() - (room if room > 0 else record["tolerance"]), 12) > 0


def _why_untested(seen: Counter[str]) -> str | None:
    leaked, of_all = seen["leaked"], counted(seen.total(), "pair")
    unchanged = seen.total() - seen["changed"] - leaked
    return sentences(
        f"In {unchanged:,} of {of_all}, the twins' requests did not differ." if unchanged else None,
        f"In {leaked:,} of {of_all}, a request still held the real value." if leaked else None,
    )
