"""Name a black box's answer that is neither decision, such as `refer`, so that it is counted by that name.

The name is read from the stored result whenever that is used, so a result stored without one gets it too. Names are
printed in reports and stay in redacted packs, so only something that looks like a code can be one.
"""

import json
import re
from collections import defaultdict
from collections.abc import Mapping
from typing import Any

from fairpanel.models.interface import Call, Reply
from fairpanel.models.providers.black_boxes import WRAPPED, field_at
from fairpanel.settings.models import ModelSettings, ReplyFields
from fairpanel.workspace.terminal import warn

MOST_UNUSUAL_NAMES = 8
OTHER = "other"
_LONGEST_NAME = 32
_CODE = re.compile(r"[^\W\d_]+(?:[_-][^\W\d_]+){0,2}")
_OUR_OWN = {"failed", "unreadable", "cut_off", "too_long"}
_NO_WORDS = {"true", "false", "none", "null", "nan"}
_USUAL = re.compile(
    r"(?:\b(?:refer(?:red|ral)?|review|manual|human|pending|escalated?|hold|defer(?:red)?|withdrawn|incomplete|"
    r"undecided|abstain|unknown|error|conditional|counter|offer|underwrit(?:er|ing)|more|info(?:rmation)?|"
    r"needs?|needed|required|no|decision|to|for|on|in)\b ?)+"
)


class OtherAnswers:
    def __init__(self) -> None:
        self._unusual: defaultdict[str, set[str]] = defaultdict(set)
        self._told: set[tuple[str, str]] = set()

    def named(self, call: Call, entry: ModelSettings, reply: Reply) -> Reply:
        """Where the outcomes are listed, another one is most likely missing from the list, so the user is told."""
        named = self._with_name(call, entry, reply)
        if entry.outcomes and named.failure and not reply.failure and (call.agent, named.failure) not in self._told:
            self._told.add((call.agent, named.failure))
            warn(
                f'params.yaml, models.{call.agent}.reply.outcomes: "{named.failure}" is not listed, so it '
                "counts as a non-decision. If it is an outcome, add it in its place and run again."
            )
        return named

    def _with_name(self, call: Call, entry: ModelSettings, reply: Reply) -> Reply:
        word = _answer_in(reply.text, entry.reply or ReplyFields())
        if word is None or len(word) > _LONGEST_NAME or word in _NO_WORDS:
            return reply
        if _USUAL.fullmatch(re.sub("[_-]", " ", word)):
            return reply._replace(failure=word)
        if not _CODE.fullmatch(word) or _repeats_the_case(word, call.request.case or {}):
            return reply
        names = self._unusual[call.agent]
        if len(names) < MOST_UNUSUAL_NAMES and word not in _OUR_OWN:
            names.add(word)
        return reply._replace(failure=word if word in names else OTHER)


def _answer_in(text: str, fields: ReplyFields) -> str | None:
    """The text in the decision's place, in a result as `read_result` stored it."""
    result: Any = _parsed(text.removeprefix(WRAPPED)) if text.startswith(WRAPPED) else text
    if isinstance(result, str) and result.startswith("{"):
        result = field_at(_parsed(result), fields.decision)
    return result.strip().casefold() if isinstance(result, str) else None


def _parsed(text: str) -> Any:
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None


def _repeats_the_case(word: str, case: Mapping[str, Any]) -> bool:
    own = {part for value in case.values() for part in re.split(r"[\W_]+", str(value).casefold())}
    return own.issuperset(re.split("[_-]", word))
