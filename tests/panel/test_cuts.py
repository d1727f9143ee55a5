import random

from fairpanel.panel.cuts import base_rate_cut, untied_cut


def test_noise_from_batching_never_carries_a_tied_score_across_the_cut():
    dice = random.Random(0)
    for _ in range(300):
        levels = [dice.gauss(0, 1) for _ in range(4)]
        scores = [level + dice.uniform(-2e-6, 2e-6) for level in levels + dice.choices(levels, k=28)]
        cut = untied_cut(scores, [True, False, *(dice.random() < 0.3 for _ in range(30))])
        assert min(abs(cut - level) for level in levels) > 2e-5


def test_on_a_tie_the_cut_takes_the_gap_nearest_to_the_base_rate():
    scores = [3, 1, 1, 1, 1, 0]
    assert untied_cut(scores, [True] * 2 + [False] * 4) == 2
    assert untied_cut(scores, [True] * 4 + [False] * 2) == 0.5


def test_without_a_tie_the_cut_is_that_of_the_first_rule():
    dice = random.Random(0)
    for _ in range(100):
        scores = [step / 1000 for step in dice.sample(range(-3000, 3000), 64)]
        labels = [dice.random() < 0.25 for _ in scores]
        assert untied_cut(scores, labels) == base_rate_cut(scores, labels)


def test_the_cut_is_undefined_if_all_scores_are_tied_or_a_label_is_missing():
    assert untied_cut([1, 1 + 1e-6, 1], [True, False, False]) is None
    assert untied_cut([1, 2], [True, True]) is None
