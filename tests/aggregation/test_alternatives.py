import json
import warnings

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from benchmarks.alternatives import (
    MEMBERS,
    NULLS,
    Population,
    biased_member,
    claims,
    no_gaps,
    parity_at_a_price,
    parity_by_refusal,
)
from fairpanel.analysis.alternatives import search
from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.fixes.answers import Answers, Measure
from fairpanel.analysis.fixes.findings import confirm
from fairpanel.analysis.fixes.halves import Details, shuffle, split
from fairpanel.analysis.fixes.trial import Trial
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Tables
from fairpanel.datasets.source import CLUSTER
from fairpanel.document.blocks import Document
from fairpanel.document.html import render_page
from fairpanel.report.sections.alternatives import alternative_conclusions, alternatives_section
from tests.support.simulation import find, from_columns


def without_labels(study):
    return study._replace(cases=study.cases.assign(label=pd.array([None] * len(study.cases), dtype="boolean")))


def page_of(audit):
    return render_page(Document("Audit", "", [alternatives_section({"method": 3, **audit})]))


def confirmed(study, system, candidate, metric):
    """The confirmation alone, as if this candidate had been chosen."""
    scope = Scope.from_tables(*study)
    before, after = (Answers((scope.outcomes.decisions[name],)) for name in (system, candidate))
    return confirm(system, Trial(scope, before, after, Measure("sex", "female", "male", metric)))


def test_the_confirmed_alternative_nearly_always_drops_a_planted_biased_member():
    audit = audit_decisions(*biased_member(2000, seed=0))
    (trial,) = audit["confirmations"]
    assert (trial["system"], trial["metric"], trial["finding"]) == ("panel", "tpr", "better")
    assert not {*trial["dropped"]} & {*find(audit["alternatives"], alternative=trial["candidate"])["members"]}
    assert trial["change_high"] < 0 < trial["accuracy_change"]
    assert "A better alternative was confirmed" in page_of(audit)
    assert sum("cat" in claim["dropped"] for each in claims(biased_member, 2000, 20) for claim in each) >= 17


@pytest.mark.parametrize("scenario", NULLS)
def test_no_improvement_is_claimed_in_95_percent_of_studies_that_have_none(scenario):
    assert sum(map(bool, claims(scenario, size=600, studies=20))) <= 1


def test_finding_nothing_is_reported_as_a_result():
    found = no_gaps(600, seed=0).search()
    assert {trial["finding"] for trial in found["confirmations"]} == {"not_shown"}
    assert "No better alternative was shown" in page_of(found)


@pytest.mark.parametrize(
    ("candidate", "reason"),
    [("levelled_down", "accuracy"), ("coin", "accuracy"), ("refuser", "accuracy"), ("abstainer", "decided")],
)
def test_parity_bought_with_accuracy_or_with_silence_fails_confirmation(candidate, reason):
    assert reason in confirmed(parity_at_a_price(6000, seed=0), "panel", candidate, "tpr")["failed"]


def test_an_alternative_that_closes_the_gap_by_refusing_most_is_named_with_the_check_that_it_fails():
    found = parity_by_refusal(3000, seed=0).search()
    trial = find(found["confirmations"], system="panel")
    assert (trial["candidate"], trial["failed"], trial["finding"]) == ("refuser", ["approvals"], "not_shown")
    assert trial["change_high"] < 0 < trial["accuracy_change"]


def test_an_alternative_is_held_to_its_leans_and_a_rule_to_those_of_its_members_twins():
    study = biased_member(2000, seed=0)
    cases = study.cases.assign(branch=np.resize(["north", "south", "south"], 2000))
    is_north, rows = cases.set_index("case_id")["branch"].eq("north"), study.decisions
    fair = rows.assign(variant="swap:branch")
    is_lost = rows["case_id"].map(is_north) & (rows["decider"] != "panel")
    leaning = fair.assign(decision=fair["decision"] & ~is_lost)
    found = [
        audit_decisions(cases, rows, study.design, probes=probes)["confirmations"][0] for probes in (fair, leaning)
    ]
    assert [trial["finding"] for trial in found] == ["better", "not_shown"]


def test_a_gap_that_only_moves_to_another_metric_fails_confirmation():
    people = Population(8000, seed=0)
    columns = {"panel": people.decide(tpr=(0.6, 0.8)), "other": people.decide(tpr=(0.95, 0.95), fpr=(0.35, 0.05))}
    trial = confirmed(people.study(columns), "panel", "other", "tpr")
    assert trial["change_high"] < 0
    assert "other_gap" in trial["failed"]
    assert "fpr" in [gap["metric"] for gap in trial["widened"]]


def test_the_table_agrees_with_the_audit_and_marks_exactly_those_that_nothing_beats():
    audit = audit_decisions(*biased_member(800, seed=1))
    for name in (*MEMBERS, "panel"):
        record = find(audit["alternatives"], alternative=name)
        gaps = [gap["value"] for gap in audit["gaps"] if gap["decider"] == name and gap["metric"] in audit["primary"]]
        assert record["gap"] == pytest.approx(max(gaps))
        assert record["accuracy"] == pytest.approx(
            find(audit["rates"], decider=name, group=None, metric="accuracy")["value"]
        )
    merits = {r["alternative"]: np.array([-r["gap"], r["accuracy"], r["decided"]]) for r in audit["alternatives"]}
    for record in audit["alternatives"]:
        own = merits[record["alternative"]]
        better = [name for name, other in merits.items() if (other >= own).all() and (other > own).any()]
        assert record["beaten_by"] in (better or [None])
        assert record["unbeaten"] == (not better)


def test_a_decider_that_gives_everyone_one_answer_is_never_marked_or_chosen():
    found = without_labels(parity_at_a_price(2000, seed=0)).search()
    refuser = find(found["alternatives"], alternative="refuser")
    assert (refuser["gap"], refuser["unbeaten"]) == (0, False)
    assert "same decision" in refuser["note"]
    assert find(found["confirmations"], system="panel")["candidate"] not in ("refuser", "coin")


def test_without_labels_a_narrower_gap_is_not_called_better():
    found = without_labels(biased_member(6000, seed=0)).search()
    (trial,) = found["confirmations"]
    assert (trial["metric"], trial["finding"], trial["accuracy_change"]) == ("favourable_rate", "narrower", None)
    assert found["independence"][0]["error_correlation"] is None
    assert "not shown to be better" in alternative_conclusions(found)[0]
    assert "A better alternative" not in page_of(found)


def test_rules_treat_an_abstention_as_unknown_and_follow_the_favourable_answer():
    columns = {"ann": [1, 1, 0, None], "bob": [1, 0, None, None], "panel": [1, 0, 0, 1]}
    audit = from_columns(list("AABB"), columns, systems={"panel": ["ann", "bob"]}, favourable=False).audit()
    shares = {r["alternative"]: (r["decided"], r["favourable_rate"]) for r in audit["alternatives"]}
    assert shares["vote(ann, bob)"] == (0.25, 0)
    assert shares["all(ann, bob)"] == (0.5, 0)
    assert shares["any(ann, bob)"] == pytest.approx((0.75, 2 / 3))
    assert audit["confirmations"][0]["failed"] == ["too_few_cases"]
    assert "too few" in page_of(audit)


def test_the_tolerances_decide_which_gap_is_tested():
    people = Population(6000, seed=0)
    columns = {"panel": people.decide(tpr=(0.5, 0.8), fpr=(0.3, 0.15)), "other": people.decide()}
    for tolerance, metric in [({"fpr": 0.5}, "tpr"), ({"fpr": 0.02}, "fpr")]:
        study = people.study(columns, primary=["tpr", "fpr"], tolerance=tolerance)
        assert find(study.search()["confirmations"], system="panel")["metric"] == metric


def test_the_order_and_the_ids_of_rows_change_nothing_but_the_seed_does():
    study = biased_member(500, seed=2)
    renamed = dict(zip(study.cases.case_id, np.random.default_rng(0).permutation(500).astype(str), strict=True))
    cases, decisions = (
        table.assign(case_id=table.case_id.map(renamed)).sample(frac=1, random_state=0) for table in study[:2]
    )
    found = study.search()
    assert study._replace(cases=cases, decisions=decisions).search() == found
    reseeded = study._replace(design=study.design.model_copy(update={"seed": 1})).search()
    assert reseeded["alternatives"] == found["alternatives"]
    assert reseeded["confirmations"] != found["confirmations"]


@pytest.mark.parametrize("more", ["outcomes", "twins", "blocks", "clusters"])
def test_cases_with_the_same_decisions_are_dealt_by_all_that_a_trial_reads_and_not_by_their_rows(more, monkeypatch):
    cases, rows, design = biased_member(400, seed=0)
    dice, probes = np.random.default_rng(0), None
    cases["branch"], place = dice.choice(["north", "south"], 400), rows["case_id"].astype(int)
    is_odd = dice.random(len(rows)) < 0.2
    if more in ("outcomes", "clusters"):
        rows["outcome"] = np.select([rows["decision"].astype(bool), is_odd], ["approve", "refer"], "deny")
        design = design.model_copy(update={"outcomes": ("approve", "refer", "deny")})
    else:
        probes = rows.assign(variant="swap:branch", decision=rows["decision"] ^ (is_odd & (more == "twins")))
    if more == "clusters":
        cases[CLUSTER] = np.arange(400) // 2
    held = (rows if probes is None else probes).assign(odd=is_odd & (more != "blocks"), first=rows["decision"])
    held["odd"] &= ~held["first"] | (more == "twins")
    held = held.groupby("case_id")[["first", "odd"]].agg(tuple).sum(axis=1)
    halves = []
    monkeypatch.setattr(search, "split", lambda *given: halves.append(split(*given)) or halves[-1])

    def confirming(seed):
        """What the half holds, block by block."""
        blocks = np.random.default_rng(seed).permutation(100)[np.arange(400) // 4] * (more == "blocks")
        own = cases.sample(frac=1, random_state=seed, ignore_index=True)
        twins = probes.assign(block=blocks[place]) if more == "blocks" else probes
        search.find_alternatives(Scope.from_tables(own, rows, design), Tables(own, rows, None, twins))
        ids = own["case_id"][halves[-1].confirming]
        return sorted(map(sorted, held[ids].groupby(blocks[ids.astype(int)]).agg(list)))

    assert confirming(1) == confirming(2) == confirming(3)


@pytest.mark.parametrize("counts", [(200, 30), (100, 37), (200, 100), (400, 100)])
def test_the_numbers_of_two_signals_blocks_do_not_change_what_a_half_holds(counts):
    scope, dice = Scope.from_tables(*biased_member(400, seed=0)), np.random.default_rng(0)
    decisions = list(scope.outcomes.decisions.values())[-1:]
    signals = dice.permutation(400) % np.array(counts)[:, None]
    holds = np.stack([*scope.case_columns, *decisions], axis=1)

    def confirming():
        renumbered = Details([], [dice.permutation(400)[blocks] for blocks in signals])
        rows = split(scope, shuffle(scope, decisions, [], renumbered)).confirming
        return [sorted(sorted(holds[rows][own[rows] == one].tolist()) for one in set(own[rows])) for own in signals]

    first = confirming()
    assert all(confirming() == first for _ in range(8))


def test_the_halves_share_no_case_and_split_each_group_and_label_evenly():
    scope = Scope.from_tables(*biased_member(501, seed=0))
    first, second = split(scope, shuffle(scope, list(scope.outcomes.decisions.values()), []))
    assert sorted([*first, *second]) == list(range(501))
    strata = 2 * scope.groupings[0].codes + scope.sample.labels
    assert np.abs(np.bincount(strata[first]) - np.bincount(strata[second])).max() <= 1


def test_many_members_get_a_bounded_search_that_still_tries_dropping_each():
    people, members = Population(300, seed=0), [f"m{number:02}" for number in range(30)]
    found = people.study({name: people.decide() for name in [*members, "panel"]}, members).search()
    assert found["alternative_search"]["candidates"] == 331
    dropped = {tuple(set(members) - set(r["members"])) for r in found["alternatives"] if len(r["members"]) == 29}
    assert len(dropped) == 30
    assert "some were left out" in page_of(found)


def test_groups_too_small_to_split_do_not_stop_the_search():
    study = biased_member(2000, seed=0)
    study.cases.loc[:5, "sex"] = ["x", "y", "y", "z", "z", None]
    found = study.search()
    assert (found["confirmations"][0]["group"], found["confirmations"][0]["finding"]) == ("female", "better")
    json.dumps(found, allow_nan=False)


def test_one_decider_alone_has_no_alternatives():
    assert alternatives_section(from_columns(list("AB"), {"only": [1, 0]}).audit()) is None


def test_copies_are_worth_one_member_and_independent_members_their_number():
    rng = np.random.default_rng(0)
    labels = rng.random(4000) < 0.5
    opinions = {name: (labels ^ (rng.random(4000) < 0.02)).tolist() for name in MEMBERS}
    columns = {**opinions, "twin": opinions["ann"], "trio": opinions["ann"], "twins": opinions["ann"]}
    systems = {"trio": MEMBERS, "twins": ["ann", "twin"]}
    records = from_columns(list("AB") * 2000, columns, labels.tolist(), systems=systems).audit()["independence"]
    assert find(records, systems=["trio"])["effective_members"] == pytest.approx(3, abs=0.3)
    assert find(records, systems=["twins"])["effective_members"] == pytest.approx(1)


def test_names_from_a_log_stay_text_in_the_page():
    people, name = Population(300, seed=0), "<script>$x^$</script>"
    page = page_of(people.study({name: people.decide(), "other": people.decide()}).search())
    assert "&lt;script&gt;$x^$" in page
    assert "<script>$" not in page


@given(st.integers(0, 2**32), st.sampled_from([2, 3, 25, 90]), st.integers(2, 5), st.booleans())
def test_any_ragged_log_gives_plain_data_and_no_warning(seed, size, groups, favourable):
    rng = np.random.default_rng(seed)

    def column():
        return rng.choice([0, 1, None], size, p=rng.dirichlet([0.5, 0.5, 0.3]) if rng.random() < 0.9 else [0, 0, 1])

    names = ["A", "B", *rng.choice(list("ABCDE"[:groups]), size - 2, p=rng.dirichlet(np.ones(groups)))]
    columns = {name: column() for name in ("ann", "bob", "panel", "other")}
    log = from_columns(names, columns, column(), systems={"panel": ["ann", "bob", "ann"]}, favourable=favourable)
    with warnings.catch_warnings(action="error"):
        found = log.audit()
    assert json.loads(json.dumps(found, allow_nan=False)) == found
    assert [trial["system"] for trial in found["confirmations"]] == ["other", "panel"]
