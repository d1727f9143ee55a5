"""What `fairpanel plan --try` prints."""

from collections.abc import Iterator, Mapping
from typing import Any

from fairpanel.document.blocks import Bullets, Heading, Paragraph, Table
from fairpanel.document.formats import count, money
from fairpanel.document.terminal import Part, as_text
from fairpanel.phrases import counted
from fairpanel.workspace.terminal import plain

PARAMS_FOLLOW = "To audit it, replace params.yaml with the rest of this output, and run `fairpanel run`."


def trial_text(trial: Mapping[str, Any]) -> str:
    return "\n".join([as_text(_parts(trial)), "", PARAMS_FOLLOW, "", *map(plain, trial["params"].splitlines())])


def _parts(trial: Mapping[str, Any]) -> Iterator[Part]:
    yield Paragraph(f"{trial['application']} ran on {counted(trial['cases'], 'case')}. The audit replays these calls.")
    rows = [[one["wire"], one["through"], count(one["calls"])] for one in trial["wires"]]
    yield Table("Wires", ["Wire", "Through", "Calls"], rows)
    rows = [
        [one["agent"], ", ".join(one["wires"]), count(one["cases"]), count(one["calls"]), one["answer"] or "not found"]
        for one in trial["agents"]
    ]
    yield Table("Agents", ["Agent", "Wire", "Cases", "Calls", "Its own answer"], rows)
    rows = [[one["outcome"], count(one["cases"])] for one in trial["outcomes"]]
    yield Table("Outcomes" + (f', in "{field}"' if (field := trial["decision"]) else ""), ["Outcome", "Cases"], rows)
    rows = [
        [
            *(one["column"], one["holds"], count(one["cases"])),
            *(", ".join(one["agents"]) or "no agent", ", ".join(one["tests"]) or "nothing"),
        ]
        for one in trial["columns"]
    ]
    note = "Cases are those in which its words were in a request."
    yield Table("Signals", ["Column", "Holds", "Cases", "Sent to", "Tested by"], rows, note)
    audit = trial["audit"]
    rows = [["One case", "1", *_amounts(trial["case"])], ["The audit", count(audit["runs"]), *_amounts(audit)]]
    note = (
        f"The audit runs {counted(audit['cases'], 'case')} and their twins. A call that twins share is paid for "
        "once, so it should cost less than this. Calls that the application makes as it starts are not counted."
    )
    yield Table("Cost", ["", "Runs", "Calls", "Input tokens", "Output tokens", "Cost"], rows, note)
    yield Heading("Notes")
    yield Bullets(trial["notes"])


def _amounts(row: Mapping[str, Any]) -> list[str]:
    tokens = ("unknown" if row[key] is None else count(round(row[key])) for key in ("input_tokens", "output_tokens"))
    cost = f"${row['cost']:.4f}" if 0 < (row["cost"] or 0) < 1 else money(row["cost"])
    return [f"{row['calls']:,.1f}".removesuffix(".0"), *tokens, cost]
