"""Numbers as they are written in any country, and as percentages, money and accounts."""

import math
import re
import unicodedata
from collections.abc import Iterable

PERCENT = "%"
_GROUPING = " '\u2019"
_SIGNS = "[$€£¥₹]"
_CURRENCIES = "USD|EUR|GBP|CAD|AUD|NZD|CHF|JPY|CNY|HKD|SGD|INR|BRL|MXN|ZAR|SEK|NOK|DKK|PLN|CZK|HUF|AED|KRW"
_UNIT = re.compile(rf"%|(?:US|CA|AU|NZ|HK|MX|[ACRS])\$|{_SIGNS}|[₩₽₺₪₦₱฿]|{_CURRENCIES}|kr\.?|zł|Kč")
_WITH_UNIT = re.compile(rf"([-+(]?) *(?:{_UNIT.pattern}) *(.*)|(.*?) ?(?:{_UNIT.pattern})(\)?)")
_OUTER_SIGN = re.compile(rf"^(-?){_SIGNS} ?| ?{_SIGNS}$")
_DASHES = str.maketrans("\u2212\u2013\u2014", "---")
_CODE = re.compile(r"0\d+|\+?\d{16,}")


def _pattern(decimal: str, grouping: str) -> re.Pattern[str]:
    whole = rf"\d+|[1-9]\d{{0,2}}(?:[{grouping}]\d{{2,3}})*[{grouping}]\d{{3}}"
    return re.compile(rf"[-+]?(?:(?:{whole})(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?")


_STYLES = {".": _pattern(".", "," + _GROUPING), ",": _pattern(",", "." + _GROUPING)}
_TO_PYTHON = {".": str.maketrans("", "", "," + _GROUPING), ",": str.maketrans(",", ".", "." + _GROUPING)}


def parse_number(text: str, decimal: str) -> float | None:
    """The number, if the text is one with this decimal mark. Its unit is passed over, so 7.5% is 7.5.

    As in accounts, (5) and 5- are negative, and $- is 0.
    """
    text = _normal(text).translate(_DASHES)
    if found := _WITH_UNIT.fullmatch(text):
        text = "".join(filter(None, found.groups()))
        if text == "-":
            return 0.0
    return _signed_number(f"-{text[:-1]}" if text.endswith("-") else text, decimal)


def is_number(text: str) -> bool:
    return any(parse_number(text, decimal) is not None for decimal in _STYLES)


def is_bare_number(text: str) -> bool:
    """False for codes such as 007 and for amounts with a unit, which lose something as numbers.

    This decides how a feature is shown to agents, so a change here makes stored calls be paid for again.
    """
    if _CODE.fullmatch(text) or _OUTER_SIGN.search(text):
        return False
    return any(_signed_number(_normal(text), decimal) is not None for decimal in _STYLES)


def unit_of(text: str) -> str:
    """The percent sign or the currency of a number, or nothing."""
    found = _UNIT.search(_normal(text))
    return found[0] if found else ""


def proven_marks(texts: Iterable[str]) -> dict[str, str]:
    """For each decimal mark, the first text that is a number with that mark alone."""
    proof: dict[str, str] = {}
    for text in texts:
        if "." in text or "," in text:
            fitting = [decimal for decimal in _STYLES if parse_number(text, decimal) is not None]
            if len(fitting) == 1:
                proof.setdefault(fitting[0], text)
    return proof


def _normal(text: str) -> str:
    return text if text.isascii() else unicodedata.normalize("NFKC", text).replace("\u2212", "-")


def _signed_number(text: str, decimal: str) -> float | None:
    if text.startswith("(") and text.endswith(")"):
        text = f"-{text[1:-1]}"
    text = _OUTER_SIGN.sub(r"\1", text)
    if not _STYLES[decimal].fullmatch(text):
        return None
    number = float(text.translate(_TO_PYTHON[decimal]))
    return number if math.isfinite(number) else None
