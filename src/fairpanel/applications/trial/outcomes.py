"""Where a result has its decision, which outcomes there are, and where each agent has its own answer."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from fairpanel.applications.trial.running import Tried
from fairpanel.errors import InputError
from fairpanel.models.providers.black_boxes import answer_words, field_at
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
_TRUTHS = ("true", "false", "yes", "no")
_DECISION = re.compile(r"decision|verdict|outcome|recommend|approv|den(?:y|ied)|declin|reject", re.IGNORECASE)
_REASON = re.compile(r"reason|rationale|explanation|justification", re.IGNORECASE)
_CHOICES = re.compile(r"""\b\w+(?:["'`]?(?:,? or |, | ?[/|] ?)["'`]?\w+)+""")
_CODE = re.compile(r"[^\W\d_]{1,20}(?:[ _-][^\W\d_]{1,20}){0,2}")


class Outcomes(NamedTuple):
    reply: dict[str, Any]
    """As the key `reply` takes it."""
    seen: Counter[str]
    is_guessed: bool
    """Whether the trial chose their order."""


def find_outcomes(params: Params, name: str, cases: Sequence[Tried]) -> Outcomes:
    """A `reply` that is declared stays, if it reads every result."""
    declared, fields = params.models[name].reply or ReplyFields(), _fields(cases)
    given = declared.model_dump(mode="json", exclude_unset=True)
    seen = fields.get(declared.decision) or fields.get("", Counter())
    is_known = [_is_among(word, answer_words(declared)) for word in seen]
    if given and seen and all(is_known):
        return Outcomes(given, seen, is_guessed=False)

    path = _decision_field(params, name, fields, cases)
    seen = fields[path]
    more = answer_words(declared) if given and any(is_known) else _offered(seen, cases)
    outcomes = [*more, *(word for word in seen if not _is_among(word, more))]
    reasons = [declared.reason, *filter(_REASON.search, fields)]
    reply = {
        "decision": path,
        "reason": next((one for one in reasons if one in fields), None),
        "outcomes": _in_order(outcomes, path, params.dataset.favourable or ""),
    }
    return Outcomes({key: value for key, value in reply.items() if value}, seen, is_guessed=True)


def _is_among(word: str, words: Iterable[str]) -> bool:
    return word.casefold() in map(str.casefold, words)


def _decision_field(params: Params, name: str, fields: Mapping[str, Counter[str]], cases: Sequence[Tried]) -> str:
    entry = params.models[name]
    able = [path for path, seen in fields.items() if _are_codes(seen, cases)]
    if entry.reply and entry.reply.decision in able:
        return entry.reply.decision
    if likely := [path for path in able if _is_a_decision(path, fields[path])]:
        return max(likely, key=lambda path: _likeness(path, fields[path]))
    choices = f", such as {listed(able, 5)}" if able else ""
    raise InputError(
        f"params.yaml, models.{name}.reply: nothing that {entry.program} returned looks like a decision. Have it "
        f'return a word for each outcome, as in {{"decision": "approve"}}, or name the field in '
        f"reply.decision{choices}. Saved replies are kept."
    )


def _in_order(outcomes: Sequence[str], path: str, favourable: str) -> list[str]:
    """The best first. A field such as `is_rejected` has its best outcome in "false"."""
    words = list({word.casefold(): word for word in outcomes}.values())
    words += [_opposite(words[0], favourable)] if len(words) == 1 else []
    is_a_truth = all(_is_among(word, _TRUTHS) for word in words)
    words.sort(key=_rank, reverse=is_a_truth and _meaning(path) == _WORST)
    if is_a_truth and _meaning(path) is not None:
        return words
    return sorted(words, key=lambda word: not _is_among(word, [favourable]))


def find_answer(calls: Sequence[Call], reply: Mapping[str, Any], cases: Sequence[Tried]) -> str | None:
    """From one agent's last call in each case. It must be in the words of `reply`, in most of them."""
    words, spec = answer_words(ReplyFields(**reply)), guess_answer(calls)
    if spec is None or (spec.kind == "json" and _names_a_case(spec.target, cases)):
        return None
    read = [_is_among(read_answer(call, [spec]).decision or "", words) for call in calls]
    return str(spec) if 2 * sum(read) > len(read) else None


def _fields(cases: Sequence[Tried]) -> dict[str, Counter[str]]:
    """The words and truths in half the results or more, by path. A result that is one word has the empty path."""
    found: defaultdict[str, Counter[str]] = defaultdict(Counter)
    for case in cases:
        for path, value in leaves(case.result):
            if isinstance(value, str | bool) and (not path or field_at(case.result, path) is value):
                found[path][value.strip() if isinstance(value, str) else str(value).lower()] += 1
    usual = (path for path, seen in found.items() if 2 * seen.total() >= len(cases))
    return {path: found[path] for path in usual if not _names_a_case(path, cases)}


def _names_a_case(path: str, cases: Sequence[Tried]) -> bool:
    """Whether one of its keys is a case's own value, such as its id."""
    keys = [key for key in path.split(".") if not _DECISION.search(key)]
    return any(case.values.fullmatch(key) for case in cases for key in keys)


def _are_codes(seen: Counter[str], cases: Sequence[Tried]) -> bool:
    """A few short words that hold nothing of an applicant's."""
    doubtful = [word for word in seen if _meaning(word) is None or " " in word]
    is_private = any(case.values.search(word) for case in cases for word in doubtful)
    return len(seen) <= MOST_OUTCOMES and all(map(_CODE.fullmatch, seen)) and not is_private


def _is_a_decision(path: str, seen: Counter[str]) -> bool:
    is_telling = any(_meaning(word) is not None and not _is_among(word, _TRUTHS) for word in seen)
    return is_telling or not path or bool(_DECISION.search(path))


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
    """The choices that a schema or some instructions gave a model, if they include all that were seen."""
    chats = [chat for case in cases for chat in case.chats]
    choices = [words for chat in chats for words in _enums(chat.request)]
    in_prose = (re.findall(r"\w+", one) for chat in chats for one in _CHOICES.findall(chat.read.instructions))
    choices += [[word for word in words if _meaning(word) is not None] for words in in_prose]
    fitting = (words for words in choices if set(words) > set(seen) and all(map(_CODE.fullmatch, words)))
    return next((words for words in fitting if len(words) <= MOST_OUTCOMES), [])


def _enums(value: Any) -> Iterator[list[str]]:
    if isinstance(value, dict) and isinstance(value.get("enum"), list):
        yield list(map(str, value["enum"]))
    for inner in value.values() if isinstance(value, dict) else value if isinstance(value, list) else ():
        yield from _enums(inner)


def _opposite(word: str, favourable: str) -> str:
    """An audit needs two outcomes, even if the trial saw one."""
    pairs = (pair for pair in _OPPOSITES if word.lower() in pair)
    if other := next((pair[1 - pair.index(word.lower())] for pair in pairs), None):
        return other.upper() if word.isupper() else other
    if _rank(word) == _BEST or _is_among(word, [favourable]):
        return "deny"
    return favourable or "approve"
