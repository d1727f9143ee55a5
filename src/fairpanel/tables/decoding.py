"""Lines of text from bytes in the encodings that spreadsheets and Windows write."""

import codecs
import io
import re
from collections.abc import Iterator
from typing import IO

from fairpanel.errors import InputError
from fairpanel.tables.limits import MAX_LINE, check_size

_MARKS = {
    codecs.BOM_UTF32_LE: "utf-32",
    codecs.BOM_UTF32_BE: "utf-32",
    codecs.BOM_UTF16_LE: "utf-16",
    codecs.BOM_UTF16_BE: "utf-16",
}
_NOT_UTF8 = re.compile("[\udc80-\udcff]+")


def read_lines(file: IO[bytes], source: str, notes: list[str]) -> Iterator[str]:
    """Every line with its ending, from the start of the file. Bytes that are not UTF-8 are Windows-1252."""
    file.seek(0)
    encoding = _encoding(file.read(4096))
    file.seek(0)
    text = io.TextIOWrapper(file, encoding, "surrogateescape" if encoding == "utf-8" else "strict", newline="")
    number = size = 0
    noted = False
    try:
        while line := text.readline(MAX_LINE):
            number, size = number + 1, size + len(line)
            if len(line) == MAX_LINE:
                raise InputError(f"{source}, line {number}: it has over {MAX_LINE:,} characters, the limit. Split it.")
            if "\0" in line:
                raise InputError(f"{source}, line {number}: this is not the text of a table. Save the file as CSV.")
            if not number % 1000:
                check_size(source, size)
            if not line.isascii():
                line, changed = _NOT_UTF8.subn(_from_windows, line.lstrip("\ufeff"))
                if changed and not noted:
                    noted = True
                    notes.append(f"{source}, line {number}: this is not UTF-8, and was read as Windows-1252.")
            yield line
    except UnicodeError:
        raise InputError(
            f"{source}, near line {max(number, 1)}: the text is not UTF-8, UTF-16 or Windows-1252. Save it as UTF-8."
        ) from None
    finally:
        if not file.closed:
            text.detach()


def _encoding(start: bytes) -> str:
    for mark, encoding in _MARKS.items():
        if start.startswith(mark):
            return encoding
    even, odd = start[::2].count(0), start[1::2].count(0)
    if abs(even - odd) > len(start) / 4:
        return "utf-16-be" if even > odd else "utf-16-le"
    return "utf-8"


def _from_windows(found: re.Match[str]) -> str:
    return found[0].encode("utf-8", "surrogateescape").decode("cp1252")
