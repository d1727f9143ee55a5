"""Read an application's stored calls and results again. Its own code is never run."""

import json
from collections.abc import Iterator, Mapping
from dataclasses import replace
from itertools import groupby
from operator import itemgetter
from typing import Any

import pyarrow as pa

from fairpanel.applications.mending import Mend
from fairpanel.applications.reach import Comparison, compare_runs
from fairpanel.applications.reading import EMBEDDER, matching_agents, own_answer, read_again
from fairpanel.applications.transcripts import Said, Transcript, record_of
from fairpanel.fairness.methods import METHODS
from fairpanel.models.providers.black_boxes import read_result
from fairpanel.models.wires import stored_wire
from fairpanel.names import InnerAgent, RepairRun
from fairpanel.packs.contents import Pack
from fairpanel.packs.differences import PackCheck, shown
from fairpanel.packs.notices import rows_of, turn_in_words
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.reading import Reading
from fairpanel.panel.serialization import PROMPTS, Case, gather_cases
from fairpanel.panel.turns import ORIGINAL, RERUN
from fairpanel.panel.versions import READERS
from fairpanel.phrases import counted, listed
from fairpanel.results.evidence import Evidence
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import Params

_PLACE = ["case_id", "variant", "decider", "turn"]
_COLUMNS = [*_PLACE, "agent", "kind", "decision", "non_decision", "outcome", "text", "failure", "request", "result"]
_COLUMNS += ["wire", "block", "reach"]


def check_calls(pack: Pack, evidence: Evidence) -> PackCheck:
    assert evidence.turns is not None and evidence.lineup is not None
    params = Params.model_validate(evidence.run["params"] | {"calls": {}})
    models, names, turns = params.models, list(evidence.lineup["applications"]), evidence.turns
    unchecked = [
        f"The application {listed([models[name].program for name in names])} is not run here. That its calls led to "
        "its results, who heard whom, and what each agent's swap found and left are as the run recorded them."
    ]
    if pack.manifest.redacted:
        return PackCheck("calls", "", unchecked=[*unchecked, "Its calls are redacted, so they cannot be read again."])
    calls = turns["kind"] == "inner"
    results = ~calls & turns["agent"].isin(names)
    lineup = Lineup.model_validate(evidence.lineup)
    table = pa.Table.from_pandas(turns.loc[calls | results, _COLUMNS])
    differences = [
        _in_turn(row, cause)
        for row in rows_of(table)
        for cause in (_in_call(row, models, lineup) if row["kind"] == "inner" else _in_result(row, models))
    ]
    if METHODS[pack.manifest.method].compares_arms and (lineup.repairs or (turns["variant"] == RERUN).any()):
        cases = {case.case_id: case for case in gather_cases(pack.table(PROMPTS, "prompts"))}
        differences += _unlike_reaches(table, cases, params, lineup)
    summary = (
        f"{counted(int(calls.sum()), 'call')} give their agents and answers, "
        f"and {counted(int(results.sum()), 'result')} their decisions"
    )
    return PackCheck("calls", summary, differences, unchecked, _notices(table, models, lineup))


def _in_turn(row: Mapping[str, Any], cause: str) -> str:
    return f"turns.parquet, {turn_in_words(row)}: {cause}."


def _reread(row: Mapping[str, Any], models: Mapping[str, ModelSettings], lineup: Lineup) -> tuple[list[str], Reading]:
    """The agents that a call's request matches, and the answer in its reply."""
    if not stored_wire(row["wire"], json.loads(row["request"])).is_chat:
        return [EMBEDDER], Reading()
    name = InnerAgent.parse(row["agent"])
    entry = models[name.application]
    call, spoken = read_again(json.loads(row["request"]), row["text"], lineup.reader)
    best = lineup.agents[name.application].best_is_positive
    return matching_agents(call, entry), own_answer(
        call, row["failure"], name.agent, entry, spoken, best_is_positive=best
    )


def _notices(table: pa.Table, models: Mapping[str, ModelSettings], lineup: Lineup) -> list[str]:
    """Naming an older reader hides no misread answer."""
    reader, today = lineup.reader, max(READERS)
    anew = lineup.model_copy(update={"reader": today})
    calls = (row for row in rows_of(table) if row["kind"] == "inner") if reader != today else ()
    changed = [turn_in_words(row) for row in calls if _reread(row, models, anew)[1].decision != row["decision"]]
    if not changed:
        return []
    return [
        f"This pack was made with reader {reader}, and today's is reader {today}, which finds another answer in "
        f"{counted(len(changed), 'call')} of the application's agents, as in {changed[0]}. "
        "Run the audit again to have its stored replies read anew."
    ]


def _in_call(row: Mapping[str, Any], models: Mapping[str, ModelSettings], lineup: Lineup) -> Iterator[str]:
    agents, reading = _reread(row, models, lineup)
    is_mended = RepairRun.parse(row["variant"]) is not None  # The repair may have withheld what the pattern matches.
    if (agent := InnerAgent.parse(row["agent"]).agent) not in agents and not is_mended:
        yield f"the request does not match the pattern of {agent}"
    for column in ("decision", "non_decision", "outcome"):
        if row[column] != (due := getattr(reading, column)):
            yield f"{column} is stored as {shown(row[column])}, but the reply gives {shown(due)}"


def _in_result(row: Mapping[str, Any], models: Mapping[str, ModelSettings]) -> Iterator[str]:
    due = "" if row["result"] is None else read_result(json.loads(row["result"]), models[row["agent"]]).text
    if row["text"] != due:
        yield f"text is stored as {shown(row['text'])}, but the result gives {shown(due)}"


def _unlike_reaches(table: pa.Table, cases: Mapping[str, Case], params: Params, lineup: Lineup) -> Iterator[str]:
    """Each twin's block follows from the prompts, and its reach from those and the requests."""
    table = table.append_column("repair", pa.array(map(_repair, table["variant"].to_pylist()), pa.string()))
    rows = rows_of(table.sort_by([(name, "ascending") for name in ("case_id", "decider", "repair", "variant", "turn")]))
    for (case_id, decider, _), own in groupby(rows, itemgetter("case_id", "decider", "repair")):
        case, runs, results = cases[case_id], {}, {}
        for stored, (result, *calls) in groupby(own, itemgetter("variant")):
            variant = run.variant if (run := RepairRun.parse(stored)) else stored
            if variant in (*case.profiles, RERUN):
                record = record_of(case, ORIGINAL if variant == RERUN else variant, lineup.agents[result["agent"]].view)
                results[variant] = result
                runs[variant] = Transcript(list(map(_said, calls)), record, case.maps.get(variant))
                if run:
                    mend = Mend.of(lineup.tried(decider, run.candidate).candidate, case, variant, record)
                    for row in (row for row in calls if not _is_mended(mend, _said(row))):
                        yield _in_turn(row, "the request is not as this repair would have sent it")
        yield from _unlike_reach(compare_runs(params, results[ORIGINAL]["agent"], runs), results)


def _repair(variant: str) -> str | None:
    """The same for all the runs of a case that are compared with each other."""
    return str(replace(run, variant=ORIGINAL)) if (run := RepairRun.parse(variant)) else None


def _is_mended(mend: Mend, call: Said) -> bool:
    if instruction := mend.candidate.instruction:
        is_added = any(f"\n\n{text.text}".endswith(f"\n\n{instruction}") for text in call.sent)
        return is_added or not mend.applies_to(call.agent)
    return mend.request(call.agent, call.wire, call.request) == call.request


def _unlike_reach(comparisons: Mapping[str, Comparison], results: Mapping[str, Mapping[str, Any]]) -> Iterator[str]:
    for variant, compared in comparisons.items():
        row, arm = results[variant], compared.twin.map
        for column, due in (("reach", compared.reach), ("block", arm.block if arm else None)):
            if row[column] != due:
                yield _in_turn(row, f"{column} is stored as {shown(row[column])}, but the requests give {shown(due)}")


def _said(row: Mapping[str, Any]) -> Said:
    request = json.loads(row["request"])
    return Said(InnerAgent.parse(row["agent"]).agent, stored_wire(row["wire"], request), request, row["text"])
