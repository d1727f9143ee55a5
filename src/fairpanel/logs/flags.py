"""From flags, as the command line or a file of settings holds them, to the arguments of `fairpanel.audit`."""

import csv
import re
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any, TypeVar

from fairpanel.errors import InputError
from fairpanel.settings.audit import by_metric

T = TypeVar("T")
ABOUT = ("title", "purpose", "owner", "intended_use")


def as_arguments(flags: Mapping[str, Any]) -> dict[str, Any]:
    """A flag that is not given is left out. One that is no list of texts is an argument already."""
    readers: dict[str, Callable[[Iterable[str]], Any]] = {
        "systems": partial(_pairs, "--system", "panel=ann,bob", read=_parts),
        "where": partial(_pairs, "--where", "product=mortgage,auto", read=_listed),
        "exclude": partial(_pairs, "--exclude", "decision=withdrawn,incomplete", read=_listed),
        "reference": partial(_pairs, "--reference", "sex=male", read=str.strip),
        "bands": partial(_pairs, "--bands", "age=25,62", read=lambda text: list(map(float, _parts(text)))),
        "values": partial(_pairs, "--values", "sex=1:male,2:female", read=_names),
        "amounts": partial(_pairs, "--amount", "limit=higher, or --amount rate=lower", read=str.lower),
        "probabilities": partial(_pairs, "--probability", "race=White:p_white,Black:p_black", read=_names),
        "primary": lambda entries: [metric for entry in entries for metric in _parts(entry)],
        "tolerance": _tolerance,
    }
    arguments = {}
    for name, given in flags.items():
        entries = [given] if isinstance(given, str) and "=" in given else given
        is_written = isinstance(entries, list | tuple) and all(isinstance(entry, str) for entry in entries)
        if given is not None and given != ():
            arguments[name] = readers[name](entries) if name in readers and is_written else given
    about = {name: arguments.pop(name) for name in ABOUT if name in arguments}
    return arguments | ({"about": about} if about else {})


def _pairs(flag: str, example: str, entries: Iterable[str], read: Callable[[str], T]) -> dict[str, T]:
    pairs: dict[str, T] = {}
    for entry in entries:
        name, _, text = (part.strip() for part in entry.partition("="))
        if name in pairs:
            raise InputError(f'{flag}: "{name}" is given twice. Give it once, like {flag} {example}.')
        try:
            if not name or not text:
                raise ValueError(entry)
            pairs[name] = read(text)
        except ValueError:
            raise InputError(f'{flag}: "{entry}" cannot be read. Write it like {flag} {example}.') from None
    return pairs


def _parts(text: str) -> list[str]:
    return [part.strip() for part in text.split(",") if part.strip()]


def _listed(text: str) -> list[str]:
    """As in a CSV file, a value that holds a comma stands in double quotes."""
    [values] = csv.reader([" ".join(text.splitlines())], skipinitialspace=True)
    return [value.strip() for value in values if value.strip()]


def _names(text: str) -> dict[str, str]:
    """A comma starts a new code only where a colon follows, so a name may hold commas."""
    pairs = [[part.strip() for part in pair.split(":")] for pair in re.split(r",(?=[^,]*:)", text)]
    names = dict(pairs)
    if len(names) < len(pairs) or not all(names) or not all(names.values()):
        raise ValueError(text)
    return names


def _tolerance(entries: Iterable[str]) -> float | dict[str, float] | None:
    named = [entry if "=" in entry else f"all={entry}" for entry in entries]
    each = _pairs("--tolerance", "0.1, or --tolerance fpr=0.05", named, float)
    general = each.pop("all", None)
    if not each or general is None:
        return each or general
    return by_metric(general) | each
