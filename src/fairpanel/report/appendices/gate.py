"""The gate's stops and doubts, what a person's reasons excused, and what would settle a system that is not cleared."""

from fairpanel.document.blocks import Cell, Paragraph, Section, Table
from fairpanel.phrases import counted
from fairpanel.report.rulings import OUTCOME_TONES, behind, in_figures, in_words
from fairpanel.report.settling import what_would_settle
from fairpanel.report.tabulate import MOST_ROWS
from fairpanel.report.view import ResultView
from fairpanel.report.words import joined, quoted


def gate_section(view: ResultView) -> Section:
    rulings = [(opinion.system, ruling) for opinion in view.pressing_opinions for ruling in opinion.rulings]
    found = [(system, ruling) for system, ruling in rulings if ruling.outcome != "clear" or ruling.reasons]
    found.sort(key=lambda entry: (list(OUTCOME_TONES).index(entry[1].outcome), entry[1].is_unsettled))
    clear = sum(ruling.outcome == "clear" for _, ruling in rulings)
    text = (
        "A system is stopped by any check that stops it. Otherwise it is not cleared while any is in doubt. "
        f"Clear: {clear:,} of {counted(len(rulings), 'check')}."
    )
    rows: list[list[str | Cell]] = [
        [
            system,
            Cell(outcome, word, OUTCOME_TONES[outcome], target=behind(check)),
            Cell(in_words(view, check), in_figures(check)),
        ]
        for system, (outcome, word, check, _) in found[:MOST_ROWS]
    ]
    note = f"These are the {MOST_ROWS} most pressing of {len(found):,}." if len(found) > MOST_ROWS else ""
    tables = [Table("Stops, doubts and excused gaps", ["System", "Result", "Reason"], rows, note)] if rows else []
    settling = [
        Paragraph(joined(*what_would_settle(view, opinion)), lead=f"What would settle {quoted(opinion.system)}.")
        for opinion in view.pressing_opinions[:MOST_ROWS]
        if opinion.standing == "not cleared"
    ]
    return Section("The gate's reasons", [Paragraph(text), *settling, *tables])
