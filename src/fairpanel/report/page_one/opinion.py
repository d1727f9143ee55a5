"""The opinion that the gate would give on a system, and why."""

from fairpanel.document.blocks import Anchor, Link
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.phrases import listed
from fairpanel.report.rulings import grounds
from fairpanel.report.topics.gaps import widest_stops
from fairpanel.report.view import AuditView
from fairpanel.report.words import Answer, measured
from fairpanel.results.gate import Opinion


def why_this_opinion(view: AuditView, opinion: Opinion) -> Answer:
    links = [Link(Anchor("gate"))]
    if not (gist := grounds(opinion)):
        titles = list(dict.fromkeys(measured(view, metric) for metric in view.audit["primary"]))
        hollow = ", but it gave every case the same answer" if is_constant(view, opinion.system) else ""
        return Answer(f"Every check is within its limit{hollow}.", f"They cover gaps in {listed(titles)}.", links)
    if not opinion.is_measured:
        return Answer(gist, links=[Link(Anchor("non_decisions"))])
    if opinion.having("stop"):
        return Answer(gist, " ".join(widest_stops(view, opinion)), links)
    if any(doubt.word in ("explained breach", "screen") for doubt in opinion.having("doubt")):
        return Answer(gist, "That is a doubt, which stops a release only under the strict gate.", links)
    return Answer(gist, "Nothing was shown to be beyond its limit, but not all was shown to be within it.", links)


def is_constant(view: AuditView, system: str) -> bool:
    """A book of granted loans has one answer too, and its amounts are what is audited."""
    return view.rate(system, None, None, FAVOURABLE_RATE.name)["value"] in (0, 1) and not view.audit["amounts"]
