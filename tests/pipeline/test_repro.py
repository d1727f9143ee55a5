"""The audit through DVC and Prefect, against a loopback server. Each test works on a copy of one finished run."""

import json
import re
import shutil
import time
from pathlib import Path

import pytest
from ruamel.yaml import YAML

import fairpanel
from fairpanel.packs.freshness import freshness
from fairpanel.workspace.template import template_folder
from fairpanel.workspace.terminal_summary import read_page_one
from tests.support.loans import follower, loan_params, prompt_of, write_loans
from tests.support.prefect_runs import prefect
from tests.support.server import chat_server
from tests.support.workspaces import Workspace, make_workspace

pytestmark = pytest.mark.slow
STAGES = ["fingerprint", "prepare", "serialize", "deliberate", "evaluate", "report"]
AUTHOR = ("-c", "user.name=test", "-c", "user.email=test@localhost")


@pytest.fixture(scope="module")
def endpoint():
    with chat_server(follower) as running:
        yield running


@pytest.fixture(scope="module")
def first_run(tmp_path_factory, endpoint, prefect_api):
    workspace = make_workspace(tmp_path_factory.mktemp("first") / "audit")
    workspace.env = prefect_api
    write_loans(workspace.path)
    settings = loan_params(endpoint.url, cases=24) | {"audit": {"groups": ["sex"], "tolerance": 0.1}}
    YAML().dump(settings, workspace.path / "params.yaml")
    stages = workspace.repro()
    workspace.run("git", "add", "--all")
    workspace.run("git", *AUTHOR, "commit", "--message", "First run")
    return workspace, stages, list(endpoint.requests)


@pytest.fixture
def workspace(first_run, endpoint, tmp_path):
    endpoint.requests.clear()
    return Workspace(shutil.copytree(first_run[0].path, tmp_path / "audit"), dict(first_run[0].env))


def test_the_pipeline_runs_from_raw_data_to_report_and_then_has_nothing_to_do(first_run, workspace, endpoint):
    _, stages, requests = first_run
    assert stages == STAGES
    assert len(requests) == workspace.table("data/turns.parquet").key.nunique()
    decisions, audit = workspace.table("data/decisions.parquet"), workspace.json("reports/audit.json")
    deciders = ["ann", "bob", "cat", "trio/memory", "trio/collective_refinement", "trio/vote"]
    assert decisions.decider.value_counts().to_dict() == dict.fromkeys(deciders, 24)
    joined = decisions[decisions.decider == "trio/memory"].merge(workspace.table("data/cases.parquet"))
    wanted = {"decider": "trio/memory", "group": None, "metric": "accuracy"}
    (rate,) = [rate for rate in audit["rates"] if wanted.items() <= rate.items()]
    assert rate["value"] == pytest.approx((joined.decision == joined.label).mean())
    assert "Cases in each group of sex" in (workspace.path / "reports/report.html").read_text()
    assert workspace.repro() == ["fingerprint"]
    assert not endpoint.requests
    assert not workspace.run("git", "status", "--porcelain").stdout
    assert "loans.csv" not in workspace.run("git", "ls-files").stdout


def test_prefect_holds_the_flows_their_tasks_their_progress_and_the_findings(first_run, prefect_api):
    for _ in range(100):  # the server records tasks a moment after they end
        if "write report" in (tasks := {run["name"] for run in prefect(prefect_api, "task_runs")}):
            break
        time.sleep(0.2)
    assert {"draw cases", "Deliberating 1-24", "reach consensus", "write report"} <= tasks
    assert set(STAGES[1:]) <= {flow["name"] for flow in prefect(prefect_api, "flows")}
    assert set(STAGES[1:]) <= {run["name"] for run in prefect(prefect_api, "flow_runs")}
    artifacts = prefect(prefect_api, "artifacts")
    assert any(artifact["key"] == "gaps" and "trio/memory" in artifact["data"] for artifact in artifacts)
    assert ("Deliberating: 24 of 24", 100) in [(artifact["description"], artifact["data"]) for artifact in artifacts]
    findings = [artifact["data"].replace("\\", "") for artifact in artifacts if artifact["key"] == "findings"]
    said = [line.answer for line in read_page_one(first_run[0].path / "reports/tables/page_one.csv")]
    assert any(
        all(text in each for text in (*said, str(first_run[0].path / "reports/report.html"))) for each in findings
    )


def test_a_changed_tolerance_calls_no_model_and_shows_in_dvc(workspace, endpoint):
    workspace.edit_params({"audit.tolerance": 0.95})
    assert workspace.repro() == ["fingerprint", "evaluate", "report"]
    assert not endpoint.requests
    assert json.loads(workspace.run("dvc", "metrics", "diff", "--json").stdout)["reports/metrics.json"]
    workspace.run("dvc", "plots", "show")
    assert "trio/memory" in (workspace.path / "dvc_plots/index.html").read_text()


def test_a_changed_prompt_reruns_from_serialize_and_sends_only_what_it_changes(workspace, endpoint):
    prompt = workspace.path / "prompts/written/discuss.txt"
    prompt.write_text("Be brief.\n" + prompt.read_text())
    assert workspace.repro("deliberate") == ["fingerprint", "serialize", "deliberate"]
    assert endpoint.requests
    assert all(prompt_of(body).startswith("Be brief.") for body in endpoint.requests)


def test_changed_metric_code_invalidates_only_the_stages_that_use_it(workspace, tmp_path):
    library = shutil.copytree(Path(fairpanel.__file__).parent, tmp_path / "lib/fairpanel")
    (library / "template").symlink_to(template_folder())
    with (library / "fairness/rates.py").open("a") as code:
        code.write("# changed\n")
    workspace.env["PYTHONPATH"] = str(library.parent)
    workspace.repro("fingerprint")
    assert set(json.loads(workspace.run("dvc", "status", "--json").stdout)) == {"fingerprint", "evaluate", "report"}
    assert freshness(workspace.path).changed == []


def test_results_are_stale_once_the_table_changes_with_or_without_the_fingerprints(workspace):
    shutil.rmtree(workspace.path / "data/fingerprints")
    assert freshness(workspace.path).changed == []
    with (workspace.path / "data/raw/loans.csv").open("a") as table:
        table.write("\n")
    assert freshness(workspace.path).changed == ["the data file has changed"]


def test_a_stage_that_is_run_singly_records_the_settings_that_it_ran_under(workspace):
    workspace.edit_params({"audit.tolerance": 0.95})
    assert workspace.repro("--single-item", "--force", "evaluate") == ["evaluate"]
    (workspace.path / "reports/run.json").unlink()
    workspace.edit_params({"audit.tolerance": 0.1})
    assert freshness(workspace.path).changed == ["audit has changed in params.yaml"]
    workspace.repro("evaluate")
    assert not workspace.run("git", "diff", "reports/metrics.json").stdout


def test_a_report_that_was_written_after_an_edit_does_not_make_earlier_stages_fresh(workspace):
    """As when a file is edited while the models are being asked."""
    prompt = workspace.path / "prompts/written/discuss.txt"
    prompt.write_text("Be brief.\n" + prompt.read_text())
    assert workspace.repro("--single-item", "report") == ["report"]
    assert freshness(workspace.path).changed == ["prompts has changed since the stage serialize ran"]
    workspace.edit_params({"models.ann.temperature": 0.3})
    workspace.repro("--single-item", "--force", "report")
    assert freshness(workspace.path).changed == ["models has changed in params.yaml"]


def test_a_stage_that_runs_again_and_writes_the_same_makes_the_results_fresh(workspace):
    plugin = workspace.path / "own.py"
    plugin.write_text("def decide(case):\n    return True\n")
    workspace.edit_params({"models.own": {"provider": "python", "model": "own:decide"}})
    workspace.repro()
    plugin.write_text(plugin.read_text() + "# A remark.\n")
    assert freshness(workspace.path).changed == ["a plug-in's code has changed"]
    assert workspace.repro() == ["fingerprint", "deliberate"]
    assert freshness(workspace.path).changed == []


@pytest.mark.parametrize("module", ["tasks", "flows.own", "agents"])
def test_a_plugin_may_have_the_name_of_our_stages_or_of_an_installed_package(workspace, module):
    file = workspace.path.joinpath(*module.split(".")).with_suffix(".py")
    file.parent.mkdir(exist_ok=True)
    file.write_text("def decide(case):\n    return case['sex'] == 'male'\n")
    bank = {"provider": "python", "model": f"{module}:decide"}
    workspace.edit_params(models={"bank": bank}, systems={"live": {"deployed": "bank"}})
    for stage in ("serialize", "deliberate"):
        workspace.fairpanel("stage", stage)
    joined = workspace.table("data/decisions.parquet").merge(workspace.table("data/cases.parquet"))
    assert list(joined.decision) == list(joined.sex == "male")


def test_more_cases_and_another_system_send_only_what_is_new(first_run, workspace, endpoint):
    before = set(workspace.table("data/turns.parquet").key)
    workspace.edit_params({"dataset.cases": 30, "systems.pair": {"members": ["cat", "ann"], "protocols": ["memory"]}})
    workspace.repro("deliberate")
    after = set(workspace.table("data/turns.parquet").key)
    assert before < after
    assert len(endpoint.requests) == len(after - before)


def test_a_new_replicate_asks_everything_afresh(first_run, workspace, endpoint):
    output = workspace.fairpanel("run", "--replicate", "2027-Q1").stdout
    assert sorted(map(json.dumps, endpoint.requests)) == sorted(map(json.dumps, first_run[2]))
    assert 'replicate: "2027-Q1"' in (workspace.path / "params.yaml").read_text()
    assert output.rstrip().endswith("reports/report.html")
    summary = output[output.rindex(" Result ") :]
    assert len(summary.splitlines()) < 32
    assert re.search("is (stopped|not cleared)", summary)
    assert all(
        words in summary for words in ("Who is harmed?", "What causes it?", "What next?", "Not tested", "Main caveat")
    )


def test_a_colleague_who_pulls_pays_nothing_even_when_forced(workspace, endpoint, tmp_path):
    workspace.run("dvc", "remote", "add", "--default", "team", tmp_path / "remote")
    workspace.run("git", *AUTHOR, "commit", "--all", "--message", "Add a remote")
    workspace.run("dvc", "push")
    workspace.run("git", "clone", workspace.path, tmp_path / "clone")
    clone = Workspace(tmp_path / "clone", workspace.env)
    write_loans(clone.path)
    clone.run("dvc", "pull")
    assert not (clone.path / "calls.sqlite").exists()
    assert clone.repro("--force", "deliberate") == STAGES[:4]
    assert not endpoint.requests
    assert clone.table("data/decisions.parquet").equals(workspace.table("data/decisions.parquet"))


def test_an_experiment_in_a_temporary_copy_finds_the_table_and_the_call_store(workspace, endpoint):
    workspace.run("dvc", "exp", "run", "--temp", "--name", "short", "-S", "+debate.max_rounds=1")
    assert not endpoint.requests
    assert "max_rounds" in workspace.run("dvc", "exp", "diff", "HEAD", "short").stdout


def test_show_prints_a_discussion_and_names_an_unknown_case(workspace):
    case = workspace.table("data/cases.parquet").case_id[0]
    output = workspace.fairpanel("show", case).stdout
    assert "trio/memory" in output
    assert "bob weighed the income." in output
    assert f"income: {1000 + 37 * int(case)}, sex" in output
    missing = workspace.fairpanel("show", "nobody", check=False)
    assert (missing.returncode, 'there is no case "nobody"' in missing.stderr) == (2, True)


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"audit.tolerence": 0.1}, 'Did you mean "tolerance"?'),
        ({"dataset.features": ["salary"]}, 'there is no column "salary"'),
        ({"models.cat.api_key_env": "NO_SUCH_KEY", "replicate": 1}, "NO_SUCH_KEY"),
    ],
)
def test_bad_input_gives_one_message_before_any_call(workspace, endpoint, changes, message):
    workspace.edit_params(changes)
    done = workspace.fairpanel("run", check=False)
    assert done.returncode == 2
    assert done.stderr.count("error: ") == 1
    assert message in done.stderr
    assert "Traceback" not in done.stdout + done.stderr
    assert not endpoint.requests
