"""Run the commands as a user does, without starting a process."""

import shlex

import pyarrow.parquet as pq
from click.testing import CliRunner

from fairpanel.cli.traces import command

ANSWERS = ("--answer", r"re:DECISION: (\w+)", "--answer", "supervisor=json:decision")


def traces(*arguments):
    result = CliRunner().invoke(command, list(map(str, arguments)), catch_exceptions=False, color=True)
    assert result.exit_code == 0, result.output
    return result.output


def printed(output, name):
    """The arguments of the one command that the output tells the user to run."""
    (line,) = [line for line in output.splitlines() if line.startswith(f"  fairpanel {name} ")]
    return shlex.split(line)[2:]


def read_log(path="decisions.parquet"):
    rows = pq.read_table(path).to_pylist()
    log = {(row["case_id"], row["decider"]): row for row in rows}
    assert len(log) == len(rows)
    return log


def follow_advice(*arguments):
    """Run bare, then run what it prints. Gives the second output and the log."""
    advice = printed(traces(*arguments), "traces")
    return traces(*advice), read_log(advice[-1])


def decisions(log):
    return {key: row["decision"] and row["decision"].lower() for key, row in log.items()}


def convert(*arguments, case="attr:gen_ai.conversation.id", answers=ANSWERS):
    """Gives the output and the log."""
    output = traces(*arguments, "--case", case, *answers, "--out", "decisions.parquet")
    return output, read_log()
