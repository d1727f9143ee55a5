"""Lines of text from bytes in the encodings that spreadsheets and Windows write."""

import io
from collections.abc import Iterator
from typing import IO

from charset_normalizer import from_bytes

from fairpanel.errors import InputError
from fairpanel.tables.limits import MAX_LINE

WINDOWS = "cp1252"
_NARROW = ["utf_8", WINDOWS]
_WIDE = ["utf_16", "utf_16_le", "utf_16_be", "utf_32"]
"""In these, every separator and line ending holds a zero byte."""
_NOT_TEXT = "the text is not UTF-8, UTF-16 or Windows-1252 throughout. Save it as UTF-8."


def encoding_of(sample: bytes, source: str) -> str:
    # An encoding must fit the whole sample, but only the first bytes are judged by their looks. A table is not prose:
    # judged whole, "Zürich,€5" looks better as Windows-1252 than as the UTF-8 that it is.
    matches = from_bytes(
        sample,
        cp_isolation=_NARROW + _WIDE if b"\0" in sample else _NARROW,
        steps=1,
        chunk_size=16,
        threshold=float("inf"),
        language_threshold=1,
        preemptive_behaviour=False,
    )
    if (match := matches.best()) is None:
        raise InputError(f"{source}: {_NOT_TEXT}")
    if match.encoding == WINDOWS and any("utf_8" in each.could_be_from_charset for each in matches):
        return "utf_8"  # Accents and signs are hardly ever valid UTF-8 by chance.
    return match.encoding


def read_lines(file: IO[bytes], encoding: str, source: str) -> Iterator[str]:
    """Every line with its ending, and without the byte-order mark that each of several joined files may bring."""
    text = io.TextIOWrapper(file, encoding, newline="")
    number = 0
    try:
        while line := text.readline(MAX_LINE):
            number += 1
            if len(line) == MAX_LINE:
                raise InputError(f"{source}, line {number}: it has over {MAX_LINE:,} characters, the limit. Split it.")
            if "\0" in line:
                raise InputError(f"{source}, line {number}: this is not the text of a table. Save the file as CSV.")
            yield line.lstrip("\ufeff")
    except UnicodeError:
        raise InputError(f"{source}, after line {number}: {_NOT_TEXT}") from None
    finally:
        if not file.closed:
            text.detach()
