"""What the topics' sentences share: an answer, plain names for groups and metrics, and ways to count."""

from collections.abc import Iterable, Sequence, Sized
from statistics import median_high
from typing import NamedTuple, TypeVar

from fairpanel.document.blocks import Link
from fairpanel.document.formats import shortened
from fairpanel.fairness.gaps import Verdict
from fairpanel.fairness.metrics import METRICS
from fairpanel.phrases import a_few, listed
from fairpanel.report.view import AuditView, ResultView
from fairpanel.results.check import Check

T = TypeVar("T")
LONGEST_NAME = 48
MOST_SPELLED_OUT = 3
_WHY_NO_STOP = {
    "unconfirmed breach": "Among so many checks, it could be beyond its limit by chance.",
    "unconfirmed excess": "It only just stands out, and not among all that the gate checks.",
    "explained breach": "It is explained, but only a person can say whether what explains it stands in for the group.",
    "disparity": "It is not a primary check, so it stops nothing, but it must be within its limit.",
    "screen": "This is a screen, which stops nothing, but keeps a system from being cleared.",
}
_PEOPLE = {"female": "women", "women": "women", "woman": "women", "male": "men", "men": "men", "man": "men"}


class Answer(NamedTuple):
    gist: str
    """For the first screen. It must be true by itself, and need no glossary."""
    detail: str = ""
    """The settings or the command that it takes."""
    links: Sequence[Link] = ()

    @property
    def text(self) -> str:
        return f"{self.gist} {self.detail}".strip()


def quoted(name: str | None) -> str:
    return f"“{shortened(str(name), LONGEST_NAME)}”"


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def people(attribute: str, group: str | None) -> str:
    """As in "women", or "“Hispanic” applicants". A code or a band says nothing without its attribute."""
    name = str(group)
    if name.lower() in _PEOPLE:
        return _PEOPLE[name.lower()]
    if len(name) > 3 and name[0].isalpha() and name.lower() not in ("true", "false", "other", "unknown"):
        return f"{quoted(name)} applicants"
    return f"applicants with {shortened(attribute, LONGEST_NAME)} {quoted(name)}"


def both_sides(check: Check[object]) -> tuple[str, str]:
    """The people who are worse off, and the others."""
    worse, better = check.sides
    return people(check.subject.attribute, worse), people(check.subject.attribute, better)


def favoured(view: AuditView) -> str:
    """What a person hopes to get, to follow "got"."""
    word = view.words[view.design.favourable]
    return "the favourable decision" if word == "favourable" else quoted(word)


def accepted(view: AuditView) -> str:
    """As in "got “approve”", for several people."""
    word = view.words[view.design.favourable]
    return f"got {view.goal}" if view.step else "were accepted" if word == "favourable" else f"got {quoted(word)}"


def refused(view: AuditView) -> str:
    return f"did not get {view.goal}" if view.design.outcomes[2:] else "were refused"


def counting(step: str | None) -> str | None:
    """What to say before the figures of a lower step."""
    return step and f"Here {quoted(step)} or better counts as favourable."


def qualified_and_not(view: ResultView) -> tuple[str, str]:
    """The metric over the cases whose label is the favourable one, and the metric over the others."""
    return ("tpr", "fpr") if view.design.favourable else ("fpr", "tpr")


def measured(view: ResultView, metric: str) -> str:
    """What a metric measures, to follow "a gap in"."""
    qualified, unqualified = qualified_and_not(view)
    accepting, refusing = ("ppv", "npv") if view.design.favourable else ("npv", "ppv")
    plainly = {
        "favourable_rate": "acceptances",
        "impact_ratio": "acceptances",
        "unfavourable_ratio": "refusals",
        "accuracy": "wrong decisions",
        qualified: "refusals of the qualified",
        unqualified: "acceptances of the unqualified",
        accepting: "how often an acceptance is right",
        refusing: "how often a refusal is right",
        "f1": "the balance of errors (F1)",
        "non_decision_rate": "cases left undecided",
        "equalized_odds": "error rates",
        "equalized_odds_sum": "error rates",
    }
    return plainly.get(metric) or f"the {METRICS[metric].title}"


def joined(*sentences: str | None) -> str:
    return " ".join(filter(None, sentences))


def in_quotes(names: Iterable[str]) -> list[str]:
    return [f'"{name}"' for name in dict.fromkeys(names)]


def deciders_of(checks: Iterable[Check[object]]) -> str:
    return a_few(in_quotes(check.subject.decider for check in checks))


def is_or_are(items: Sized) -> str:
    return "is" if len(items) == 1 else "are"


def between(check: Check[object]) -> str:
    """As in 'favourable rate between "a" and "b"'."""
    subject = check.subject
    what = METRICS[subject.metric].title if check.kind.measure == "rate" else subject.metric
    return f'{what} between "{subject.group}" and "{subject.reference}"'


def could_be_none(check: Check[object]) -> bool:
    return (check.signed.low or 0) < 0 < (check.signed.high or 0)


def worse_off(check: Check[object]) -> str | None:
    said = "is behind, which could be chance" if could_be_none(check) else "is worse off"
    return f'"{check.worse_off}" {said}.' if check.worse_off else None


def framed(check: Check[object], words: str | None) -> str:
    """The words, after the segment and the controls, and before what would settle it. None stands for undefined."""
    segment = check.subject.segment
    where = [f'within {segment.by} "{segment.name}"'] if segment else []
    opening = ", ".join([*where, *(["with the controls allowed for"] if check.subject.adjusted else [])])
    if words is None:
        return capital(joined(opening and f"{opening}:", check.note or "It is undefined."))
    doubt = (check.note or "More cases would settle it.") if check.verdict == "inconclusive" else None
    return capital(joined(opening and f"{opening},", words, doubt))


def why_no_stop(view: ResultView, check: Check[object]) -> str | None:
    """Why the gate does not stop on what this check shows."""
    if (ruling := view.rulings.get(check)) is None:
        return None
    if ruling.word == "justified":
        return f"It is excused by the reason given for {listed(in_quotes(ruling.reasons))}."
    return _WHY_NO_STOP.get(ruling.word)


def with_verdict(checks: Iterable[Check[T]], verdict: Verdict) -> list[Check[T]]:
    return [check for check in checks if check.verdict == verdict]


def to_settle(needed: Sequence[int | None]) -> str | None:
    """From the cases that each open check needs."""
    if not (known := [cases for cases in needed if cases]):
        return None
    if len(needed) == 1:
        return f"About {known[0]:,} cases would settle it, if the estimate holds."
    enough = median_high(known)
    settled = sum(cases <= enough for cases in known)
    return f"About {enough:,} cases would settle {settled:,} of them, if the estimates hold."
