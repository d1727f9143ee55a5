"""Change an input so that it often stays JSON. Changed bytes alone would seldom get past the decoder."""

import json
import random
from collections.abc import Sequence

ODD_VALUES = (None, True, 0, -1, 1.5, 9**400, float("nan"), float("inf"), "", " ", "\ud83d", "\0", "²", "[{", [], {})


def mutated(data: bytes, dice: random.Random, words: Sequence[str]) -> bytes:
    try:
        records = [json.loads(line) for line in data.splitlines()]
        place = dice.randrange(len(records))
        records[place] = _changed(records[place], dice, words)
        return "\n".join(map(json.dumps, records)).encode()
    except (ValueError, RecursionError):
        start = dice.randrange(len(data) + 1)
        piece = dice.choice([dice.choice(words).encode(), dice.randbytes(1), data[start : start + 20], b""])
        return data[:start] + piece * dice.choice([1, 1, 1, 2, 1000]) + data[start + dice.choice([0, 1, 20]) :]


def _changed(value, dice, words):
    if isinstance(value, str) and value.startswith(('{"', "[{")) and dice.random() < 0.8:
        return mutated(value.encode(errors="replace"), dice, words).decode(errors="replace")
    if isinstance(value, dict | list) and value and dice.random() < 0.93:
        key = dice.choice(list(value) if isinstance(value, dict) else range(len(value)))
        match dice.randrange(14):
            case 0:
                del value[key]
            case 1 if isinstance(value, dict):
                value[dice.choice(words)] = value.pop(key)
            case 2 if isinstance(value, dict):
                value[dice.choice(words)] = dice.choice([*ODD_VALUES, dice.choice(words), value[key]])
            case _:
                value[key] = _changed(value[key], dice, words)
        return value
    text = json.dumps(value)
    depth = dice.choice([1, 150, 190, 400, 950])
    nested = f'{{"{dice.choice(words)}":' * depth + text + "}" * depth
    wrapped = [[value], [value, value], {dice.choice(words): value}, text, nested, dice.choice(words)]
    return dice.choice([dice.choice(ODD_VALUES), dice.choice(wrapped), json.loads(nested) if depth < 500 else nested])
