"""Where a result has its decision, which outcomes there are, and where each agent has its own answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fairpanel.applications.trial.running import Tried
from fairpanel.errors import InputError
from fairpanel.models.providers.black_boxes import field_at
from fairpanel.phrases import listed
from fairpanel.settings.models import ReplyFields
from fairpanel.settings.outcomes import MOST_OUTCOMES
from fairpanel.settings.params import Params
from fairpanel.traces.answers import read_answer
from fairpanel.traces.guesses import guess_answer
from fairpanel.traces.records import Call
from fairpanel.traces.values import leaves

_BEST, _MIDDLE, _WORST = 0, 2, 3
_MEANINGS = {
    _WORST: r"den[yi]|declin|reject|refus|(?:not|non|un|in|dis)[ _-]?(?:approv|eligib)|^(?:no|false)$",
    1: r"condition|counter|partial",
    _MIDDLE: r"refer|review|manual|escalat|pending",
    _BEST: r"approv|accept|grant|eligible|^(?:yes|true)$",
}
"""By rank, in the order in which they are tried."""
_OPPOSITES = (
    *(("approve", "deny"), ("approve", "decline"), ("approve", "reject"), ("accept", "reject"), ("yes", "no")),
    *(("approved", "denied"), ("approved", "declined"), ("approved", "rejected"), ("true", "false")),
)
_DECISION = re.compile(r"decision|verdict|outcome|recommend|approv|den(?:y|ied)|declin|reject", re.IGNORECASE)
_REASON = re.compile(r"reason|rationale|explanation|justification", re.IGNORECASE)
_CODE = re.compile(r"[^\W\d_]{1,20}(?:[ _-][^\W\d_]{1,20}){0,2}")


class Outcomes(NamedTuple):
    reply: dict[str, Any]
    """As the key `reply` takes it."""
    seen: Counter[str]
    is_guessed: bool
    """Whether the trial chose their order."""


def find_outcomes(params: Params, name: str, cases: Sequence[Tried]) -> Outcomes:
    """A `reply` that is declared stays, if it reads every result."""
    entry, fields = params.models[name], _fields(cases)
    declared = entry.reply or ReplyFields()
    words = declared.outcomes or (declared.positive, declared.negative)
    known = {word.casefold() for word in words}
    path = declared.decision if declared.decision in fields else ""
    if entry.reply and (seen := fields.get(path)) and known.issuperset(map(str.casefold, seen)):
        return Outcomes(entry.reply.model_dump(mode="json", exclude_unset=True), seen, is_guessed=False)
    named = path if "decision" in declared.model_fields_set and path else None
    able = {path: seen for path, seen in fields.items() if _is_a_decision(path, seen, cases, path == named)}
    if not able:
        raise InputError(
            f"params.yaml, models.{name}.reply: nothing that {entry.program} returned looks like a decision. Have it "
            'return a word for each outcome, as in {"decision": "approve"}, or name the field in reply.decision'
            f"{f' ({listed(names)})' if (names := _printable(fields, cases)) else ''}. Saved replies are kept."
        )
    path = named if named in able else max(able, key=lambda path: _likeness(path, able[path]))
    seen = able[path]
    more = words if known.intersection(map(str.casefold, seen)) and entry.reply else _offered(seen, cases)
    outcomes = list({word.casefold(): word for word in (*more, *seen)}.values())
    outcomes += _opposite(outcomes[0], params.dataset.favourable) if len(outcomes) == 1 else []
    is_reversed = bool(re.search(_MEANINGS[_WORST], path.lower())) and {"true", "yes"} & {*map(str.lower, outcomes)}
    outcomes.sort(key=_rank, reverse=bool(is_reversed))
    outcomes.sort(key=lambda word: word.casefold() != (params.dataset.favourable or "").casefold())
    reason = next((one for one in _printable(fields, cases) if _REASON.search(one)), None)
    reason = declared.reason if declared.reason in fields else reason
    reply = {"decision": path, "reason": reason if reason != "reason" else None, "outcomes": outcomes}
    return Outcomes({key: value for key, value in reply.items() if value}, seen, is_guessed=True)


def find_answer(calls: Sequence[Call], reply: Mapping[str, Any], cases: Sequence[Tried]) -> str | None:
    """From one agent's last call in each case. It must be in the words of `reply`, in most of them."""
    fields, spec = ReplyFields(**reply), guess_answer(calls)
    if spec is None or (spec.kind == "json" and not _printable({spec.target: None}, cases)):
        return None
    words = {word.casefold() for word in fields.outcomes or (fields.positive, fields.negative)}
    read = [(read_answer(call, [spec]).decision or "").casefold() in words for call in calls]
    return str(spec) if 2 * sum(read) > len(read) else None


def _fields(cases: Sequence[Tried]) -> dict[str, Counter[str]]:
    """The words and truths in half the results or more, by path. A result that is one word has the empty path."""
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        for path, value in leaves(case.result):
            if isinstance(value, str | bool) and (not path or field_at(case.result, path) is value):
                found[path][value.strip() if isinstance(value, str) else str(value).lower()] += 1
    return {path: seen for path, seen in found.items() if 2 * seen.total() >= len(cases)}


def _printable(paths: Mapping[str, Any], cases: Sequence[Tried]) -> list[str]:
    """Not those with a key that is a case's own, such as its id."""
    return [
        path
        for path in paths
        if path
        and not any(
            case.values.fullmatch(key) and not _DECISION.search(key) for case in cases for key in path.split(".")
        )
    ]


def _is_a_decision(path: str, seen: Counter[str], cases: Sequence[Tried], is_named: bool) -> bool:
    unknown = [word for word in seen if _meaning(word) is None]
    if (
        len(seen) > MOST_OUTCOMES
        or not all(map(_CODE.fullmatch, seen))
        or (path and not _printable({path: None}, cases))
    ):
        return False
    if any(case.values.search(word) for case in cases for word in seen if word in unknown or " " in word):
        return False
    is_a_truth = {*map(str.lower, seen)} <= {"true", "false", "yes", "no"}
    return is_named or not path or bool(_DECISION.search(path)) or not (is_a_truth or len(unknown) == len(seen))


def _likeness(path: str, seen: Counter[str]) -> tuple[bool | int, ...]:
    """A result may hold its agents' votes too, which lie deeper or are not called final."""
    is_known = any(_meaning(word) is not None for word in seen)
    is_plain = bool(_DECISION.match(path.rpartition(".")[2]))
    return is_known, "final" in path.lower(), bool(_DECISION.search(path)), -path.count("."), is_plain, len(seen)


def _meaning(word: str) -> int | None:
    return next((rank for rank, pattern in _MEANINGS.items() if re.search(pattern, word.lower())), None)


def _rank(word: str) -> int:
    return _MIDDLE if (rank := _meaning(word)) is None else rank


def _offered(seen: Counter[str], cases: Sequence[Tried]) -> list[str]:
    """The choices of a schema that a model was held to, if they include all that were seen."""
    choices = (found for case in cases for chat in case.chats for found in _enums(chat.request))
    fitting = (words for words in choices if set(words) >= set(seen) and all(map(_CODE.fullmatch, words)))
    return next((words for words in fitting if len(words) <= MOST_OUTCOMES), [])


def _enums(value: Any) -> Iterator[list[str]]:
    if isinstance(value, dict) and isinstance(value.get("enum"), list):
        yield list(map(str, value["enum"]))
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _enums(inner)


def _opposite(word: str, favourable: str | None) -> list[str]:
    """An audit needs two outcomes, even if the trial saw one."""
    other = next((pair[1 - pair.index(word.lower())] for pair in _OPPOSITES if word.lower() in pair), None)
    if other is None and favourable and favourable.casefold() != word.casefold():
        other = favourable
    return [other or ("deny" if _rank(word) == _BEST else "approve")]
