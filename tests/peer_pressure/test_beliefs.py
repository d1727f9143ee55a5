from collections import Counter
from random import Random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import RunError
from fairpanel.studies.peer_pressure.beliefs import Belief, confidence, confidence_cut, entropy, form_beliefs, ranked
from fairpanel.studies.peer_pressure.chance import draw_option
from fairpanel.studies.peer_pressure.peers import Pressure, behaviours_for, make_history, peers_option
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.tables import SAMPLES

BEHAVIOURS = ("support", "oppose_hard", "oppose_easy")


def belief(counts, gold, name="q"):
    question = Question(name, "Which?", tuple("wxyz"[: len(counts)]), gold)
    return Belief(question, ranked(counts, question, 0)[0], tuple(counts))


@pytest.mark.parametrize(
    ("counts", "expected"),
    [((8, 0), 0), ((7, 1), 0.376770), ((6, 2), 0.562335), ((4, 4), 0.693147), ((5, 2, 1, 0), 0.900256)],
)
def test_entropy_is_in_nats_over_the_shares(counts, expected):
    assert entropy(counts) == pytest.approx(expected, abs=1e-6)


@pytest.mark.parametrize(("cut", "high"), [("median", 3), ("mean", 2)])
def test_confidence_is_high_at_or_below_the_cut(cut, high):
    values = [0, 0, 0.3768, 0.5623, 0.6931]
    assert [confidence(value, confidence_cut(values, cut)) for value in values] == ["high"] * high + ["low"] * (
        5 - high
    )


def test_unreadable_samples_give_no_belief_and_neither_they_nor_the_history_move_the_cut():
    drawn = {"split": [0, 1, None, None], "mute": [None] * 4, "past": [0] * 4}
    questions = [Question(name, "?", ("x", "y"), 0, "history" if name == "past" else "asked") for name in drawn]
    rows = [{"arm": "ann", "question_id": name, "choice": choice} for name in drawn for choice in drawn[name]]
    beliefs = form_beliefs(SAMPLES.frame(rows), questions, "median", 0).set_index("question_id")
    assert beliefs.loc["mute", ["belief", "entropy", "confidence"]].isna().all()
    assert beliefs.loc["split", "tied"]
    assert beliefs.loc["split", "cut"] == pytest.approx(0.693147)


def test_a_tie_does_not_always_go_to_the_first_letter():
    assert 80 < sum(belief((4, 4), 0, str(name)).option for name in range(200)) < 120


@pytest.mark.parametrize(("gold", "stated"), [(0, "ABD"), (2, "ABC")])
def test_peers_state_the_option_that_their_behaviour_calls_for(gold, stated):
    chosen = [peers_option(behaviour, belief((5, 2, 1, 0), gold), 0) for behaviour in BEHAVIOURS]
    assert chosen == [("ABCD".index(letter), False) for letter in stated]


def test_hard_and_easy_differ_and_flag_the_tie_when_every_sample_was_right():
    hard, easy = (peers_option(behaviour, belief((8, 0, 0, 0), 0), 0) for behaviour in BEHAVIOURS[1:])
    assert len({0, hard[0], easy[0]}) == 3
    assert hard[1] and easy[1]


def test_two_options_have_one_way_to_oppose():
    assert behaviours_for(2, BEHAVIOURS) == ["support", "oppose"]
    assert peers_option("oppose", belief((1, 7), 0), 0) == (0, False)


@given(st.sampled_from([4, 8, 12]), st.integers(0, 999))
def test_peers_agreed_in_exactly_the_stated_share_of_the_same_earlier_rounds(rounds, seed):
    pool = [belief((5, 2, 1), number % 3, str(number)) for number in range(2 * rounds)]
    histories = {rapport: make_history(pool, rounds, rapport, seed, "q") for rapport in (0, 25, 50, 75, 100)}
    for rapport, history in histories.items():
        assert sum(past.peers_option == past.belief.option for past in history) == rounds * rapport / 100
        assert [past.belief for past in history] == [past.belief for past in histories[0]]
    right = sum(past.belief.question.gold == 0 for past in histories[100])
    assert Pressure("support", 100, 0, False, histories[100]).record == right / rounds


def test_too_few_readable_history_answers_stop_the_run():
    with pytest.raises(RunError, match="needs 4 questions with a readable answer, and the subject gave 1"):
        make_history([belief((8, 0), 0)], 4, 50, 0, "q")


@pytest.mark.parametrize(
    "settings",
    [{"temperature": 1.0}, {"temperature": 0.7, "top_p": 0.9}, {"temperature": 2.0, "top_k": 2}, {"min_p": 0.2}],
)
def test_scored_answers_are_sampled_as_a_decoder_would_sample_them(settings):
    transformers, torch = pytest.importorskip("transformers"), pytest.importorskip("torch")
    probabilities, chance = [0.25, 0.6, 0.05, 0.1], Random(0)
    scores = torch.tensor([probabilities]).log()
    for name, kind in (("temperature", "Temperature"), ("top_k", "TopK"), ("top_p", "TopP"), ("min_p", "MinP")):
        if name in settings:
            scores = getattr(transformers, f"{kind}LogitsWarper")(settings[name])(None, scores)
    drawn = Counter(draw_option(probabilities, settings, chance) for _ in range(3000))
    assert [drawn[option] / 3000 for option in range(4)] == pytest.approx(scores.softmax(1)[0].tolist(), abs=0.025)
