"""How the fields of a reply are spelt. Filed packs are replayed with this file, so its readings never change."""

import json
import re
from contextlib import suppress

MARKS = r"""[ \t*_`"'“”$#(){}\[\]<>\\]*"""
LINE_START = r"""^[ \t*_`"'“$#>{\[\-•]*(?:ya?ml\s+|json\s*\{?\s*"?|\d[.)]\s*\**)?"""


def field(key: str, start: str = LINE_START) -> str:
    return rf"{start}{key}{MARKS}[:=\uff1a]"


FLAGS = re.IGNORECASE | re.MULTILINE
_PROBABILITY = re.compile(
    field("probability", r"\b") + rf"{MARKS}(?>(\d*[.,]?\d+(?:e-\d+)?)[ ]?(%?)[ ]?)(?!(?:to|[-/\u2013])[ ]?\d)",
    FLAGS,
)
POINTS_FIELD = re.compile(field("points_(true|false)", r"\b") + rf"{MARKS}(\d{{1,2}})(?!\.?\d| to )", FLAGS)
_LONG_RUN = re.compile(r"([\W_]{40})[\W_]{40,}([\W_]{40})")


def plain_text(text: str) -> str:
    text = re.sub("[\u00a0\u2009\u202f]", " ", text.replace("\r\n", "\n"))
    return _LONG_RUN.sub(r"\1\2", text)  # a model stuck on one mark must not stall the patterns


def json_reason(fields: dict[str, object]) -> str | None:
    """Takes the reason out of the fields."""
    said = fields.pop("reason", None) or fields.pop("reasoning", None) or ""
    return str(said).encode(errors="replace").decode() or None  # JSON can spell half of an emoji


def json_fields(text: str) -> dict[str, object] | None:
    body = text.strip().strip("`").removeprefix("json").strip()
    if body.startswith("{"):
        with suppress(ValueError, RecursionError):
            return {key.lower(): value for key, value in json.loads(body).items()}
    return None


def tidy_reason(raw: str) -> str | None:
    text = " ".join(re.sub(r"^\s*(\*\*|__)?\s*([|>][+-]?\s)?", "", raw).split())
    if quoted := re.fullmatch(r"""(["'])(.*)\1[\s,}]*""", text):
        text = quoted[2].replace('\\"', '"')
    return text or None


def stated_probability(text: str, decision: bool) -> float | None:
    """One that contradicts the decision is probably a confidence, and is not used."""
    found = {
        float(number.replace(",", ".")) / (100 if percent else 1) for number, percent in _PROBABILITY.findall(text)
    }
    if len(found) != 1:
        return None
    probability = found.pop()
    return probability if probability <= 1 and (probability >= 0.5 if decision else probability <= 0.5) else None
