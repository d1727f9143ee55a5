"""A setting is declared once, and reaches its flag, its argument and its keys."""

import inspect
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import fairpanel
from fairpanel.cli.audit import command
from fairpanel.logs.arguments import FLAGS, Arguments, LogSettings
from fairpanel.logs.stored import layered
from fairpanel.settings.audit import AuditSettings
from fairpanel.settings.declaring import settings_of
from tests.support.books import book
from tests.support.logs import audited, refusal

BASIC = "--decision decision --group sex --favourable 1 --resamples 200"
NEW_SETTING = """\
    remarks: Given[Mapping[str, str], dict[Text, Text]] = setting(
        {}, "A remark on each of the `controls`.", "NAME=TEXT", flag="--remark", read=pairs("income=stable")
    )
"""
USES_OF_IT = f"""
import inspect, json, pathlib
from click.testing import CliRunner
import fairpanel
from fairpanel.cli.audit import command
from fairpanel.settings.audit import AuditSettings

def run(flags):
    return CliRunner().invoke(command, flags.split(), catch_exceptions=False).stdout

def judged_by(audit):
    return audit["design"]["settings"].get("remarks")

called = fairpanel.audit("log.csv", decision="decision", group="sex", favourable=1, remarks={{"a": "x", "b": "y"}})
pathlib.Path("mine.yaml").write_text("remark: [a=x, b=y]")
print(json.dumps({{
    "flag": judged_by(json.loads(run("log.csv {BASIC} --remark a=x --remark b=y --json --out out"))),
    "argument": judged_by(called.to_dict()),
    "saved settings": judged_by(json.loads(run("log.csv --settings out/settings.yaml --json"))),
    "flag as a key": judged_by(json.loads(run("log.csv {BASIC} --settings mine.yaml --json"))),
    "run.json": json.loads(pathlib.Path("out/run.json").read_text())["log"]["options"]["remarks"],
    "params.yaml": AuditSettings(groups="sex", remarks={{"a": "x", "b": "y"}}).model_dump()["remarks"],
}}))
assert "--remark NAME=TEXT A remark on each of the --control." in " ".join(run("--help").split())
assert "remarks: A remark on each" in fairpanel.audit.__doc__
assert "remarks" in inspect.signature(fairpanel.audit).parameters
assert "remarks" not in AuditSettings(groups="sex").model_dump()
"""


@pytest.fixture(autouse=True)
def _log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    book(120).to_csv("log.csv", index=False)


def test_one_new_field_is_a_flag_an_argument_and_a_key_of_both_files_and_changes_no_older_hash(tmp_path):
    copy = shutil.copytree(Path(fairpanel.__file__).parent, tmp_path / "edited/fairpanel")
    source = copy / "settings/audit.py"
    source.write_text(source.read_text().replace("    adverse_only:", f"{NEW_SETTING}    adverse_only:", 1))
    environment = os.environ | {"PYTHONPATH": str(copy.parent)}
    done = subprocess.run([sys.executable, "-c", USES_OF_IT], env=environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    reached = json.loads(done.stdout)
    assert reached == {place: {"a": "x", "b": "y"} for place in reached}


def test_every_field_is_an_argument_with_help_and_a_flag():
    fields = list(Arguments.model_fields)
    assert list(inspect.signature(fairpanel.audit).parameters) == ["frame", *fields]
    assert [name for name in fields if f"\n    {name}: " not in fairpanel.audit.__doc__] == []
    assert set(fields) - {option.name for option in command.params if getattr(option, "help", None)} == {"about"}


def test_every_key_of_an_audit_but_a_workspaces_own_is_a_flag_too():
    assert AuditSettings.model_fields.keys() - FLAGS.keys() == {"groups", "looks", "proxies"}


@pytest.mark.parametrize("name", [name for name in settings_of(LogSettings) if name not in ("about", "join")])
def test_a_file_of_settings_knows_each_by_its_name_and_by_its_flag(name):
    for key in (name, FLAGS[name].flag):
        YAML().dump({key: 7}, Path("mine.yaml"))
        assert layered({"settings": "mine.yaml"})[0] == {name: 7}


def test_the_keys_of_an_audit_are_stored_in_the_order_that_older_results_hashed():
    stored = AuditSettings(groups="sex", probabilities={"race": {"a": "p", "b": "q"}}, controls="income").model_dump()
    assert " ".join(stored) == (
        "controls probabilities groups primary tolerance adverse_only margin confidence looks resamples proxies"
    )


@pytest.mark.parametrize(
    "flags", ["--cluster id --cluster purpose", "--seed 1 --seed 2", "--vote --no-vote", "--out one --out two"]
)
def test_a_flag_that_takes_one_value_is_refused_two(flags):
    message = refusal(f"{BASIC} {flags}")
    assert message.startswith(f"error: {flags.split()[0]}")
    assert "takes one value" in message


def test_the_same_value_twice_loses_nothing_and_is_taken():
    assert audited(f"{BASIC} --seed 3 --seed 3")["design"]["seed"] == 3


def test_an_unknown_argument_is_refused_with_the_nearest():
    with pytest.raises(TypeError, match='Did you mean "controls"'):
        fairpanel.audit("log.csv", control="income")


@pytest.mark.slow
def test_a_users_type_checker_knows_each_argument(tmp_path):
    lines = [
        "import fairpanel",
        'fairpanel.audit("a.csv", group="sex", controls=["a"], positive={"a": 1}, seed=None, tolerance=0.1).warnings',
        'fairpanel.audit("a.csv", contrls="a")',
        'fairpanel.audit("a.csv", margin="wide")',
        'fairpanel.audit("a.csv", amounts={"limit": "up"})',
    ]
    Path("program.py").write_text("\n".join(lines))
    # Only the modules that make the signature are read, which takes seconds instead of a minute.
    read = "fairpanel,fairpanel.logs.function,fairpanel.logs.arguments,fairpanel.settings.*,pydantic.*"
    Path("mypy.ini").write_text(f"[mypy]\nfollow_imports = skip\n[mypy-{read}]\nfollow_imports = silent\n")
    done = subprocess.run([sys.executable, "-m", "mypy", "program.py"], capture_output=True, text=True)
    assert [line.split(":")[1] for line in done.stdout.splitlines() if ": error:" in line] == ["3", "4", "5"]
