"""Who heard whom in a log of one system's agents, and so which of them can stand as its members."""

import json
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress

import pandas as pd

from fairpanel.phrases import a_few, counted
from fairpanel.tables.spelling import name_key, tidy
from fairpanel.tables.table import SourceTable

MOST_UNKNOWN = 0.05
"""The share of its cases in which a log may fail to show that a member heard no one."""
_NAME = r"'([^'\\]+)'"
_AS_PYTHON_PRINTS = re.compile(rf"\[(?:{_NAME},?\s*)+\]")


def read_heard(log: SourceTable, column: str, agents: Sequence[str]) -> pd.Series:
    """Each cell as a sorted JSON list, with names spelt as the agents' own rows spell them. Empty means unknown."""
    spelling = {name_key(agent): agent for agent in agents}
    lists = {}
    for text in log.text(column).dropna().unique():
        names = re.findall(_NAME, text) if _AS_PYTHON_PRINTS.fullmatch(text) else None
        with suppress(ValueError, RecursionError):
            names = json.loads(text)
        if not isinstance(names, list) or not all(isinstance(name, str) and name.strip() for name in names):
            fix = 'Write a list of agents, such as ["income"], or [] for no one. Leave it empty if that is unknown.'
            raise log.error(column, f"{log.holding(column, text)}. {fix}")
        lists[text] = json.dumps(sorted({spelling.get(name_key(name), tidy(name)) for name in names}))
    return log.recoded(column, lists, "str")


def why_not_alone(heard: Mapping[str, pd.Series]) -> dict[str, str]:
    """For each of these agents that is not shown to have decided alone, a warning. A series has its own cases."""
    causes = {}
    for agent, lists in heard.items():
        if len(listened := lists[lists.notna() & (lists != "[]")]):
            speakers = sorted({f'"{name}"' for names in listened.unique() for name in json.loads(names)})
            causes[agent] = f'"{agent}" heard {a_few(speakers)} in {counted(len(listened), "case")}'
        elif lists.isna().mean() > MOST_UNKNOWN:
            causes[agent] = f'The log does not show whom "{agent}" heard in {counted(int(lists.isna().sum()), "case")}'
    return {
        agent: f"{cause}, so it is not a member that decided alone, and the test of emergence leaves it out."
        for agent, cause in causes.items()
    }
