"""The JSON schema of each kind of turn. It follows the turn's YAML form, so one reader serves both."""

from fairpanel.panel.reading import POINTS
from fairpanel.panel.turns import Kind

_BALLOTS = [f"points_true: {points}, points_false: {POINTS - points}" for points in range(POINTS + 1)]
"""No schema can make two numbers add up, so a ballot is a choice among the valid ones."""


def answer_schema(kind: Kind, *, with_probability: bool) -> dict[str, object]:
    properties: dict[str, object] = {}
    if kind == "ballot":
        properties["answer"] = {"type": "string", "enum": _BALLOTS}
    else:
        properties["class"] = {"type": "boolean"}
        if with_probability and kind != "judge":
            properties["probability"] = {"type": "number", "minimum": 0, "maximum": 1}
        if kind != "alone":
            properties["reason"] = {"type": "string"}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
