"""A topic: all the words for some kinds of check. Each is one module in `topics`."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Generic, NamedTuple, TypeVar

from fairpanel.document.blocks import Anchor, Section
from fairpanel.phrases import counted
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import (
    MOST_SPELLED_OUT,
    deciders_of,
    is_or_are,
    joined,
    to_settle,
    why_no_stop,
    with_verdict,
)
from fairpanel.results.check import Check, Kind, is_of
from fairpanel.results.kinds import GAPS

R = TypeVar("R")
Sentence = Callable[[ResultView, Check[R]], str]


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
    sentence: Sentence[R]
    """What one check means. The gate, the conclusions and the committee's paper all use this one wording."""
    anchor: Callable[[Check[R]], Anchor] = lambda check: Anchor(check.kind.source)
    """The table that holds a check's record."""
    conclusions: Callable[[ResultView], Iterable[Conclusion]] = _nothing
    unchecked: Callable[[ResultView], Iterable[str]] = _nothing
    """What the gate's opinion does not cover."""
    section: Callable[[AuditView], Section | None] = lambda view: None


def tally(
    view: ResultView,
    checks: Sequence[Check[R]],
    family: str,
    sentence: Sentence[R],
    notable: Sequence[Check[R]] = (),
) -> list[str]:
    """How some checks stand against their limits. The clearest breaches are spelled out, or failing any, the `notable`.

    `family` follows "Of 12 gaps".
    """
    if not checks:
        return []
    breaches, open_, within, undefined = (
        with_verdict(checks, verdict) for verdict in ("breach", "inconclusive", "within", "undefined")
    )
    noun = "lean" if checks[0].kind.measure == "lean" else "gap"
    standing = "every one is within the tolerance"
    if breaches:
        standing = f"{len(breaches):,} {is_or_are(breaches)} beyond the tolerance, in {deciders_of(breaches)}"
    elif len(within) < len(checks):
        standing = f"none was shown to be beyond the tolerance and {len(within) or 'none'} to be within it"
    breaches.sort(key=lambda check: (check not in view.rulings, check.p or 0, -abs(check.signed.value or 0)))
    said = [f"Of {counted(len(checks), noun)} {family}, {standing}."]
    said += spelled_out(view, breaches or notable, sentence)
    if open_:
        needed = to_settle([None if _is_small(one) else one.cases_needed for one in open_])
        said.append(joined(f"{counted(len(open_), noun)} could lie on either side of the tolerance.", needed))
    if undefined:
        said.append(f"{counted(len(undefined), noun)} {is_or_are(undefined)} undefined. The tables say why.")
    return said


def flagged(view: ResultView, checks: Iterable[Check[R]], opening: str, sentence: Sentence[R]) -> list[str]:
    """Of checks that the gate rules on only where they show something, those that do."""
    ruled = [check for check in checks if check in view.rulings]
    return [opening, *spelled_out(view, ruled, sentence)] if ruled else []


def spelled_out(view: ResultView, checks: Sequence[Check[R]], sentence: Sentence[R]) -> Iterator[str]:
    """The first few, each with its decider, and a count of the rest."""
    for check in checks[:MOST_SPELLED_OUT]:
        few = "It rests on few cases." if _is_small(check) else None
        yield joined(f'"{check.subject.decider}":', sentence(view, check), few, why_no_stop(view, check))
    if rest := checks[MOST_SPELLED_OUT:]:
        yield f"The tables have {len(rest):,} more like these."


def _is_small(check: Check[object]) -> bool:
    return is_of(check, GAPS) and check.record["small"]
