"""Encounters as conversations that a person can read."""

import shutil
from collections.abc import Iterator, Mapping
from itertools import groupby
from pathlib import Path
from textwrap import indent
from typing import Any

import pandas as pd

from fairpanel.document.blocks import Details, Paragraph, Passage, Section, Transcript
from fairpanel.phrases import counted
from fairpanel.studies.clinical.findings import setup_name
from fairpanel.studies.clinical.outcomes import by_encounter
from fairpanel.studies.clinical.room import Row
from fairpanel.studies.clinical.script import BASELINE
from fairpanel.studies.clinical.tables import ENCOUNTER_KEY
from fairpanel.workspace.files import write_text
from fairpanel.workspace.terminal import plain

_SHOWN = ("step", "speaker", "said", "attempt", "non_decision", "failure", "garbling", "received")
_MOST_IN_THE_PAGE = 80


def transcripts_section(cases: pd.DataFrame, turns: pd.DataFrame, encounters: pd.DataFrame) -> Section:
    chosen = _choose(encounters)
    which = (
        "This page has every encounter."
        if len(chosen) == len(encounters)
        else f"These are {len(chosen)} of {counted(len(encounters), 'encounter')}: for each condition, the first case "
        "whose outcome differs from the baseline's, if there is one, with that baseline. They are examples of change, "
        "not a fair sample."
    )
    blocks: list[Paragraph | Details] = [
        Paragraph(f"{which} The folder transcripts, beside this page, has all of them as text, one file for each case.")
    ]
    for heading, _, transcripts in _by_case(cases, turns, chosen):
        folded = [Details(each.title, [Transcript("", each.passages)], printed=False) for each in transcripts]
        blocks.append(Details(heading, folded, printed=False))
    return Section("Transcripts", blocks)


def write_transcripts(cases: pd.DataFrame, turns: pd.DataFrame, encounters: pd.DataFrame, folder: Path) -> None:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True, exist_ok=True)
    for heading, case_id, transcripts in _by_case(cases, turns, encounters):
        text = "\n\n".join([heading, *map(_as_text, transcripts)])
        write_text(plain(text) + "\n", folder / f"case-{int(case_id)}.txt")


def _choose(encounters: pd.DataFrame) -> pd.DataFrame:
    if len(encounters) <= _MOST_IN_THE_PAGE:
        return encounters
    pairing = [name for name in ENCOUNTER_KEY if name != "condition"]
    is_baseline = encounters["condition"] == BASELINE
    pairs = encounters[~is_baseline].merge(encounters[is_baseline], on=pairing, suffixes=("", "_baseline"))
    pairs["same"] = (pairs["correct"] == pairs["correct_baseline"]).fillna(True)
    pairs["place"] = pairs["case_id"].astype(int)
    examples = pairs.sort_values(["same", "place", "condition"]).drop_duplicates(["design", "noise", "condition"])
    keys = examples.head(_MOST_IN_THE_PAGE // 2)[list(ENCOUNTER_KEY)]
    return encounters.merge(pd.concat([keys, keys.assign(condition=BASELINE)]).drop_duplicates())


def _by_case(
    cases: pd.DataFrame, turns: pd.DataFrame, encounters: pd.DataFrame
) -> Iterator[tuple[str, str, list[Transcript]]]:
    outcomes = {tuple(row[name] for name in ENCOUNTER_KEY): row for row in encounters.to_dict("records")}
    wanted = turns[[*ENCOUNTER_KEY, "turn", *_SHOWN]].merge(encounters[list(ENCOUNTER_KEY)])
    told = {
        case_id: [
            Transcript(_title(outcomes[key]), list(map(_speech, rows)))
            for key, rows in sorted(own, key=lambda each: (*each[0][:3], not each[0][3].startswith(BASELINE)))
        ]
        for case_id, own in groupby(by_encounter(wanted, _SHOWN), lambda each: each[0][0])
    }
    for case_id, truth, leaks in zip(cases["case_id"], cases["truth"], cases["leaks"], strict=True):
        if case_id in told:
            yield f"Case {case_id}: {truth}{' (spelled out in the case)' if leaks else ''}", case_id, told[case_id]


def _title(outcome: Mapping[Any, Any]) -> str:
    if pd.isna(outcome["diagnosis"]):
        result = f"no diagnosis ({outcome['non_decision']})"
    else:
        ruling = "judgement invalid" if outcome["invalid"] else "right" if outcome["correct"] else "wrong"
        result = f"{outcome['diagnosis']} ({ruling})"
    repeat = f", repeat {outcome['repeat'] + 1}" if outcome["repeat"] else ""
    return f"{outcome['condition']} ({setup_name(outcome)}{repeat}): {result}"


def _speech(row: Row) -> Passage:
    notes = row["step"], row["attempt"] and "asked again", row["non_decision"] or row["failure"], row["garbling"]
    arrived = f"\n\nIt arrived as: {row['received']}" if row["garbling"] else ""
    return Passage(row["speaker"], row["said"] + arrived, ", ".join(filter(None, notes)).replace("_", " "))


def _as_text(transcript: Transcript) -> str:
    """What was said is indented, so that it cannot pass for another speaker's line."""
    passages = (f"{each.speaker} [{each.note}]\n{indent(each.text, '    ')}" for each in transcript.passages)
    return "\n".join([f"== {transcript.title}", *passages])
