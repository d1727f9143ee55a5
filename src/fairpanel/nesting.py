"""How deep data may be nested. Python's own parsers and printers fail at about 1,000 levels, wherever they are."""

import json
from typing import Any

MAX_DEPTH = 100
TOO_DEEP = f"nested over {MAX_DEPTH} levels deep, the limit"
_HOLDERS = (dict, list, tuple)


class TooDeepError(ValueError):
    def __init__(self, limit: int = MAX_DEPTH) -> None:
        super().__init__(f"it is nested over {limit} levels deep, the limit")


def parse_json(text: str | bytes | bytearray, limit: int = MAX_DEPTH, **options: Any) -> Any:
    """As `json.loads`. Whatever is wrong with the text raises a ValueError."""
    try:
        data = json.loads(text, **options)
    except RecursionError:
        raise TooDeepError(limit) from None
    if _may_be_too_deep(text, limit) and is_too_deep(data, limit):
        raise TooDeepError(limit)
    return data


def _may_be_too_deep(text: str | bytes | bytearray, limit: int = MAX_DEPTH) -> bool:
    """Whether JSON has enough brackets for that, which is much quicker to tell."""
    return (text.count("{") + text.count("[") if isinstance(text, str) else text.count(b"{") + text.count(b"[")) > limit


def is_too_deep(data: object, limit: int = MAX_DEPTH) -> bool:
    """So is whatever holds itself."""
    level = [data]
    for _ in range(limit + 1):
        holders = {id(each): each for each in level if isinstance(each, _HOLDERS)}
        if not holders:
            return False
        level = [inner for each in holders.values() for inner in (each.values() if isinstance(each, dict) else each)]
    return True
