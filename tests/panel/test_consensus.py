import pandas as pd
import pytest

from fairpanel.errors import CheckError
from fairpanel.panel.consensus import decide
from fairpanel.panel.cuts import base_rate_cut
from fairpanel.panel.lineup import Lineup
from tests.support.loans import deliberate, loan_params, prompt_of, write_loans


@pytest.fixture
def run(server, tmp_path):
    write_loans(tmp_path, rows=8)
    return deliberate(loan_params(server.url))


def ordered(decided):
    return decided.sort_values(["case_id", "decider"], ignore_index=True)


def test_decisions_follow_from_stored_turns_in_any_row_order(run):
    lineup = Lineup.model_validate_json(run.lineup.model_dump_json())
    pd.testing.assert_frame_equal(
        ordered(decide(run.turns.sample(frac=1, random_state=0), lineup)), ordered(run.decided)
    )


@pytest.mark.parametrize(
    ("edit", "cause"),
    [
        (lambda turns: turns.assign(decision=~turns.decision), "decision is stored as"),
        (lambda turns: turns.assign(text="class: maybe"), "decision is stored as"),
        (lambda turns: turns.assign(heard=[[]] * len(turns)), "heard is stored as"),
        (lambda turns: turns[turns.turn != 3], "which is missing"),
        (lambda turns: pd.concat([turns, turns.head(1).assign(turn=99)]), "no such turn"),
    ],
)
def test_turns_that_break_the_protocol_are_named(run, edit, cause):
    with pytest.raises(CheckError, match=f'Case "000".*{cause}'):
        decide(edit(run.turns), run.lineup)


def test_the_cut_matches_the_base_rate_and_is_undefined_with_one_label():
    assert base_rate_cut([4, 1, 3, 2], [False, True, False, False]) == 3.5
    assert base_rate_cut([1, 2], [True, True]) is None


def test_weights_are_fitted_on_calibration_rows_only(server, tmp_path):
    table = write_loans(tmp_path, rows=20)
    labels = {f"income: {row.income}\n": row.defaulted == "yes" for row in table.itertuples()}

    def answer(body):
        label = next(label for line, label in labels.items() if line in prompt_of(body))
        said = label if body["model"] == "ann" else not label
        return f"class: {said}\nprobability: {0.9 if said else 0.1}"

    server.answer = answer
    settings = loan_params(server.url, protocols=["collective_refinement+evidence"]) | {"debate": {"vote_after": 1}}
    settings["dataset"]["calibration"] = 8
    for entry in settings["models"].values():
        entry["probability"] = "stated"
    run = deliberate(settings)
    fit = run.lineup.designs["trio/collective_refinement+evidence"].rule.fit
    assert (fit.rows, fit.evidence) == (8, (0.9, 0.1, 0.1))
    decided = run.decided[run.decided.decider == "trio/collective_refinement+evidence"]
    assert decided.decision.tolist() == run.splits.cases.label.tolist()
