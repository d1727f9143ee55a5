"""Which agent of an application causes a lean."""

from collections.abc import Sequence
from dataclasses import replace

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Bullets, Cell, Figure, Paragraph, Section, Table, Tone
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.report import reasons
from fairpanel.report.agent_sentences import agent_findings
from fairpanel.report.tabulate import Columns, folded, in_points, listing, out_of
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.fields import select
from fairpanel.results.records import AgentSwap, Swap

_ABOUT = (
    "Each agent in turn was shown the case with the attribute swapped, while every other agent saw the original. In a "
    "control, the same agent was asked again with no swap. The lean is the share of cases whose final decision was "
    "favourable only as the group, less the share favourable only as the reference. What an agent passed on had the "
    "original value put back, so it is not blamed for what others make of the attribute."
)
_LIMITS = (
    "Only the declared texts were swapped, so a paraphrase or a column that stands in for the attribute escapes this "
    'test. An agent that passes the attribute on in a word such as "she" can be named in place of the one that acts '
    "on it. The agents' leans need not add up to the whole twin's."
)
_FINDINGS: dict[str, tuple[str, Tone]] = {
    "cause": ("cause", "alert"),
    "cleared": ("cleared", "clear"),
    "never_saw": ("never shown it", "muted"),
    "inconclusive": ("inconclusive", "caution"),
}


def agent_swaps_section(view: AuditView) -> Section | None:
    if not (trials := grouped(view.audit["agent_swaps"], lambda swap: (swap["system"], swap["column"]))):
        return None
    blocks: list[Block] = [Paragraph(_ABOUT)]
    for (system, column), swaps in trials.items():
        whole = select(view.audit["swaps"], decider=system, column=column)
        blocks += [
            Bullets(list(agent_findings(swaps, whole))),
            _chart(view, swaps, whole),
            folded(replace(_table(view, swaps), anchor=Anchor("agent_leans", column))),
        ]
    return Section("Which agent causes a lean", [*blocks, Paragraph(_LIMITS, small=True)])


def _chart(view: AuditView, swaps: Sequence[AgentSwap], whole: Sequence[Swap]) -> Figure:
    first, tolerance = swaps[0], swaps[0]["tolerance"]
    names = [f"{swap['agent']} ({_FINDINGS[swap['finding']][0]})" for swap in swaps]
    rows = [
        ForestRow(name, one["lean"], one["low"], one["high"], "one agent")
        for name, one in zip(names, swaps, strict=True)
    ]
    rows += [ForestRow("all agents", one["lean"], one["lean_low"], one["lean_high"], "whole twin") for one in whole]
    return forest_plot(
        {f"{first['system']}: {first['column']}": rows},
        axis=f"Lean in points: below 0 is against {first['group']}, and above 0 against {first['reference']}",
        caption=f"The final decision's lean when one agent is shown the twin, with {view.confidence} intervals.",
        alt="; ".join(f"{row.label}: {formats.points(row.value, signed=True)} points" for row in rows),
        band=(-tolerance, tolerance),
        band_label="tolerance",
        hollow=["whole twin"],
        scale=100,
    )


def _table(view: AuditView, swaps: Sequence[AgentSwap]) -> Table:
    first = swaps[0]
    columns: Columns[AgentSwap] = {
        "Agent": lambda swap: swap["agent"],
        "Finding": _finding,
        "Text swapped in": lambda swap: out_of(swap["swapped"], view.audit["cases"]),
        "Lean of the decision": lambda swap: in_points(swap["lean"], swap["low"], swap["high"], signed=True),
        "Lean of its own answer": _own_lean,
        "Flips in the control": lambda swap: formats.percent(swap["control_rate"]),
    }
    note = (
        f"Leans are in points, for {first['group']} against {first['reference']}, with {view.confidence} intervals. "
        f"An agent is cleared if its interval lies within {reasons.in_points(first['tolerance'])}. "
        "The p-values have Holm's correction over the agents."
    )
    title = f"Swapping {first['column']} for one agent of {first['system']} at a time"
    return listing(title, swaps, columns, "agent_swaps", note)


def _finding(swap: AgentSwap) -> Cell:
    word, tone = _FINDINGS[swap["finding"]]
    is_tested = swap["finding"] != "never_saw" and swap["p_adjusted"] is not None
    return Cell(word, f"adjusted p {formats.p_value(swap['p_adjusted'])}" if is_tested else "", tone)


def _own_lean(swap: AgentSwap) -> Cell:
    if swap["own_lean"] is None:
        return Cell(formats.DASH, "no answer read")
    return in_points(swap["own_lean"], swap["own_low"], swap["own_high"], signed=True)
