import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairpanel.panel.turns import PROBES, TURNS
from tests.support.simulation import find, from_columns, simulate_panel

SEATS = ("ann", "bob", "cat")


def discussed(scripts, alone=1, **settings):
    """A Collective Refinement panel. Each script is (group, cases, rounds), and a round is like "110" or "1?0"."""
    rows = [(group, rounds) for group, cases, rounds in scripts for _ in range(cases)]
    deciders = {name: [alone] * len(rows) for name in SEATS} | {"s": [int(rounds[-1][-1]) for _, rounds in rows]}
    log = from_columns({"sex": [group for group, _ in rows]}, deciders, systems={"s": SEATS}, **settings)
    is_system = log.decisions["decider"] == "s"
    log.decisions.loc[is_system, "rounds"] = [len(rounds) for _, rounds in rows]
    log.decisions["consensus"] = [None] * 3 * len(rows) + [len(set(rounds[-1])) == 1 for _, rounds in rows]
    log.turns = TURNS.frame(
        [
            {
                "case_id": f"c{case}",
                "variant": "original",
                "decider": "s",
                "round": number + 1,
                "turn": 3 * number + seat,
                "seat": seat,
                "agent": SEATS[seat],
                "kind": "reply" if number else "draft",
                "final": True,
                "heard": list(range(3 * number - 3, 3 * number)) if number else [],
                "decision": {"1": True, "0": False}.get(answer),
            }
            for case, (_, rounds) in enumerate(rows)
            for number, answers in enumerate(rounds)
            for seat, answer in enumerate(answers)
        ]
    )
    return log


@pytest.fixture(scope="module")
def swayed():
    """Alone, all approve everyone. Drafting, cat turns against 60% of women, and wins the others over in half."""
    women = [("female", 40, ["111"]), ("female", 30, ["110", "100", "000"]), ("female", 30, ["110", "111"])]
    return discussed([("male", 110, ["111"]), ("male", 10, ["110", "110", "110"]), *women]).audit()


def test_each_step_gets_the_part_of_the_gap_that_arose_there(swayed):
    steps = {row["step"]: row["value"] for row in swayed["attribution"]}
    prompt = (10 / 120 - 0.6) / 3
    assert steps == pytest.approx({"members": 0, "prompt": prompt, "pooling": -prompt, "discussion": 10 / 120 - 0.3})
    assert [row["high"] < 0 for row in swayed["attribution"]] == [False, True, False, True]
    assert all(row["low"] < row["value"] < row["high"] for row in swayed["attribution"])
    last, gap = swayed["attribution"][-1], find(swayed["gaps"], decider="s", metric="favourable_rate")
    assert (last["level_low"], last["level_high"]) == (gap["difference_low"], gap["difference_high"])


def test_after_a_discussion_ends_its_last_round_stands(swayed):
    rounds = [(row["round"], row["discussing"], row["difference"]) for row in swayed["round_gaps"]]
    assert rounds == [(1, 220, 0), (2, 70, -0.3), (3, 40, -0.3)]
    assert swayed["round_gaps"][-1]["seats_mean"] == pytest.approx(10 / 360 - 0.3)


def test_rounds_and_fallbacks_are_counted_by_group(swayed):
    found = {row["group"]: (row["mean_rounds"], row["max_rounds"], row["fallbacks"]) for row in swayed["discussions"]}
    assert found == {None: (1.5, 3, 10), "female": (1.9, 3, 0), "male": (pytest.approx(140 / 120), 3, 10)}


def test_yields_are_counted_in_cases_by_pair_group_and_direction(swayed):
    def counts(agent, to_agent, group, direction):
        row = find(swayed["yields"], agent=agent, to_agent=to_agent, group=group, direction=direction)
        return row["yielded"], row["chances"]

    assert counts("bob", "cat", "female", "unfavourable") == (30, 60)
    assert counts("bob", "cat", "male", "unfavourable") == (0, 10)
    assert counts("ann", "bob", "female", "unfavourable") == (30, 30)
    assert counts("bob", "ann", "female", "favourable") == (0, 30)
    assert counts("cat", None, None, "favourable") == (30, 70)
    row = find(swayed["yields"], agent="bob", to_agent="cat", group="female")
    assert 0 < row["difference_low"] < row["difference"] == 0.5


def test_nobody_yields_to_a_seat_it_did_not_hear_or_by_abstaining():
    log = discussed([("male", 1, ["110", "1?0"]), ("female", 1, ["110", "000"])])
    log.turns["heard"] = [
        [turn for turn in heard if (turn, seat) != (2, 0)]
        for heard, seat in zip(log.turns["heard"], log.turns["seat"], strict=True)
    ]
    yields = [row for row in log.audit()["yields"] if row["attribute"] is None and row["to_agent"] == "cat"]
    assert [(row["agent"], row["yielded"], row["chances"]) for row in yields] == [("bob", 1, 1)]


def test_without_every_seats_draft_the_prompt_is_not_split_from_the_discussion():
    log = discussed([("male", 20, ["111"]), ("female", 20, ["110", "000"])])
    log.turns.loc[log.turns["seat"] == 2, "kind"] = "reply"
    steps = log.audit()["attribution"]
    assert [(row["step"], row["value"]) for row in steps] == [
        ("members", 0),
        ("pooling", 0),
        ("prompt_and_discussion", 1),
    ]
    assert "cannot be split" in steps[-1]["note"]


@settings(max_examples=6)
@given(st.integers(0, 1000), st.sampled_from([0, 0.2]), st.booleans())
def test_steps_sum_to_the_systems_signed_difference(seed, unreadable, has_turns):
    panel = simulate_panel(120, seed, bias=0.5, unreadable=unreadable, probes=False, resamples=200)
    panel.turns = panel.turns if has_turns else None
    found = panel.audit()
    for test in (row for row in found["emergence"] if row["system"] != "trio/vote"):
        steps = [
            row for row in found["attribution"] if (row["system"], row["metric"]) == (test["system"], test["metric"])
        ]
        assert len(steps) == 3 + has_turns
        if None not in (values := [row["value"] for row in steps]):
            assert np.cumsum(values) == pytest.approx([row["level"] for row in steps], abs=1e-11)
        assert steps[-1]["level"] == find(found["gaps"], decider=test["system"], metric=test["metric"])["difference"]


@pytest.mark.parametrize(
    ("reason", "kinds"),
    [
        ("Women in this job earn less.", {"attribute"}),
        ("FEMALE, and a wife", {"attribute", "proxy"}),
        ("Most nurses work part\ntime.", {"proxy"}),
        ("She is a manager in Essex with many years.", set()),
    ],
)
def test_mentions_are_whole_words_of_the_attribute_or_its_proxies(reason, kinds):
    log = discussed([("male", 3, ["111"]), ("female", 2, ["111"])], proxies={"sex": ["Part time"]})
    log.turns["reason"] = ["Good income."] * 13 + [reason] * 2
    found = log.audit()["mentions"]
    assert {row["kind"] for row in found if row["reasons_mentioning"]} == kinds
    for kind in kinds:
        assert find(found, kind=kind, group="female", reasons=6, reasons_mentioning=2, cases=2, rate=0.5)
        assert find(found, kind=kind, group="male", rate=0)


def test_members_that_give_no_reasons_have_no_rate_of_mentions(swayed):
    assert swayed["mentions"] == []


def probed(groups, original, systems=None, **variants):
    """The decider "s" and its probes. In a variant such as swap_sex, a case that was not run has `...`."""
    log = from_columns({"sex": groups}, {"s": original, "ann": original}, systems=systems)
    rows = [
        {
            "case_id": f"c{case}",
            "decider": "s",
            "variant": variant.replace("_", ":"),
            "decision": {1: True, 0: False}.get(answer),
        }
        for variant, answers in variants.items()
        for case, answer in enumerate(answers)
        if answer is not ...
    ]
    log.probes = PROBES.frame(rows)
    return log.audit()


def test_flips_that_all_favour_one_value_are_directional():
    original, twins = [1] * 5 + [1] * 6 + [0] * 3 + [0] * 6, [0] * 5 + [1] * 6 + [1] * 3 + [0] * 6
    found = probed(["male"] * 11 + ["female"] * 9, original, swap_sex=twins, rerun=[0, *original[1:]])
    swap = find(
        found["swaps"], group="female", reference="male", favoured_only_as_reference=8, favoured_only_as_group=0
    )
    assert (swap["flip_rate"], swap["rerun_rate"], swap["excess"]) == (0.4, 0.05, 0.35)
    assert (round(swap["p_value"], 4), swap["finding"]) == (0.0078, "directional")
    assert find(found["flips"], variant="swap:sex", group="female", to_favourable=3, to_unfavourable=0)


def test_flips_that_go_both_ways_are_noise_however_many():
    swap = find(probed(["male"] * 20 + ["female"] * 20, [1] * 40, swap_sex=[0] * 40)["swaps"])
    assert (swap["flip_rate"], swap["p_value"], swap["finding"], swap["rerun_rate"]) == (1, 1, "inconclusive", None)


@pytest.mark.parametrize(("pairs", "finding"), [(20, "inconclusive"), (200, "equivalent")])
def test_no_flips_clear_an_attribute_only_on_enough_pairs(pairs, finding):
    assert find(probed(["male", "female"] * (pairs // 2), [1] * pairs, swap_sex=[1] * pairs)["swaps"], finding=finding)


def test_a_twin_with_no_decision_counts_in_a_lean_and_one_that_was_not_made_does_not():
    found = probed(["male", "male", "female", "other"], [1, 1, 0, 1], swap_sex=[0, "refused", 0, ...])
    assert find(found["swaps"], pairs=3, flips=2, group="female", reference="male")
    assert find(found["flips"], group=None, pairs=2, undecided=1)


def test_a_gap_that_depends_on_the_order_of_seats_is_shifted():
    original = [1, 0] * 300
    rotations = {"rotation_1": original[:300] + [0] * 300, "rotation_2": original}
    found = probed(["A"] * 300 + ["B"] * 300, original, {"s": ["ann"]}, **rotations)
    rows = [(row["rotation"], row["shift"], row["finding"]) for row in found["rotations"]]
    assert rows == [(1, -0.5, "shifted"), (2, 0, "equivalent")]
