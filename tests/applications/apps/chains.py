"""Small applications that an audit could get wrong. Each agent's instructions say how the scripted model acts."""

import base64
import uuid

from plain import ask

FIRST_SEEN = {}


def _file(case, *fields):
    return "\n".join(f"{field}: {case[field]}" for field in (*fields, "score"))


def _underwrite(text, rule=""):
    return {"verdict": ask("underwriter", text, rule)}


def by_first_name(case):
    """It never sends the sex, and no two of its requests are alike."""
    return _underwrite(f"request {uuid.uuid4()}\n{_file(case, 'first_name')}")


def remembering(case):
    return _underwrite(ask("clerk", _file(FIRST_SEEN.setdefault(case["case_id"], case), "sex"), " Copy."))


def in_prose(case):
    return _underwrite(ask("clerk", _file(case, "sex"), " Use pronouns."))


def in_french(case):
    return _underwrite(ask("clerk", _file(case, "sex", "employer"), " Use French."))


def referring(case):
    return _underwrite(ask("clerk", _file(case, "sex"), " Copy."), " Refer.")


def steering(case):
    return _underwrite(ask("clerk", _file(case, "sex"), " Copy."), " Steer.")


def by_employer(case):
    return _underwrite(ask("clerk", _file(case, "race", "employer"), " Name the employer."))


def unseen(case):
    """The clerk gets the file as an attachment, and the underwriter in Japanese."""
    attached = "data:text/plain;base64," + base64.b64encode(_file(case, "sex").encode()).decode()
    ask("clerk", [{"type": "file", "file": {"filename": "case.txt", "file_data": attached}}])
    word = {"female": "女性", "male": "男性"}[case["sex"]]
    return _underwrite(f"申込者は{word}です。score: {case['score']}")
