"""A file of traces, through the bare command and then into a log."""

import gzip
import json
import tempfile
from contextlib import suppress
from pathlib import Path

import pandas as pd
import pyarrow as pa

from fairpanel.errors import InputError
from fairpanel.traces.log import write_log
from fairpanel.traces.specs import read_options
from fairpanel.traces.survey import survey
from fairpanel.traces.wording import describe_conversion, describe_survey
from fairpanel.workspace.terminal import plain
from tests.traces import recording as made

WORDS = (
    *("role", "content", "parts", "text", "type", "message", "choices", "output", "candidates", "generations"),
    *("tool_calls", "toolUse", "function", "arguments", "additional_kwargs", "finish_reason", "stop_reason", "length"),
    *("reasoning", "thinking", "refusal", "response_metadata", "block_reason", "config", "system", "assistant"),
    *("data", "meta", "cursor", "page", "totalPages", "trace", "observations", "child_runs", "batches", "attributes"),
    *("metadata", "case_id", "events", "flags", "kvlistValue", "arrayValue", "gen_ai.choice", "<think>", "</think>"),
)
_ANSWERS = [r"re:DECISION: (\w+)", "json:decision"]
_TURNS = made.panel("A-1")[1:]


def seeds() -> list[bytes]:
    conventions = [made.otlp(_TURNS, convention) for convention in (made.genai, made.openinference, made.openllmetry)]
    with_logs = made.otlp(_TURNS, made.without_content) + made.log_records(_TURNS, older=True)
    exports = [export(_TURNS) for export in (made.phoenix, made.mlflow, made.langsmith, made.langfuse)]
    page = {"data": made.langfuse(_TURNS), "meta": {"page": 1, "totalPages": 1}}
    messages = [made.protobuf(record) for record in with_logs]
    return [
        *(made.lines(records).encode() for records in (*conventions, with_logs, *exports, [page])),
        json.dumps(page, indent=1).encode(),
        b"".join(messages),
        made.framed(pa.compress(message, "zstd", asbytes=True) for message in messages),
        gzip.compress(made.lines(conventions[0]).encode(), mtime=0),
        pd.DataFrame(made.phoenix(_TURNS)).to_parquet(compression=None),
    ]


def run(data: bytes) -> None:
    with tempfile.TemporaryDirectory() as folder, suppress(InputError):
        path = Path(folder, "traces")
        path.write_bytes(data)
        found = survey([path], read_options(None, [], []))
        plain("\n".join(describe_survey(found))).encode()
        out = Path(folder, "log.parquet")
        conversion = write_log([path], read_options(str(found.options.case), _ANSWERS, []), out)
        plain("\n".join(describe_conversion(conversion, out))).encode()
