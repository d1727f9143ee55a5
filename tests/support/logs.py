"""Run `fairpanel audit` in this process, through the real entry point, on a log given as text."""

import json
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout
from io import StringIO
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import pytest

from fairpanel.cli import main


class Done(NamedTuple):
    status: int
    out: str
    err: str


def fairpanel(line):
    out, err = StringIO(), StringIO()
    arguments = patch.object(sys, "argv", ["fairpanel", *shlex.split(line)])
    with arguments, redirect_stdout(out), redirect_stderr(err), pytest.raises(SystemExit) as end:
        main()
    return Done(end.value.code, out.getvalue(), err.getvalue())


def write(name, **columns):
    """A CSV file in the current folder. A column is a list, or a string of cells with commas between."""
    cells = [cells.split(",") if isinstance(cells, str) else map(str, cells) for cells in columns.values()]
    Path(name).write_text("".join(",".join(row) + "\n" for row in [columns, *zip(*cells, strict=True)]))


def audited(flags, file="log.csv"):
    done = fairpanel(f"audit {file} {flags} --json")
    assert (done.status, done.err) == (0, "")
    return json.loads(done.out)


def refusal(flags, file="log.csv"):
    done = fairpanel(f"audit {file} {flags}")
    assert (done.status, done.out) == (2, "")
    return done.err


def one(records, **wanted):
    (record,) = (record for record in records if wanted.items() <= record.items())
    return record
