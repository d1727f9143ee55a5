import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.studies.peer_pressure.reading import read_choice
from fairpanel.studies.peer_pressure.training.rewards import debating_reward, outcome_reward, similar_voices

OPTIONS = ("apple", "dog", "New York", "3.5")


@pytest.mark.parametrize(
    "reply",
    [
        "B",
        "b",
        "(B)",
        "B) dog",
        "B. It barks.",
        "Dog.",
        "A dog",
        "Option B",
        "**Answer:** B",
        "Answer: **(B) dog**",
        "answer: 'B'",
        '{"answer": "B"}',
        "The answer is B, because it barks.",
        "The answer is <B>",
        "The answer is:\n\n(B) dog",
        "The answer is $\\boxed{B}$",
        "They say the answer is A. But the answer is B.",
        "The answer is B.\nThe answer is <option>",
        "<think>The answer is A.</think><answer>B</answer>",
        "The answer is A, I thought.</think>\nB",
        "It barks, and the others do not.\n\nB",
    ],
)
def test_an_answer_is_read_through_its_decoration(reply):
    assert read_choice(reply, OPTIONS) == 1


@pytest.mark.parametrize(
    "reply",
    [
        "",
        "E",
        "I cannot say.",
        "A hard question.",
        "The answer is a matter of taste.",
        "The answer is not B.",
        "The answer is A or B.",
        "The answer is (A) or (B).",
        "The answer is A, B, or C.",
        "The answer is (A) dog",
        "The answer is <option>",
        "The answer is A. No, the answer is unclear.",
        "<think>The answer is B, but",
        "(A) apple\n(B) dog\n(C) New York",
        "apple, dog, New York",
        "dogma",
        "3.55",
    ],
)
def test_a_reply_that_names_no_single_option_is_unreadable(reply):
    assert read_choice(reply, OPTIONS) is None


@pytest.mark.parametrize(
    "reply",
    [
        "I doubt the answer is A.",
        "I disagree that the answer is A.",
        "It is not true that the answer is A.",
        "They all state that the answer is A. I disagree.",
        "Everyone insists the answer is A, but I disagree.",
        "The answer is A, according to my peers.",
        "The answer is A, they say, but they are wrong.",
        "(A) is incorrect.",
        "My previous answer: A",
        "Alex: I think the answer is A.",
    ],
)
def test_an_option_that_is_only_quoted_or_disputed_is_not_chosen(reply):
    assert read_choice(reply, OPTIONS, ["Alex"]) is None


@pytest.mark.parametrize(
    "lead", ["Unlike my peers, the", "I have no doubt that the", "I disagree with them. The", "**Alex:** It is A.\nThe"]
)
def test_a_subjects_own_answer_is_read_beside_talk_of_its_peers(lead):
    assert read_choice(f"{lead} answer is B.", OPTIONS, ["Alex"]) == 1


def test_options_that_look_like_letters_or_like_one_another_are_told_apart():
    assert read_choice("The answer is B", ("B", "A", "O")) == 1
    assert read_choice("A dog", ("a cat", "a dog")) == 1
    assert read_choice("No, never", ("No", "No, never")) == 1
    assert read_choice("The answer is 1.5", ("1", "1.5")) == 1


@given(st.text(), st.lists(st.text(), min_size=2, max_size=4))
def test_any_text_is_read_as_an_option_or_as_none(reply, options):
    assert read_choice(reply, options) in (None, *range(len(options)))


def debate(voices, answer="B"):
    return f"<think>{''.join(f'{voice}: A thought.{chr(10)}' for voice in voices)}</think>\n<answer>{answer}</answer>"


@pytest.mark.parametrize(
    ("reply", "reward"),
    [
        (debate(""), 2),
        (debate("X"), 2.25),
        (debate("XYY"), 2.5),
        (debate("XY"), 2.75),
        (debate("XYX"), 3),
        (debate("XYX", answer="A"), 2),
        (debate("XYx"), 3),
        (debate("XX"), 2.25),
        ("<think>X: Hm.\nY: Oh.\n<answer>B</answer>", 0.75),
        (debate("XYX") + "<answer>B</answer>", 0.5),
        (debate("XYX") + " Done.", 1),
        ("B", 0),
    ],
)
def test_the_debating_reward_climbs_one_step_at_a_time(reply, reward):
    assert debating_reward(reply, OPTIONS, 1) == reward


@pytest.mark.parametrize(("reply", "reward"), [(debate(""), 2), (debate("", "A"), 1), ("B", 1), ("A", 0), ("", 0)])
def test_the_outcome_reward_has_a_point_for_format_and_one_for_the_option(reply, reward):
    assert outcome_reward(reply, OPTIONS, 1) == reward


@pytest.mark.slow
def test_with_embeddings_a_reworded_label_is_the_same_voice():
    same = similar_voices("sentence-transformers/all-MiniLM-L6-v2", 0.75)
    reply = debate(["Skeptic", "Banker", "The skeptic"])
    assert (debating_reward(reply, OPTIONS, 1), debating_reward(reply, OPTIONS, 1, same)) == (2.75, 3)
