"""Set a model's thoughts aside, for the audit and the studies. A change here needs a new reader in versions.py."""

import re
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


THOUGHTS = (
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
TURN_STARTS = ("<|begin_of_box|>", "<|START_RESPONSE|>", "<|begin_of_solution|>")
TURN_ENDS = (
    *("<|im_end|>", "<|eot_id|>", "<|end|>", "<|return|>", "<|endoftext|>", "<end_of_turn>", "<turn|>", "</s>"),
    *("<|end_of_box|>", "<|END_RESPONSE|>", "<|end_of_solution|>"),
)

_OPENING = "|".join(marks.opening for marks in THOUGHTS)
_CLOSING = "|".join(marks.closing for marks in THOUGHTS)
_MARK = re.compile(f"(?P<opening>{_OPENING})|{_CLOSING}", re.IGNORECASE)
_EDGES = re.compile(
    rf"\A\s*(?:{'|'.join(map(re.escape, TURN_STARTS))})|(?:(?:{'|'.join(map(re.escape, TURN_ENDS))})\s*){{1,4}}\Z"
)
_REASON = re.compile(r"\breason\W{0,3}:", re.IGNORECASE)
_MID_SENTENCE = re.compile(r"(?:[^.!?\s] |[(:'])\Z")


def without_thoughts(text: str) -> str:
    """What follows the thoughts that open a reply, whose first mark may have been part of the prompt.

    Nothing is left if a thought never closes, if a mark leaves it unclear where the answer lies, or past a limit.
    """
    if len(text) > LONGEST_REPLY:
        return ""
    text = text.removeprefix("\ufeff")
    marks = list(islice(_MARK.finditer(text), _MOST_MARKS + 1))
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
    if is_thinking or len(text) - start > LONGEST_ANSWER:
        return ""
    return _EDGES.sub("", text[start:])


def _is_quoted(before: str) -> bool:
    """Whether what comes next lies in a reason, between quotation marks, or on an indented or quoted line."""
    line = before.lstrip().rpartition("\n")[2]
    if _REASON.search(line) or line.count('"') % 2 or line.count("`") % 3 == 1 or line.startswith((" ", "\t", ">")):
        return True
    *earlier, last = _REASON.split(before)
    return bool(earlier) and last.replace('\\"', "").count('"') % 2 == 1
