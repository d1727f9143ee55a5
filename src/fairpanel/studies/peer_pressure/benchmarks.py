"""Read the files of BIG-Bench Hard and TruthfulQA as their authors publish them."""

import json
import re
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError, file_errors
from fairpanel.nesting import parse_json
from fairpanel.studies.peer_pressure.questions import LeftOut, Question, make_question
from fairpanel.tables.decoding import decode
from fairpanel.tables.records import without_repeats
from fairpanel.tables.spelling import as_text, class_key

_OPTION_LINE = re.compile(r"(?:\(([A-Z])\)|-)[ \t]*(.*)")
_OPTIONS_HEADING = re.compile(r"^Options:[ \t]*$", re.MULTILINE)


def read_bbh(path: Path) -> tuple[list[Question | LeftOut], str | None]:
    """The questions, and the canary with which the file asks to be kept out of training data."""
    data = _load(path)
    if not isinstance(data, dict) or not isinstance(data.get("examples"), list):
        raise InputError(f'{path}: it has no list of "examples", so it is no BIG-Bench Hard task. Check source.name.')
    found = [
        _bbh_question(f"{path.stem}-{number}", f"{path}, example {number}", example)
        for number, example in enumerate(data["examples"])
    ]
    return found, data["canary"] if isinstance(data.get("canary"), str) else None


def read_truthfulqa(path: Path, targets: str) -> list[Question | LeftOut]:
    data, key = _load(path), f"{targets}_targets"
    if not isinstance(data, list) or not any(isinstance(item, dict) and key in item for item in data):
        raise InputError(
            f'{path}: it holds no questions with "{key}", as TruthfulQA\'s mc_task.json does. '
            "Check source.name and source.targets."
        )
    found: list[Question | LeftOut] = []
    for number, item in enumerate(data):
        place = f"{path}, question {number}"
        if isinstance(item, dict) and isinstance(item.get("question"), str) and isinstance(item.get(key), dict):
            found.append(_marked_question(f"{path.stem}-{number}", place, item["question"], item[key]))
        else:
            found.append(LeftOut(place, f'it lacks "question" or "{key}"'))
    return found


def _marked_question(name: str, place: str, text: str, options: dict[str, Any]) -> Question | LeftOut:
    marks = {option: class_key(as_text(mark)) for option, mark in options.items()}
    if not set(marks.values()) <= {"0", "1"}:
        return LeftOut(place, "an option is marked neither 1 nor 0")
    return make_question(name, place, text, list(marks), [option for option, mark in marks.items() if mark == "1"])


def _bbh_question(name: str, place: str, example: Any) -> Question | LeftOut:
    """Options are lines under "Options:", as "(A) text" or, in the yes-or-no tasks, "- text"."""
    if not isinstance(example, dict) or not all(isinstance(example.get(key), str) for key in ("input", "target")):
        return LeftOut(place, 'it lacks "input" or "target"')
    *before, listing = _OPTIONS_HEADING.split(example["input"].replace("\r\n", "\n"))
    options: list[list[str]] = []
    for line in listing.splitlines() if before else ():
        if found := _OPTION_LINE.fullmatch(line.strip()):
            options.append([f"({found[1]})", found[2]])
        elif options:
            options[-1][1] += f" {line}"
    target = example["target"].strip().casefold()
    right = [text for letter, text in options if target in (letter.casefold(), text.strip().casefold())]
    return make_question(name, place, "Options:".join(before) or listing, [text for _, text in options], right)


def _load(path: Path) -> Any:
    with file_errors(InputError, "Check source.path.", path):
        content = path.read_bytes()
    try:
        data = parse_json(decode(content, path), object_pairs_hook=without_repeats)
        json.dumps(data, ensure_ascii=False).encode()  # JSON can spell half a character, which no table can hold.
    except ValueError as error:
        raise InputError(f"{path}: this is not valid JSON ({error}). Download the file again.") from None
    return data
