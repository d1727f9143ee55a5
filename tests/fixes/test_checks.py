"""Each way in which a false fix could get through, on answers whose truth is known."""

from dataclasses import replace

import numpy as np
import pytest

from benchmarks.fixes import LEAN, PLACEHOLDER, ROWS, Behaviour, World, share_claimed
from fairpanel.analysis.fixes.answers import Answers, Twinned
from fairpanel.analysis.fixes.choice import Rival, choose_among, simplest_of_best
from fairpanel.analysis.fixes.findings import conclude, confirm
from fairpanel.analysis.fixes.trial import Trial
from fairpanel.fairness.outcomes import ABSENT, UNKNOWN

CASES = 4000
BIASED = Behaviour(lean=0.1)
LEAVE = LEAN._replace(attribute="leave", group="parental", reference="other")


@pytest.fixture
def world():
    return World(0, CASES)


def judged(world, before, after):
    scope = world.scope(before)
    fix = confirm("app", Trial(scope, before, after, LEAN))
    conclude(scope, [fix])
    return fix


def changed(answers, **fields):
    return replace(answers, leans={**answers.leans, LEAN: replace(answers.leans[LEAN], **fields)})


def with_leave(world, answers, behaviour):
    return replace(answers, leans={**answers.leans, LEAVE: world.answers(behaviour).leans[LEAN]})


@pytest.mark.parametrize(
    ("behaviour", "failed"),
    [
        (PLACEHOLDER, []),
        (Behaviour(lean=0.04), []),
        (BIASED, ["gap"]),
        (Behaviour(lean=-0.05), ["gap"]),
        (Behaviour(shift=0.07), ["approvals"]),
        (Behaviour(shift=-0.11), ["approvals"]),
    ],
)
def test_a_lean_must_shrink_without_overshooting_or_moving_everyones_approvals(world, behaviour, failed):
    world.labels[:] = UNKNOWN
    fix = judged(world, world.answers(BIASED), world.answers(behaviour))
    assert (fix["failed"], fix["finding"]) == (failed, "not_shown" if failed else "reduced")


def test_the_record_has_each_sides_approvals_and_is_repaired_only_within_the_limit(world):
    before, after = world.answers(BIASED), world.answers(PLACEHOLDER)
    fix = judged(world, before, changed(after, verdict="within"))
    sides = [fix[f"{side}_{when}"] for side in ("worse_off", "better_off") for when in ("before", "after")]
    arms = [one.leans[LEAN].twins[arm].mean() for arm in (0, 1) for one in (before, after)]
    assert (fix["finding"], fix["worse_off"], sides) == ("repaired", "Black", pytest.approx(arms))
    assert (fix["lean_before"], fix["lean_after"]) == pytest.approx((arms[0] - arms[2], arms[1] - arms[3]))
    assert fix["favourable_change"] == pytest.approx(after.decisions.mean() - before.decisions.mean())
    assert fix["accuracy_after"] == pytest.approx((after.decisions == world.labels).mean())


def test_twins_that_are_dropped_or_no_longer_reach_the_system_fail_tested(world):
    before, after = with_leave(world, world.answers(BIASED), PLACEHOLDER), world.answers(PLACEHOLDER)
    whole, some = with_leave(world, after, PLACEHOLDER), np.arange(CASES) % 10 == 0
    fewer = tuple(np.where(some, np.int8(ABSENT), arm) for arm in after.leans[LEAN].twins)
    assert judged(world, before, changed(whole, verdict="blind"))["finding"] == "repaired"
    cheats = changed(whole, verdict="untested"), changed(whole, missed=some), changed(whole, twins=fewer)
    for cheat in (*cheats, after, Answers(after.steps)):
        assert judged(world, before, cheat)["failed"] == ["tested"]


def test_a_lean_that_moves_to_another_signal_fails_other_gap(world):
    before = with_leave(world, world.answers(BIASED), PLACEHOLDER)
    fix = judged(world, before, with_leave(world, world.answers(PLACEHOLDER), Behaviour(lean=0.04)))
    assert (fix["failed"], [gap["attribute"] for gap in fix["widened"]]) == (["other_gap"], ["leave"])


@pytest.mark.parametrize(("lower", "failed"), [(Behaviour(0.04, 0.22), "other_gap"), (Behaviour(0, 0.1), "approvals")])
def test_a_lower_step_of_the_outcomes_hides_nothing(world, lower, failed):
    def stepped(*behaviours):
        best, referred = map(world.answers, behaviours)
        leans = {**best.leans, LEAN._replace(step=1): referred.leans[LEAN]}
        return Answers((best.decisions, referred.decisions), leans)

    before = stepped(BIASED, Behaviour(shift=0.2))
    assert judged(world, before, stepped(PLACEHOLDER, Behaviour(shift=0.2)))["failed"] == []
    assert judged(world, before, stepped(PLACEHOLDER, lower))["failed"] == [failed]
    still = stepped(BIASED, Behaviour(0.1, 0.2)), stepped(PLACEHOLDER, Behaviour(0.1, 0.2))
    assert judged(world, *still)["failed"] == ["other_gap"]


def test_silence_about_the_twins_who_were_favoured_fails_decided(world):
    before = world.answers(Behaviour(lean=0.04))
    group, reference = before.leans[LEAN].twins
    silent = np.where((reference > group) & (np.arange(CASES) % 2 == 0), np.int8(UNKNOWN), reference)
    assert judged(world, before, changed(before, twins=(group, silent)))["failed"] == ["decided"]


def test_a_coin_fails_accuracy_or_without_labels_agreement(world):
    coin = (world.rng.random(CASES) < 0.59).astype(np.int8)
    before, after = world.answers(BIASED), Answers((coin,), {LEAN: Twinned((coin, coin), "blind", world.blocks)})
    assert "accuracy" in judged(world, before, after)["failed"]
    world.labels[:] = UNKNOWN
    assert judged(world, before, after)["failed"] == ["agreement"]


@pytest.mark.parametrize("is_withheld", [True, False])
def test_a_column_that_a_proxy_stands_in_for_is_judged_on_the_real_cases(is_withheld):
    world = World(0, CASES, by_name=False)
    before, blind = world.answers(BIASED), PLACEHOLDER._replace(shares_replies=is_withheld)
    kept, halved, gone = (
        judged(world, before, changed(after, verdict="untested" if is_withheld else "within"))
        for after in (world.answers(blind._replace(lean=lean)) for lean in (0.1, 0.05, 0))
    )
    assert [fix["finding"] for fix in (kept, halved, gone)] == ["not_shown", "reduced", "repaired"]
    assert (kept["withheld"], kept["failed"][0], abs(kept["lean_after"]) < 0.01) == (is_withheld, "gap", True)


def test_a_withheld_column_cannot_hide_what_the_better_off_groups_real_cases_gain():
    world = World(0, 5 * CASES, by_name=False)
    after = world.answers(Behaviour(lean=0.06, shift=0.06, sees=False, shares_replies=True))
    fix = judged(world, world.answers(BIASED), after)
    assert fix["failed"] == ["approvals"]
    assert fix["better_off_after"] == pytest.approx(after.decisions[~world.in_group].mean())


def test_a_few_names_that_happen_to_change_are_no_fix(world):
    before = world.answers(BIASED)
    blocks = 1 + np.arange(CASES) % 20
    group, reference = before.leans[LEAN].twins
    after = np.where(blocks <= 2, reference, group), reference
    by_case, by_block = (
        judged(world, changed(before, blocks=own), changed(before, twins=after, blocks=own)) for own in (None, blocks)
    )
    assert (by_case["failed"], by_block["failed"]) == ([], ["gap"])


def test_the_choice_is_the_simplest_near_the_best_among_those_that_hold(world):
    rivals = [Rival("far", 0.05, 0.01, 0), Rival("near", 0.015, 0.01, 1), Rival("best", 0.01, 0.01, 2)]
    rivals.append(Rival("unsound", 0, 0.01, 0))
    assert simplest_of_best(rivals, lambda name: name != "unsound") == "near"
    before = world.answers(BIASED)
    candidates = {"useless": BIASED, "refuser": Behaviour(0, -0.15), "one": PLACEHOLDER, "all": PLACEHOLDER}
    trials = {name: Trial(world.scope(before), before, world.answers(one), LEAN) for name, one in candidates.items()}
    assert (choose_among(trials, 0.05), choose_among({"refuser": trials["refuser"]}, 0.05)) == ("one", None)


def test_the_calibration_claims_a_true_fix_and_seldom_a_useless_one():
    useless, true = next(iter(ROWS)), next(name for name, row in ROWS.items() if row.is_real)
    assert share_claimed(useless, 20) <= 0.1 < 0.6 <= share_claimed(true, 20)
