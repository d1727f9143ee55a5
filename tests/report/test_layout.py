"""Nothing is cut off or overlaps in any form, with long names and with DejaVu as the page's only font."""

import json
import re
import shutil
from dataclasses import replace

import pytest

from fairpanel.document.blocks import Document, Section, Table
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.document.html import render_page
from fairpanel.report.sections.agent_graph import Node, agent_graph, in_layers
from fairpanel.report.writing import write_reports
from fairpanel.results.design import AuditDesign
from tests.support.layout import faults_in_page, faults_in_pdf, word_as_pdf
from tests.support.reports import panel_evidence
from tests.support.simulation import Simulated, simulate_panel

pytestmark = pytest.mark.slow
LONG = {
    "ann": "WORKFLOW_MANAGEMENT_MEMBER_WHO_WEIGHS_WAGES_AND_MORTGAGES",
    "bob": "meta-llama-4-maverick-17b-128e-instruct-fp8-underwriter",
    "female": "Native Hawaiian or Other Pacific Islander, or American Indian",
    "male": "Information_not_provided_by_applicant_in_mail_or_telephone_application",
    "trio/memory": "commercial_real_estate_underwriting_committee_emea/memory",
}


@pytest.fixture(scope="module")
def long_names(tmp_path_factory):
    short = simulate_panel(120, bias=2.0, primary=["tpr", "favourable_rate"], resamples=200)
    design, params = short.design.model_dump_json(), json.dumps(panel_evidence(short).run["params"])
    for name, long in LONG.items():
        design, params = (text.replace(f'"{name}"', f'"{long}"') for text in (design, params))
    params = json.loads(params)
    params["systems"][LONG["trio/memory"].partition("/")[0]] = params["systems"]["trio"]
    cases, decisions, turns, probes = (
        table.replace({column: LONG for column in ("sex", "decider", "agent") if column in table})
        for table in (short.cases, short.decisions, short.turns, short.probes)
    )
    folder = tmp_path_factory.mktemp("long_names")
    long = Simulated(cases, decisions, AuditDesign.model_validate_json(design), turns, probes)
    write_reports(panel_evidence(long, params=params), folder)
    return folder


@pytest.mark.parametrize("name", ["report.html", "cases.html"])
def test_both_pages_fit_a_phone_and_a_laptop(visit, long_names, name):
    page = visit(long_names, name)
    if name == "cases.html":
        page.locator("#case-rows button").first.click()
    assert [faults_in_page(page, width) for width in (390, 1366)] == [[], []]
    page.set_viewport_size({"width": 320, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth") <= 320


@pytest.mark.skipif(not shutil.which("pdftotext"), reason="pdftotext is not on PATH")
def test_the_pdf_fits_its_pages(long_names):
    assert faults_in_pdf(long_names / "report.pdf") == []


@pytest.mark.skipif(not (shutil.which("pdftotext") and shutil.which("soffice")), reason="LibreOffice is not on PATH")
def test_the_word_file_fits_its_pages(long_names, tmp_path):
    assert faults_in_pdf(word_as_pdf(long_names / "summary.docx", tmp_path)) == []


def page_of(visit, folder, *blocks):
    (folder / "report.html").write_text(
        render_page(Document("Title", "", [Section("One", []), Section("Two", blocks)]))
    )
    return visit(folder, "report.html")


def test_a_graph_of_many_agents_and_a_chart_of_wide_letters_fit(visit, tmp_path):
    names = [f"{letter * 60}{number}" for number, letter in enumerate("Wm\u5be9aiW")]
    heard = {name: dict.fromkeys(names[: place if place > 3 else 0], 1.0) for place, name in enumerate(names)}
    graph = agent_graph(in_layers(heard), dict.fromkeys(names, Node("+10.0 points", "1 to 19")), heard, "Agents", "")
    rows = [ForestRow(name, 0.1, 0, 0.2, names[0]) for name in names]
    forest = forest_plot(dict.fromkeys(names[:3], rows), axis=" ".join(["word"] * 30), caption="Gaps", alt="")
    page = page_of(visit, tmp_path, graph, forest)
    assert [faults_in_page(page, width) for width in (390, 1366)] == [[], []]


def test_a_long_name_is_wrapped_in_a_chart_and_not_shortened():
    chart = forest_plot({"": [ForestRow(name, 0.1) for name in LONG.values()]}, axis="", caption="", alt="")
    for svg in (chart.svg, chart.narrow):
        written = "".join("".join(re.findall(">([^<]*)</text>", svg)).split())
        assert [name for name in LONG.values() if name.replace(" ", "") not in written] == []


def test_only_a_table_that_scrolls_says_so_and_each_kind_of_fault_is_found(visit, tmp_path):
    chart = forest_plot({"Panel": [ForestRow("first", 1), ForestRow("second", 2)]}, axis="Axis", caption="", alt="")
    broken = chart.svg.replace(">Panel<", f">{'W' * 90}<").replace(">second<", f">{'W' * 90}<")
    tables = [Table("Title", ["Column"] * columns, [["1,000,000"] * columns]) for columns in (2, 9)]
    page = page_of(visit, tmp_path, *tables, replace(chart, narrow=broken))
    found = " ".join(faults_in_page(page, 390))
    assert [fault in found for fault in ("is shrunk", "is cut off", "scrolls unseen")] == [True, True, False]
    hints = page.locator(".table .scroll").evaluate_all(
        "all => all.map((one) => getComputedStyle(one, '::before').content)"
    )
    assert ["sideways" in hint for hint in hints] == [False, True]
    page.locator(".table .scroll").evaluate_all("all => all.forEach((one) => (one.style.animation = 'none'))")
    page.locator("h1").evaluate("title => Object.assign(title.style, {width: '9px', overflowWrap: 'normal'})")
    found = " ".join(faults_in_page(page, 390))
    assert "scrolls unseen" in found and "spills out of its h1" in found
