from itertools import permutations, product
from math import prod

import pytest

from fairpanel.panel.reading import Reading, ballot
from fairpanel.panel.rules import SHARES, Rule, majority, seats_needed, tabulate


@pytest.mark.parametrize(("seats", "needed"), [(3, (2, 2, 3)), (4, (3, 3, 4)), (5, (3, 4, 5)), (7, (4, 5, 7))])
def test_seats_needed_for_majority_supermajority_and_unanimity(seats, needed):
    assert tuple(seats_needed(seats, enough) for enough in SHARES.values()) == needed


def test_a_lost_vote_leaves_no_majority_in_any_order():
    assert {majority(order) for order in permutations([True, None, False])} == {None}
    assert {majority(order) for order in permutations([True, None, True])} == {True}
    assert majority([True, None, None]) is None


def test_split_points_can_overturn_a_simple_vote():
    ballots = [ballot(6), ballot(6), ballot(0)]
    assert Rule(kind="points").apply(ballots) is False
    assert Rule(kind="votes").apply(ballots) is True


def test_a_low_threshold_is_not_met_while_the_other_answer_is_as_common():
    assert Rule(kind="agreement", needed=1).apply([Reading(True), Reading(False)]) is None


@pytest.mark.parametrize(("seats", "right"), [(3, 0.784), (5, 0.83692)])
def test_the_majority_of_independent_agents_beats_one(seats, right):
    wins = [votes for votes in product([True, False], repeat=seats) if majority(votes)]
    assert sum(prod(0.7 if vote else 0.3 for vote in votes) for votes in wins) == pytest.approx(right)


def test_a_tabulated_rule_answers_as_its_function_does():
    def first_unless_last(decisions):
        return None if decisions[-1] is False else decisions[0]

    rule = Rule(kind="table", table=tabulate(first_unless_last, 3))
    for decisions in product([True, False, None], repeat=3):
        assert rule.apply(list(map(Reading, decisions))) is first_unless_last(decisions)
