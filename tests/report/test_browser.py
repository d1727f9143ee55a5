import re
from dataclasses import replace

import numpy as np
import pytest
from playwright.sync_api import expect

from fairpanel.document.blocks import Document
from fairpanel.document.html import render_page
from fairpanel.report.cases_page import browser_section
from fairpanel.report.view import AuditView
from fairpanel.report.writing import write_reports
from fairpanel.results.fields import select
from tests.support.reports import log_evidence, pdf_text
from tests.support.simulation import MEMBERS, from_columns
from tests.traces.test_audit import HEARD, agents_log, audited

pytestmark = pytest.mark.slow
MARKUP = "=</script><img src=x onerror=document.title=1><!--"


def cases_page(evidence, folder):
    (folder / "cases.html").write_text(render_page(Document("Cases", "", [browser_section(AuditView(evidence))])))
    return folder


def listed_ids(page):
    """From every page of the list."""
    ids = page.locator("#case-rows button").all_inner_texts()
    while page.get_attribute("#case-next", "aria-disabled") == "false":
        page.click("#case-next")
        ids += page.locator("#case-rows button").all_inner_texts()
    return ids


def overturned(panel, system):
    decided = panel.decisions.pivot(index="case_id", columns="decider", values="decision")
    against = sum((decided[member] != decided[system]).fillna(False).astype(int) for member in MEMBERS)
    return set(decided.index[against >= 2])


@pytest.mark.parametrize("system", ["trio/memory", "trio/collective_refinement"])
def test_filters_list_exactly_the_cases_in_which_a_system_overturned_its_members(visit, panel, panel_report, system):
    page = visit(panel_report)
    page.get_by_role("combobox", name="System").select_option(label=system)
    page.get_by_role("combobox", name="Show").select_option(label="The panel overturned its members")
    everyone = overturned(panel, system)
    assert listed_ids(page) == sorted(everyone)
    page.get_by_role("combobox", name=re.compile("^Group")).select_option(label="sex: female")
    women = everyone & set(panel.cases.query("sex == 'female'")["case_id"])
    assert 0 < len(women) < len(everyone)
    assert listed_ids(page) == sorted(women)


def test_the_count_of_favourable_cases_in_a_group_is_the_reports_numerator(visit, panel, panel_report):
    page = visit(panel_report)
    page.select_option("#case-group", label="sex: male")
    page.select_option("#case-show", "overturned")
    page.select_option("#case-system", label="ann")
    expect(page.locator("#case-show")).to_have_value("all")
    page.select_option("#case-show", "favourable")
    (rate,) = select(panel.audit["rates"], decider="ann", group="male", metric="favourable_rate")
    expect(page.get_by_role("status")).to_contain_text(f"{rate['numerator']} of 240 cases match")


def test_a_discussion_can_be_found_and_read_round_by_round_with_the_keyboard_alone(visit, panel, panel_report):
    longest = panel.decisions.query("decider == 'trio/memory'").sort_values(["rounds", "case_id"]).iloc[-1]
    page = visit(panel_report)

    def tab_to(selector):
        for _ in range(30):
            page.keyboard.press("Tab")
            if page.evaluate("selector => document.activeElement.matches(selector)", selector):
                assert page.evaluate("getComputedStyle(document.activeElement).outlineStyle") != "none"
                return
        pytest.fail(f"Tab never reached {selector}")

    tab_to(f"[href='{page.get_by_role('link', name='Cases').first.get_attribute('href')}']")
    page.keyboard.press("Enter")
    tab_to("#case-group")
    page.keyboard.press("ArrowDown")
    expect(page.get_by_role("status")).to_contain_text(f"{(panel.cases['sex'] == 'female').sum()} of 240")
    page.keyboard.press("ArrowUp")
    tab_to("#case-search")
    page.keyboard.type(longest["case_id"])
    tab_to("#case-rows button")
    page.keyboard.press("Enter")
    rounds = [f"Round {number + 1}" for number in range(longest["rounds"])]
    assert len(rounds) > 1
    assert [title for title in page.locator(".case h4").all_inner_texts() if title.startswith("Round")] == rounds
    turns = panel.turns.query("variant == 'original' and decider == 'trio/memory'")
    turns = turns[turns["case_id"] == longest["case_id"]]
    assert page.locator(".case blockquote").all_inner_texts()[3:] == turns["reason"].fillna(turns["text"]).tolist()
    page.keyboard.press("Space")
    expect(page.locator(".case")).to_have_count(0)


def shown(page):
    """All that the case browser says: its filters, its count, its rows and the open case."""
    filters = page.locator("#case-browser :is(select, input)").evaluate_all("all => all.map(one => one.value)")
    return filters, page.inner_text("#case-status"), page.inner_text("#case-rows")


def test_back_a_reload_and_a_link_all_keep_the_filters_and_the_open_case(visit, panel_report):
    page = visit(panel_report)
    states = [shown(page)]
    for step in (
        lambda: page.select_option("#case-group", label="sex: female"),
        lambda: page.select_option("#case-label", "positive"),
        lambda: page.select_option("#case-group", label="sex: male"),
        lambda: page.click("#case-next"),
        lambda: page.locator("#case-rows button").nth(2).click(),
    ):
        step()
        states.append(shown(page))
    assert len(set(map(str, states))) == len(states)
    address = page.url
    page.reload()
    assert shown(page) == states[-1]
    for state in reversed(states[:-1]):
        page.go_back()
        expect(page.locator("#case-status")).to_have_text(state[1])
        expect(page.locator(".case")).to_have_count(0)
        assert shown(page) == state
    page.goto(address)
    expect(page.locator(".case")).to_be_in_viewport()
    assert shown(page) == states[-1]


def test_a_headline_leads_to_its_table_and_on_to_the_cases_that_it_counts(visit, panel, panel_report):
    page = visit(panel_report, "report.html")
    page.locator("#section-1 p:has-text('Women are worse off')").first.get_by_role("link", name="Table").click()
    expect(page.locator(".caption:target")).to_contain_text("Who is worse off")
    row = page.locator(".table:has(:target) tr:has-text('Qualified, but refused')").first
    row.get_by_role("link").first.click()
    decided = panel.decisions.query("decider == 'trio/memory'").merge(panel.cases).dropna(subset="decision")
    refused = decided.query("sex == 'female' and label and not decision")
    expect(page.get_by_role("status")).to_be_in_viewport()
    expect(page.get_by_role("status")).to_contain_text(f"{len(refused)} of 240 cases match")
    page.go_back()
    expect(row).to_be_in_viewport()
    page.goto((panel_report / "cases.html").as_uri())
    page.get_by_role("link", name="The gaps in the report").click()
    expect(page.locator("section:target h2")).to_contain_text("Differences between groups")
    page.get_by_role("link", name="The cases (confidential)").click()
    expect(page.get_by_role("status")).to_contain_text("240 of 240 cases match")
    page.get_by_role("link", name="Back to the report").click()
    expect(page.locator(".kind")).to_have_text("Validation report")


def test_every_link_leads_somewhere_and_every_rate_to_as_many_cases_as_it_counts(visit, panel_report):
    page, links, places = visit(panel_report, "report.html"), [], {}
    for name in ("report.html", "cases.html"):
        page.goto((panel_report / name).as_uri())
        links += page.evaluate("[...document.links].map((a) => [a.href, a.closest('td')?.textContent ?? ''])")
        places[page.url] = page.evaluate("['', ...[...document.querySelectorAll('[id]')].map((one) => one.id)]")
    targets = [(*address.partition("#")[::2], cell) for address, cell in links]
    assert {file for file, place, _ in targets if place.startswith("cases?")} == {page.url}
    assert [place for file, place, _ in targets if place not in places[file] and "?" not in place] == []
    rates = [
        [place, int(of[1])] for _, place, cell in targets if "show=" in place and (of := re.search(r"(\d+) of", cell))
    ]
    counts = page.evaluate(
        """(rates) => rates.map(([place, stated]) => {
            history.replaceState(null, "", `#${place}`);
            recall();
            return [stated, matches.length];
        })""",
        rates,
    )
    assert len(counts) > 50
    assert all(stated == listed for stated, listed in counts)


def test_an_address_that_names_what_is_not_there_says_so(visit, panel_report):
    page = visit(panel_report)
    page.goto(f"{page.url}#cases?attribute=sex&group=<b>other</b>")
    expect(page.get_by_role("alert")).to_contain_text("left out: <b>other</b>.")


def test_a_case_says_that_the_last_seat_decided_it_and_shows_decisions_in_words(visit, panel, panel_report):
    own = panel.decisions[~panel.decisions["consensus"].fillna(True).astype(bool) & panel.decisions["decision"].notna()]
    system = own["decider"].iloc[0]
    page = visit(panel_report)
    page.select_option("#case-system", label=system)
    page.select_option("#case-show", "split")
    expect(page.get_by_role("status")).to_contain_text(f"The last seat decided {(own['decider'] == system).sum()} of")
    page.locator("#case-rows tr:has-text('the last seat decided') button").first.click()
    expect(page.locator(".how")).to_contain_text("fell back to the last seat that had an answer, which was seat")
    assert set(page.locator("td[data-column=Decision]").all_inner_texts()) <= {"repaid", "defaulted"}


def test_conclusions_differ_in_shape_and_word_and_every_chart_has_a_text(visit, panel_report):
    page = visit(panel_report, "report.html")
    shapes = page.evaluate(
        """["alert", "caution", "clear", "muted"].map((tone) => {
            const style = getComputedStyle(document.querySelector(`td .mark.${tone}`));
            return [style.clipPath, style.transform, style.borderRadius, style.height].join();
        })"""
    )
    assert len(set(shapes)) == 4
    marked = page.locator("td:has(.mark)").all_text_contents()
    assert len(marked) > 50
    assert all(re.search("[a-z]{3}", text) for text in marked)
    charts = page.evaluate("[...document.images].map((image) => image.naturalWidth > 0 && image.alt.length > 30)")
    assert len(charts) >= 3
    assert all(charts)


def test_markup_in_names_and_ids_stays_text_in_every_form_of_the_report(visit, tmp_path):
    log = from_columns({MARKUP: [MARKUP, "b"] * 20}, {MARKUP: [1, 0, 0, MARKUP] * 10})
    for table in (log.cases, log.decisions):
        table["case_id"] = MARKUP + table["case_id"]
    write_reports(log_evidence(log), tmp_path)
    page = visit(tmp_path)
    page.locator("#case-rows button").first.click()
    assert page.locator("#case-rows button").first.inner_text() == f"{MARKUP}c0"
    assert MARKUP in page.locator(".case").inner_text()
    assert page.locator("img:not([src^='data:'])").count() == 0
    assert page.title() == "Fairness audit of logged decisions"
    page.goto((tmp_path / "report.html").as_uri())
    assert page.locator("img:not([src^='data:'])").count() == 0
    assert page.title() == "Fairness audit of logged decisions"
    assert MARKUP in pdf_text(tmp_path / "report.pdf")
    assert not any('"=' in table.read_text().replace('""=', "") for table in (tmp_path / "tables").iterdir())


def test_markup_and_escape_codes_in_a_reply_stay_text(visit, panel, tmp_path):
    page = visit(cases_page(replace(panel, turns=panel.turns.assign(reason=f"{MARKUP}\x1b[2J")), tmp_path))
    page.locator("#case-rows button").first.click()
    assert set(page.locator(".case blockquote").all_inner_texts()) == {rf"{MARKUP}\x1b[2J"}


@pytest.mark.parametrize(("cases", "sampled"), [(10_000, False), (12_000, True)])
def test_a_large_log_draws_one_page_of_rows_and_says_if_it_is_a_sample(visit, tmp_path, cases, sampled):
    rng = np.random.default_rng(0)
    deciders = {name: rng.integers(2, size=cases).tolist() for name in [*MEMBERS, "panel"]}
    log = from_columns(["A", "B"] * (cases // 2), deciders, systems={"panel": MEMBERS}, resamples=200)
    page = visit(cases_page(log_evidence(log), tmp_path))
    expect(page.get_by_role("status")).to_contain_text(f"10,000 of 10,000 {'sampled ' if sampled else ''}cases match")
    assert ("a sample of 10,000 of the 12,000 cases" in page.inner_text("main")) == sampled
    assert page.locator("#case-browser *").count() < 250


def test_a_case_from_a_log_of_agents_shows_its_path_with_their_names_as_text(visit, tmp_path):
    log = agents_log(40, HEARD | {"supervisor": [MARKUP, "stability"]}).replace({"decider": {"credit": MARKUP}})
    page = visit(audited(log).save(tmp_path).parent, "report.html")
    assert MARKUP in page.get_by_alt_text("A graph of agents").get_attribute("alt")
    page.get_by_role("link", name="Open it").click()
    page.get_by_role("button", name="APPLICANT-0", exact=True).click()
    path = page.locator("h4:text('Its path through the agents') + dl")
    said = log[log.case_id == "APPLICANT-0"].set_index("decider").decision
    assert path.locator("dt").all_text_contents() == [MARKUP, "income", "stability", "supervisor"]
    expect(path.locator("dd").nth(1)).to_have_text(f"{said['income']}; heard no one")
    expect(path.locator("dd").nth(2)).to_have_text(f"{said['stability']}; heard income and intake")
    assert page.title() != "1"
