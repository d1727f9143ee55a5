"""Open a file of traces, and hand each of its records to the reader of its format."""

import io
import json
import re
from collections.abc import Callable, Iterator
from itertools import count
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq
from google.protobuf.message import DecodeError

from fairpanel.errors import InputError
from fairpanel.phrases import a_few
from fairpanel.traces import exports, otlp
from fairpanel.traces.records import Span

MAX_RECORD = 200_000_000
"""The size of a line, a JSON document or a Collector's batch, each of which is held in memory whole."""
_FORMATS = "OTLP (JSON or protobuf), or a JSON or Parquet export of Phoenix, MLflow, LangSmith or Langfuse"
_JSON = re.compile(r'\s*(\[\s*[{\]]|\{\s*["}])')
_ZSTD = b"\x28\xb5\x2f\xfd"
_Reader = Callable[[dict[str, Any]], Iterator[Span]]
_READERS: tuple[tuple[set[str], str, _Reader], ...] = (
    ({"resourceSpans"}, "OTLP", otlp.json_spans),
    ({"resourceLogs"}, "OTLP", otlp.json_spans),
    ({"resourceMetrics"}, "OTLP", otlp.json_spans),
    ({"context.span_id"}, "Phoenix", exports.phoenix_spans),
    ({"info", "data"}, "MLflow 3", exports.mlflow_spans),
    ({"run_type"}, "LangSmith", exports.langsmith_spans),
    ({"trace_id", "type"}, "Langfuse", exports.langfuse_spans),
    ({"traceId", "type"}, "Langfuse", exports.langfuse_spans),
    ({"id", "timestamp", "session_id"}, "Langfuse", exports.langfuse_spans),
    ({"id", "timestamp", "sessionId"}, "Langfuse", exports.langfuse_spans),
)


def read_spans(path: Path) -> Iterator[Span]:
    """The format is told from the content, and compression from the name."""
    try:
        with io.BufferedReader(pa.input_stream(path, compression="detect")) as file:
            start = file.peek(4)
            if start.startswith(b"PAR1"):
                yield from _parquet(path)
            elif len(start) > 4 and start[0] < otlp.RESOURCE_TAG[0] and not _is_json(start):
                yield from _batches(file, str(path))
            else:
                yield from _content(file, start, str(path))
    except FileNotFoundError:
        raise InputError(f"{path}: there is no such file. Check the path.") from None
    except (OSError, pa.ArrowException) as error:
        raise InputError(f"{path}: it could not be read ({error}). Check the path, or copy the file again.") from None


def _is_json(start: bytes) -> bool:
    return bool(_JSON.match(start.decode(json.detect_encoding(start), "replace")))


def _content(file: IO[bytes], start: bytes, source: str) -> Iterator[Span]:
    if _is_json(start):
        yield from _json(io.TextIOWrapper(file, json.detect_encoding(start)), source)
    elif not start.strip():
        raise InputError(f"{source}: it is empty. Check that the application flushed its traces before it ended.")
    elif start.startswith(otlp.RESOURCE_TAG):
        try:
            yield from otlp.protobuf_spans(file)
        except (DecodeError, ValueError, OverflowError, MemoryError):
            raise InputError(f"{source}: this is damaged, cut off, or not OTLP protobuf. Export it again.") from None
    else:
        raise InputError(f"{source}: this is not a file of traces. Give {_FORMATS}. Name a gzip file *.gz.")


def _batches(file: IO[bytes], source: str) -> Iterator[Span]:
    """A Collector's file: each batch follows its length, and may be compressed by itself."""
    for number in count(1):
        if not (length := file.read(4)):
            return
        place = f"{source}, batch {number}"
        size = int.from_bytes(length)
        if size > MAX_RECORD or len(batch := file.read(size)) < size:
            raise InputError(f"{place}: this is damaged, cut off, or not a Collector's file. Export it again.")
        if batch.startswith(_ZSTD):
            batch = pa.input_stream(pa.py_buffer(batch), compression="zstd").read()
        if batch:
            yield from _content(io.BytesIO(batch), batch[:100], place)


def _parquet(path: Path) -> Iterator[Span]:
    with pq.ParquetFile(path) as file:
        rows = (row for batch in file.iter_batches(500) for row in batch.to_pylist(maps_as_pydicts="lossy"))
        for number, row in enumerate(rows, start=1):
            yield from _spans(row, f"{path}, row {number}")


def _json(text: IO[str], source: str) -> Iterator[Span]:
    """One record on each line, or else one indented document."""
    for number in count(1):
        place = f"{source}, line {number}"
        try:
            if not (line := text.readline(MAX_RECORD)):
                return
            if line.strip() in ("{", "[", "[{"):
                line += text.read(MAX_RECORD)
            if len(line) >= MAX_RECORD:
                raise InputError(f"{place}: this record is over {MAX_RECORD // 10**6} MB, the limit. Use JSON Lines.")
            record = json.loads(line.rstrip()) if line.strip() else []
        except UnicodeError:
            raise InputError(f"{source}: the text is not UTF-8. Export it again, or save it as UTF-8.") from None
        except (ValueError, RecursionError) as error:
            raise InputError(
                f"{source}, line {number + getattr(error, 'lineno', 1) - 1}: this is not valid JSON "
                f"({getattr(error, 'msg', error)}). If the file was copied while it was written, copy it again."
            ) from None
        yield from _spans(record, place)


def _spans(record: Any, place: str) -> Iterator[Span]:
    match record:
        case list(records) | {"data": list(records)} | {"runs": list(records)} | {"traces": list(records)}:
            for one in records:
                yield from _spans(one, place)
        case {"object": "trace" | "trace.span"}:
            raise InputError(
                f"{place}: this is the OpenAI Agents SDK's own export, which leaves out the replies of the Responses "
                "API. Record the application as OTLP, with openinference-instrumentation-openai-agents."
            )
        case {"context.span_id": dict()}:
            raise InputError(f'{place}: this data frame is saved by column. Use to_json(orient="records", lines=True).')
        case dict():
            yield from _known_spans(record, place)
        case _:
            raise InputError(f"{place}: this is no span, run or trace. Give {_FORMATS}.")


def _known_spans(record: dict[str, Any], place: str) -> Iterator[Span]:
    for keys, name, reader in _READERS:
        if keys <= record.keys():
            try:
                yield from reader(record)
            except KeyError as error:
                raise InputError(f"{place}: this {name} record lacks {error}. Export all of its fields.") from None
            except (TypeError, ValueError, AttributeError, OverflowError, RecursionError) as error:
                raise InputError(f"{place}: this is not as {name} writes it ({error}). Export it again.") from None
            return
    if record:
        raise InputError(f"{place}: a record with {a_few(list(record))} is no span, run or trace. Give {_FORMATS}.")
