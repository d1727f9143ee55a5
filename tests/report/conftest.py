import os
import shutil
from pathlib import Path

import matplotlib
import pytest
from playwright.sync_api import expect, sync_playwright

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


@pytest.fixture(scope="module")
def chromium(tmp_path_factory):
    """Its only font is DejaVu Sans, which is wider than any that the page asks for, and which matplotlib brings."""
    if not (program := shutil.which("chromium")):
        pytest.skip("chromium is not on PATH")
    fonts = tmp_path_factory.mktemp("fonts")
    for name in ("DejaVuSans.ttf", "DejaVuSans-Bold.ttf"):
        shutil.copy(Path(matplotlib.get_data_path(), "fonts/ttf", name), fonts)
    config = fonts / "fonts.conf"
    config.write_text(f"<fontconfig><dir>{fonts}</dir><cachedir>{fonts / 'cache'}</cachedir></fontconfig>")
    # A click returns before the next page has loaded, and on a busy machine that takes more than the usual 5 seconds.
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=program,
            args=["--disable-background-networking"],
            env=os.environ | {"FONTCONFIG_FILE": str(config)},
        )


@pytest.fixture
def visit(chromium):
    """Opens the cases or the report. Any console message, script error or further request fails the test."""
    page, noise = chromium.new_page(), []

    def open_report(folder, name="cases.html"):
        pages = {(folder / one).as_uri() for one in ("cases.html", "report.html")}
        page.on("console", noise.append)
        page.on("pageerror", noise.append)
        page.on("request", lambda request: request.url.partition("#")[0] in pages or noise.append(request))
        page.goto((folder / name).as_uri())
        return page

    yield open_report
    page.close()
    assert noise == []
