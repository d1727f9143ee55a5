import importlib

import click
import pytest

from fairpanel.cli import COMMANDS
from tests.support.logs import fairpanel

SINGLE = [
    (name, option.opts[0])
    for name in COMMANDS
    for option in importlib.import_module(f"fairpanel.cli.{name}").command.params
    if isinstance(option, click.Option) and not (option.multiple or option.is_flag)
]


@pytest.mark.parametrize(("command", "flag"), SINGLE)
def test_a_flag_that_takes_one_value_is_refused_when_given_two(command, flag):
    done = fairpanel(f"{command} {flag} 1 {flag}=2")
    assert (done.status, done.out) == (2, "")
    assert flag in done.err and '"1" and "2"' in done.err


def test_a_switch_cannot_be_given_both_ways_and_a_repeat_that_agrees_is_no_fault():
    assert "Give it once" in fairpanel("audit log.csv --vote --no-vote").err
    assert "log.csv" in fairpanel("audit log.csv --decision d --group g --favourable 1 --id a --id a").err
    assert ("audit", "--cluster") in SINGLE
