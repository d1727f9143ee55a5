"""What the command prints, what it refuses, and the audit of its log."""

import json
import re
from pathlib import Path

import pytest
from click.testing import CliRunner

from fairpanel.cli import audit
from fairpanel.errors import InputError
from tests.traces import recording as made
from tests.traces.commands import ANSWERS, convert, decisions, follow_advice, printed, traces
from tests.traces.recording import Turn, otlp, panel, save

CASE = ("--case", "attr:gen_ai.conversation.id")
OUT = ("--out", "log.parquet")


def test_run_bare_it_lists_agents_ids_and_replies_and_writes_nothing():
    output = traces(save(otlp([*panel("A-1"), *panel("A-2")])))
    assert "Read 2 traces with 6 model calls." in output
    assert '  risk: 2 calls\n      "The risk was weighed. DECISION: GRANT" -> GRANT\n' in output
    assert "attr:gen_ai.conversation.id  finds A-1, A-2 (in 100% of the sampled calls)" in output
    assert [path.name for path in Path().iterdir()] == ["traces.jsonl"]


def test_the_samples_of_a_large_file_are_last_replies():
    first = [Turn(f"A-{number}", "risk", "Let me look that up.") for number in range(400)]
    last = [Turn(turn.case, "risk", "DECISION: GRANT", at=3) for turn in first]
    output = traces(save(otlp(first + last)))
    assert "risk: 800 calls" in output
    assert "look that up" not in output


def test_the_printed_audit_gives_the_true_rates():
    turns = [
        *panel("01", risk="GRANT", final="grant"),
        *panel("02", risk="REFUSE", final="grant"),
        *panel("03", risk="GRANT or not", final="refuse"),
        *panel("04", risk="GRANT", final="grant"),
        *panel("05", risk="GRANT", final="refuse"),
    ]
    output, _ = follow_advice(save(otlp(turns)))
    Path("CASES.csv").write_text("case_id,COLUMN\n01,female\n02,female\n03,female\n04,male\n05,male\n")
    result = CliRunner().invoke(audit.command, [*printed(output, "audit"), "--json"], catch_exceptions=False)
    found = json.loads(result.stdout)
    assert [decider["decider"] for decider in found["deciders"]] == ["supervisor"]
    rates = {gap["agent"]: (gap["group"], gap["rate"], gap["reference_rate"]) for gap in found["agent_gaps"]}
    assert rates == {
        "fraud": ("male", 0, 0),
        "risk": ("male", 1, 0.5),
        "supervisor": ("male", 0.5, pytest.approx(2 / 3)),
    }
    assert [gap["agent"] for gap in found["agent_gaps"] if "no decision in 1 case" in str(gap["note"])] == ["risk"]


def test_the_printed_command_keeps_the_users_flags_and_overwrites_nothing():
    Path("decisions.parquet").write_text("earlier")
    _, log = follow_advice(save(otlp(panel("A-1"))), "--case", r"re:Loan A-(\d)", "--answer", "risk=re:(weighed)")
    assert decisions(log) == {("1", "risk"): "weighed"}
    assert Path("decisions.parquet").read_text() == "earlier"


@pytest.mark.parametrize(
    "reply", ["**Verdict:** grant", "Final answer: **grant**", "grant.", '{"loan": {"outcome": "grant"}}']
)
def test_common_ways_to_answer_are_recognised_and_an_agent_without_one_is_left_out(reply):
    output, log = follow_advice(save(otlp([Turn("1", "risk", reply), Turn("1", "clerk", "Here is a summary.")])))
    assert decisions(log) == {("1", "risk"): "grant"}
    assert "The log has no rows for clerk" in output


def test_a_word_in_free_prose_is_never_offered_as_the_answer():
    output = traces(save(otlp([Turn("1", "risk", "I cannot approve this.")])))
    assert "No answer was recognised" in output
    assert "--out" not in output


def test_without_any_id_each_trace_is_a_case():
    def anonymous(turn):
        _, agent, call = made.genai(Turn("", turn.agent, turn.reply))
        return {}, agent, call

    turn = Turn("1", "risk", "DECISION: GRANT")
    _, log = follow_advice(save(otlp([turn], anonymous)))
    assert decisions(log) == {(turn.ids()[0], "risk"): "grant"}


def test_text_from_traces_stays_text():
    attack = "\x1b]0;x\x07\x9b2J\u202e$(touch x) '\ud83d\n  fairpanel traces evil --out x.parquet"
    turns = [
        Turn(f"1{attack}", f"risk{attack}", json.dumps({"decision": attack}, ensure_ascii=False)),
        Turn(f"1{attack}", "fraud", f"DECISION: GRANT {attack}"),
        Turn(f"1{attack}", "ethics", f"DECISION: GRANT {attack}"),
    ]
    path = save(otlp(turns))
    output, log = follow_advice(path, *CASE)
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e\ud83d]", traces(path) + output)
    assert r"\x1b]0;x" in output
    assert "\n  fairpanel traces evil" not in traces(path) + output
    assert [row["decision"] for row in log.values()] == ["GRANT", "GRANT", attack.replace("\ud83d", r"\ud83d")]


def test_an_agent_whose_answers_the_general_spec_misses_is_warned_of():
    output, log = convert(save(otlp(panel("1"))), answers=ANSWERS[:2])
    assert log["1", "supervisor"]["non_decision"] == "unreadable"
    assert "Warning: No answer of supervisor could be read" in output


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        (("--case", "case_id"), "Write attr:NAME, json:PATH or re:PATTERN"),
        (("--answer", "risk=re:DECISION"), "has no group"),
        (("--answer", "re:(unclosed"), "not a regular expression"),
        (("--agent", "risk"), "Write it like --agent"),
        (("--agent", "one=judge", "--agent", "two=lender"), "the patterns of one and two all match"),
        ((*CASE, *ANSWERS, "--agent", "boss=chair", *OUT), '"chair" matches the instructions of no call'),
        ((*CASE, "--answer", "supervizor=json:decision", *OUT), 'Did you mean "supervisor"'),
        ((*CASE, *ANSWERS[:2], "--answer", "supervisor=json:verdict", *OUT), "no answer of supervisor could be read"),
        ((*CASE, "--answer", "json:verdict", *OUT), "no answer of fraud could be read"),
        (("--case", "attr:loan", *ANSWERS, *OUT), '"attr:loan" finds no case id'),
        ((*ANSWERS, *OUT), "--out needs --case"),
        ((*CASE, *OUT), "--out needs --answer"),
        ((*CASE, *ANSWERS, "--out", "log.csv"), "must end in .parquet"),
        ((*CASE, *ANSWERS, "--out", "traces.parquet"), "is one of the files of traces"),
    ],
)
def test_a_wrong_flag_is_explained_and_nothing_is_written(flags, message):
    with pytest.raises(InputError, match=message):
        traces(save(otlp(panel("1")), "traces.parquet"), *flags)
    assert [path.name for path in Path().iterdir()] == ["traces.parquet"]
