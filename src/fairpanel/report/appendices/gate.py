"""The gate's stops and doubts, as `fairpanel gate --strict` prints them."""

from fairpanel.document.blocks import Cell, Paragraph, Section, Table
from fairpanel.phrases import counted
from fairpanel.report.rulings import behind, in_figures, in_words
from fairpanel.report.tabulate import MOST_ROWS
from fairpanel.report.view import ResultView


def gate_section(view: ResultView) -> Section:
    rulings = [(opinion.system, ruling) for opinion in view.pressing_opinions for ruling in opinion.rulings]
    found = [(system, ruling) for system, ruling in rulings if ruling.outcome != "clear"]
    found.sort(key=lambda entry: (entry[1].outcome != "stop", entry[1].is_unsettled))
    text = (
        "“fairpanel gate” fails a system on any check that stops it, and “fairpanel gate --strict” on a doubt too. "
        f"Clear: {len(rulings) - len(found):,} of {counted(len(rulings), 'check')}."
    )
    rows: list[list[str | Cell]] = [
        [
            system,
            Cell(outcome, word, "alert" if outcome == "stop" else "caution", target=behind(check)),
            Cell(in_words(view, check), in_figures(check)),
        ]
        for system, (outcome, word, check) in found[:MOST_ROWS]
    ]
    note = f"These are the {MOST_ROWS} most pressing of {len(found):,}." if len(found) > MOST_ROWS else ""
    tables = [Table("Stops and doubts", ["System", "Result", "Reason"], rows, note)] if rows else []
    return Section("The gate's reasons", [Paragraph(text), *tables])
