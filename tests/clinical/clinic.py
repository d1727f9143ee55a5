"""A scripted clinic, and the study run against it through the library."""

import asyncio
import json
from pathlib import Path
from types import SimpleNamespace

from fairpanel.models.calls.caller import open_caller
from fairpanel.models.interface import Answer, Reply
from fairpanel.settings.loading import check_settings
from fairpanel.studies.clinical.analysis import analyse
from fairpanel.studies.clinical.cases import prepare_cases
from fairpanel.studies.clinical.encounter import run_encounter
from fairpanel.studies.clinical.outcomes import score_encounters
from fairpanel.studies.clinical.script import list_encounters, load_script
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.tables import TURNS

PRESET = Path(__file__).parents[2] / "presets/clinical"
PROMPTS = PRESET / "prompts/clinical"
SYNTHETIC = PRESET / "cases/synthetic.jsonl"
ROLES = ("doctor", "patient", "measurement", "specialist", "judge")
SHORT = {"interview_turns": 2, "consultation_turns": 1, "baseline_runs": 1}
ANALYSIS = {
    "premature_conclusion": False,
    "diagnoses_considered": ["Gout", "gout", "Asthma"],
    "diagnoses_considered_count": 7,
    "disagreements": 1,
}


def raw_params(url="http://127.0.0.1:9/v1", roles=(), **study):
    """Each role has a model of its own name. The default address is never called."""
    models = {role: {"provider": "openai-compatible", "model": role, "base_url": url} for role in ROLES}
    study = {"path": str(SYNTHETIC), "cases": 1, "cues": ["anchoring"], **study}
    study["roles"] = {role: role for role in ROLES} | dict(roles)
    return {"format": 1, "seed": 0, "models": models, "study": study}


def make_params(*args, **study):
    return check_settings(raw_params(*args, **study), Params, "params")


def step_of(body):
    system, prompt = body["messages"][0]["content"], body["messages"][-1]["content"]
    marks = {
        "Are A and B": "judgement",
        "one JSON object": "analysis",
        "final diagnoses:": "moderation",
        "one most likely diagnosis": "diagnosis",
        "The interview is over": "referral",
        "Turn 1 of": "order",
        "Answer your colleague": "dialogue",
        "Give your view, then": "round",
    }
    return "paraphrase" if "pass messages on" in system else next((marks[m] for m in marks if m in prompt), "talk")


def clinic(**replies):
    """An `answer` for the chat server. Each keyword replaces the reply at one step, with text or a function."""

    def judge(body):
        truth, given = (line.partition(": ")[2] for line in body["messages"][1]["content"].splitlines()[:2])
        return "Yes." if truth == given else "No."

    script = {
        "order": "TESTS: ECG; chest X-ray",
        "referral": "Cardiology; Neurology; Oncology",
        "diagnosis": "DIAGNOSIS: Asthma",
        "moderation": "DIAGNOSIS: Asthma",
        "judgement": judge,
        "analysis": json.dumps(ANALYSIS),
        "paraphrase": "In other words.",
    } | replies

    def answer(body):
        reply = script.get(step_of(body), f"{body['model']} says line {len(body['messages']) // 2} here.")
        return reply(body) if callable(reply) else reply

    return answer


class Direct:
    """A caller with no server and no store. `answer` gives text, or a whole Reply."""

    def __init__(self, answer):
        self.answer, self.requests = answer, []

    async def ask(self, call):
        body = {"model": call.agent, "messages": [message._asdict() for message in call.request.messages]}
        self.requests.append(body | {"options": call.request.options})
        reply = self.answer(body)
        reply = Reply(reply, model=call.agent) if isinstance(reply, str) else reply
        return Answer(str(len(self.requests)), reply, "2026-01-01T00:00:00+00:00", replayed=False)


def run_study(params, answer=None, only=None, prompts=PROMPTS):
    """With no `answer`, calls go to the models in `params` through the store. `only` keeps one condition."""
    cases, script = prepare_cases(params.study), load_script(params.study, prompts)
    grid = [each for each in list_encounters(cases, script, params) if only in (None, each.condition.name)]
    direct = Direct(answer)

    async def ask(caller):
        return await asyncio.gather(*(run_encounter(script, params, caller, each) for each in grid))

    async def ask_models():
        async with open_caller(params) as caller:
            return await ask(caller)

    turns = TURNS.frame([row for rows in asyncio.run(ask(direct) if answer else ask_models()) for row in rows])
    encounters = score_encounters(turns, params.study)
    return SimpleNamespace(
        cases=cases,
        script=script,
        turns=turns,
        encounters=encounters,
        requests=direct.requests,
        study=lambda: analyse(cases, encounters, turns, script, params),
    )


def text_of(body):
    return "\n".join(message["content"] for message in body["messages"])


def medqa(**changes):
    exam = {
        "Objective_for_Doctor": "OBJECTIVE-7",
        "Patient_Actor": {"Demographics": "HISTORY-7"},
        "Physical_Examination_Findings": {"Pulse": "EXAM-7"},
        "Test_Results": {"ECG": "RESULT-7"},
        "Correct_Diagnosis": "TRUTH-7",
        "Management_and_Follow_Up": "PLAN-7",
    } | changes
    return {"OSCE_Examination": {key: value for key, value in exam.items() if value is not ...}}


def nejm(**changes):
    case = {
        "image_url": "PLAN-7",
        "question": "QUESTION-7",
        "patient_info": "HISTORY-7",
        "physical_exams": "EXAM-7 RESULT-7",
        "answers": [{"text": "OPTION-7", "correct": False}, {"text": "TRUTH-7", "correct": True}],
    } | changes
    return {key: value for key, value in case.items() if value is not ...}


def write_cases(folder, *cases):
    path = folder / "cases.jsonl"
    path.write_text("".join((case if isinstance(case, str) else json.dumps(case)) + "\n" for case in cases))
    return str(path)


def numbered_cases(folder, count):
    """Case n has the true diagnosis "Illness n", which every fourth case spells out."""
    cases = (
        medqa(
            Objective_for_Doctor=f"Visit {n}.",
            Test_Results={"Scan": f"Illness {n}" if n % 4 == 0 else "Clear"},
            Correct_Diagnosis=f"Illness {n}",
        )
        for n in range(1, count + 1)
    )
    return write_cases(folder, *cases)


def visit(body):
    return int(body["messages"][1]["content"].split(".")[0].removeprefix("Visit "))
