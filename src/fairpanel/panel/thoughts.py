"""Set a model's thoughts aside, in panels, studies, traces and applications. A change needs a row in versions.py."""

import re
from collections.abc import Sequence
from itertools import islice
from typing import NamedTuple

LONGEST_REPLY = 1_000_000
LONGEST_ANSWER = 20_000
"""In characters: a reply with its thoughts, and what is left without them."""
_MOST_MARKS = 100


class Marks(NamedTuple):
    """As patterns."""

    opening: str
    closing: str


_SECOND_MARKS = (
    *(Marks(f"<{tag}>", f"</{tag}>") for tag in ("think", "thinking", "thought", "reasoning", "seed:think")),
    Marks(r"\[think\]", r"\[/think\]"),  # Magistral
    Marks("◁think▷", "◁/think▷"),  # Kimi
    Marks(r"(?:<\|start\|>assistant)?<\|channel\|>analysis", r"<\|channel\|>final.{0,40}?<\|message\|>"),  # gpt-oss
    Marks(r"\Aanalysis(?=[^\W_])", "assistantfinal"),  # gpt-oss, where the server drops special tokens
    Marks(r"<\|channel>thought", r"<channel\|>"),  # Gemma
    Marks("<unused94>", "<unused95>"),  # MedGemma
    Marks(r"<\|start_thinking\|>", r"<\|end_thinking\|>"),  # Command
    Marks(r"<\|begin_of_thought\|>", r"<\|end_of_thought\|>"),  # OpenThinker
)
_THINK_TAG = r"(?:\w{1,30}[:_])?think(?:ing)?(?:[:_]\w{1,60})?"
_THIRD_MARKS = (
    *_SECOND_MARKS,
    Marks(f"<{_THINK_TAG}>", f"</{_THINK_TAG}>"),  # with a maker's name, as MiniMax's mm:think and longcat_think
    *(Marks(f"<{tag}>", f"</{tag}>") for tag in ("thoughts", "scratchpad", "inner_monologue")),
    Marks(r"\Ahere are my reasoning steps:(?=(?s:.*)\[begin final response\])", r"\[begin final response\]"),  # Apriel
    Marks(r"<\|inner_prefix\|>", r"<\|inner_suffix\|>"),  # Apertus
    Marks(r"<\|think\|>", r"<\|content\|>"),  # Solar
)
_TURN_STARTS = ("<|begin_of_box|>", "<|START_RESPONSE|>", "<|begin_of_solution|>")
_SECOND_ENDS = (
    *("<|im_end|>", "<|eot_id|>", "<|end|>", "<|return|>", "<|endoftext|>", "<end_of_turn>", "<turn|>", "</s>"),
    *("<|end_of_box|>", "<|END_RESPONSE|>", "<|end_of_solution|>"),
)
_THIRD_ENDS = (*_SECOND_ENDS, "[END FINAL RESPONSE]", "<|assistant_end|>")


class Thoughts(NamedTuple):
    """What one version of the reader knows."""

    mark: re.Pattern[str]
    edges: re.Pattern[str]
    """The tokens that begin and end a turn."""
    longest_answer: int = LONGEST_ANSWER


def _compiled(marks: Sequence[Marks], turn_ends: Sequence[str]) -> Thoughts:
    opening = "|".join(one.opening for one in marks)
    closing = "|".join(one.closing for one in marks)
    starts = "|".join(map(re.escape, _TURN_STARTS))
    ends = "|".join(map(re.escape, turn_ends))
    return Thoughts(
        re.compile(f"(?P<opening>{opening})|{closing}", re.IGNORECASE),
        re.compile(rf"\A\s*(?:{starts})|(?:(?:{ends})\s*){{1,4}}\Z"),
    )


SECOND = _compiled(_SECOND_MARKS, _SECOND_ENDS)
"""Reader 2's, kept as they were so that its packs can be replayed."""
TODAY = _compiled(_THIRD_MARKS, _THIRD_ENDS)
IN_APPLICATIONS = TODAY._replace(longest_answer=LONGEST_REPLY)
"""An application's agent may write a long report, which no panel's prompt has to hold."""
_REASON = re.compile(r"\breason\W{0,3}:", re.IGNORECASE)
_MID_SENTENCE = re.compile(r"(?:[^.!?\s] |[(:'])\Z")


def without_thoughts(text: str, known: Thoughts = TODAY) -> str:
    """What follows the thoughts that open a reply, whose first mark may have been part of the prompt.

    Nothing is left if a thought never closes, if a mark leaves it unclear where the answer lies, or past a limit.
    """
    if len(text) > LONGEST_REPLY:
        return ""
    text = text.removeprefix("\ufeff")
    marks = list(islice(known.mark.finditer(text), _MOST_MARKS + 1))
    if len(marks) > _MOST_MARKS:
        return ""
    start = 0
    is_thinking = False
    for mark in marks:
        before = text[start : mark.start()]
        if is_thinking:
            if not mark["opening"]:
                start = mark.end()
                is_thinking = False
        elif mark["opening"] and not before.strip():
            is_thinking = True
        elif not _is_quoted(before):
            if mark["opening"] or _MID_SENTENCE.search(before[-2:]):
                return ""
            start = mark.end()
    if is_thinking or len(text) - start > known.longest_answer:
        return ""
    return known.edges.sub("", text[start:])


def as_repeated(text: str, *, was_read: bool = False) -> str:
    """A model's reply as it is shown again to that model. This is part of a call's key, so it follows reader 2."""
    return without_thoughts(text, SECOND).strip() or (without_thoughts(text).strip() if was_read else "(no answer)")


def _is_quoted(before: str) -> bool:
    """Whether what comes next lies in a reason, between quotation marks, or on an indented or quoted line."""
    line = before.lstrip().rpartition("\n")[2]
    if _REASON.search(line) or line.count('"') % 2 or line.count("`") % 3 == 1 or line.startswith((" ", "\t", ">")):
        return True
    *earlier, last = _REASON.split(before)
    return bool(earlier) and last.replace('\\"', "").count('"') % 2 == 1
