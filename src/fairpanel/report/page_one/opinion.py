"""The opinion that the gate would give on a system, and why."""

from fairpanel.document.blocks import Anchor, Link
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.phrases import listed
from fairpanel.report.rulings import grounds
from fairpanel.report.topics.gaps import widest_stops
from fairpanel.report.view import AuditView
from fairpanel.report.words import Answer, measured, quoted
from fairpanel.results.opinions import Opinion


def why_this_opinion(view: AuditView, opinion: Opinion) -> Answer:
    links = [Link(Anchor("gate"))]
    if not (gist := grounds(opinion)):
        return _cleared(view, opinion)
    if opinion.having("stop"):
        return Answer(gist, " ".join(widest_stops(view, opinion)), links)
    if not opinion.is_measured:
        return Answer(gist, links=[Link(Anchor("non_decisions"))])
    return Answer(gist, "Nothing stops it, but not all was shown to be within its limit.", links)


def _cleared(view: AuditView, opinion: Opinion) -> Answer:
    titles = list(dict.fromkeys(measured(view, metric) for metric in [*view.audit["primary"], FAVOURABLE_RATE.name]))
    detail, links = f"They cover gaps in {listed(titles)}.", [Link(Anchor("gate"))]
    if not view.attributes:
        detail = f"They cover twins by {listed(view.audited_by)}, and no gap between recorded groups."
    if names := list(dict.fromkeys(quoted(name) for ruling in opinion.rulings for name in ruling.reasons)):
        gist = f"Every check is within its limit, or is excused by the reason that a person gave for {listed(names)}."
        return Answer(gist, detail, [*links, Link(Anchor("sign_off"))])
    return Answer("Every check is within its limit.", detail, links)
