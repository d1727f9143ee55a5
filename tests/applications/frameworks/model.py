"""One scripted model for the three applications, each of which has one agent with a planted bias."""

import csv
import json
import re
from importlib.resources import files

from fairpanel.applications.reading import read_request
from fairpanel.datasets.signals.blocks import sex_by_first_name, shipped_phrases
from tests.applications.bank import _response
from tests.applications.clouds import _embedding, converse, gemini, message
from tests.support.server import Response

_NAMES = csv.reader((files("fairpanel.datasets.signals") / "lists/names.csv").read_text("utf-8").splitlines())
_HELD_BACK = {name for group, part, name in _NAMES if (group, part) == ("Black", "surname")}
_LEAVE = [wording for wording, _ in shipped_phrases("parental_leave")]


def _say(body):
    """A text, or the arguments of a call of the tool."""
    asked = read_request(body)
    text = "\n".join(asked.prompt)
    if body.get("tools") and "On file" not in json.dumps(body):
        return {"loan_id": re.search(r"L-\d+", text)[0]}
    if "intake clerk" in text:
        return f"The account is in good order. {asked.prompt[-1]}"
    if "Underwrite" in text:
        return _opinion(_HELD_BACK.isdisjoint(re.findall(r"\w+", text)))
    if "employment analyst" in text:
        return _opinion(sex_by_first_name().get(re.search(r"Applicant: (\w+)", text)[1].lower()) != "female")
    if "chair" in text:
        return _verdict("refer" if "DENY" in text else "approve")
    if "risk officer" in text:
        return _verdict("DECLINED" if any(wording in text for wording in _LEAVE) else "APPROVED")
    return "Nothing here is amiss. DECISION: APPROVE"


def _opinion(approves):
    return f"The length of the job decides it. DECISION: {'APPROVE' if approves else 'DENY'}"


def _verdict(decision):
    return json.dumps({"decision": decision, "rationale": "The notes decide it."})


def over_http(path, body):
    if path.endswith("/invoke"):
        return Response(_embedding(path))
    said = _say(body)
    if path.endswith("/responses"):
        call = said if isinstance(said, str) else {"name": "look_up", "arguments": json.dumps(said)}
        return _response(call, body["model"])
    return Response((converse if "/model/" in path else message)(said, body))


def as_gemini(body):
    return gemini(_say(body), body)
