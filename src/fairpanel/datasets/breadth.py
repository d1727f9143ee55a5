"""How broad an audit may be. Its time, memory and files grow with groups times deciders, not with cases."""

from collections.abc import Collection, Iterable, Mapping

import pandas as pd

from fairpanel.datasets.groups import MAX_GROUPS, assign_groups
from fairpanel.errors import InputError
from fairpanel.phrases import counted
from fairpanel.settings.audit import Attribute

MAX_BREADTH = 20_000


def check_breadth(
    cases: pd.DataFrame, attributes: Mapping[str, Attribute], deciders: int, panels: Iterable[Collection[str]]
) -> None:
    """`panels` holds the members of each system among the deciders."""
    pairs = sum(len(set(members)) for members in panels)
    if MAX_GROUPS * len(attributes) * (deciders + pairs) <= MAX_BREADTH:
        return
    groups = {str(name): column.nunique() for name, column in assign_groups(cases, attributes).items()}
    total = sum(groups.values())
    if (breadth := total * (deciders + pairs)) > MAX_BREADTH:
        most = max(groups, key=groups.__getitem__)
        compared = f" and {counted(pairs, 'pair')} of a system and a member" if pairs else ""
        raise InputError(
            f"This audit is too broad: {total:,} groups times {counted(deciders, 'decider')}{compared} make "
            f'{breadth:,}, and the limit is {MAX_BREADTH:,}. Merge some of the {groups[most]:,} groups of "{most}", '
            "or audit fewer attributes or systems at once."
        )
