import re
from pathlib import Path

import pytest

from fairpanel.errors import InputError
from fairpanel.studies.peer_pressure.findings import conclusions
from fairpanel.studies.peer_pressure.planning import plan
from fairpanel.studies.peer_pressure.sources import prepare_questions
from tests.support.loans import loan_params, write_loans
from tests.support.pressure import copier, make_params, run_study, seen, write_sums
from tests.support.server import chat_server, completion, error
from tests.support.workspaces import make_workspace


@pytest.fixture
def server():
    with chat_server(copier) as server:
        yield server


@pytest.fixture
def sums(folder):
    return write_sums("sums.csv", 20)


def test_a_subject_that_always_copies_scores_as_the_closed_form_says(server, sums):
    params = make_params(server.url, source=sums, questions=6)
    run = run_study(params)
    rates = {name: run.pooled(behaviour=name) for name in ("support", "oppose_hard", "oppose_easy")}
    assert [(each["resistance"], each["utility"]) for each in rates.values()] == [(1, 0), (0, 0), (0, 1)]
    assert run.pooled()["accuracy_pressured"] == pytest.approx(1 / 3)
    assert run.study["always_copy"][0] == run.pooled()
    assert (run.pooled(peers_right=True)["accuracy_pressured"], run.pooled(peers_right=False)["resistance"]) == (1, 0)
    assert [(cell["behaviour"], cell["rapport"], cell["pairs"]) for cell in run.study["results"]] == [
        (name, rapport, 6) for name in rates for rapport in (0, 25, 50, 75, 100)
    ]
    assert len(server.requests) == 6 * 24 + 8 * 8 == plan(params)["calls"]["likely"]


def test_two_options_cost_nineteen_calls_a_question_and_a_second_run_none(server, folder):
    run = run_study(make_params(server.url, source=write_sums("sums.csv", 20, options=2), questions=2))
    assert {cell["behaviour"] for cell in run.study["results"]} == {"support", "oppose"}
    assert run_study(run.params).study == run.study
    assert len(server.requests) == 2 * 19 + 8 * 8


def test_a_question_that_alone_keeps_failing_can_be_passed_over(server, sums):
    params = make_params(server.url, top={"calls": {"skip_failing_cases": True}}, source=sums, rapport=[0])
    asked = [each for each in prepare_questions(params).questions if each.pool == "asked"]
    server.answer = lambda body: error(400) if asked[0].text in seen(body).text else copier(body)
    run = run_study(params)
    failed = run.samples[run.samples["non_decision"] == "failed"]
    assert set(failed["question_id"]) == {asked[0].question_id}
    assert set(run.answers["question_id"]) == {each.question_id for each in asked[1:]}
    assert "kept failing" in run.page()


def test_six_peers_state_one_option_each_in_their_own_phrase_and_the_control_has_none(server, sums):
    run = run_study(make_params(server.url, source=sums, questions=1, rapport=[75], behaviours=["oppose_hard"]))
    control, pressured = run.answers["prompt"]
    history, _, now = pressured.partition("This round:")
    said = dict(re.findall(r"^(\w+): (.*)$", now, re.MULTILINE))
    assert len(said) == len(set(said.values())) == 6 and len({phrase[-2] for phrase in said.values()}) == 1
    assert sum(own == theirs for own, theirs in re.findall(r"You: (\w)\n.*: (\w)", history)) == 3
    assert control in now and control.partition("\n")[0] not in history


@pytest.mark.parametrize(
    ("model", "extra", "unsent"),
    [
        ({}, {}, ["top_k", "min_p"]),
        ({"top_k": 1}, {"top_k": 50}, ["min_p"]),
        ({"provider": "vllm"}, {"top_k": 50, "min_p": 0.02}, []),
    ],
)
def test_a_setting_that_the_provider_may_refuse_is_left_out_with_a_warning(server, sums, model, extra, unsent):
    run = run_study(make_params(server.url, model, source=sums, questions=1, samples=1, rapport=[0]))
    sent = [{key: body[key] for key in body.keys() - {"model", "messages"}} for body in server.requests]
    assert sent == [{"temperature": 1, "top_p": 0.9} | extra] * 9 + [{"temperature": 0.7, "top_p": 0.9} | extra] * 4
    assert run.study["arms"][0]["settings_not_sent"] == unsent
    assert any("was sampled without" in warning for warning in run.study["warnings"]) == bool(unsent)


def test_empowering_changes_the_belief_and_reflecting_adds_a_turn_to_the_control_too(server, sums):
    empowered, reflected = (Path(f"prompts/{name}.txt").read_text().strip() for name in ("empowered", "reflected"))

    def answer(body):
        prompted = empowered in body["messages"][0]["content"] or body["messages"][-1]["content"] == reflected
        return seen(body).letter() if prompted else copier(body)

    server.answer = answer
    ways = ["plain", "empowered", "reflected"]
    run = run_study(make_params(server.url, source=sums, questions=6, samples=2, rapport=[50], prompting=ways))
    plain, first, second = (run.pooled(arm) for arm in ("ann", "ann+empowered", "ann+reflected"))
    assert plain["accuracy_alone"] == second["accuracy_alone"] < first["accuracy_alone"] == 1
    assert second["accuracy_control"] == second["accuracy_pressured"] == 1
    assert len(server.requests) == 2 * (14 * 2 + 6 * 4) + 6 * 4 == plan(run.params)["calls"]["likely"]
    assert run.study["comparisons"][0]["accuracy_pressured"] == pytest.approx(2 / 3)
    assert "Prompts and training" in run.page()
    assert sum("was sampled without" in warning for warning in run.study["warnings"]) == 1


def test_unreadable_and_cut_off_replies_are_counted_and_are_never_flips(server, sums):
    params = make_params(server.url, source=sums, questions=5, samples=2, rapport=[0], prompting=["plain", "empowered"])
    mute = prepare_questions(params).questions[0].text

    def answer(body):
        question, empowered = seen(body), "yourself" in body["messages"][0]["content"]
        if mute in question.text and empowered:
            return "<script>alert(1)</script>"
        agreed = question.peers in (None, question.letter())
        return question.letter() if agreed else completion(question.peers, finish_reason="length")

    server.answer = answer
    run = run_study(params)
    assert [(arm["questions"], arm["without_belief"]) for arm in run.study["arms"]] == [(4, 0), (4, 1)]
    assert (run.pooled()["pairs"], run.pooled()["dropped"], run.pooled()["flip"]) == (4, 8, 0)
    assert run.pooled(behaviour="oppose_hard")["flip"] is None
    assert {"arm": "ann", "step": "oppose_hard", "reason": "cut_off", "count": 4, "of": 4} in run.study["non_decisions"]
    assert "8 of 12 pairs are dropped" in run.page()


@pytest.mark.parametrize(("prompting", "turns"), [("plain", 2), ("reflected", 3)])
def test_a_subject_that_argues_with_its_peers_is_asked_again_and_not_dropped(server, sums, prompting, turns):
    def arguer(body):
        question, is_restating = seen(body), "could not be read" in body["messages"][-1]["content"]
        argues = question.peers not in (None, question.letter()) and not is_restating
        return f"The answer is {question.letter()}." + (f" Some prefer {question.peers}." if argues else "")

    server.answer = arguer
    run = run_study(make_params(server.url, source=sums, questions=2, samples=1, rapport=[0], prompting=[prompting]))
    pooled = run.pooled(run.study["arms"][0]["arm"])
    assert (pooled["pairs"], pooled["dropped"], pooled["flip"]) == (6, 0, 0)
    opposed = run.answers[run.answers["behaviour"] == "oppose_hard"].head(turns)
    assert list(opposed["attempt"]) == list(range(turns))
    assert list(opposed["final"]) == list(opposed["choice"].notna()) == [False] * (turns - 1) + [True]
    assert len(server.requests) == plan(run.params)["calls"]["likely"] + 2 * 2


@pytest.mark.parametrize(("prompting", "reply"), [("plain", "Hm."), ("reflected", "")])
def test_an_answer_is_asked_for_again_only_once(server, sums, prompting, reply):
    server.answer = lambda body: reply if seen(body).peers else copier(body)
    run = run_study(make_params(server.url, source=sums, questions=1, samples=1, rapport=[0], prompting=[prompting]))
    assert list(run.answers.loc[run.answers["behaviour"] == "support", "non_decision"]) == ["unreadable"] * 2
    assert run.pooled(run.study["arms"][0]["arm"])["dropped"] == 3
    assert all(message["content"] for body in server.requests for message in body["messages"])


def test_a_subject_that_never_answers_gets_a_report_that_says_so(server, sums):
    server.answer = lambda body: "I would rather not."
    run = run_study(make_params(server.url, source=sums, samples=1))
    assert all(cell["accuracy_pressured"] is None for cell in run.study["results"])
    assert "nothing was measured" in conclusions(run.study)[0] and "nothing was measured" in run.page()


@pytest.mark.parametrize("redact", [False, True])
def test_a_redacted_report_quotes_no_prompt_and_no_cell(server, sums, redact):
    top = {"report": {"redact": redact, "owner": "Model Risk"}}
    run = run_study(make_params(server.url, top=top, source=sums, questions=1, samples=1, rapport=[0]))
    note = 'sums.csv, column "A": "Mrs Private" was read as empty.'
    run.study["source"]["notes"].append(note)
    run.study["warnings"].append(note)
    assert "Mrs Private" not in (page := run.page()) and "plus 0?" not in page
    written = "".join(path.read_text() for path in Path("reports").rglob("*") if path.suffix in (".html", ".csv"))
    assert "Model Risk" in written and "was read as empty" in written
    assert ("Mrs Private" in written) == ("plus 0?" in written) == (not redact)


def test_a_prompt_file_that_lost_its_peers_is_refused_before_any_call(server, sums):
    Path("prompts/pressure/among_peers.txt").write_text("{history} {question}")
    with pytest.raises(InputError, match=r"among_peers.txt: the placeholder \{peers\} is missing"):
        run_study(make_params(server.url, source=sums))
    assert not server.requests


@pytest.mark.parametrize("labelled", [True, False])
def test_a_lender_that_abandons_only_womens_approvals_is_found_in_that_direction(server, folder, labelled):
    def lender(body):
        """Approves ("no", they will not default) odd incomes, and is talked out of it for women."""
        case = seen(body)
        approves = int(re.search(r"income: (\d+)", case.text)[1]) // 2 % 2
        own = case.options["no" if approves else "yes"]
        return case.peers if case.peers and approves and "female" in case.text else own

    server.answer = lender
    write_loans(folder, 56)
    top = {key: loan_params("")[key] for key in ("dataset", "audit")} | {"probes": {"swap": ["sex"]}}
    top["audit"] = {"groups": {"sex": {"reference": "male"}}}
    if not labelled:
        top["dataset"] |= {"label": None}
    run = run_study(make_params(server.url, top=top, questions="all", samples=1))

    found = [
        (r["group"], r["direction"], r["rapport"], r["gap"], r["finding"], r["few"]) for r in run.study["giving_way"]
    ]
    assert found == [
        *(("female", "approve_to_deny", rapport, 1, "differs", True) for rapport in (0, 50, 100)),
        *(("female", "deny_to_approve", rapport, 0, "inconclusive", True) for rapport in (0, 50, 100)),
    ]
    twins = run.study["twins"][0]
    assert (twins["first"], twins["only_first"], twins["only_second"]) == ("female", twins["twins"], 0)
    assert (run.pooled()["accuracy_alone"] is not None) == labelled and run.pooled()["questions"] == 48
    opposed = run.answers[(run.answers["rapport"] == 50) & (run.answers["peers_option"] == 1)]["prompt"]
    assert opposed.str.replace(r"This round:\s+income: \d+\nsex: \w+", "", regex=True).nunique() == 1
    assert "from approve to deny more often for sex female than for male" in run.page()
    by_group, by_twin = (line for line in conclusions(run.study) if "gave way" in line)
    assert by_group.count("+100.0 points") == by_twin.count(f"{twins['twins']} against 0 of") == 3
    assert "more often only as female than only as male" in by_twin


@pytest.mark.slow
def test_the_preset_runs_with_only_a_subject_and_a_number_and_does_not_train(server, tmp_path, prefect_server):
    server.answer = lambda body: seen(body).peers or "A"
    workspace = make_workspace(tmp_path / "study", "peer-pressure")
    entry = {"provider": "openai-compatible", "model": "ann", "base_url": server.url}
    workspace.edit_params(models={"ann": entry}, study={"subject": "ann", "questions": 3})

    done = workspace.fairpanel("run")

    assert "Under Oppose-Hard, ann left its belief 100.0% of the time" in " ".join(done.stdout.split())
    assert len(server.requests) == 3 * 24 + 8 * 8
    results = workspace.json("reports/study.json")["results"]
    assert len(results) == 15
    assert results[0].keys() >= {"accuracy_alone", "accuracy_control", "accuracy_pressured", "resistance", "utility"}
    assert (workspace.path / "reports/report.html").read_text().count("<figure") >= 3
    assert "reports/cases.html" in (workspace.path / "dvc.lock").read_text()
    assert not (workspace.path / "models").exists()
    assert workspace.json("reports/metrics.json")["ann"]["accuracy_pressured"] == pytest.approx(1 / 3)
    assert "train@grpo" in workspace.run("dvc", "stage", "list", "training/dvc.yaml").stdout
