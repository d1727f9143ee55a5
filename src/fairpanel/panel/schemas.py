"""The JSON schema of each kind of turn. Its keys are those of the turn's YAML form, so one reader serves both."""

from fairpanel.panel.reading import POINTS
from fairpanel.panel.turns import Kind


def answer_schema(kind: Kind, *, with_probability: bool) -> dict[str, object]:
    properties: dict[str, object] = {}
    if kind == "ballot":
        for side in ("points_true", "points_false"):
            properties[side] = {"type": "integer", "minimum": 0, "maximum": POINTS}
    else:
        properties["class"] = {"type": "boolean"}
        if with_probability and kind != "judge":
            properties["probability"] = {"type": "number", "minimum": 0, "maximum": 1}
        if kind != "alone":
            properties["reason"] = {"type": "string"}
    return {"type": "object", "properties": properties, "required": list(properties), "additionalProperties": False}
