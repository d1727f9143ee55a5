"""The numbers that the user has declared to be real, and how to declare more."""

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from fairpanel.tables.numbers import parse_number
from fairpanel.tables.spelling import name_key
from fairpanel.workspace.programs import typed


@dataclass(frozen=True)
class Declared:
    real: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """For each column, the numbers that look like codes and are not."""
    prefix: str = "--"
    """What makes the name of a setting: "--" or "dataset."."""

    def real_in(self, column: str) -> list[float | None]:
        own = (values for name, values in self.real.items() if name_key(name) == name_key(column))
        return [parse_number(value, ".") for values in own for value in values]

    def written(self, setting: str, column: str, values: Sequence[str]) -> str:
        """The setting with these values, ready to be pasted."""
        if self.prefix != "--":
            return f"{self.prefix}{setting}: {json.dumps({column: list(values)}, ensure_ascii=False)}"
        texts = values if setting == "missing" else [",".join(values)]  # Only that flag is repeated for one column.
        return " ".join(f"--{setting} {typed(f'{column}={text}')}" for text in texts)
