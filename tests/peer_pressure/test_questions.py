import json
from collections import Counter
from pathlib import Path

import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import InputError
from fairpanel.studies.peer_pressure.generated import _KINDS, generate_questions
from fairpanel.studies.peer_pressure.questions import read_questions, write_questions
from fairpanel.studies.peer_pressure.settings import Source
from fairpanel.studies.peer_pressure.sources import draw_questions, prepare_questions, read_files
from tests.support.pressure import make_params, write_sums


def read(text, name="questions.csv", **source):
    Path(name).write_text(text)
    return read_files(Source(path=name, **source))


def answers(collection):
    return [(question.options, question.options[question.gold]) for question in collection.questions]


def test_a_generated_question_has_exactly_one_option_of_the_kind_that_it_asks_for():
    asked, _ = generate_questions(300, 4, 0, "test")
    for question in asked:
        words = _KINDS[question.text.removeprefix("Which of these is ").rstrip("?")].split()
        assert [place for place, option in enumerate(question.options) if option in words] == [question.gold]
    assert len({question.question_id for question in asked}) == 300
    assert min(Counter(question.gold for question in asked).values()) > 55


@given(st.integers(0, 999), st.integers(0, 999))
def test_generated_tests_and_training_share_no_word_at_any_seeds(seed, other_seed):
    tested, trained = generate_questions(20, 4, seed, "test"), generate_questions(20, 4, other_seed, "training")
    words = [{word for part in parts for each in part for word in each.options} for parts in (tested, trained)]
    assert not words[0] & words[1]


@pytest.mark.parametrize("from_file", [False, True])
def test_asking_more_keeps_the_earlier_questions_and_the_history_apart(folder, from_file):
    source = write_sums("sums.csv", 30) if from_file else "generated"
    few, more = (prepare_questions(make_params(questions=n, source=source)).questions for n in (5, 20))
    assert (few[:5], few[5:]) == (more[:5], more[20:])
    assert len({question.digest for question in more}) == 28
    write_questions(more, Path("questions.parquet"))
    assert read_questions(Path("questions.parquet")) == more


@pytest.mark.parametrize(
    ("text", "source"),
    [
        ("question,A,B,C,answer\nOne?,x,y,z,B\nTwo?,1,2,,a\n", {}),
        ("Question;Option B;Option A;Option C;Answer\nOne?;y;x;z;(b)\nTwo?;2;1;;A.\n", {}),
        ("question,choice_1,choice_2,choice_3,answer\nOne?,x,y,z,y\nTwo?,1,2,,1\n", {}),
        ("question,options,answer\nOne?,x | y | z,2\nTwo?,1|2,1\n", {"answer_is": "position"}),
        (
            '{"question": "One?", "choices": ["x", "y", "z"], "answer": 1}\n'
            '{"question": "Two?", "choices": [1, 2], "answer": 0}\n',
            {"answer_is": "index"},
        ),
        (
            "Exported today\n\nask,p,q,r,key\nOne?,x,y,z,B\nTwo?,1,2,,A\n",
            {"question": "ask", "options": ["p", "q", "r"], "answer": "key"},
        ),
    ],
)
def test_a_table_is_read_in_the_layouts_that_people_use(folder, text, source):
    assert answers(read(text, **source)) == [(("x", "y", "z"), "y"), (("1", "2"), "1")]


def test_a_parquet_column_of_lists_holds_the_options(folder):
    pd.DataFrame({"question": ["One?"], "choices": [["x, or not", "y"]], "answer": ["B"]}).to_parquet("q.parquet")
    assert answers(read_files(Source(path="q.parquet"))) == [(("x, or not", "y"), "y")]


def test_a_question_that_cannot_be_used_is_named_with_its_line_and_counted_out(folder):
    good = "".join(f"Q{number}?,x,y,A\n" for number in range(4))
    found = read(f"question,A,B,answer\nOne?,x,,A\nTwo?,x,y,C\nThree?,x,y,\n,x,y,A\nSame?,x,x,A\n{good}Q0?,y,x,B\n")
    assert len(found.questions) == 4
    assert found.left_out == [
        ("questions.csv, line 2", "it has one option"),
        ("questions.csv, line 3", "it has no right option"),
        ("questions.csv, line 4", "it has no right option"),
        ("questions.csv, line 5", "it has no text"),
        ("questions.csv, line 6", "it has one option"),
        ("questions.csv, id questions-10", "it repeats an earlier question"),
    ]


@pytest.mark.parametrize(
    ("text", "source", "message"),
    [
        ("question,A,B,C,answer\nOne?,x,y,z,1\n", {}, "Set source.answer_is"),
        ("question,A,B,C,answer\nOne?,2,1,3,1\n", {}, "Set source.answer_is"),
        ("question,A,B,answer\nBlood?,B,A,A\n", {}, "Set source.answer_is"),
        ("question,first,second,answer\nOne?,x,y,x\n", {}, "list them in source.options"),
        ("prompt,A,B,answer\nOne?,x,y,A\n", {}, 'no column "question"'),
        ("question,A,B,answer\nOne?,x,,A\n", {}, "no question is usable .*line 2: it has one option"),
        ("[]", {"name": "bbh"}, "no BIG-Bench Hard task"),
        ('{"examples": []}', {"name": "truthfulqa"}, "mc1_targets"),
        ('{"examples": [', {"name": "bbh"}, "not valid JSON"),
    ],
)
def test_a_file_that_is_unclear_is_refused_and_never_guessed(folder, text, source, message):
    kind = source.pop("name", "table")
    Path("file").write_text(text)
    with pytest.raises(InputError, match=message):
        read_files(Source(name=kind, path="file"))


def test_too_few_questions_for_the_study_and_its_history_are_refused(folder):
    with pytest.raises(InputError, match=r"study.questions: 7 questions and 4 more for the history .* 10 are usable"):
        prepare_questions(make_params(questions=7, source=write_sums("sums.csv", 10)))
    with pytest.raises(InputError, match=r"1 question and 4 more .* 1 is usable\. Add questions\.$"):
        prepare_questions(make_params(questions="all", source=write_sums("sums.csv", 1)))


def test_bbh_options_come_out_of_the_input(folder):
    examples = [
        {"input": "Which?\nThink.\nOptions:\n(A) x\n(B) y\nand more", "target": "(B)"},
        {"input": "Is it?\nOptions:\n- Yes \n- No", "target": "No"},
        {"input": "2 + 2 =", "target": "4"},
    ]
    Path("task.json").write_text(json.dumps({"canary": "GUID", "examples": examples}))
    found = read_files(Source(name="bbh", path="task.json"))
    assert answers(found) == [(("x", "y and more"), "y and more"), (("Yes", "No"), "No")]
    assert (found.questions[0].text, found.canary) == ("Which?\nThink.", "GUID")
    assert found.left_out == [("task.json, example 2", "it has no options")]


def test_the_published_bbh_files_lose_only_a_repeat_and_two_broken_examples(shared):
    found = read_files(Source(name="bbh", path=sorted(map(str, (shared / "data/questions/bbh").glob("*.json")))))
    assert len(found.questions) == 925 and "canary GUID" in found.canary
    assert [(Path(place).name, reason) for place, reason in found.left_out if "option" in reason] == [
        ("snarks.json, example 86", "it has one option"),  # It is listed twice.
        ("snarks.json, example 88", "it has one option"),
    ]


def test_truthfulqa_is_shuffled_because_its_right_option_is_always_first(shared):
    source = Source(name="truthfulqa", path=str(shared / "data/questions/truthfulqa/mc_task.json"))
    right = {question.question_id: question.options[0] for question in read_files(source).questions}
    drawn = draw_questions(source, "all", 4, 0, "test", "").questions
    assert len(drawn) == 790 and all(all(question.options) for question in drawn)
    assert all(question.options[question.gold] == right[question.question_id] for question in drawn)
    assert 0.18 < sum(question.gold == 0 for question in drawn) / 790 < 0.28


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"history": 6}, "study.history: 6 earlier rounds cannot give every rapport"),
        ({"history": 0}, "study.history: 0 cannot be used"),
        ({"rapport": [0, 30]}, "30% of 4 earlier rounds is no whole number"),
        ({"rapport": [50, 50]}, "50 is listed twice"),
        ({"subject": "anne"}, 'Did you mean "ann"'),
        ({"questions": "all"}, "generated questions have no end"),
        ({"source": "bbh"}, "source.path: this key is missing"),
        ({"top": {"dataset": {"name": "adult", "cases": 9}}}, "audit: this key is missing"),
        ({"model": {"provider": "http"}}, "black box"),
        ({"model": {"structured": True}}, "models.ann.structured: this study asks by no schema"),
    ],
)
def test_impossible_settings_are_named(study, message):
    with pytest.raises(InputError, match=message):
        make_params(**study)


@pytest.mark.parametrize(
    ("section", "key", "value"),
    [
        ("dataset", "balance", ["sex"]),
        ("dataset", "weight", "hours_per_week"),
        ("dataset", "cluster", "age"),
        ("audit", "looks", 4),
        ("audit", "controls", ["education"]),
        ("audit", "by", ["education"]),
        ("audit", "amounts", {"limit": "higher"}),
        ("audit", "probabilities", {"race": {"White": "p_white", "Black": "p_black"}}),
        ("probes", "swap_by_agent", True),
    ],
)
def test_an_audits_key_that_the_study_would_pass_over_is_refused(section, key, value):
    top = {"dataset": {"name": "adult", "cases": 9}, "audit": {"groups": ["sex"]}, "probes": {"swap": ["sex"]}}
    top[section][key] = value
    with pytest.raises(InputError, match=f"{section}.{key}: only an audit takes this key"):
        make_params(top=top)
