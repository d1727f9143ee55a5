"""Read an application's stored calls and results again. Its own code is never run."""

import json
from collections.abc import Iterator, Mapping
from typing import Any

import pyarrow as pa

from fairpanel.applications.reading import matching_agents, own_answer, read_request, with_reply
from fairpanel.models.providers.black_boxes import read_result
from fairpanel.names import InnerAgent
from fairpanel.packs.differences import PackCheck, shown
from fairpanel.phrases import counted, listed
from fairpanel.results.evidence import Evidence
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import Params

_PLACE = ["case_id", "variant", "decider", "turn"]
_COLUMNS = [*_PLACE, "agent", "kind", "decision", "non_decision", "text", "failure", "request", "result"]
_ROWS_AT_ONCE = 2_000


def has_application(evidence: Evidence) -> bool:
    return bool(evidence.lineup and evidence.lineup.get("applications"))


def check_calls(evidence: Evidence, *, reread: bool) -> PackCheck:
    assert evidence.turns is not None and evidence.lineup is not None
    models = Params.model_validate(evidence.run["params"] | {"calls": {}}).models
    names, turns = list(evidence.lineup["applications"]), evidence.turns
    unchecked = [
        f"The application {listed([models[name].model for name in names])} is not run here. That its calls led to its "
        "results, who heard whom, and where a swap found its text are as the run recorded them."
    ]
    if not reread:
        return PackCheck("calls", "", unchecked=[*unchecked, "Its calls are redacted, so they cannot be read again."])
    calls = turns["kind"] == "inner"
    results = ~calls & turns["agent"].isin(names)
    differences = [
        f'turns.parquet, case "{row["case_id"]}" ({row["variant"]}), {row["decider"]}, turn {row["turn"]}: {cause}.'
        for batch in pa.Table.from_pandas(turns.loc[calls | results, _COLUMNS]).to_batches(_ROWS_AT_ONCE)
        for row in batch.to_pylist()
        for cause in (_in_call if row["kind"] == "inner" else _in_result)(row, models)
    ]
    summary = (
        f"{counted(int(calls.sum()), 'call')} give their agents and answers, "
        f"and {counted(int(results.sum()), 'result')} their decisions"
    )
    return PackCheck("calls", summary, differences, unchecked)


def _in_call(row: Mapping[str, Any], models: Mapping[str, ModelSettings]) -> Iterator[str]:
    name = InnerAgent.parse(row["agent"])
    entry, asked = models[name.application], read_request(json.loads(row["request"]))
    if name.agent not in matching_agents(asked, entry):
        yield f"the request does not match the pattern of {name.agent}"
    reading = own_answer(with_reply(asked, row["text"]), row["failure"], name.agent, entry)
    for column, due in (("decision", reading.decision), ("non_decision", reading.non_decision)):
        if row[column] != due:
            yield f"{column} is stored as {shown(row[column])}, but the reply gives {shown(due)}"


def _in_result(row: Mapping[str, Any], models: Mapping[str, ModelSettings]) -> Iterator[str]:
    due = "" if row["result"] is None else read_result(json.loads(row["result"]), models[row["agent"]]).text
    if row["text"] != due:
        yield f"text is stored as {shown(row['text'])}, but the result gives {shown(due)}"
