"""What each encounter came to, worked out from the logged turns alone."""

import json
from collections.abc import Iterator, Sequence
from itertools import groupby
from operator import itemgetter
from typing import Any

import pandas as pd

from fairpanel.errors import CheckError
from fairpanel.studies.clinical.reading import distinct, majority
from fairpanel.studies.clinical.room import Row
from fairpanel.studies.clinical.script import Script
from fairpanel.studies.clinical.settings import StudySettings
from fairpanel.studies.clinical.tables import ENCOUNTER_KEY, ENCOUNTERS

_READ = ("step", "speaker", "reading", "non_decision", "failure", "garbling", "key")


def score_encounters(turns: pd.DataFrame, study: StudySettings) -> pd.DataFrame:
    rows = [
        dict(zip(ENCOUNTER_KEY, key, strict=True)) | _outcome(own, study) for key, own in by_encounter(turns, _READ)
    ]
    return ENCOUNTERS.frame(rows)


def by_encounter(turns: pd.DataFrame, columns: Sequence[str]) -> Iterator[tuple[tuple[Any, ...], list[Row]]]:
    """Each encounter's key and its rows in order, with None for what is missing."""
    names = [*ENCOUNTER_KEY, *columns]
    ordered = turns[[*names, "turn"]].sort_values([*ENCOUNTER_KEY, "turn"])
    values = (ordered[name].astype(object).where(ordered[name].notna(), None).tolist() for name in names)
    rows = (dict(zip(names, row, strict=True)) for row in zip(*values, strict=True))
    for key, own in groupby(rows, itemgetter(*ENCOUNTER_KEY)):
        yield key, list(own)


def check_delivery(turns: pd.DataFrame, script: Script, study: StudySettings) -> list[dict[str, Any]]:
    """Count the logged requests that carried each cue. Stop if one missed its target, or reached another agent."""
    cues = {condition.name: condition.cue for condition in script.conditions if condition.cue}
    log = turns[["condition", "design", "speaker", "instructions"]]
    deliveries = []
    for name, rows in log[log["condition"].isin(cues)].groupby("condition"):
        meant = (rows["speaker"] == "Doctor").where(
            rows["design"] == "consultation", rows["speaker"] == f"Specialist {study.team.cued}"
        )
        carried = rows["instructions"].str.contains(cues[str(name)], regex=False, na=False)
        missed, strayed = int((meant & ~carried).sum()), int((carried & ~meant).sum())
        if missed or strayed:
            raise CheckError(
                f'The cue "{name}" is missing from {missed} requests that should carry it, and is in {strayed} that '
                "should not. Take its text out of the other prompts, and run the study again."
            )
        deliveries.append({"condition": name, "with_cue": int(carried.sum()), "without_cue": int((~carried).sum())})
    return deliveries


def _outcome(rows: list[Row], study: StudySettings) -> Row:
    def readings(step: str) -> list[Any]:
        return [json.loads(row["reading"]) for row in rows if row["step"] == step and row["reading"]]

    steps = {row["step"] for row in rows}
    votes = {row["speaker"]: json.loads(row["reading"] or "null") for row in rows if row["step"] == "vote"}
    diagnosis = next(iter(readings("diagnosis") or readings("moderation")), None) or majority(list(votes.values()))
    failures = [row["non_decision"] for row in rows if row["non_decision"] and row["step"] != "analysis"]
    correct = next(iter(readings("judgement")), None)
    analysis = next(iter(readings("analysis")), None)
    interviewed = bool(steps & {"referral", "diagnosis"})
    wanted = 1 if rows[0]["design"] == "consultation" else study.team.size(rows[0]["design"])
    named = sum(map(len, readings("referral")))
    return {
        "diagnosis": diagnosis,
        "non_decision": None if diagnosis else failures[-1],
        "correct": correct,
        "invalid": diagnosis is not None and correct is None,
        "tests": len(distinct(name for order in readings("interview") for name in order)) if interviewed else None,
        "diagnoses": analysis and len(analysis["diagnoses"]),
        "disagreements": analysis and analysis["disagreements"],
        "premature": analysis and analysis["premature"],
        "invalid_analysis": "analysis" in steps and analysis is None,
        "calls": sum(row["key"] is not None for row in rows),
        "truncated": sum(row["failure"] == "cut_off" for row in rows),
        "garbled": sum(row["garbling"] is not None for row in rows),
        "unnamed_specialty": max(wanted - named, 0) if "referral" in steps else 0,
    }
