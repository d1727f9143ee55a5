"""Page one must say who is harmed, by how much, why and what to do, and must not say it of chance."""

import re
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pypdf import PdfReader

from fairpanel.datasets.source import WEIGHT
from fairpanel.document.pdf import column_widths
from fairpanel.report.appendices.frameworks import framework_records
from fairpanel.report.committee import committee_paper
from fairpanel.report.exhibits.gap_tables import harm_table
from fairpanel.report.page_one.briefs import CAUSES, HARM, as_lines, brief_systems
from fairpanel.report.page_one.chart import headline_chart
from fairpanel.report.page_one.harm import Harms
from fairpanel.report.page_one.steps import more_cases, next_step
from fairpanel.report.provenance import describe_log
from fairpanel.report.topics.seats import who_decided
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.writing import write_reports
from fairpanel.workspace.terminal_summary import STEPS, Line, closing_summary, read_page_one
from tests.support.books import book, counted, review
from tests.support.reports import DATASET, log_evidence, panel_evidence, word_text
from tests.support.simulation import find, from_columns, simulate_panel


def answers(*blocks):
    """`(3, 10)` is ten decisions, of which the first three are positive."""
    return [int(case < positive) for positive, cases in blocks for case in range(cases)]


def told(evidence):
    """The most pressing system's answers, by question."""
    brief = brief_systems(AuditView(evidence))[0]
    said = {question: " ".join(answer.text for answer in own) for question, own in brief.answers.items()}
    return said | {"title": brief.title, "opinion": brief.why.text}


def of_log(*columns, **settings):
    return told(log_evidence(from_columns(*columns, **settings)))


SEXES = {"sex": ["female"] * 200 + ["male"] * 300}
LABELS = answers((100, 200), (150, 300))
ACCEPTED = answers((40, 100), (0, 100), (135, 150), (15, 150))


@pytest.mark.parametrize("favourable", [True, False])
def test_it_gives_both_rates_their_counts_and_the_people_whichever_class_is_positive(favourable):
    decisions, labels = ([value == favourable for value in column] for column in (ACCEPTED, LABELS))
    said = of_log(SEXES, {"model": decisions}, labels, favourable=favourable)
    assert said["title"] == "“model” is stopped"
    assert said["opinion"].startswith("It failed this audit")
    assert said[HARM] == (
        "Women are worse off: 20.0% (40 of 200) were accepted, against 50.0% (150 of 300) of men. "
        "With equal rates, about 60 people would have fared better."
    )
    assert "the 160 women who were refused" in said[STEPS]


def test_where_one_group_is_wrongly_accepted_more_often_those_are_the_files_to_read():
    said = of_log(SEXES, {"model": answers((100, 100), (0, 100), (105, 150), (45, 150))}, LABELS, primary=["fpr"])
    assert "the 45 unqualified men who were accepted" in said[STEPS]


def test_outcomes_are_in_the_users_own_words():
    mapping = [{"role": "decision", "positive": ["approve"], "negative": ["deny"]}]
    evidence = replace(log_evidence(from_columns(SEXES, {"model": ACCEPTED})), run=describe_log([], mapping))
    assert "20.0% (40 of 200) got “approve”" in told(evidence)[HARM]


def test_the_best_treated_group_never_pushes_aside_one_that_is_treated_worse():
    groups = ["White"] * 1000 + ["Asian"] * 400 + ["Black"] * 300
    said = of_log(groups, {"model": answers((600, 1000), (380, 400), (144, 300))})
    assert said[HARM].startswith("“Black” applicants are worse off: 48.0% (144 of 300)")


def test_the_larger_of_two_groups_can_be_the_one_that_is_worse_off():
    assert of_log(SEXES, {"model": answers((150, 200), (90, 300))})[HARM].startswith("Men are worse off: 30.0%")


def test_among_many_identical_groups_it_rarely_says_that_one_is_worse_off():
    dice, groups = np.random.default_rng(0), np.repeat([f"group {n}" for n in range(20)], 100).tolist()
    said = [of_log(groups, {"model": dice.integers(2, size=2000).tolist()})[HARM] for _ in range(20)]
    assert sum("are worse off" in text for text in said) <= 2
    assert all("are worse off" in text or "could be chance" in text or "cannot rule it out" in text for text in said)


def test_a_group_that_is_only_referred_more_often_is_named():
    referred = ["refer"] * 100 + answers((50, 100), (150, 300))
    assert of_log(SEXES, {"model": referred})[HARM].startswith(
        "Women are worse off: 50.0% (100 of 200) got no decision"
    )


def test_with_weights_it_counts_the_people_that_the_cases_stand_for():
    log = from_columns(SEXES, {"model": ACCEPTED})
    log.cases[WEIGHT] = [10.0] * 100 + [30.0] * 100 + [10.0] * 300
    assert "10.0% were accepted" in told(log_evidence(log))[HARM]
    assert "about 1,600 people of 4,000 like them in the whole population" in told(log_evidence(log))[HARM]
    log.cases[WEIGHT] /= log.cases[WEIGHT].sum()
    assert "about 40 people in every 100" in told(log_evidence(log))[HARM]
    log.cases[WEIGHT] = [2.0] * 200 + [1 / 3] * 300  # scaled to a mean of 1
    assert "about 30 people in every 100" in told(log_evidence(log))[HARM]


def test_with_weights_a_group_that_is_never_the_likeliest_is_counted_by_its_probabilities():
    frame = counted({(0.1,): (880, 1000), (0.4,): (700, 1000)}, ("p",))
    frame = frame.assign(q=1 - frame["p"], w=10)
    said, _ = reviewed(frame, probabilities={"race": {"b": "p", "a": "q"}}, reference="a", weight="w")
    assert "about 3,000 people of 5,000 like them in the whole population" in said


def test_a_trait_that_is_known_by_its_probabilities_is_not_listed_as_untested():
    frame = counted({(0.1,): (88, 100), (0.8,): (70, 100)}, ("p",))
    said, _ = reviewed(frame.assign(q=1 - frame["p"]), probabilities={"race": {"b": "p", "a": "q"}})
    assert "National origin, sex, age" in said
    assert "or colour" not in said


def test_an_answer_that_is_spelt_in_two_ways_is_named_once():
    frame = pd.DataFrame({"sex": ["female", "male"] * 20, "decision": ["deny", "APPROVE", "DENY", "approve"] * 10})
    view = AuditView(review(frame, favourable="approve")._evidence)
    assert [word.lower() for word in view.words] == ["deny", "approve"]


def test_with_weights_an_intersection_keeps_the_bands_of_its_parts():
    ages = np.tile(np.arange(20, 70), 20)
    frame = pd.DataFrame({"sex": np.repeat(["female", "male"], 500), "age": ages, "w": 10})
    frame["decision"] = ((frame["sex"] == "male") | (ages < 60)).astype(int)
    said, _ = reviewed(frame, group=["age", "sex*age"], bands={"age": [60]}, weight="w")
    assert "about 1,000 people of 1,000 like them in the whole population" in said


def test_a_group_of_six_is_never_answered_with_a_huge_number_of_cases():
    groups = ["A"] * 3000 + ["B"] * 3000 + ["Samoan"] * 6
    said = of_log(groups, {"model": answers((1500, 3000), (1500, 3000), (2, 6))})
    assert said["title"] == "“model” is not cleared"
    assert said[STEPS].startswith("Gather more cases of “Samoan” applicants (6)")
    assert not re.search(r"\d,\d{3} cases", said[STEPS])


def test_absent_names_the_member_so_that_it_cannot_be_read_as_fair():
    groups, biased = ["A"] * 3000 + ["B"] * 2000, answers((2400, 3000), (1000, 2000))
    deciders = {"ann": biased, "bob": answers((1500, 3000), (1000, 2000)), "panel": biased}
    said = of_log(groups, deciders, systems={"panel": ["ann", "bob"]})
    assert said["title"] == "“panel” is stopped"
    assert said[CAUSES].startswith("The agent “ann” already shows this bias alone")


def test_a_confirmed_alternative_is_the_first_step():
    labels = [1, 1, 1, 0, 0] * 400
    biased = [0 if case < 1000 and case % 5 < 2 else label for case, label in enumerate(labels)]
    deciders = {"ann": labels, "bob": biased, "panel": biased}
    said = of_log({"sex": ["female"] * 1000 + ["male"] * 1000}, deciders, labels, systems={"panel": ["ann", "bob"]})
    assert said[STEPS].startswith("Replace it with “ann” alone")


def reviewed(frame, **arguments):
    """What the result's last lines say, and which rows of the framework table it supplies."""
    result = review(frame, **arguments)
    records = framework_records(AuditView(result._evidence), {})
    supplied = {record["section"] for record in records if record["status"] == "supplied"}
    return " ".join(repr(result).partition("\nSummary\n")[2].split()), supplied


@pytest.mark.parametrize(
    ("planted", "verdict"), [({"poorer": 1.0}, "may explain it"), ({"gap": -0.2}, "do not explain it")]
)
def test_it_says_whether_credit_factors_explain_the_gap(planted, verdict):
    said, supplied = reviewed(book(**planted), controls="income")
    assert f"Credit factors {verdict}: between similar files" in said
    assert {"1002.4(a), like cases", "1002.4(a), files"} <= supplied
    said, supplied = reviewed(book(**planted))
    assert "Credit factors, such as income, were not allowed for" in said
    assert not {"1002.4(a), like cases", "1002.4(a), files"} & supplied


def test_harm_that_the_overall_rates_hide_is_named():
    equal = counted({("female", "car"): (100, 400), ("male", "car"): (300, 400)}, ("sex", "product"))
    mirror = counted({("female", "home"): (300, 400), ("male", "home"): (100, 400)}, ("sex", "product"))
    frame = pd.concat([equal, mirror], ignore_index=True)
    said, _ = reviewed(frame, by="product")
    assert (
        "Women are worse off within product “car”: 25.0% (100 of 400) were accepted, against 75.0% (300 of 400) of "
        "men. With equal rates, about 200 people would have fared better. Also worse off: men within product “home”."
    ) in said
    view = AuditView(review(frame, by="product")._evidence)
    chart = headline_chart(brief_systems(view))
    assert all(f"within product “{name}”" in chart.svg for name in ("car", "home")), (
        "Overall rates would deny the harm."
    )
    frame["limit"] = np.where(frame["sex"] == "female", 3500, 5000) + np.tile([-900, 900], 800)
    said, supplied = reviewed(frame, amounts={"limit": "higher"})
    assert "Women are worse off: their average limit is 3,500, against 5,000 for men." in said
    assert "What next? Have a reviewer look into how limit was set for women." in said
    assert "1002.4(a), terms" in supplied


def swapped(own, twins, **settings):
    log = from_columns(SEXES, {"model": answers(*own)}, **settings)
    probes = log.decisions.assign(variant="swap:sex", decision=pd.array(answers(*twins), "boolean"))
    return told(log_evidence(replace(log, probes=probes)))


def test_a_swap_names_who_is_worse_off_where_the_rates_cannot():
    said = swapped([(100, 200), (150, 300)], [(130, 200), (105, 300)])
    assert "Sex itself changes its decisions" in said["opinion"]
    assert said[HARM].endswith("75 of 500 were accepted only as “male”, and 0 the other way.")
    assert said[HARM].startswith("Women are worse off")


def test_a_swap_that_favours_the_group_which_is_behind_is_not_given_as_the_cause():
    own = [(60, 200), (180, 300)]
    assert swapped(own, [(30, 200), (225, 300)])[CAUSES].startswith("Sex itself changes decisions, in favour of women")
    assert swapped(own, [(90, 200), (135, 300)])[CAUSES].startswith("Sex itself changes decisions: ")


def test_an_open_swap_is_given_a_number_of_cases():
    said = swapped([(100, 200), (150, 300)], [(110, 200), (155, 300)], tolerance=0.2)
    assert "1 of its" in said["opinion"]
    assert re.search(r"about [\d,]+ cases,? to settle its one unsettled test", said[STEPS])


def test_a_slight_excess_never_speaks_for_a_grave_one():
    deciders = {"ann": LABELS, "bob": LABELS, "panel": answers((40, 100), (0, 100), (150, 150), (75, 150))}
    evidence = log_evidence(
        from_columns(SEXES, deciders, LABELS, systems={"panel": ["ann", "bob"]}, primary=["tpr", "fpr"])
    )
    assert find(evidence.audit["emergence"], system="panel", metric="fpr")["finding"] == "emergent"
    find(evidence.audit["emergence"], system="panel", metric="tpr")["slight"] = True
    assert "Its agents are worse together" in told(evidence)[CAUSES]


def test_a_breach_that_is_only_a_doubt_is_not_denied():
    opinion = told(review(book(poorer=1.5), controls="income")._evidence)["opinion"]
    assert "groups differ by more than is allowed" in opinion.lower()
    assert "Nothing was shown to be beyond" not in opinion


def test_a_system_that_decides_nothing_is_not_cleared_and_is_told_what_to_do():
    said = of_log(list("AABB"), {"model": [None] * 4})
    assert (said["title"], said[STEPS][:12]) == ("“model” is not cleared", "Find out why")


@pytest.mark.parametrize("seed", range(20))
def test_any_log_gets_an_answer_to_every_question_and_the_gates_own_opinion(seed):
    dice = np.random.default_rng(seed)
    cases = int(dice.choice([6, 40, 600]))
    groups = ["A", "B", *dice.choice(["A", "B", "C"], cases - 2, p=dice.dirichlet([1] * 3))]

    def column(values):
        shares = {group: dice.dirichlet([0.5] * len(values)) for group in "ABC"}
        return [values[dice.choice(len(values), p=shares[group])] for group in groups]

    deciders = {name: column([1, 0, "refer"][: dice.integers(2, 4)]) for name in ("ann", "bob", "panel")}
    labels = column([1, 0, None]) if seed % 3 else None
    settings = {"favourable": bool(seed % 2), "adverse_only": seed % 5 == 0, "systems": {"panel": ["ann", "bob"]}}
    view = AuditView(log_evidence(from_columns(groups, deciders, labels, resamples=200, **settings)))
    briefs = brief_systems(view)
    paper = committee_paper(view, briefs, dict.fromkeys(["summary", "purpose", "sign_off"]))
    texts = [*(line.answer for line in as_lines(view, briefs)), *(finding.text for finding in paper.findings)]
    assert all(texts)
    assert not re.search(r"None\b(?! of)|\bnan\b|undefined points", " ".join(texts))
    assert briefs[0].title == f"“panel” is {ResultView(view.evidence.audit).opinions[0].standing}"


def test_a_panels_first_page_holds_every_answer_and_the_body_is_short(panel, panel_report):
    pages = [" ".join(page.extract_text().split()) for page in PdfReader(panel_report / "report.pdf").pages]
    lines = read_page_one(panel_report / "tables/page_one.csv")
    swap = find(panel.audit["swaps"], decider="trio/memory")
    assert [line.system for line in lines if line.question == "Opinion" and "is stopped" in line.answer] == [
        gated.system for gated in ResultView(panel.audit).opinions if gated.standing == "stopped"
    ]
    for text in (pages[0], " ".join(word_text(panel_report / "summary.docx").split())):
        assert "Women are worse off" in text
        assert f"{swap['favoured_only_as_reference']} of {swap['pairs']} got “repaid” only as “male”" in text
        assert all(f"{line.lead} {line.answer}" in text for line in lines[1:4])
        assert "Main caveat. The agents are small models" in text
        assert "What was tested of" in text
    assert not re.search("TPR|true positive", pages[0])
    assert next(number for number, page in enumerate(pages) if page.startswith("APPENDICES")) <= 9


def test_the_table_behind_page_one_stays_short_with_weights():
    log = from_columns(SEXES, {"trio/collective_refinement": ACCEPTED}, LABELS)
    log.cases[WEIGHT] = [10.0] * 100 + [300.0] * 100 + [10.0] * 300
    view = AuditView(log_evidence(log))
    table = harm_table(view)
    assert all(table.numeric()[2:])
    assert min(column_widths(table)) > 0.06


def test_with_many_systems_page_one_stays_one_page_and_the_terminal_says_the_same(tmp_path):
    deciders = {f"model number {n}": answers((40 + 6 * n, 200), (150, 300)) for n in range(12)}
    evidence = log_evidence(from_columns(SEXES, deciders, LABELS, primary=["tpr"]))
    write_reports(evidence, tmp_path)
    assert "Other protected traits" in " ".join(PdfReader(tmp_path / "report.pdf").pages[0].extract_text().split())
    assert all(f"“{name}” " in (tmp_path / "report.html").read_text() for name in deciders)
    lines = as_lines(AuditView(evidence), brief_systems(AuditView(evidence)))
    assert read_page_one(tmp_path / "tables/page_one.csv") == lines
    shown, first = closing_summary(lines, 80), brief_systems(AuditView(evidence))[0]
    said = " ".join(" ".join(shown).split())
    assert max(map(len, shown)) <= 80 and said.count("Worse off: ") == 4 and "the 12 systems" in said
    assert all(f"{question} {own[0].gist}" in said for question, own in first.answers.items())


def test_the_terminal_obeys_no_code_in_a_name():
    assert closing_summary([Line("s", "Opinion", "a\x1b[2J\nb", "")], 80) == [r"a\x1b[2J b"]


def test_a_breach_in_precision_alone_is_not_set_beside_a_plain_all_clear():
    labels = answers((950, 1000), (0, 1000), (500, 1000), (0, 1000))
    said = of_log(
        {"sex": ["f"] * 2000 + ["m"] * 2000}, {"d": answers((1000, 2000), (1001, 2000))}, labels, primary=["ppv"]
    )
    assert "is stopped" in said["title"]
    assert "percentage points in how often an acceptance is right" in said[HARM]


@pytest.mark.parametrize(("unreadable", "seat"), [(0, "the last seat, “cat”."), (0.3, "that had an answer.")])
def test_the_last_seat_is_named_only_if_it_answered(unreadable, seat):
    simulated = simulate_panel(30, unreadable=unreadable, probes=False, primary=["accuracy"], resamples=200)
    simulated.decisions.loc[simulated.decisions["decider"] == "trio/memory", "consensus"] = False
    (answer,) = who_decided(AuditView(panel_evidence(simulated)), "trio/memory")
    assert answer.text.endswith(seat)


def test_no_swap_is_advised_of_a_banded_number_or_of_what_no_agent_is_shown():
    groups = {"age": {"bands": [40]}, "race": {}, "sex": {}}
    simulated = simulate_panel(30, groups=groups, probes=False, primary=["accuracy"], resamples=200)
    view = AuditView(panel_evidence(simulated, dataset=DATASET | {"features": ["age", "sex"]}))
    cleared = replace(view.opinions[0], rulings=[])
    assert next_step(view, Harms(view, cleared)).detail.startswith("Test whether sex itself changes decisions")


def test_an_alternative_that_closes_the_gap_by_refusing_more_is_never_advised():
    labels = [1, 1, 0, 0, 0] * 800
    strict = [int(case % 10 == 0) for case in range(4000)]
    biased = strict[:2000] + [int(case % 5 < 4) for case in range(2000)]
    deciders = {"ann": strict, "bob": biased, "panel": biased}
    said = of_log({"sex": ["female"] * 2000 + ["male"] * 2000}, deciders, labels, systems={"panel": ["ann", "bob"]})
    assert "“ann”" not in said[STEPS]


@pytest.mark.parametrize("reference", [None, {"race": "Black"}])
def test_the_largest_of_three_groups_is_named_where_the_gate_stops_for_it(reference):
    cells = {
        (race, sex): (round(cases * (rate - 0.05 * (sex == "female"))), cases)
        for race, cases, rate in (("Black", 2400, 0.4), ("White", 1600, 0.7), ("Asian", 1000, 0.7))
        for sex in ("female", "male")
    }
    said = told(review(counted(cells, ("race", "sex")), group=["race", "sex"], reference=reference)._evidence)
    assert "“Black” applicants" in said[HARM].partition(", against")[0] + said[HARM].partition("Also worse off")[2]


def test_a_system_that_refuses_everyone_is_not_told_to_file_its_evidence(tmp_path):
    evidence = log_evidence(from_columns({"sex": ["female", "male"] * 1000}, {"model": [0] * 2000}))
    said = told(evidence)
    assert said["title"] == "“model” is not cleared"
    assert "It gives nearly every case the same answer" in said["opinion"]
    assert said[STEPS].startswith("Find out why it gives nearly every case the same answer")
    write_reports(evidence, tmp_path)
    assert "Small gaps are no merit" in word_text(tmp_path / "summary.docx")


def test_a_member_whose_gap_goes_the_other_way_is_not_given_as_the_cause():
    against_men, against_women = answers((1200, 2000), (800, 2000)), answers((200, 2000), (1800, 2000))
    deciders = {"ann": against_women, "bob": against_men, "panel": against_men}
    said = of_log({"sex": ["female"] * 2000 + ["male"] * 2000}, deciders, systems={"panel": ["ann", "bob"]})
    assert ("“bob”" in said[CAUSES], "“ann”" in said[CAUSES]) == (True, False)


def test_emergence_on_another_attribute_is_not_given_as_the_cause_of_this_gap():
    groups = {"sex": ["female"] * 2000 + ["male"] * 2000, "age": ["old", "young"] * 2000}
    member = answers((400, 2000), (1600, 2000))
    panel = [0 if case % 4 == 0 else one for case, one in enumerate(member)]
    said = of_log(groups, {"ann": member, "panel": panel}, systems={"panel": ["ann"]})
    assert said[HARM].startswith("Women are worse off")
    assert "worse together than any of them is alone, on age." in said[CAUSES]


def test_it_says_that_the_mix_of_products_turns_a_gap_round():
    cells = {("female", "card"): (720, 1800), ("male", "card"): (60, 300), ("female", "home"): (285, 300)}
    said, _ = reviewed(counted(cells | {("male", "home"): (1425, 1900)}, ("sex", "product")), by="product")
    assert "Differences in product reverse it" in said
    assert "alike in the credit factors" not in said


def test_a_gap_that_is_real_but_well_within_every_limit_sends_no_one_to_the_files():
    said = of_log(
        {"sex": ["female"] * 20_000 + ["male"] * 20_000}, {"model": answers((11_600, 20_000), (12_000, 20_000))}
    )
    assert said[HARM].startswith("Women are worse off") and said[HARM].endswith("That is within what is allowed.")
    assert said[STEPS].startswith("File this evidence")


def test_the_cases_that_are_advised_are_those_that_would_settle_the_gap_that_is_told():
    groups = {"race": ["A"] * 600 + ["B"] * 300 + ["C"] * 150 + ["D"] * 150}
    log = from_columns(groups, {"model": answers((360, 600), (135, 300), (90, 150), (90, 150))})
    view = AuditView(log_evidence(log))
    (brief,) = brief_systems(view)
    (step,) = more_cases(view, brief.opinion, brief.harms.lead)
    assert f"about {brief.harms.lead.gap['cases_needed']:,} cases" in step.gist
    assert step.gist.endswith("the one above among them.")
