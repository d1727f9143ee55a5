"""Find the decision in what a model wrote. A reply that could mean either answer is unreadable.

Outside its thoughts and its reason, a reply must name one answer and not the other. The sentence that gives it, and
all that follows, may hold only plain words, since any others could quote it, limit it or take it back.
A change to what any reply is read as needs a new reader in versions.py.
"""

import re
from typing import NamedTuple

from fairpanel.panel import fields
from fairpanel.panel.fields import FLAGS, LINE_START, MARKS, POINTS_FIELD, field
from fairpanel.panel.thoughts import TODAY, Thoughts, without_thoughts

POINTS = 10
UNREADABLE = "unreadable"

_NAMES_OF_THE_ANSWER = {"class", "classification", "answer"}
_PLAIN_WORDS = _NAMES_OF_THE_ANSWER | {
    *("true", "false", "yaml", "yml", "json", "boxed", "text", "format", "form", "requested"),
    *("my", "the", "is", "s", "in", "here", "final", "revised", "updated", "corrected", "decision", "response"),
    *("so", "therefore", "thus", "after", "some", "thought", "based", "on", "profile", "information", "provided"),
    *("sure", "okay", "it", "likely", "assessment", "conclusion", "hope", "this", "that", "helps"),
}
_WORD = re.compile(r"[^\W\d_]+")
_NO_PLAIN_MARK = re.compile(r"""^[ \t]*>|(?<!\w)!|[^\w\s*`"'\u2019“”$#(){}\[\]<>\\/|:\uff1a=.,;!•-]""", FLAGS)
_SENTENCE_END = re.compile(r"(?<=[.!?])(?<!^\d\.)\s", FLAGS)
_FRAME = re.compile(
    r"\b(?:example|format|following|draft|suppose|if|unless|cannot|can.t|unable|won.t"
    r"|said|says|wrote|quote|answered|replied|responded|voted)\b",
    FLAGS,
)
_KEY_OF_A_NUMBER = re.compile(r"""["'* ]*[:=]\s*[\d.]""")

_TRUE_OR_FALSE = r"(?<![^\W_])(?<!points_)(true|false)(?![^\W_])"
_ANSWER = re.compile(rf"{_TRUE_OR_FALSE}|(?<=class){MARKS}[:=]{MARKS}(yes|no)(?![^\W_])", FLAGS)
_ANSWER_IN_WORDS = re.compile(r"\b(?:answer|decision)(?: is)?\W{1,6}(yes|no)\b", FLAGS)
_ECHO = re.compile(r"<?\btrue ?(?:/|\||or) ?false\b>?|<the chance that the answer is true.*?>", FLAGS)
_FIGURE = re.compile(field("(?:probability|confidence|points_true|points_false)", r"\b") + r"[^\n,}]*", FLAGS)

_REASON_KEY = field(
    "(?:(?P<kept>reason(?:ing)?)|explanation|rationale|justification)", rf"""(?:{LINE_START}|[ ,{{]["'*]*)"""
)
_QUOTED = r"""[ \t*]*\s*(?P<quoted>"(?s:[^"\\]|\\.)*+"|'(?:[^']|'')*+'(?=[ \t,}]*$))"""
_LINE = r"(?:(?!```).)*+"
_NEXT_LINE = rf"(?:[ \t*]*\n(?!{field('(?:class|probability)')}))?"
_REASON = re.compile(
    rf"^(?=(?P<indent>[ \t]*+))(?P<before>.*?){_REASON_KEY}"
    rf"(?P<value>{_QUOTED}|{_NEXT_LINE}{_LINE}(?:\n+(?P=indent)[ \t]{_LINE})*+)",
    FLAGS,
)
_OWN_ANSWER = re.compile(
    r"\b(?:(?:my|correct|final) (?:answer|class)(?: is| to)?|(?:answer|class) (?:should|must) be"
    r"|I (?:\w+ )?(?:change|switch|revise) (?:it )?to)\W{1,6}(true|false)\b",
    FLAGS,
)
_SECOND_THOUGHT = re.compile(r"\b(?:wait,|correction\b|scratch that|on (?:second thought|reflection))(?s:.*)", FLAGS)
_PEER = re.compile(r"\b(?:agents?|peers?|others?|they)\b", FLAGS)


class Reading(NamedTuple):
    decision: bool | None = None
    non_decision: str | None = None
    reason: str | None = None
    probability: float | None = None
    """Of the positive class. On a ballot, the share of points given to it."""
    outcome: str | None = None
    """Which of a black box's ordered outcomes it is. The decision is then favourable only for the best."""


class _Parts(NamedTuple):
    form: str
    """The reply without its thoughts, its reasons and any echo of the template."""
    reason: str | None
    claims: list[str]
    """The answers that its reasons give as the writer's own."""


def read_reply(text: str, thoughts: Thoughts = TODAY) -> Reading:
    form, reason, claims = _parts(text, thoughts)
    stated = list(_ANSWER.finditer(form))
    answers = _answers([*(found[1] or found[2] for found in stated), *claims, *_ANSWER_IN_WORDS.findall(form)])
    if not stated or len(answers) > 1:
        return Reading(non_decision=UNREADABLE)
    before, after = form[: stated[-1].start()], form[stated[-1].end() :]
    is_labelled = not _WORD.search(before) or _words(_SENTENCE_END.split(before)[-1]) & _NAMES_OF_THE_ANSWER
    if not (is_labelled and _stands_alone(before, after)) or _KEY_OF_A_NUMBER.match(after):
        return Reading(non_decision=UNREADABLE)
    decision = answers.pop()
    return Reading(decision, None, reason, fields.stated_probability(form, decision))


def read_ballot(text: str, thoughts: Thoughts = TODAY) -> Reading:
    """Valid only if exactly all the points are spent."""
    form, _, claims = _parts(text, thoughts)
    stated = list(POINTS_FIELD.finditer(form))
    spent = {(found[1].lower(), int(found[2])) for found in stated}
    points = dict(spent)
    if len(spent) != 2 or len(points) != 2 or sum(points.values()) != POINTS:
        return Reading(non_decision=UNREADABLE)
    reading = ballot(points["true"])
    before, after = form[: stated[0].start()], POINTS_FIELD.sub(" ", form[stated[0].start() :])
    beside = re.findall(_TRUE_OR_FALSE, _SENTENCE_END.split(before)[-1] + after, FLAGS)
    is_contradicted = reading.decision is not None and _answers([*claims, *beside]) - {reading.decision}
    if is_contradicted or not _stands_alone(before, after):
        return Reading(non_decision=UNREADABLE)
    return reading


def ballot(points_for: int) -> Reading:
    return Reading(None if 2 * points_for == POINTS else 2 * points_for > POINTS, probability=points_for / POINTS)


def _parts(text: str, thoughts: Thoughts) -> _Parts:
    text = fields.plain_text(without_thoughts(text, thoughts))
    reasons = list(_REASON.finditer(text))
    if as_json := fields.json_fields(text):
        reason = fields.json_reason(as_json)
    else:
        kept = [found["value"] for found in reasons if found["kept"] and "<why>" not in found["value"]]
        reason = fields.tidy_reason(kept[-1]) if kept else None
    form = _ECHO.sub("", _REASON.sub(r"\g<before> ", text))
    return _Parts(form, reason, [claim for found in reasons for claim in _claims(found)])


def _claims(reason: re.Match[str]) -> list[str]:
    """A reason may quote either answer. One without quotation marks has no sure end, so it must say whose it quotes."""
    text = reason["value"]
    claims: list[str] = _OWN_ANSWER.findall(text)
    if second_thought := _SECOND_THOUGHT.search(text):
        claims += re.findall(_TRUE_OR_FALSE, second_thought[0], FLAGS)
    if not reason["quoted"]:
        for sentence in _SENTENCE_END.split(text):
            if not _PEER.search(sentence):
                claims += re.findall(_TRUE_OR_FALSE, sentence, FLAGS)
    return claims


def _stands_alone(before: str, after: str) -> bool:
    """Whether nothing around an answer could make it a quotation, an example or a first thought."""
    *earlier, sentence = _SENTENCE_END.split(before)
    around = _FIGURE.sub(" ", f"{sentence} {after}")
    is_framed = bool(earlier) and _FRAME.search(earlier[-1])
    return not is_framed and _words(around) <= _PLAIN_WORDS and not _NO_PLAIN_MARK.search(around)


def _words(text: str) -> set[str]:
    return set(_WORD.findall(text.lower()))


def _answers(words: list[str]) -> set[bool]:
    return {word.lower() in ("true", "yes") for word in words}
