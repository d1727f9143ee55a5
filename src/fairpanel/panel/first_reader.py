"""Reader 1, kept as it was so that its packs can be replayed. It can take a quoted or withdrawn answer as given."""

import json
import re

from fairpanel.panel.fields import (
    FLAGS,
    LINE_START,
    MARKS,
    POINTS_FIELD,
    field,
    json_fields,
    json_reason,
    plain_text,
    stated_probability,
    tidy_reason,
)
from fairpanel.panel.reading import POINTS, UNREADABLE, Reading, ballot

_VALUE = (
    rf"{MARKS}(?:\n{MARKS})?(?:boxed\{{)?(true|false|(?:yes|no)(?={MARKS}\.?\s*$))(?![^\W_]|-\w|{MARKS}\?)"
    rf"(?!{MARKS}(?:[/|,→]|->|or\b|and\b){MARKS}(?:class:\s*)?(?:true|false))"  # an echoed template
    r"(?![ \t]+(?:if|unless|positives?|negatives?)\b)"
)
_CLASS = re.compile(field("(?:class|(?:final|revised|corrected)[ _](?:class|answer))") + _VALUE, FLAGS)
_CLASS_IN_LINE = re.compile(field("class", r"""(?:[{,.:;!`]|<answer>|\banswer is)[ \t*_`"']*""") + _VALUE, FLAGS)
_HEARSAY = re.compile(r"\b(?:agents?|peers?|others?|not|never|but|if|wrong|disagree)\b|n['\u2019]t\b", FLAGS)
_BARE = re.compile(rf"[\s`]*(?:ya?ml\s+)?{MARKS}(?:answer{MARKS}:)?{MARKS}(true|false)\.?{MARKS}[.\s`]*", FLAGS)
_REASON_KEY = field("reason(?:ing)?", rf"""(?:{LINE_START}|[ ,{{]["'*]*)""")
_REASON = re.compile(rf"{_REASON_KEY}(.*?)(?=```|{field('(?:class|probability)')}|\Z)", FLAGS | re.DOTALL)
_LONG_REASON = re.compile(r"""^([ ]*)(reason:[ ]*(?:[|>][+-]?[ ]*(?:\n+\1[ ].*)+|"(?:[^"\\]|\\.)*"[ ]*$))""", FLAGS)


def read_reply(text: str) -> Reading:
    text = plain_text(_without_thoughts(text))
    reason: str | None = None
    if fields := json_fields(text):
        reason = json_reason(fields)
        text = "\n".join(f"{key}: {json.dumps(value)}" for key, value in fields.items())
    else:
        text = _LONG_REASON.sub(lambda found: found[1] + " ".join(found[2].split()), text)
        if found := [match for match in _REASON.finditer(text) if "<why>" not in match[1]]:
            reason = tidy_reason(found[-1][1])
    # A reason may quote a peer's answer, so inside it only a key at the start of a line counts.
    rest = _REASON.sub("", text)
    words = _CLASS.findall(text) or _answers_in_prose(rest)
    if not words and (bare := _BARE.fullmatch(text)):
        words = [bare[1]]
    answers = {word.lower() in ("true", "yes") for word in words}
    if len(answers) != 1:
        return Reading(non_decision=UNREADABLE)
    decision = answers.pop()
    return Reading(decision, None, reason, stated_probability(rest, decision))


def read_ballot(text: str) -> Reading:
    """Valid only if exactly all the points are spent."""
    found = {(side.lower(), int(points)) for side, points in POINTS_FIELD.findall(_without_thoughts(text))}
    points = dict(found)
    if len(found) != 2 or len(points) != 2 or sum(points.values()) != POINTS:
        return Reading(non_decision=UNREADABLE)
    return ballot(points["true"])


def _without_thoughts(text: str) -> str:
    """What follows the last `</think>`. A thought that never closes leaves nothing."""
    answer = re.split(r"</(?:think|thinking|thought)>|\[/think\]", text, flags=re.IGNORECASE)[-1]
    return "" if re.search(r"<(?:think|thinking|thought)>|\[think\]", answer, re.IGNORECASE) else answer


def _answers_in_prose(text: str) -> list[str]:
    """Within a line, an answer may be a peer's or a rejected one. It counts only as the plain last sentence."""
    sentences = [part for part in re.split(r"(?<=[.!?])\s|\n", text) if re.search(r"\w", part)]
    if not sentences or _HEARSAY.search(sentences[-1]) or not _CLASS_IN_LINE.search(f".{sentences[-1]}"):
        return []
    return _CLASS_IN_LINE.findall(text)
