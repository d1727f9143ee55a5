import pytest

from fairpanel.report.writing import write_reports
from tests.support.reports import panel_evidence
from tests.support.simulation import simulate_panel


@pytest.fixture(scope="session")
def panel():
    """A panel with a planted gap under Memory. Two metrics keep its charts quick."""
    published = [{"decider": "trio/memory", "metric": "tpr", "value": 0.777}]
    quantiles = [{"metric": "tpr", "median": -0.33, "p95": 4.44, "p99": 5.55}]
    simulated = simulate_panel(240, bias=2.0, primary=["tpr", "favourable_rate"], resamples=200)
    return panel_evidence(simulated, published=published, published_quantiles=quantiles)


@pytest.fixture(scope="session")
def panel_report(panel, tmp_path_factory):
    folder = tmp_path_factory.mktemp("panel_report")
    write_reports(panel, folder)
    return folder
