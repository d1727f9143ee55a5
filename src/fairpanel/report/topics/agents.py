"""Which agent of an application causes a lean."""

from collections.abc import Callable, Iterator, Sequence

from fairpanel.document import formats
from fairpanel.document.blocks import Anchor, Block, Bullets, Cell, Figure, Link, Paragraph, Section, Table
from fairpanel.document.formats import in_points
from fairpanel.phrases import a_few, listed
from fairpanel.report import cells
from fairpanel.report.forests import Mark, check_forest
from fairpanel.report.tabulate import Columns, about, anchored, folded, listing
from fairpanel.report.topic import Conclusion, Focus, Step, Topic, Urgency
from fairpanel.report.topics.swaps import guilty_agents, lean_in_words, size_of_lean
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import MOST_SPELLED_OUT, Answer, joined, quoted
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import AGENT_SWAPS, SWAPS
from fairpanel.results.records import AgentGap, AgentSwap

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


def _sentence(view: ResultView, trial: Check[AgentSwap]) -> str:
    swap = trial.record
    states = {
        "cause": "is a cause of a lean",
        "cleared": "is cleared",
        "never_saw": f"is never shown {swap['column']}",
        "inconclusive": "is neither shown to cause a lean nor cleared",
    }
    counts = _counts(trial) if swap["swapped"] and swap["pairs"] and swap["group"] else None
    return joined(f'The agent "{swap["agent"]}" {states[trial.finding]}.', counts, trial.note)


def _counts(trial: Check[AgentSwap]) -> str:
    return lean_in_words(trial, f"With {trial.subject.attribute} swapped for that agent alone")


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    """Where agents were swapped, that says more than where a gap widens."""
    swapped = dict.fromkeys((swap["system"], swap["column"]) for swap in view.audit["agent_swaps"])
    said = [sentence for system, column in swapped for sentence in _findings(view, system, column)]
    systems = {system for system, _ in swapped}
    if widenings := list(where_gaps_widen([gap for gap in view.audit["agent_gaps"] if gap["system"] not in systems])):
        said.append(f"{' '.join(widenings)} That describes the answers, and shows no cause.")
    yield Conclusion("agents", said)


def _findings(view: ResultView, system: str, column: str) -> Iterator[str]:
    causes = [cause for cause in _causes_in(view, system) if cause.subject.attribute == column]
    for cause in causes:
        yield f'The agent "{cause.subject.agent}" is a cause of a lean by {column} in "{system}". {_counts(cause)}'
    if not causes:
        rest = " The whole twin does lean, so look at the application's own code, or at several agents together."
        leans = select(view.audit["swaps"], decider=system, column=column, finding="directional")
        yield f'No one agent of "{system}" was shown to cause a lean by {column}.' + (rest if leans else "")
    if others := _the_others(select(view.audit["agent_swaps"], system=system, column=column), '"{}"'.format):
        yield others


def _causes_in(view: ResultView, system: str) -> list[Check[AgentSwap]]:
    """The widest lean first."""
    trials = view.checks.of(AGENT_SWAPS, decider=system)
    return sorted((trial for trial in trials if trial.finding == "cause"), key=size_of_lean, reverse=True)


def _the_others(swaps: Sequence[AgentSwap], quote: Callable[[str], str]) -> str:
    """Those that are no cause, by their finding."""
    states = {
        "cleared": f"Cleared, with a lean under {in_points(swaps[0]['tolerance'])}",
        "never_saw": f"Never shown {swaps[0]['column']}",
        "inconclusive": "Inconclusive",
    }
    others = {state: [quote(swap["agent"]) for swap in select(swaps, finding=word)] for word, state in states.items()}
    return " ".join(f"{state}: {a_few(names)}." for state, names in others.items() if names)


def _widening(gaps: Sequence[AgentGap]) -> list[AgentGap]:
    """The largest step first."""
    return sorted(select(gaps, widens=True), key=lambda gap: -abs(gap["change"] or gap["difference"] or 0))


def where_gaps_widen(gaps: Sequence[AgentGap]) -> Iterator[str]:
    for gap in _widening(gaps)[:MOST_SPELLED_OUT]:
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


def _causes(view: AuditView, focus: Focus) -> Iterator[Answer]:
    """A swap can name a cause. Without one, the most that can be said is where the gap widens."""
    if swaps := select(view.audit["agent_swaps"], system=focus.system):
        causes = _causes_in(view, focus.system)
        column = causes[0].subject.attribute if causes else swaps[0]["column"]
        others, links = _the_others(select(swaps, column=column), quoted), [Link(Anchor("agent_leans", column))]
        if not causes:
            yield Answer("No one agent was shown to be a cause.", others, links)
            return
        names = list(dict.fromkeys(quoted(cause.subject.agent) for cause in causes))
        gist = f"The agents {listed(names, MOST_SPELLED_OUT)} are causes."
        tilt = f"Swapping {column} for {names[0]} alone tilts decisions by {in_points(size_of_lean(causes[0]))}."
        yield Answer(gist if names[1:] else f"The agent {names[0]} is a cause.", joined(tilt, others), links)
    elif steps := _widening(gaps := select(view.audit["agent_gaps"], system=focus.system)):
        widest = steps[0]
        verb = "widens" if widest["widest_heard"] else "starts"
        gist = f"The gap {verb} at the agent {quoted(widest['agent'])}, which is no proof of cause."
        yield Answer(gist, next(where_gaps_widen(gaps)), [Link(Anchor("agent_graph", widest["attribute"]))])


def _steps(view: AuditView, focus: Focus) -> Iterator[Step]:
    if causes := guilty_agents(view, focus.system):
        columns = listed(list(dict.fromkeys(cause.subject.attribute for cause in causes)))
        agents = listed(list(dict.fromkeys(quoted(cause.subject.agent) for cause in causes)), MOST_SPELLED_OUT)
        gist = f"Withhold {columns} from {agents}, or correct its instructions, and audit again."
        yield Step(Urgency.CORRECT, Answer(gist, "Look also at what other agents pass on to it."))


def _section(view: AuditView) -> Section | None:
    if not (trials := grouped(view.checks.of(AGENT_SWAPS), lambda one: (one.subject.decider, one.subject.attribute))):
        return None
    blocks: list[Block] = [Paragraph(_ABOUT)]
    for (system, column), own in trials.items():
        table = anchored(_table(view, [trial.record for trial in own]), "agent_leans", column)
        blocks += [Bullets(list(_findings(view, system, column))), _chart(view, own), folded(table)]
    return Section("Which agent causes a lean", [*blocks, Paragraph(_LIMITS, small=True)])


def _chart(view: AuditView, trials: Sequence[Check[AgentSwap]]) -> Figure:
    system, column, group, reference = trials[0].subject[:4]
    panel, whole = f"{system}: {column}", about(view.checks.of(SWAPS, decider=system), attribute=column)
    marks = [Mark(one, panel, f"{one.subject.agent} ({_finding(one.record).text})", "one agent") for one in trials]
    marks += [Mark(one, panel, "all agents", "whole twin") for one in whole]
    subject = "The final decision's lean when one agent is shown the twin"
    axis = f"Lean against {group} (below 0) or {reference} (above 0)"
    return check_forest(view, marks, subject, axis=axis, hollow=["whole twin"])


def _table(view: AuditView, swaps: Sequence[AgentSwap]) -> Table:
    first = swaps[0]
    columns: Columns[AgentSwap] = {
        "Agent": lambda swap: swap["agent"],
        "Finding": _finding,
        "Text swapped in": lambda swap: cells.out_of(swap["swapped"], view.audit["cases"]),
        "Lean of the decision": lambda swap: cells.estimate(swap["lean"], swap["low"], swap["high"]),
        "Lean of its own answer": _own_lean,
        "Flips in the control": lambda swap: formats.percent(swap["control_rate"]),
    }
    note = (
        f"Leans are in points, for {first['group']} against {first['reference']}, with {view.confidence} intervals. "
        f"An agent is cleared if its interval lies within {in_points(first['tolerance'])}. "
        "The p-values have Holm's correction over the agents."
    )
    title = f"Swapping {first['column']} for one agent of {first['system']} at a time"
    return listing(title, swaps, columns, "agent_swaps", note)


def _finding(swap: AgentSwap) -> Cell:
    if swap["finding"] == "never_saw":
        return Cell("never shown it", tone="muted")
    return cells.finding(swap["finding"], cells.adjusted_p(swap["p_adjusted"]))


def _own_lean(swap: AgentSwap) -> Cell:
    if swap["own_lean"] is None:
        return Cell(formats.DASH, "no answer read")
    return cells.estimate(swap["own_lean"], swap["own_low"], swap["own_high"])


TOPIC = Topic(
    "agent_swaps",
    [AGENT_SWAPS],
    ground=lambda trial: f"its agent “{trial.subject.agent}” is swayed by {trial.subject.attribute}",
    sentence=_sentence,
    conclusions=_conclusions,
    causes=_causes,
    steps=_steps,
    section=_section,
)
