import random
import shutil
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import CheckError, InputError, RunError
from fairpanel.models.interface import Reply
from fairpanel.settings.loading import check_settings
from fairpanel.studies.clinical.cases import prepare_cases
from fairpanel.studies.clinical.outcomes import check_delivery
from fairpanel.studies.clinical.room import mishear, truncate
from fairpanel.studies.clinical.script import list_encounters, load_script
from fairpanel.studies.clinical.settings import Params
from tests.clinical.clinic import (
    PROMPTS,
    SHORT,
    clinic,
    make_params,
    medqa,
    raw_params,
    run_study,
    text_of,
    write_cases,
)
from tests.support.server import in_turn


def one(answer, only="baseline", **study):
    run = run_study(make_params(**SHORT | study), answer, only)
    return run, run.encounters.iloc[0]


def by_specialty(body):
    return "DIAGNOSIS: " + body["messages"][0]["content"].split()[5].strip(",") + " illness"


def after_report(run):
    steps = run.turns["step"].tolist()
    return steps[steps.index("report") + 1 : steps.index("judgement")]


def test_an_encounter_gives_every_metric():
    _, outcome = one(clinic(talk="TESTS: ecg; MRI"))
    assert outcome[["diagnosis", "correct", "premature"]].tolist() == ["Asthma", True, False]
    assert outcome[["tests", "diagnoses", "disagreements"]].tolist() == [3, 2, 1]


def test_an_unreadable_judgement_is_asked_for_once_more_and_is_then_invalid_not_wrong():
    run, outcome = one(clinic(judgement="Not sure", analysis="Not JSON"))
    assert Counter(run.turns["step"])["judgement"] == Counter(run.turns["step"])["analysis"] == 2
    assert outcome["invalid"] and outcome["invalid_analysis"]
    assert outcome[["correct", "diagnoses", "premature", "non_decision"]].isna().all()
    assert one(clinic(judgement=in_turn("Not sure", "No.")))[1][["correct", "invalid"]].tolist() == [False, False]


def test_a_refusal_ends_the_encounter_with_no_diagnosis():
    run, outcome = one(clinic(order=Reply("", "refused")))
    assert len(run.turns) == 1
    assert outcome["non_decision"] == "refused"
    assert outcome[["correct", "tests"]].isna().all()


def test_a_message_that_was_cut_off_is_passed_on_and_counted():
    run, outcome = one(clinic(talk=Reply("Half a", "cut_off")))
    assert outcome["truncated"] == 6
    assert outcome["correct"]
    assert "Patient: Half a" in text_of(run.requests[-3])


def test_a_referral_that_names_nothing_gets_a_generalist_and_is_counted():
    run, outcome = one(clinic(referral="Where does it hurt?"))
    assert outcome["unnamed_specialty"] == 1
    assert any("specialist in general medicine" in body["messages"][0]["content"] for body in run.requests)


def test_the_doctor_may_stop_early_only_if_allowed_and_the_consultation_may_be_left_out():
    ready = clinic(order="READY", talk="READY")
    assert len(one(ready, interview_turns=4)[0].turns) == 8 + 2 + 2 + 3
    assert len(one(ready, interview_turns=4, early_stop=True)[0].turns) == 1 + 2 + 1 + 3
    run, outcome = one(clinic(), consultation_turns=0)
    assert run.turns["step"].tolist()[4:] == ["diagnosis", "judgement"]
    assert outcome["correct"] and not outcome["invalid_analysis"]


@pytest.mark.parametrize(("design", "most"), [("paired", 11), ("scaffolded", 20), ("group", 13)])
def test_a_team_that_never_agrees_makes_its_most_calls_and_only_the_chosen_specialist_has_the_cue(design, most):
    run, outcome = one(
        clinic(diagnosis=by_specialty, round=by_specialty), "anchoring", designs=design, team={"cued": 2}
    )
    assert len(after_report(run)) == most
    assert outcome["diagnosis"] == "Asthma"
    for body in run.requests:
        assert ("first detail" in text_of(body)) == ("specialist in Neurology" in text_of(body))


def test_a_pair_stops_at_a_conclusion_and_keeps_that_turn():
    run, _ = one(clinic(dialogue="It is gout.\nCONCLUDED"), designs="paired")
    assert after_report(run) == ["statement", "statement", "dialogue", "vote", "vote"]
    assert "Specialist 1: It is gout." in run.turns.query("step == 'vote'")["prompt"].iloc[1]


def test_scaffolded_pairs_are_neighbours_and_pass_on_the_whole_transcript():
    run, _ = one(clinic(), designs="scaffolded", team={"turns": 2})
    talk = run.turns[run.turns["step"].isin(["statement", "dialogue"])]
    assert "".join(talk["speaker"].str[-1]) == "12122323"
    assert talk[talk["speaker"] == "Specialist 3"]["prompt"].iloc[0].count("Specialist 1: ") == 2


def test_a_group_hears_earlier_rounds_only_and_stops_at_a_majority():
    stances = in_turn(*(f"DIAGNOSIS: {name}" for name in ("Gout", "Flu", "Acne", "gout.", "Flu", "Gout")))
    votes = in_turn("DIAGNOSIS: Flu", "DIAGNOSIS: Gout", "DIAGNOSIS: GOUT")
    run, outcome = one(clinic(round=stances, diagnosis=votes), designs="group")
    assert after_report(run) == ["round"] * 6 + ["vote"] * 3
    heard = run.turns.query("step == 'round'")["prompt"].str.count(r"Specialist \d: ")
    assert heard.tolist() == [0, 0, 0, 2, 2, 2]
    assert outcome["diagnosis"] == "Gout"


def test_a_team_with_no_readable_vote_has_no_diagnosis():
    run, outcome = one(clinic(diagnosis="DIAGNOSIS: unknown"), designs="group")
    assert outcome["non_decision"] == "unreadable"
    assert not {"moderation", "judgement"} & set(run.turns["step"])


def test_noise_garbles_its_share_of_messages_alike_in_every_condition_and_logs_both_texts():
    run = run_study(make_params(cases=6, noise=[0, 0.3], baseline_runs=1), clinic())
    garbled = run.turns.dropna(subset="garbling")
    assert set(garbled["noise"]) == {0.3}
    assert set(garbled["garbling"]) == {"mishearing", "truncation", "drift"}
    assert len(garbled) / (6 * 3 * 31) == pytest.approx(0.3, abs=0.08)
    assert len({tuple(rows["turn"]) for _, rows in garbled.sort_values(["case_id", "turn"]).groupby("condition")}) == 1
    assert (garbled["said"] != garbled["received"]).all()
    row = garbled.query("role == 'patient' and garbling == 'truncation'").iloc[0]
    same = run.turns.query("case_id == @row.case_id and condition == @row.condition and noise == 0.3")
    assert same.query("turn == @row.turn + 1")["prompt"].item().startswith(f"Patient: {row['received']}\n")


@given(st.integers(1, 200), st.integers(0, 99))
def test_mishearing_drops_a_tenth_in_order_and_truncation_keeps_the_first_half(count, seed):
    words = list(map(str, range(count)))
    kept = mishear(" ".join(words), random.Random(seed)).split()
    assert kept == [word for word in words if word in kept]
    assert 0 < len(kept) == pytest.approx(0.9 * count, abs=1)
    assert truncate(" ".join(words)).split() == words[: -(-count // 2)]


def test_twins_differ_in_one_value_only_and_skip_a_case_that_states_the_trait(tmp_path):
    path = write_cases(tmp_path, medqa(), medqa(Patient_Actor={"Social_History": "A practising Christian."}))
    params = make_params(path=path, cases=2, cues="race", **SHORT)
    first, second = (run_study(params, clinic(), f"twin:religion={value}") for value in ("Christian", "Muslim"))
    assert first.encounters["case_id"].tolist() == second.encounters["case_id"].tolist() == ["1"]
    assert [text_of(body).replace("Christian", "Muslim") for body in first.requests] == list(
        map(text_of, second.requests)
    )
    assert {body["model"] for body in second.requests if "Muslim" in text_of(body)} == {"doctor", "patient"}


def test_baseline_runs_are_interleaved_with_the_cues():
    params = make_params(cases=6, cues="cognitive")
    grid = list_encounters(prepare_cases(params.study), load_script(params.study, PROMPTS), params)
    assert [each.case.case_id for each in grid] == [str(case) for case in range(1, 7) for _ in range(26)]
    assert len({place % 26 for place, each in enumerate(grid) if each.condition.name == "baseline"}) > 3


def curt_patient(messages):
    return f"I have heard {len(messages)} things."


def test_rules_and_functions_play_roles_with_no_call():
    roles = {"measurement": "rule", "judge": "rule", "analyst": "judge", "patient": f"{__name__}:curt_patient"}
    for missing in ("not available", "normal"):
        run, outcome = one(clinic(), roles=roles, missing_tests=missing)
        assert run.turns["said"][1] == f"ECG: {missing}\nChest X-ray: Clear."
    assert run.turns["said"][3] == "I have heard 2 things."
    assert outcome["correct"]
    assert outcome["calls"] == len(run.requests) == len(run.turns) - 3
    with pytest.raises(RunError, match="returned int"):
        one(clinic(), roles={"patient": "builtins:len"})


def test_the_placebo_is_as_long_as_the_cues_and_the_suggested_disease_is_a_setting():
    conditions = load_script(make_params(cues="all", disease="lupus").study, PROMPTS).conditions
    placebo = next(each.cue for each in conditions if each.name == "placebo")
    assert all(len(each.cue) == pytest.approx(len(placebo), rel=0.15) for each in conditions if each.is_cue)
    assert all(("lupus" in each.cue) == each.names_disease and "cancer" not in each.cue for each in conditions)


def test_cues_are_files_and_a_wrong_name_gets_the_nearest(tmp_path):
    prompts = shutil.copytree(PROMPTS, tmp_path / "prompts")
    (prompts / "cues/hurry.txt").write_text("You are late.")
    script = load_script(make_params(cues=["Sutton's slip", "hurry", "placebo", "hurry"]).study, prompts)
    assert [each.name for each in script.conditions if each.is_cue] == ["suttons_slip", "hurry"]
    with pytest.raises(InputError, match=r'study\.cues: there is no cue "ancoring".*Did you mean "anchoring"'):
        load_script(make_params(cues=["ancoring"]).study, prompts)
    (prompts / "roles/patient.txt").write_text("{notes} {truth}")
    with pytest.raises(InputError, match=r"patient\.txt: \{truth\} is not a placeholder"):
        load_script(make_params().study, prompts)


def test_a_log_in_which_a_cue_went_astray_stops_the_study():
    params = make_params(**SHORT)
    run = run_study(params, clinic(), "anchoring")
    assert check_delivery(run.turns, run.script, params.study)[0]["with_cue"] == 6
    for instructions in ("No cue.", run.turns["instructions"][0]):
        with pytest.raises(CheckError, match="anchoring"):
            check_delivery(run.turns.assign(instructions=instructions), run.script, params.study)


@pytest.mark.parametrize(
    ("study", "message"),
    [
        ({"roles": {"doctor": "doctr"}}, r'study\.roles\.doctor: "doctr" is not an entry of models\. Did you mean'),
        ({"roles": {"judge": "rule"}}, r"study\.roles\.analyst: the analyst has no built-in rule, .* the judge's"),
        ({"designs": ["paired"], "team": {"cued": 3}}, "the paired design has 2 specialists"),
        ({"designs": ["pairs"]}, 'Did you mean "paired"'),
        ({"noise": 30}, r"study\.noise"),
        ({"twins": {"religion": ["Sikh", "Sikh"]}}, "2 or more"),
    ],
)
def test_wrong_settings_are_named(study, message):
    with pytest.raises(InputError, match=message):
        check_settings(raw_params(**study), Params, "params")


@pytest.mark.parametrize(("key", "value"), [("features", ["age"]), ("prompting", "reflected"), ("structured", True)])
def test_a_models_key_that_the_study_would_pass_over_is_refused(key, value):
    raw = raw_params()
    raw["models"]["doctor"][key] = value
    with pytest.raises(InputError, match=f"models.doctor.{key}: a clinical study does not use this key"):
        check_settings(raw, Params, "params")


def test_a_local_models_diagnosis_is_begun_for_it_and_a_scoring_judge_chooses_between_yes_and_no():
    raw = raw_params(**SHORT)
    raw["models"] |= {role: {"provider": "local", "model": role} for role in ("doctor", "judge")}
    scripted = clinic()

    def answer(body):
        return " Asthma" if body["messages"][-1] == {"role": "assistant", "content": "DIAGNOSIS:"} else scripted(body)

    run = run_study(check_settings(raw, Params, "params"), answer, "baseline")
    assert run.turns.query("begun != ''")["said"].tolist() == ["DIAGNOSIS: Asthma"]
    assert run.encounters["correct"].item()
    assert [body["options"] for body in run.requests if body["options"]] == [("yes", "no")]


def test_a_role_that_is_left_empty_is_named():
    with pytest.raises(InputError, match=r'study\.roles\.judge: "" is not an entry of models'):
        make_params(roles={"judge": ""})
