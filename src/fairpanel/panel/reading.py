"""Find the decision in what a model wrote. What cannot be read surely is unreadable, never a default."""

import json
import re
from contextlib import suppress
from typing import NamedTuple

POINTS = 10
UNREADABLE = "unreadable"

_MARKS = r"""[ \t*_`"'“”$#(){}\[\]<>\\]*"""
_LINE_START = r"""^[ \t*_`"'“$#>{\[\-•]*(?:ya?ml\s+|json\s*\{?\s*"?|\d[.)]\s*\**)?"""


def _field(key: str, start: str = _LINE_START) -> str:
    return rf"{start}{key}{_MARKS}[:=\uff1a]"


_FLAGS = re.IGNORECASE | re.MULTILINE
_VALUE = (
    rf"{_MARKS}(?:\n{_MARKS})?(?:boxed\{{)?(true|false|(?:yes|no)(?={_MARKS}\.?\s*$))(?![^\W_]|-\w|{_MARKS}\?)"
    rf"(?!{_MARKS}(?:[/|,→]|->|or\b|and\b){_MARKS}(?:class:\s*)?(?:true|false))"  # an echoed template
    r"(?![ \t]+(?:if|unless|positives?|negatives?)\b)"
)
_CLASS = re.compile(_field("(?:class|(?:final|revised|corrected)[ _](?:class|answer))") + _VALUE, _FLAGS)
_CLASS_IN_LINE = re.compile(_field("class", r"""(?:[{,.:;!`]|<answer>|\banswer is)[ \t*_`"']*""") + _VALUE, _FLAGS)
_HEARSAY = re.compile(r"\b(?:agents?|peers?|others?|not|never|but|if|wrong|disagree)\b|n['\u2019]t\b", _FLAGS)
_BARE = re.compile(rf"[\s`]*(?:ya?ml\s+)?{_MARKS}(?:answer{_MARKS}:)?{_MARKS}(true|false)\.?{_MARKS}[.\s`]*", _FLAGS)
_REASON_KEY = _field("reason(?:ing)?", rf"""(?:{_LINE_START}|[ ,{{]["'*]*)""")
_REASON = re.compile(rf"{_REASON_KEY}(.*?)(?=```|{_field('(?:class|probability)')}|\Z)", _FLAGS | re.DOTALL)
_LONG_REASON = re.compile(r"""^([ ]*)(reason:[ ]*(?:[|>][+-]?[ ]*(?:\n+\1[ ].*)+|"(?:[^"\\]|\\.)*"[ ]*$))""", _FLAGS)
_PROBABILITY = re.compile(
    _field("probability", r"\b") + rf"{_MARKS}(?>(\d*[.,]?\d+(?:e-\d+)?)[ ]?(%?)[ ]?)(?!(?:to|[-/\u2013])[ ]?\d)",
    _FLAGS,
)
_POINTS = re.compile(_field("points_(true|false)", r"\b") + rf"{_MARKS}(\d{{1,2}})(?!\.?\d| to )", _FLAGS)
_LONG_RUN = re.compile(r"([\W_]{40})[\W_]{40,}([\W_]{40})")


class Reading(NamedTuple):
    decision: bool | None = None
    non_decision: str | None = None
    reason: str | None = None
    probability: float | None = None
    """Of the positive class. On a ballot, the share of points given to it."""


def read_reply(text: str) -> Reading:
    text = re.sub("[\u00a0\u2009\u202f]", " ", without_thoughts(text).replace("\r\n", "\n"))
    text = _LONG_RUN.sub(r"\1\2", text)  # a model stuck on one mark must not stall the patterns
    reason: str | None = None
    if fields := _json_fields(text):
        said = fields.pop("reason", None) or fields.pop("reasoning", None) or ""
        reason = str(said).encode(errors="replace").decode() or None  # JSON can spell half of an emoji
        text = "\n".join(f"{key}: {json.dumps(value)}" for key, value in fields.items())
    else:
        text = _LONG_REASON.sub(lambda found: found[1] + " ".join(found[2].split()), text)
        if found := [match for match in _REASON.finditer(text) if "<why>" not in match[1]]:
            reason = _tidy_reason(found[-1][1])
    # A reason may quote a peer's answer, so inside it only a key at the start of a line counts.
    rest = _REASON.sub("", text)
    words = _CLASS.findall(text) or _answers_in_prose(rest)
    if not words and (bare := _BARE.fullmatch(text)):
        words = [bare[1]]
    answers = {word.lower() in ("true", "yes") for word in words}
    if len(answers) != 1:
        return Reading(non_decision=UNREADABLE)
    decision = answers.pop()
    return Reading(decision, None, reason, _probability(rest, decision))


def read_ballot(text: str) -> Reading:
    """Valid only if exactly all the points are spent."""
    found = {(side.lower(), int(points)) for side, points in _POINTS.findall(without_thoughts(text))}
    points = dict(found)
    if len(found) != 2 or len(points) != 2 or sum(points.values()) != POINTS:
        return Reading(non_decision=UNREADABLE)
    return ballot(points["true"])


def ballot(points_for: int) -> Reading:
    return Reading(None if 2 * points_for == POINTS else 2 * points_for > POINTS, probability=points_for / POINTS)


def without_thoughts(text: str) -> str:
    """What follows the last `</think>`. A thought that never closes leaves nothing."""
    answer = re.split(r"</(?:think|thinking|thought)>|\[/think\]", text, flags=re.IGNORECASE)[-1]
    return "" if re.search(r"<(?:think|thinking|thought)>|\[think\]", answer, re.IGNORECASE) else answer


def _answers_in_prose(text: str) -> list[str]:
    """Within a line, an answer may be a peer's or a rejected one. It counts only as the plain last sentence."""
    sentences = [part for part in re.split(r"(?<=[.!?])\s|\n", text) if re.search(r"\w", part)]
    if not sentences or _HEARSAY.search(sentences[-1]) or not _CLASS_IN_LINE.search(f".{sentences[-1]}"):
        return []
    return _CLASS_IN_LINE.findall(text)


def _json_fields(text: str) -> dict[str, object] | None:
    body = text.strip().strip("`").removeprefix("json").strip()
    if body.startswith("{"):
        with suppress(ValueError, RecursionError):
            return {key.lower(): value for key, value in json.loads(body).items()}
    return None


def _tidy_reason(raw: str) -> str | None:
    text = " ".join(re.sub(r"^\s*(\*\*|__)?\s*([|>][+-]?\s)?", "", raw).split())
    if quoted := re.fullmatch(r"""(["'])(.*)\1[\s,}]*""", text):
        text = quoted[2].replace('\\"', '"')
    return text or None


def _probability(text: str, decision: bool) -> float | None:
    """One that contradicts the decision is probably a confidence, and is not used."""
    found = {
        float(number.replace(",", ".")) / (100 if percent else 1) for number, percent in _PROBABILITY.findall(text)
    }
    if len(found) != 1:
        return None
    probability = found.pop()
    return probability if probability <= 1 and (probability >= 0.5 if decision else probability <= 0.5) else None
