"""A topic: all the words for some kinds of check. Each is one module in `topics`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from fairpanel.document.blocks import Anchor, Section
from fairpanel.phrases import counted
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import deciders_of, first_few, is_or_are, joined, to_settle, why_no_stop, with_verdict
from fairpanel.results.check import Check, Kind, is_of
from fairpanel.results.kinds import GAPS

R = TypeVar("R")


class Conclusion(NamedTuple):
    evidence: str
    """The name of the anchor at which the report has the figures."""
    sentences: Sequence[str]
    """The first is the gist. There are none where there is nothing to say."""


def _nothing(*_: object) -> tuple[()]:
    return ()


@dataclass(frozen=True)
class Topic(Generic[R]):
    name: str
    """The anchor of its section."""
    kinds: Sequence[Kind[R]]
    ground: Callable[[Check[R]], str]
    """What kind of fault a check has found, as a clause that needs no glossary."""
    sentence: Callable[[ResultView, Check[R]], str]
    """What one check means, in plain words."""
    anchor: Callable[[Check[R]], Anchor] = lambda check: Anchor(check.kind.source)
    """The table that holds a check's record."""
    conclusions: Callable[[ResultView], Iterable[Conclusion]] = _nothing
    unchecked: Callable[[ResultView], Iterable[str]] = _nothing
    """What the gate's opinion does not cover."""
    section: Callable[[AuditView], Section | None] = lambda view: None


def tally(
    view: ResultView, checks: Sequence[Check[R]], family: str, sentence: Callable[[ResultView, Check[R]], str]
) -> Iterator[str]:
    """How some gaps stand against their limits, and the clearest breaches. `family` follows "Of 12 gaps"."""
    breaches, open_, within, undefined = (
        with_verdict(checks, verdict) for verdict in ("breach", "inconclusive", "within", "undefined")
    )
    total = f"Of {counted(len(checks), 'gap')} {family}"
    if breaches:
        yield f"{total}, {len(breaches):,} {is_or_are(breaches)} beyond the tolerance, in {deciders_of(breaches)}."
    elif open_ or undefined:
        yield f"{total}, none was shown to be beyond the tolerance and {len(within) or 'none'} to be within it."
    else:
        yield f"{total}, every one is within the tolerance."

    def told(check: Check[R]) -> str:
        few = "It rests on few cases." if _is_small(check) else None
        return joined(f'"{check.subject.decider}":', sentence(view, check), few, why_no_stop(view, check))

    breaches.sort(key=lambda check: (check not in view.rulings, check.p or 0, -abs(check.signed.value or 0)))
    yield from first_few(breaches, told, "gap", "beyond the tolerance")
    if open_:
        needed = to_settle([None if _is_small(one) else one.cases_needed for one in open_])
        yield joined(f"{counted(len(open_), 'gap')} could lie on either side of the tolerance.", needed)
    if undefined:
        yield f"{counted(len(undefined), 'gap')} {is_or_are(undefined)} undefined. The tables say why."


def _is_small(check: Check[object]) -> bool:
    return is_of(check, GAPS) and check.record["small"]
