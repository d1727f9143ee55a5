import pytest

from fairpanel import InputError
from fairpanel.settings.loading import check_settings, load_params
from fairpanel.studies.aggregation.planning import plan
from fairpanel.studies.aggregation.report import write_report
from fairpanel.studies.aggregation.settings import Params, StudySettings
from fairpanel.studies.aggregation.simulation import simulate
from fairpanel.studies.aggregation.summary import summarise
from tests.support.workspaces import make_workspace


@pytest.mark.slow
def test_the_preset_runs_from_init_to_report_and_refuses_an_impossible_correlation(tmp_path, prefect_server):
    workspace = make_workspace(tmp_path / "study", "aggregation")
    params = load_params(workspace.path / "params.yaml", Params)
    assert params.study == StudySettings()
    assert plan(params)["calls"]["most"] == 0

    workspace.edit_params({"study.seeds": 2})
    assert "plain mean" in workspace.fairpanel("run").stdout
    study = workspace.json("reports/study.json")
    assert len(study["results"]) == 20 * 11
    assert {"experiment", "agents", "correlation", "quality", "mechanism", "mae", "amplification"} < set(
        study["results"][0]
    )
    assert "printed 0.2011" in (workspace.path / "reports/report.html").read_text()
    assert sorted(path.stem for path in (workspace.path / "reports/figures").iterdir()) == ["A", "B", "C", "gains"]

    workspace.edit_params({"study.correlation": [0.3, 1.2]})
    refused = workspace.fairpanel("run", check=False)
    assert refused.returncode == 2
    assert "1.2 is no correlation" in refused.stderr
    assert workspace.json("reports/study.json") == study


def test_a_report_of_other_settings_leaves_out_the_paper_and_says_what_is_undefined(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = {"problems": 20, "seeds": 2, "agents": [], "correlation": [1], "defaults": {"quality": 1}, "quality": []}
    params = Params.model_validate({"format": 1, "seed": 0, "study": settings})
    write_report(summarise(simulate(params), params), params, tmp_path)
    page = (tmp_path / "report.html").read_text()
    assert "These settings differ from the paper" in page
    assert "undefined" in page
    assert "fairpanel pack" not in page
    assert {"run.json", "report.pdf", "tables"} < {path.name for path in tmp_path.iterdir()}
    assert "hybrid" in (tmp_path / "tables/results.csv").read_text()


def test_a_study_refuses_published_gaps_which_only_an_audit_shows():
    with pytest.raises(InputError, match=r"report\.published: only an audit"):
        check_settings({"format": 1, "seed": 0, "report": {"published": "gaps.csv"}}, Params, "params.yaml")
