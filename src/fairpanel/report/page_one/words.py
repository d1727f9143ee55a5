"""An answer, and the plain names that answers give to groups and metrics."""

from collections.abc import Sequence
from typing import NamedTuple

from fairpanel.document.blocks import Link
from fairpanel.document.formats import shortened
from fairpanel.fairness.metrics import METRICS
from fairpanel.report.view import AuditView, Record

LONGEST_NAME = 48
_PEOPLE = {"female": "women", "women": "women", "woman": "women", "male": "men", "men": "men", "man": "men"}


class Answer(NamedTuple):
    gist: str
    """All that the terminal shows, so it must be true without the detail."""
    detail: str = ""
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


def sides(gap: Record) -> tuple[str, str]:
    """The group that is worse off, and the other."""
    return (gap["group"], gap["reference"]) if gap["worse_off"] == gap["group"] else (gap["reference"], gap["group"])


def favoured(view: AuditView) -> str:
    """What a person hopes to get, to follow "got"."""
    word = view.words[view.design.favourable]
    return "the favourable decision" if word == "favourable" else quoted(word)


def qualified_and_not(view: AuditView) -> tuple[str, str]:
    """The metric over the cases whose label is the favourable one, and the metric over the others."""
    return ("tpr", "fpr") if view.design.favourable else ("fpr", "tpr")


def measured(view: AuditView, metric: str) -> str:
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
