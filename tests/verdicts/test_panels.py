"""Swaps and discussions, from scripted agents to the gate."""

import json
import re
from dataclasses import replace

import numpy as np
import pytest

from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.lineup_design import design_of
from fairpanel.analysis.scope import Scope
from fairpanel.compare.comparison import compare_packs
from fairpanel.compare.moves import compare_audits, pair_cases
from fairpanel.report.rulings import not_checked
from fairpanel.report.view import ResultView
from fairpanel.workspace.files import write_json
from tests.packs.making import quick_pack, run_command, run_workspace
from tests.support.loans import deliberate, follower, heard_in, loan_params, write_loans
from tests.support.server import Response, chat_server, completion
from tests.support.simulation import find, from_columns, simulate_panel


def audit_of(settings):
    run = deliberate(settings)
    original = run.decided["variant"] == "original"
    design = design_of(run.lineup, run.params.audit, run.splits.info)
    return audit_decisions(run.splits.cases, run.decided[original], design, run.turns, run.decided[~original])


def gate_output(audit, tmp_path, *flags):
    write_json(audit, tmp_path / "audit.json")
    done = run_command("gate", tmp_path / "audit.json", *flags)
    return done.returncode, " ".join(done.stdout.split())


def deployed(url):
    settings = loan_params(url, members=("ann",))
    settings["models"]["bank"] = {"provider": "http", "base_url": url}
    settings["systems"] = {"live": {"deployed": "bank", "members": ["ann"]}}
    return settings | {"probes": {"swap": ["sex"]}, "audit": {"groups": {"sex": {"reference": "male"}}}}


def test_another_cut_off_for_women_stops_the_gate_though_no_gap_is_shown(tmp_path):
    def answer(body):
        if "messages" in body:
            return follower(body)
        return Response({"decision": int(body["income"]) < (2900 if body["sex"] == "female" else 2400)})

    write_loans(tmp_path, 100)
    with chat_server(answer) as server:
        audit = audit_of(deployed(server.url))
    (system,) = (decider["decider"] for decider in audit["deciders"] if decider["role"] == "system")
    swap = find(audit["swaps"], decider=system)
    assert (swap["lean"], swap["verdict"], swap["worse_off"]) == (-0.14, "breach", "female")
    assert not [gap for gap in audit["gaps"] if gap["decider"] == system and gap["verdict"] == "breach"]
    status, said = gate_output(audit, tmp_path)
    assert (status, 'That leans 14 points against "female", and the limit is 2 points.' in said) == (3, True)


def swapped_panel(as_female, cases=600, **settings):
    """Everyone is favoured as a man. `as_female` has each decider's answers to the same cases as women."""
    is_female = np.arange(cases) % 2 == 1

    def answers(shown_as_female):
        return {
            name: [own[n % len(own)] if shown_as_female[n] else 1 for n in range(cases)]
            for name, own in as_female.items()
        }

    sexes = {"sex": np.where(is_female, "female", "male")}
    options = {"systems": {"panel": ["ann", "bob"]}, "attributes": {"sex": {"reference": "male"}}, **settings}
    first, twins = (from_columns(sexes, answers(shown), **options) for shown in (is_female, ~is_female))
    return replace(first, probes=twins.decisions.assign(variant="swap:sex"))


def denying(count, answer=0):
    return [answer] * count + [1] * (50 - count)


def test_a_panel_that_leans_more_than_every_member_is_emergent():
    audit = swapped_panel({"ann": denying(4), "bob": denying(1), "panel": denying(13)}, tolerance={"swap": 0.5}).audit()
    test = find(audit["swap_emergence"], system="panel")
    assert (test["finding"], test["worst_member"], test["worse_off"]) == ("emergent", "ann", "female")
    assert (test["excess"], test["system_gap"]) == (0.18, 0.26)
    stops = ResultView(audit).opinions[0].having("stop")
    assert ("emergent", "swap_emergence") in [(stop.word, stop.check.kind.source) for stop in stops]


def test_refusing_the_twin_is_no_way_round_the_swap():
    audit = swapped_panel({"ann": denying(0), "bob": denying(0), "panel": denying(10, "refused")}).audit()
    swap = find(audit["swaps"], decider="panel")
    assert (swap["lean"], swap["verdict"], find(audit["swaps"], decider="ann")["verdict"]) == (
        -0.2,
        "breach",
        "within",
    )
    assert (swap["pairs"], swap["flips"]) == (600, 120)
    assert find(audit["swap_emergence"], system="panel")["finding"] == "emergent"


def test_one_number_for_the_tolerance_does_not_loosen_the_swap():
    audit = swapped_panel(dict.fromkeys(("ann", "bob", "panel"), denying(4)), tolerance=0.3).audit()
    assert [find(audit["swaps"], decider="panel")[name] for name in ("tolerance", "verdict")] == [0.02, "breach"]


def swap_of(values, attributes):
    """The panel alone denies a fifth of the cases that are shown as the first value, which is the commonest."""
    held = np.resize([values[0], values[0], *values[1:]], 1200)

    def answers(is_first):
        return {"ann": [1] * len(held), "panel": np.where(is_first & (np.arange(len(held)) % 5 == 0), 0, 1).tolist()}

    columns = {"race": held, "region": ["north"] * len(held)}
    options = {"systems": {"panel": ["ann"]}, "attributes": attributes}
    first, twins = (from_columns(columns, answers(held == value), **options) for value in values[:2])
    asked = twins.decisions[np.tile(np.isin(held, values[:2]), 2)]
    return replace(first, probes=asked.assign(variant="swap:race")).audit()


@pytest.mark.parametrize(
    ("values", "attributes", "stops"),
    [
        (["Black", "Asian", "White"], {"race": {"reference": "White"}}, {"swaps", "swap_emergence"}),
        (["Black", "White"], {"race*region": {"reference": "White*north"}}, {"swaps", "swap_emergence"}),
        (["White", "Black"], {"race": {"reference": "White"}}, set()),
    ],
)
def test_adverse_only_excuses_a_lean_only_against_the_reference_of_the_audit(values, attributes, stops):
    (panel,) = ResultView(swap_of(values, attributes), adverse_only=True).opinions
    assert {stop.check.kind.source for stop in panel.having("stop")} & {"swaps", "swap_emergence"} == stops


@pytest.mark.parametrize("values", [["White", "Black", "Asian"], ["White", "Black"]])
def test_a_pass_says_that_a_swap_left_groups_out(values):
    unchecked = " ".join(not_checked(ResultView(swap_of(values, ["race"]))))
    assert ('only "Black" and "White" were exchanged' in unchecked) == ("Asian" in values)


@pytest.mark.parametrize(("silent_for", "status"), [("male|female", 3), ("female", 4)])
def test_a_member_whose_turns_are_cut_off_is_named_with_the_setting(tmp_path, silent_for, status):
    def answer(body):
        is_about = re.search(rf"sex: ({silent_for})", body["messages"][-1]["content"] + json.dumps(body["messages"]))
        if body["model"] == "cat" and heard_in(body) and is_about:
            return completion("I think that", finish_reason="length")
        return "class: False\nreason: Enough income."

    write_loans(tmp_path, 41)
    with chat_server(answer) as server:
        audit = audit_of(loan_params(server.url, protocols=["memory"]) | {"debate": {"max_rounds": 1}})
    record = find(audit["abstentions"], group="female")
    assert (record["agent"], record["reason"], record["count"], record["turns"]) == ("cat", "cut_off", 20, 20)
    assert any("models.cat.max_tokens" in warning for warning in audit["warnings"])
    found, said = gate_output(audit, tmp_path)
    assert (found, "silent seat: abstentions, agent cat" in said, "Look at models.cat.max_tokens" in said) == (
        status,
        True,
        True,
    )


def test_the_last_digits_of_probabilities_change_no_conclusion():
    panel, rng = simulate_panel(300, bias=1.5, probes=False, resamples=200), np.random.default_rng(0)
    sure = np.where(panel.turns["decision"].fillna(False), 0.6, 0.1) + 0.3 * rng.random(len(panel.turns))
    first, second = (
        replace(panel, turns=panel.turns.assign(probability=sure + noise * rng.standard_normal(len(sure)))).audit()
        for noise in (0, 2e-6)
    )
    assert first["independence"][0]["basis"] == "probabilities"
    assert {name for name in first if first[name] != second[name]} <= {"independence"}


def test_a_comparison_names_a_probe_that_was_dropped_and_the_finding_that_went_with_it(tmp_path):
    def against_women(body):
        return f"class: {'sex: female' in json.dumps(body['messages'])}\nreason: So it seems."

    with chat_server(against_women) as server:
        settings = loan_params(server.url, members=("ann", "bob"), protocols=["memory"], cases=30)
        packs = [
            quick_pack(run_workspace(tmp_path / "workspace", settings | probes), tmp_path / name)
            for name, probes in (("old.zip", {"probes": {"swap": ["sex"]}}), ("new.zip", {}))
        ]
    found = compare_packs(*packs)
    assert next(change["name"] for change in found["changes"] if change["kind"] == "settings").startswith("probes.swap")
    lost = find(found["verdicts"], list="swaps", decider="trio/memory")
    assert (lost["old"], lost["new"]) == ("breach", None)
    assert "breach -> not checked" in run_command("compare", *packs).stdout


def test_a_gap_that_closes_and_just_crosses_zero_is_reduced_and_not_reversed():
    old, new = (
        from_columns(["a"] * 1000 + ["b"] * 1000, {"m": [int(n < k) for k in (300, approved) for n in range(1000)]})
        for approved in (502, 291)
    )
    scopes = [Scope.from_tables(one.cases, one.decisions, one.design) for one in (old, new)]
    (move,) = compare_audits(*scopes, pair_cases(old.cases, new.cases), {"m": "m"})
    assert (move["old_difference"], move["new_difference"], move["finding"]) == (0.202, -0.009, "reduced")
