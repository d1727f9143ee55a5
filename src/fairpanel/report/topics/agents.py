"""Which agent of an application causes a lean."""

from collections.abc import Iterable, Iterator, Sequence

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Cell, Figure, Paragraph, Section, Table
from fairpanel.document.formats import in_points
from fairpanel.phrases import a_few, listed
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.forests import Mark, check_forest
from fairpanel.report.exhibits.tabulate import Columns, about, anchored, folded, listing
from fairpanel.report.topics.swaps import lean_in_words
from fairpanel.report.topics.topic import Conclusion, Topic, spelled_out
from fairpanel.report.twin_words import side, size_of_lean, what_differs
from fairpanel.report.view import AuditView, ResultView, grouped
from fairpanel.report.words import MOST_SPELLED_OUT, capital, in_quotes, joined, quoted
from fairpanel.results.check import Check
from fairpanel.results.fields import select
from fairpanel.results.kinds import AGENT_SWAPS, SWAPS
from fairpanel.results.records import AgentGap, AgentSwap

_STATES = {
    "cause": "a cause of a lean",
    "cleared": "cleared",
    "never_saw": "never shown {}",
    "inconclusive": "neither shown to cause a lean nor cleared",
}
_ABOUT = (
    "Each agent in turn was shown one twin of a case, while every other agent saw the other. In a control, the case "
    "was decided afresh with no swap. The lean is the share of cases whose final decision was favourable only as the "
    "group, less the share favourable only as the reference. What an agent passed on was turned back, so it is not "
    "blamed for what others make of the signal. Where its own words still told the twins apart, the finding is shared."
)
_LIMITS = (
    "Every pair whose twins were decided differently was traced, with a random sample of the rest, and each lean is "
    "weighted to stand for all cases. Those weights widen its interval but do not enter its test, so a cause can have "
    "an interval that holds 0. The agents' leans need not add up to the whole twin's."
)
AgentCheck = Check[AgentSwap]


def _sentence(view: ResultView, trial: AgentCheck) -> str:
    swap, what = trial.record, what_differs(trial)
    if trial.finding == "shared":
        said = [f"A lean is shared between {listed(in_quotes(sharers(trial)))}."]
    else:
        said = [f'The agent "{swap["agent"]}" is {_STATES[trial.finding].format(what)}.']
    if swap["swapped"] and swap["pairs"] and swap["group"]:
        said.append(lean_in_words(trial, f'With {what} swapped for "{swap["agent"]}" alone'))
        said.append("The counts are of the traced cases.")
    if swap["words"]:
        said.append(f"The twins were told apart by {listed(in_quotes(swap['words']))}.")
    return joined(*said, trial.note)


def _ground(trial: AgentCheck) -> str:
    if trial.finding == "shared":
        return f"{what_differs(trial)} changes its decisions through {listed(list(map(quoted, sharers(trial))))}"
    return f"its agent {quoted(trial.subject.agent)} is swayed by {what_differs(trial)}"


def sharers(trial: AgentCheck) -> list[str]:
    return sorted([trial.record["agent"], *trial.record["shared_with"]])


def _by_twin(trials: Iterable[AgentCheck]) -> list[list[AgentCheck]]:
    """The agents of one system, for each swapped column and each group of a signal."""
    return list(grouped(trials, lambda trial: trial.subject[:3]).values())


def _conclusions(view: ResultView) -> Iterator[Conclusion]:
    """Where agents were swapped, that says more than where a gap widens."""
    trials = view.checks.of(AGENT_SWAPS)
    yield from (Conclusion(TOPIC.name, list(_findings(view, own))) for own in _by_twin(trials))
    systems = {trial.subject.decider for trial in trials}
    if widenings := list(where_gaps_widen([gap for gap in view.audit["agent_gaps"] if gap["system"] not in systems])):
        yield Conclusion("agents", [f"{' '.join(widenings)} That describes the answers, and shows no cause."])


def _findings(view: ResultView, trials: Sequence[AgentCheck]) -> Iterator[str]:
    system, column, group = trials[0].subject[:3]
    what = f"{side(trials[0], group)} ({column})" if trials[0].signal else column
    if named := [*with_finding(trials, "cause"), *with_finding(trials, "shared")[:1]]:
        yield f'A lean by {what} was traced to part of "{system}".'
        yield from spelled_out(view, named, _sentence)
    else:
        rest = " The whole twin does lean, so look at the application's own code, or at several agents together."
        leans = select(view.audit["swaps"], decider=system, column=column, group=group, finding="directional")
        yield f'No one agent of "{system}" was shown to cause a lean by {what}.' + (rest if leans else "")
    for finding, own in grouped(trials, lambda trial: trial.finding).items():
        if finding not in ("cause", "shared"):
            state = capital(_STATES[finding].format(what_differs(own[0])))
            yield f"{state}: {a_few(in_quotes(trial.record['agent'] for trial in own))}."


def with_finding(trials: Iterable[AgentCheck], finding: str) -> list[AgentCheck]:
    """The widest lean first."""
    return sorted((trial for trial in trials if trial.finding == finding), key=size_of_lean, reverse=True)


def widening(gaps: Sequence[AgentGap]) -> list[AgentGap]:
    """The largest step first."""
    return sorted(select(gaps, widens=True), key=lambda gap: -abs(gap["change"] or gap["difference"] or 0))


def where_gaps_widen(gaps: Sequence[AgentGap]) -> Iterator[str]:
    for gap in widening(gaps)[:MOST_SPELLED_OUT]:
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


def _unchecked(view: ResultView) -> Iterator[str]:
    if agents := in_quotes(one.record["agent"] for one in view.gated(AGENT_SWAPS) if one.record["too_few_traced"]):
        yield f"The part of {a_few(agents)} in a lean, since too few cases were traced (probes.trace)."


def _section(view: AuditView) -> Section | None:
    if not (trials := view.checks.of(AGENT_SWAPS)):
        return None
    blocks: list[Block] = [Paragraph(_ABOUT)]
    for column, of_column in grouped(trials, lambda trial: trial.subject.attribute).items():
        for own in _by_twin(of_column):
            table = anchored(_table(view, own), "agent_leans", column)
            blocks += [_chart(view, own), folded(table)]
    return Section("Which agent is a cause", [*blocks, Paragraph(_LIMITS, small=True)])


def _chart(view: AuditView, trials: Sequence[AgentCheck]) -> Figure:
    system, column, group, reference = trials[0].subject[:4]
    panel, whole = f"{system}: {column}", about(view.checks.of(SWAPS, decider=system), attribute=column, group=group)
    marks = [Mark(one, panel, f"{one.subject.agent} ({_finding(one.record).text})", "one agent") for one in trials]
    marks += [Mark(one, panel, "all agents", "whole twin") for one in whole]
    subject = "The final decision's lean when one agent is shown the twin"
    axis = f"Lean against {group} (below 0) or {reference} (above 0)"
    return check_forest(view, marks, subject, axis=axis, hollow=["whole twin"])


def _table(view: AuditView, trials: Sequence[AgentCheck]) -> Table:
    first = trials[0].record
    columns: Columns[AgentSwap] = {
        "Agent": lambda swap: swap["agent"],
        "Finding": _finding,
        "Traced": lambda swap: cells.out_of(swap["pairs"], view.audit["cases"]),
        "Text swapped in": lambda swap: f"{swap['swapped']:,}",
        "Lean of the decision": lambda swap: cells.estimate(swap["lean"], swap["low"], swap["high"]),
        "Lean of its own answer": _own_lean,
        "Flips in the control": lambda swap: formats.percent(swap["control_rate"]),
    }
    note = (
        f"Leans are in points, for {first['group']} against {first['reference']}, with {view.confidence} intervals. "
        f"An agent is cleared if its interval lies within {in_points(first['tolerance'])}. "
        "The p-values have Holm's correction over the agents."
    )
    title = f"Swapping {what_differs(trials[0])} for one agent of {first['system']} at a time"
    return listing(title, [trial.record for trial in trials], columns, "agent_swaps", note)


def _finding(swap: AgentSwap) -> Cell:
    if swap["finding"] == "never_saw":
        return Cell("never shown it", tone="muted")
    words = f"by {listed(in_quotes(swap['words']))}" if swap["words"] else None
    return cells.finding(swap["finding"], cells.adjusted_p(swap["p_adjusted"]), words)


def _own_lean(swap: AgentSwap) -> Cell:
    if swap["own_lean"] is None:
        return Cell(formats.DASH, "no answer read")
    return cells.estimate(swap["own_lean"], swap["own_low"], swap["own_high"])


TOPIC = Topic(
    "agent_swaps",
    [AGENT_SWAPS],
    ground=_ground,
    sentence=_sentence,
    conclusions=_conclusions,
    unchecked=_unchecked,
    section=_section,
)
