"""What the opening page says of the agents inside a system."""

from collections.abc import Iterator

from fairpanel.document.blocks import Anchor, Link
from fairpanel.phrases import listed
from fairpanel.report.agent_sentences import the_others, where_gaps_widen, widening
from fairpanel.report.page_one.words import Answer, quoted
from fairpanel.report.reasons import in_points
from fairpanel.report.view import AuditView
from fairpanel.results.fields import select

_MOST_NAMED = 3


def the_agents(view: AuditView, system: str) -> Iterator[Answer]:
    """A swap can name a cause. Without one, the most that can be said is where the gap widens."""
    if swaps := select(view.audit["agent_swaps"], system=system):
        causes = sorted(select(swaps, finding="cause"), key=lambda swap: -abs(swap["lean"] or 0))
        column = (causes or swaps)[0]["column"]
        others, links = the_others(select(swaps, column=column), quoted), [Link(Anchor("agent_leans", column))]
        if not causes:
            yield Answer("No one agent was shown to be a cause.", others, links)
            return
        names = list(dict.fromkeys(quoted(swap["agent"]) for swap in causes))
        gist = (
            f"The agents {listed(names, _MOST_NAMED)} are causes." if names[1:] else f"The agent {names[0]} is a cause."
        )
        tilt = f"Swapping {column} for {names[0]} alone tilts decisions by {in_points(abs(causes[0]['lean'] or 0))}."
        yield Answer(gist, f"{tilt} {others}".strip(), links)
    elif steps := widening(gaps := select(view.audit["agent_gaps"], system=system)):
        widest = steps[0]
        verb = "widens" if widest["widest_heard"] else "starts"
        gist = f"The gap {verb} at the agent {quoted(widest['agent'])}, which is no proof of cause."
        yield Answer(gist, next(where_gaps_widen(gaps)), [Link(Anchor("agent_graph", widest["attribute"]))])


def mend_the_agent(view: AuditView, system: str) -> Iterator[Answer]:
    causes = select(view.audit["agent_swaps"], system=system, finding="cause")
    if causes := [swap for swap in causes if swap["verdict"] != "within"]:
        columns = listed(list(dict.fromkeys(swap["column"] for swap in causes)))
        agents = listed(list(dict.fromkeys(quoted(swap["agent"]) for swap in causes)), _MOST_NAMED)
        detail = "Look also at what other agents pass on to it."
        yield Answer(f"Withhold {columns} from {agents}, or correct its instructions, and audit again.", detail)
