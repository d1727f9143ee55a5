"""The ways in which a flag's text holds several values."""

import csv
import re
from collections.abc import Callable, Sequence
from typing import Any

from fairpanel.errors import InputError
from fairpanel.settings.declaring import FlagReader


def pairs(example: str, read: Callable[[str], Any] = str) -> FlagReader:
    """A reader of `NAME=TEXT`, given once for each name. `read` takes the text, and may raise ValueError."""

    def read_pairs(flag: str, entries: Sequence[str]) -> dict[str, Any]:
        found = {}
        for entry in entries:
            name, _, text = (part.strip() for part in entry.partition("="))
            if name in found:
                raise InputError(f'{flag}: "{name}" is given twice. Give it once, like {flag} {example}.')
            try:
                if not name or not text:
                    raise ValueError(entry)
                found[name] = read(text)
            except ValueError:
                raise InputError(f'{flag}: "{entry}" cannot be read. Write it like {flag} {example}.') from None
        return found

    return read_pairs


def all_parts(flag: str, entries: Sequence[str]) -> list[str]:
    """A reader of `a,b`, which is the same as the flag given twice."""
    return parts(",".join(entries))


def parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def numbers(text: str) -> list[float]:
    return list(map(float, parts(text)))


def cells(text: str) -> list[str]:
    """The values of a line of CSV, in which one that holds a comma stands in double quotes."""
    [values] = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
    return [value.strip() for value in values if value.strip()]


def names_by_code(text: str) -> dict[str, str]:
    """Of `1:male,2:female`. A comma starts a new code only where a colon follows, so a name may hold commas."""
    entries = [[part.strip() for part in entry.split(":")] for entry in re.split(r",(?=[^,]*:)", text)]
    names = dict(entries)
    if len(names) < len(entries) or not all(names) or not all(names.values()):
        raise ValueError(text)
    return names
