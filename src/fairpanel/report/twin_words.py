"""What tells a lean's twins apart, in words. A name also suggests class and age, so it is only typical of a group."""

from fairpanel.report.words import people, quoted
from fairpanel.results.blocks import has_few_blocks
from fairpanel.results.check import Check, is_of
from fairpanel.results.kinds import SWAPS

_NOUNS = {"names": "name", "phrases": "wording"}


def what_differs(lean: Check[object]) -> str:
    """As in "sex", "the name" or "the wording"."""
    return f"the {_NOUNS[lean.signal]}" if lean.signal else lean.subject.attribute


def itself(lean: Check[object]) -> str:
    """As in "sex itself", or "the name (race)"."""
    return f"{what_differs(lean)} ({lean.subject.attribute})" if lean.signal else f"{lean.subject.attribute} itself"


def when_swapped(lean: Check[object]) -> str:
    return f"when {itself(lean) if lean.signal else lean.subject.attribute} is swapped"


def side(lean: Check[object], group: str | None) -> str:
    """One of the two sides of a lean, as in "names typical of women"."""
    if lean.signal is None:
        return f'"{group}"'
    if is_of(lean, SWAPS) and has_few_blocks(lean.record["blocks"]):
        return f"these {_NOUNS[lean.signal]}s for {quoted(group)}"
    if lean.signal == "phrases":
        return f"the wordings for {quoted(group)}"
    return f"names typical of {people(lean.subject.attribute, group)}"


def as_side(lean: Check[object], group: str | None) -> str:
    """To follow "favoured only"."""
    return f"{'with' if lean.signal else 'as'} {side(lean, group)}"
