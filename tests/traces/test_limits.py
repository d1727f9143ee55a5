"""What is past a limit is refused with the cause, within a gigabyte and ten seconds of CPU time."""

import json
import subprocess
import sys
from itertools import pairwise

import pyarrow as pa
import pytest

from fairpanel.errors import InputError
from fairpanel.traces import patterns
from tests.traces import recording as made
from tests.traces.commands import convert, traces
from tests.traces.recording import Turn, batch, lines, otlp, otlp_spans, save

UNDER_A_CAP = """
import resource, fairpanel.cli
resource.setrlimit(resource.RLIMIT_DATA, (10**9, 10**9))
resource.setrlimit(resource.RLIMIT_CPU, (10, 10))
fairpanel.cli.main()
"""
TURN = Turn("1", "risk", "DECISION: GRANT")
ANSWER = ("--answer", r"re:DECISION: (\w+)")
ENDLESS = r"((?:\w|\w\w| )+)\d"


def refusal_under_a_cap(*arguments):
    done = subprocess.run([sys.executable, "-c", UNDER_A_CAP, "traces", *arguments], capture_output=True, text=True)
    assert done.returncode == 2, done.stderr
    return " ".join(done.stderr.split())


def bomb(byte):
    """Six gigabytes."""
    return pa.compress(byte * 10**7, "zstd", asbytes=True) * 600


def test_a_batch_that_unpacks_to_gigabytes_is_refused():
    assert "batch 1: it unpacks to over 200 MB, the limit" in refusal_under_a_cap(save(made.framed([bomb(b"\0")])))


def test_a_file_that_unpacks_to_gigabytes_of_short_lines_is_refused():
    content = pa.compress(lines(otlp([TURN])).encode(), "zstd", asbytes=True) + bomb(b"\n")
    assert "unpacks to over 1,000 times its size" in refusal_under_a_cap(save(content))


def test_a_pattern_that_would_never_end_is_refused():
    path = save(otlp([Turn("1", "risk", "The income is sound " * 20)]))
    said = refusal_under_a_cap(path, "--answer", f"re:{ENDLESS}")
    assert f'"{ENDLESS}" ran for 2 seconds, the limit' in said


@pytest.mark.parametrize("flags", [("--case", f"re:{ENDLESS}"), ("--agent", f"risk={ENDLESS}")])
def test_every_flag_that_takes_a_pattern_has_the_limit(monkeypatch, flags):
    monkeypatch.setattr(patterns, "MOST_SECONDS", 0.05)
    prose = "The income is sound " * 20
    with pytest.raises(InputError, match="put no repeat inside another"):
        traces(save(otlp([Turn("A", "risk", "yes", prompt=prose, instructions=prose)])), *flags)


def test_nested_repeats_that_can_be_matched_are_matched():
    turns = [Turn("1", "risk", "Grant VERDICT"), Turn("2", "risk", "The income is sound. " * 20)]
    _, log = convert(save(otlp(turns)), answers=("--answer", r"re:((?:\w+[ .]*)+) VERDICT"))
    assert [row["decision"] for row in log.values()] == ["Grant", None]


def test_a_pattern_whose_counts_would_fill_the_memory_is_refused():
    with pytest.raises(InputError, match="repeats over 100,000 times"):
        traces("traces.jsonl", "--answer", "re:((a{900}){900}){900}")


@pytest.mark.parametrize("start", ["{", "{\n"], ids=["line", "indented"])
def test_a_record_over_the_limit_is_refused_whatever_characters_it_holds(start):
    content = pa.compress(f'{start}"a": "\N{GRINNING FACE}'.encode(), "zstd", asbytes=True)
    content += pa.compress(b"x" * 10**7, "zstd", asbytes=True) * 20
    assert "line 1: this record is over 200 MB, the limit" in refusal_under_a_cap(save(content))


def deep(depth):
    return '{"a":' * depth + '"DECISION: REFUSE"' + "}" * depth


def with_field(name, text):
    runs = made.langsmith([TURN])
    runs[0][name] = "HERE"
    return save(lines(runs).replace('"HERE"', text).encode())


@pytest.mark.parametrize("depth", [201, 500, 900, 950, 990, 1000, 50_000])
def test_json_that_is_nested_too_deeply_is_refused_in_a_record_or_in_a_string(depth):
    for name in ("inputs", "outputs", "extra"):
        with pytest.raises(InputError, match="line 1: this record is nested over 200 deep"):
            traces(with_field(name, deep(depth)))
    with pytest.raises(InputError, match="JSON nested over 200 deep"):
        convert(with_field("outputs", json.dumps(deep(depth))), case="attr:case_id", answers=ANSWER)
    for name in ("inputs", "extra"):
        assert "GRANT" in traces(with_field(name, json.dumps(deep(depth))))
    assert "GRANT" in traces(save(otlp([TURN, Turn("2", "risk", deep(depth), prompt=deep(depth))])))


def test_json_within_the_limit_is_read():
    _, log = convert(with_field("outputs", deep(199)), case="attr:case_id", answers=ANSWER)
    assert log["1", "risk"]["decision"] == "REFUSE"


def test_an_attributes_name_may_be_of_any_depth_and_hold_any_number():
    names = {"llm.input_messages.2." + "message." * 1000: "x", "llm.input_messages." + "9" * 5000: "x"}
    assert "GRANT" in traces(save(otlp([Turn("1", "risk", TURN.reply, attributes=names)], made.openinference)))


def chain_of_spans(length):
    call, agent, root = otlp_spans([TURN])
    ids = [root["spanId"], *(f"{number:016x}" for number in range(1, length))]
    steps = [root | {"spanId": id, "parentSpanId": parent} for parent, id in pairwise(ids)]
    return save([batch([call, agent | {"parentSpanId": ids[-1]}, root, *steps])])


def test_spans_may_be_nested_as_far_as_the_limit():
    assert convert(chain_of_spans(499), answers=ANSWER)[1]["1", "risk"]["decision"] == "GRANT"
    with pytest.raises(InputError, match="spans are nested over 500 deep"):
        traces(chain_of_spans(950))
