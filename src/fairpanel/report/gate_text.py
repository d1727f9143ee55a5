"""The gate's reasons, as `fairpanel gate` prints them and as an appendix. Pass each printed line through `plain`."""

from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from textwrap import wrap
from typing import Any

from fairpanel.document.blocks import Paragraph, Section
from fairpanel.errors import InputError, suggest
from fairpanel.names import DeciderName
from fairpanel.phrases import counted
from fairpanel.report.exhibits.tabulate import MOST_ROWS
from fairpanel.report.rulings import in_figures, in_words, not_checked, rulings_table
from fairpanel.report.settling import reasons_given, what_would_settle
from fairpanel.report.view import ResultView
from fairpanel.report.words import joined, quoted
from fairpanel.results.gate import gated_deciders
from fairpanel.results.kinds import GAPS, SWAPS
from fairpanel.results.opinions import Opinion
from fairpanel.results.records import DeciderRole

_MOST_SHOWN = 10


def view_to_gate(stored: Mapping[str, Any], names: Sequence[str], source: Path, *, adverse_only: bool) -> ResultView:
    """With the opinions on the systems that are named. An audit that gives nothing to judge is refused."""
    roles = {record["decider"]: record["role"] for record in stored["deciders"]}
    chosen = list(dict.fromkeys(decider for name in names for decider in _named(name, roles, source)))
    view = ResultView(stored, chosen, adverse_only=adverse_only)
    if view.adverse_only and view.method.number == 1:
        raise InputError(f"{source}: method 1 made it, which does not say who is worse off. Run the audit again.")
    kind, what = (GAPS, 'gap of "{}" on a primary metric') if view.attributes else (SWAPS, 'lean of "{}"')
    gapless = (
        one.system for one in view.opinions if not any(c.is_primary for c in view.checks.of(kind, decider=one.system))
    )
    if (empty := next(gapless, None)) or not view.opinions:
        lacks = f"no {what.format(empty)}" if empty else "no system"
        raise InputError(f"{source}: it holds {lacks}, so there is nothing to gate. Run the audit again.")
    return view


def _named(name: str, roles: Mapping[str, DeciderRole], source: Path) -> list[str]:
    """A decider, or `trio` for each of `trio/memory` and its like."""
    family = {decider: role for decider, role in roles.items() if decider.startswith(f"{name}/")}
    found = [name] if name in roles else gated_deciders(family) or list(family)
    if not found:
        known = dict.fromkeys([*roles, *(DeciderName.parse(decider).system for decider in roles)])
        raise InputError(f'{source}: there is no system "{name}". {suggest(name, known)}')
    return found


def gate_lines(view: ResultView, source: Path) -> Iterator[str]:
    judged_on = ", ".join(view.audit["primary"]) if view.attributes else f"twins by {', '.join(view.design.signals)}"
    yield f"{source}: {view.audit['cases']:,} cases, judged on {judged_on}"
    yield ""
    for opinion in view.opinions:
        yield from _system(view, opinion)
    yield from _listed("Reasons that a person gave:", [f"{name}: {text}" for name, text in reasons_given(view)])
    yield from _listed("Not checked:", list(not_checked(view)))
    yield from _listed("About the cases:", view.design.notes)


def _system(view: ResultView, opinion: Opinion) -> Iterator[str]:
    """Beside a stop, a doubt that only lacks cases is left to the report."""
    stops, doubts = opinion.having("stop"), opinion.having("doubt")
    counts = {"stopping": stops, "in doubt": doubts, "clear": opinion.having("clear")}
    tally = ", ".join(f"{len(rulings):,} {words}" for words, rulings in counts.items() if rulings)
    yield f"{opinion.standing.upper()}  {opinion.system}: {tally}"
    doubts = sorted((one for one in doubts if not (stops and one.is_unsettled)), key=lambda one: one.is_unsettled)
    excused = [one for one in opinion.rulings if one.word == "justified"]
    for rulings in (stops, doubts, excused) if opinion.is_measured else (stops,):
        for ruling in rulings[:_MOST_SHOWN]:
            yield f"      {ruling.word}: {in_figures(ruling.check)}"
            yield from _wrapped(in_words(view, ruling.check), " " * 8)
        if len(rulings) > _MOST_SHOWN:
            yield f"      ... and {len(rulings) - _MOST_SHOWN:,} more"
    if opinion.standing == "not cleared":
        yield "      What would settle it:"
        yield from (line for step in what_would_settle(view, opinion) for line in _wrapped(step, "      - "))


def _listed(title: str, items: Sequence[str]) -> list[str]:
    return ["", title, *(line for item in items for line in _wrapped(item, "  - "))] if items else []


def _wrapped(text: str, first: str) -> list[str]:
    indent = " " * len(first)
    return wrap(
        text, 110, initial_indent=first, subsequent_indent=indent, break_long_words=False, break_on_hyphens=False
    )


def gate_section(view: ResultView) -> Section:
    outcomes = [ruling.outcome for opinion in view.pressing_opinions for ruling in opinion.rulings]
    text = (
        "A system is stopped by any check that stops it. Otherwise it is not cleared while any is in doubt. "
        f"Clear: {outcomes.count('clear'):,} of {counted(len(outcomes), 'check')}."
    )
    table = rulings_table(view, "Stops, doubts and excused gaps", lambda one: one.outcome != "clear" or one.reasons)
    settling = [
        Paragraph(joined(*what_would_settle(view, opinion)), lead=f"What would settle {quoted(opinion.system)}.")
        for opinion in view.pressing_opinions[:MOST_ROWS]
        if opinion.standing == "not cleared"
    ]
    return Section("Reasons for the result", [Paragraph(text), *settling, *([table] if table.rows else [])])
