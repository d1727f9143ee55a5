import json
import shutil
from pathlib import Path

from fairpanel.panel.prompts import answer_schema
from fairpanel.panel.reading import read_ballot
from tests.support.loans import PROMPTS, deliberate, follower, loan_params

VALUES = {"class": True, "probability": 0.75, "reason": 'Not "class: False".'}


def schema_of(body):
    return body["response_format"]["json_schema"]["schema"]


def obedient(body):
    if "response_format" not in body:
        return follower(body)
    properties = schema_of(body)["properties"]
    return json.dumps({key: VALUES.get(key) or properties[key]["enum"][7] for key in properties}, indent=1)


def structured(url, protocols, **entry):
    settings = loan_params(url, members=("ann", "bob"), protocols=protocols)
    for model in settings["models"].values():
        model.update(structured=True, **entry)
    return settings


def test_each_kind_of_turn_is_asked_by_its_own_schema_and_read(server):
    server.answer = obedient
    settings = structured(server.url, ["memory+judge", "memory+cumulative_vote"], probability="stated")
    settings["models"]["dan"] = settings["models"]["ann"] | {"model": "dan"}
    settings["systems"]["trio"]["judge"] = "dan"
    turns = deliberate(settings).turns
    assert {(row.kind, *json.loads(row.text)) for row in turns.itertuples()} == {
        ("alone", "class", "probability"),
        ("draft", "class", "probability", "reason"),
        ("reply", "class", "probability", "reason"),
        ("judge", "class", "reason"),
        ("ballot", "answer"),
    }
    assert turns.decision.tolist() == [True] * len(turns)
    assert set(turns.probability.dropna()) == {0.75, 0.7}
    assert set(turns.reason.dropna()) == {VALUES["reason"]}
    assert all(schema_of(body)["additionalProperties"] is False for body in server.requests)


def test_every_ballot_that_the_schema_allows_is_valid():
    allowed = answer_schema("ballot", with_probability=False)["properties"]["answer"]["enum"]
    shares = [read_ballot(json.dumps({"answer": one})).probability for one in allowed]
    assert shares == [points / 10 for points in range(11)]


def test_a_server_that_ignores_the_schema_is_asked_again_by_schema(server):
    server.answer = lambda body: obedient(body) if len(body["messages"]) > 1 else "Hard to say."
    run = deliberate(structured(server.url, ["memory"]))
    assert run.decided.decision.all()
    assert set(run.turns.attempt) == {0, 1}
    assert all("JSON" in body["messages"][-1]["content"] for body in server.requests)


def test_prompts_from_before_schemas_serve_and_other_agents_are_asked_as_before(server):
    shutil.copytree(PROMPTS, "prompts")
    Path("prompts/written/structured.txt").unlink()
    server.answer = obedient
    settings = structured(server.url, ["memory"])
    del settings["models"]["bob"]["structured"]
    deliberate(settings)
    asked = {(body["model"], "response_format" in body, "JSON" in str(body["messages"])) for body in server.requests}
    assert asked == {("ann", True, True), ("bob", False, False)}
