"""What was found about the agents inside a system, in plain words."""

from collections.abc import Callable, Iterator, Sequence

from fairpanel.phrases import a_few
from fairpanel.report.reasons import agent_lean, in_points
from fairpanel.report.view import grouped
from fairpanel.results.fields import select
from fairpanel.results.records import AgentGap, AgentSwap, Audit, Swap

_MOST_WIDENINGS = 3


def agent_conclusions(audit: Audit) -> Iterator[str]:
    """Where agents were swapped, that says more than where a gap widens."""
    for (system, column), swaps in grouped(audit["agent_swaps"], lambda one: (one["system"], one["column"])).items():
        yield from agent_findings(swaps, select(audit["swaps"], decider=system, column=column))
    swapped = {swap["system"] for swap in audit["agent_swaps"]}
    if widenings := list(where_gaps_widen([gap for gap in audit["agent_gaps"] if gap["system"] not in swapped])):
        yield f"{' '.join(widenings)} That describes the answers, and shows no cause."


def agent_findings(swaps: Sequence[AgentSwap], whole: Sequence[Swap]) -> Iterator[str]:
    """Of one system and one column. `whole` has the swap of the whole twin."""
    system, column = swaps[0]["system"], swaps[0]["column"]
    causes = sorted(select(swaps, finding="cause"), key=lambda swap: -abs(swap["lean"] or 0))
    for swap in causes:
        yield f'The agent "{swap["agent"]}" is a cause of a lean by {column} in "{system}". {agent_lean(swap)}'
    if not causes:
        rest = " The whole twin does lean, so look at the application's own code, or at several agents together."
        leans = bool(select(whole, finding="directional"))
        yield f'No one agent of "{system}" was shown to cause a lean by {column}.' + (rest if leans else "")
    if others := the_others(swaps):
        yield others


def the_others(swaps: Sequence[AgentSwap], quoted: Callable[[str], str] = '"{}"'.format) -> str:
    """Those that are no cause, by their finding."""
    states = {
        "cleared": f"Cleared, with a lean under {in_points(swaps[0]['tolerance'])}",
        "never_saw": f"Never shown {swaps[0]['column']}",
        "inconclusive": "Inconclusive",
    }
    others = {state: [quoted(swap["agent"]) for swap in select(swaps, finding=word)] for word, state in states.items()}
    return " ".join(f"{state}: {a_few(names)}." for state, names in others.items() if names)


def widening(gaps: Sequence[AgentGap]) -> list[AgentGap]:
    """The largest step first."""
    return sorted(select(gaps, widens=True), key=lambda gap: -abs(gap["change"] or gap["difference"] or 0))


def where_gaps_widen(gaps: Sequence[AgentGap]) -> Iterator[str]:
    for gap in widening(gaps)[:_MOST_WIDENINGS]:
        place = {"system": gap["system"], "attribute": gap["attribute"], "group": gap["group"]}
        heard = [abs(one["difference"] or 0) for one in select(gaps, agent=gap["widest_heard"], **place)]
        before = (
            f"at most {in_points(heard[0])} among the agents that it heard" if heard else "it heard no other answer"
        )
        yield (
            f'The gap between "{gap["group"]}" and "{gap["reference"]}" {"widens" if heard else "starts"} at '
            f'"{gap["agent"]}": it is {in_points(abs(gap["difference"] or 0))} there, against "{gap["worse_off"]}", '
            f"and {before}."
        )
