"""Prompt files as checked templates."""

from collections.abc import Collection
from pathlib import Path
from string import Formatter

from fairpanel.errors import InputError, file_errors, suggest
from fairpanel.tables.decoding import decode


def read_prompt(path: Path, allowed: Collection[str] = (), required: Collection[str] = ()) -> str:
    """The file's text, once its `{placeholders}` are known to be the right ones."""
    with file_errors(InputError, "Restore it from git, or copy it from a new workspace.", path):
        text = decode(path.read_bytes(), path).replace("\r\n", "\n").strip()
    found = placeholders(text, path)
    for name in found:
        if name not in allowed:
            raise InputError(
                f"{path}: {{{name}}} is not a placeholder of this prompt. {suggest(name, allowed)} "
                "For a plain brace, write it twice."
            )
    for name in required:
        if name not in found:
            raise InputError(f"{path}: the placeholder {{{name}}} is missing. Put it back.")
    return text


def placeholders(text: str, place: object) -> list[str]:
    return [name for _, name in pieces(text, place) if name is not None]


def pieces(text: str, place: object) -> list[tuple[str, str | None]]:
    """The text as pairs of plain text and the placeholder after it."""
    try:
        parsed = list(Formatter().parse(text))
    except ValueError as error:
        raise InputError(f"{place}: a brace is unmatched ({error}). For a plain brace, write it twice.") from None
    return [(plain, name if name is None or not spec else f"{name}:{spec}") for plain, name, spec, _ in parsed]
