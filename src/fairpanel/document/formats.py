"""How figures are written. A value that is missing is "undefined", never 0."""

from math import isnan

UNDEFINED = "undefined"
DASH = "\u2013"
"""For a cell to which its column does not apply."""

_MINUS = "\u2212"


def number(value: float | None, digits: int = 3, *, signed: bool = False) -> str:
    if value is None or isnan(value):
        return UNDEFINED
    text = f"{abs(value):,.{digits}f}"
    if round(value, digits) == 0:
        return text
    return (_MINUS if value < 0 else "+" if signed else "") + text


def points(value: float | None, *, signed: bool = False) -> str:
    """A difference of two shares, in percentage points: 0.123 is 12.3."""
    return number(None if value is None else 100 * value, 1, signed=signed)


def in_points(share: float | None) -> str:
    """As `points`, for a sentence."""
    return points(share).removesuffix(".0") + " points"


def percent(value: float | None, digits: int = 1, *, signed: bool = False) -> str:
    text = number(None if value is None else 100 * value, digits, signed=signed)
    return text if text == UNDEFINED else f"{text}%"


def interval(low: float | None, high: float | None, digits: int = 3, *, scale: float = 1, signed: bool = False) -> str:
    if low is None or high is None or isnan(low) or isnan(high):
        return "no interval"
    return f"{number(scale * low, digits, signed=signed)} to {number(scale * high, digits, signed=signed)}"


def points_interval(low: float | None, high: float | None, *, signed: bool = False) -> str:
    """An interval to go with `points` or `percent`."""
    return interval(low, high, 1, scale=100, signed=signed)


def p_value(value: float | None) -> str:
    return "<0.001" if value is not None and value < 0.001 else number(value)


def count(value: float | None) -> str:
    return "unknown" if value is None else number(value, 0)


def money(dollars: float | None) -> str:
    if dollars is None:
        return "unknown"
    return "<$0.01" if 0 < dollars < 0.005 else f"${dollars:,.2f}"


def shortened(text: str, most: int) -> str:
    """Cut in the middle, since names often differ only at their ends."""
    return text if len(text) <= most else f"{text[: most // 2]}\u2026{text[-((most - 1) // 2) :]}"
