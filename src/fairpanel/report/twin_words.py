"""What tells a lean's twins apart, in words. A name also suggests class and age, so it is only typical of a group."""

from fairpanel.document.blocks import Anchor, Link, TwinFilter
from fairpanel.report.view import AuditView
from fairpanel.report.words import accepted, people, quoted
from fairpanel.results.blocks import has_few_blocks
from fairpanel.results.check import Check, is_of
from fairpanel.results.kinds import SWAPS
from fairpanel.results.records import Swap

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
        return f"the few {quoted(group)} {_NOUNS[lean.signal]}s that were tried"
    if lean.signal == "phrases":
        return f"the {quoted(group)} wordings"
    return f"names typical of {people(lean.subject.attribute, group)}"


def as_side(lean: Check[object], group: str | None) -> str:
    """To follow "favoured only"."""
    return f"{'with' if lean.signal else 'as'} {side(lean, group)}"


def size_of_lean(lean: Check[object]) -> float:
    return abs(lean.value or 0)


def moves(lean: Check[Swap]) -> bool:
    return lean.verdict == "breach" or lean.record["finding"] == "directional"


def is_beyond_chance(view: AuditView, lean: Check[Swap]) -> bool:
    """Among all that were tested. Its verdict against the limit is of this one alone."""
    ruling = view.rulings.get(lean)
    return lean.record["finding"] == "directional" or (ruling is not None and ruling.outcome == "stop")


def is_pressing(lean: Check[Swap]) -> bool:
    """Whether it is real, and not shown to be within its limit."""
    return moves(lean) and lean.verdict != "within"


def flips_each_way(view: AuditView, lean: Check[Swap]) -> str:
    """A sentence to follow a colon. The side that gains comes first."""
    swap = lean.record
    counts = {swap["group"]: swap["favoured_only_as_group"], swap["reference"]: swap["favoured_only_as_reference"]}
    worse, better = lean.sides if lean.worse_off else sorted(counts, key=lambda name: counts[name] or 0)
    gains = f"with the {quoted(better)} {_NOUNS[lean.signal]}" if lean.signal else f"as {quoted(better)}"
    return (
        f"when files were decided twice with only {what_differs(lean)} changed, {counts[better] or 0:,} of "
        f"{swap['pairs']:,} {accepted(view)} only {gains}, and {counts[worse] or 0:,} the other way."
    )


def twin_links(lean: Check[object]) -> list[Link]:
    """To the table of a lean, the whole system's or one agent's, and to its twins."""
    subject = lean.subject
    table = Anchor("agent_leans" if subject.agent else "swaps", subject.attribute)
    twins = TwinFilter(subject.decider, subject.attribute, subject.group, agent=subject.agent)
    return [
        Link(Anchor("steps") if subject.step else table),
        Link(twins, "Read its two replies" if subject.agent else "See the files side by side"),
    ]
