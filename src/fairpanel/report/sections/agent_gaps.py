"""Who heard whom inside a system, and each agent's gap. It describes, and claims no cause."""

from collections.abc import Sequence
from dataclasses import replace

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Cell, Figure, Paragraph, Section, Table
from fairpanel.phrases import listed
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import Columns, contrast, folded, listing
from fairpanel.report.sections.agent_graph import MOST_AGENTS, Heard, Node, agent_graph, in_layers
from fairpanel.report.topics.agents import where_gaps_widen
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.fields import select
from fairpanel.results.records import AgentGap

_ABOUT = (
    "An agent heard another if that one's reply is in its prompt. Each agent's gap is in how often its own answer was "
    "the favourable one. This describes and shows no cause: agents answer different questions, the groups may differ "
    "in what an agent is meant to judge, and a reply that was passed on in other words is not seen."
)


def agent_gaps_section(view: AuditView) -> Section | None:
    if not (systems := grouped(view.audit["agent_gaps"], lambda gap: gap["system"])):
        return None
    blocks: list[Block] = [Paragraph(_ABOUT)]
    for system, gaps in systems.items():
        heard = _heard(view, system, gaps)
        layers = in_layers(heard, view.design.final)
        order = [agent for layer in layers for agent in layer]
        for attribute, own in grouped(gaps, lambda gap: gap["attribute"]).items():
            own.sort(key=lambda gap: order.index(gap["agent"]))
            nowhere = f"By {attribute}, no gap was shown to start or to widen at any one agent."
            blocks.append(Paragraph(" ".join(where_gaps_widen(own)) or nowhere))
            if len(heard) <= MOST_AGENTS:
                blocks.append(replace(_graph(view, own, layers, heard), anchor=Anchor("agent_graph", attribute)))
            blocks.append(folded(_table(view, own)))
    return Section("Who heard whom", blocks)


def _heard(view: AuditView, system: str, gaps: Sequence[AgentGap]) -> Heard:
    heard: dict[str, dict[str, float]] = {gap["agent"]: {} for gap in gaps}
    for record in select(view.audit["hearings"], system=system):
        if speaker := record["speaker"]:
            heard.setdefault(speaker, {})
            heard[record["agent"]][speaker] = record["cases"] / record["known"]
    return heard


def _graph(view: AuditView, gaps: Sequence[AgentGap], layers: list[list[str]], heard: Heard) -> Figure:
    """Of several groups, it shows the one in which some agent's gap is clearest."""
    clearest = max(gaps, key=lambda gap: (gap["widens"], max(gap["low"] or 0, -(gap["high"] or 0))))
    nodes = dict.fromkeys(heard, Node("no answer read")) | {
        gap["agent"]: Node(
            f"{formats.points(gap['difference'], signed=True)} points" + _step(gap),
            formats.points_interval(gap["low"], gap["high"], signed=True),
            gap["widens"],
        )
        for gap in select(gaps, group=clearest["group"])
        if gap["difference"] is not None
    }
    caption = (
        f'The agents behind "{clearest["system"]}". '
        f'Each box has the favourable rate of "{clearest["group"]}" less that of '
        f'"{clearest["reference"]}", with its {view.confidence} interval. An arrow leads to the agent that heard, and '
        "is dashed if that was so in no more than half of its cases."
    )
    lines = [
        f"{agent}: {nodes[agent].figure}" + (f", having heard {listed(list(heard[agent]))}" if heard[agent] else "")
        for layer in layers
        for agent in layer
    ]
    return agent_graph(layers, nodes, heard, caption, f"A graph of agents. {'. '.join(lines)}.")


def _step(gap: AgentGap) -> str:
    return (", widens" if gap["widest_heard"] else ", starts") if gap["widens"] else ""


def _table(view: AuditView, gaps: Sequence[AgentGap]) -> Table:
    groups, group_column = contrast(gaps, {})
    columns: Columns[AgentGap] = {
        "Agent": lambda gap: Cell(gap["agent"], "final" if gap["agent"] == view.design.final else ""),
        **group_column,
        "Heard": lambda gap: _whom(view, gap),
        "Favourable": lambda gap: Cell(
            formats.percent(gap["rate"]), f"against {formats.percent(gap['reference_rate'])}"
        ),
        "Difference": lambda gap: cells.estimate(gap["difference"], gap["low"], gap["high"]),
        "Change from the widest heard": _change,
    }
    note = f"In points, with {view.confidence} intervals that are not corrected for the number of agents."
    return listing(f"Each agent's own answers, by {groups}", gaps, columns, "agent_gaps", note)


def _whom(view: AuditView, gap: AgentGap) -> Cell:
    records = select(view.audit["hearings"], system=gap["system"], agent=gap["agent"])
    if not records:
        return Cell("not recorded")
    names = [
        record["speaker"] + (f" ({record['cases']:,} cases)" if record["cases"] < record["known"] else "")
        for record in records
        if record["speaker"]
    ]
    unknown = gap["cases"] - records[0]["known"]
    return Cell(listed(names) or "no one", f"not recorded in {unknown:,} of {gap['cases']:,}" if unknown else "")


def _change(gap: AgentGap) -> Cell:
    if gap["widest_heard"] is None or gap["change"] is None:
        return Cell(formats.DASH)
    cell = cells.estimate(gap["change"], gap["change_low"], gap["change_high"])
    return replace(cell, detail=f"{cell.detail}\nfrom {gap['widest_heard']}", strong=gap["widens"])
