"""Damage a pack at any of its layers. `choose(n)` gives a number under n, from a fuzzer or from seeded dice."""

import io
import json
from pathlib import Path

import pyarrow as pa
import pyarrow.parquet as pq

from tests.packs.making import Files, run_command

KEPT = Path(__file__).parents[1] / "fixtures" / "packs"
PACKS = [KEPT / "log.zip", *sorted(KEPT.glob("method-2/*.zip"))]
VALUES = [
    *(None, True, 0, -1, 2, 0.5, 10**9, 10**30, 1e308, -1e308),
    *("", "x", "a/b", "a*b", "\ud800", "\x1b[2J\0", "x" * 5000),
    *([], [None], [[]], ["x"] * 3, {}, {"": None}, json.loads("[" * 90 + "]" * 90)),
]
TYPES = [pa.string(), pa.binary(), pa.int8(), pa.float64(), pa.bool_(), pa.timestamp("s"), pa.list_(pa.int8())]


def pick(choose, options):
    options = list(options)
    return options[choose(len(options))]


def damaged_bytes(content, choose):
    """Half of the changes are near the end, where a zip file and Parquet keep their directories."""
    content = bytearray(content)
    for _ in range(1 + choose(3)):
        place = len(content) - 1 - choose(min(len(content), pick(choose, [2000, 10**9])))
        content[place : place + pick(choose, [1, 1, 1, 4])] = pick(choose, [bytes([choose(256)]), b"\xff\xff\xff\x7f"])
    return bytes(content)


def damaged_json(content, choose):
    data = holder = json.loads(content)
    while True:
        key = pick(choose, holder if isinstance(holder, dict) else range(len(holder)))
        if not (holder[key] and isinstance(holder[key], dict | list) and choose(5)):
            break
        holder = holder[key]
    if choose(5):
        holder[key] = pick(choose, VALUES)
    else:
        del holder[key]
    return json.dumps(data).encode()


def damaged_table(content, choose):
    table = pq.read_table(io.BytesIO(content))
    place, rows = choose(table.num_columns), len(table)
    name, column = table.column_names[place], table.column(place)

    def with_a_cell():
        cells = column.to_pylist()
        cells[choose(rows)] = pick(choose, [*VALUES, float("nan"), float("inf"), cells[0]])
        return table.set_column(place, name, pa.array(cells, column.type))

    changes = [
        with_a_cell,
        lambda: table.remove_column(place),
        lambda: table.append_column(pick(choose, [name, "", "fairpanel.weight", "fairpanel.control.x"]), column),
        lambda: table.set_column(place, name, column.cast(pick(choose, TYPES), safe=False)),
        lambda: table.set_column(place, name, pa.array([pick(choose, VALUES)] * rows)),
        lambda: table.slice(0, pick(choose, [0, 1, rows // 2])),
        lambda: pa.concat_tables([table, table.slice(0, 1)]),
        lambda: table.replace_schema_metadata({"pandas": damaged_json(table.schema.metadata[b"pandas"], choose)}),
    ]
    try:
        table = pick(choose, changes)()
        pq.write_table(table, sink := io.BytesIO())
    except (pa.ArrowException, TypeError, ValueError, OverflowError, IndexError):  # Arrow cannot hold that change.
        return damaged_bytes(content, choose)
    return sink.getvalue()


def write_damaged(path, choose, packs=PACKS):
    """A changed file gets its new hash in the manifest, so that the checks behind the hashes are reached."""
    original = pick(choose, packs)
    layer = pick(choose, ["zip", "bytes", "json", "json", "table", "table"])
    if layer == "zip":
        path.write_bytes(damaged_bytes(original.read_bytes(), choose))
        return
    files = Files.of(original)
    suffix = {"json": ".json", "table": ".parquet", "bytes": (".json", ".parquet", "rates.csv")}[layer]
    name = pick(choose, (name for name in files if name.endswith(suffix)))
    files[name] = {"json": damaged_json, "table": damaged_table, "bytes": damaged_bytes}[layer](files[name], choose)
    files.write(path, rehash=name != "manifest.json")


def check_verify(path):
    """Whatever the pack holds, the command ends with a result or with one of our messages."""
    done = run_command("verify", path)
    assert done.returncode in (0, 2, 3), done.stderr
    assert "MemoryError" not in done.stdout, done.stdout
    assert done.returncode == 0 or done.stderr
    (done.stdout + done.stderr).encode()
    return done
