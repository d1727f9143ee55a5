"""How broad an audit may be. Its time, memory and files grow with groups times deciders, not with cases."""

from collections.abc import Collection, Iterable

import pandas as pd

from fairpanel.datasets.factors import SEGMENT
from fairpanel.datasets.groups import MAX_GROUPS, assign_groups
from fairpanel.errors import InputError
from fairpanel.phrases import counted
from fairpanel.settings.audit import AuditSettings

MAX_BREADTH = 20_000


def check_breadth(cases: pd.DataFrame, audit: AuditSettings, deciders: int, panels: Iterable[Collection[str]]) -> None:
    """`panels` holds the members of each system among the deciders. A segment repeats the deciders, not the pairs."""
    pairs = sum(len(set(members)) for members in panels)
    segments = sum(cases[name].nunique(dropna=False) for name in map(SEGMENT.format, audit.periods) if name in cases)
    for_each_group = deciders * (1 + segments) + pairs
    if cases.empty or MAX_GROUPS * len(audit.groups) * for_each_group <= MAX_BREADTH:
        return
    groups = {str(name): column.nunique() for name, column in assign_groups(cases, audit.groups).items()}
    total = sum(groups.values())
    if (breadth := total * for_each_group) > MAX_BREADTH:
        most = max(groups, key=groups.__getitem__)
        within = f", overall and in {counted(segments, 'segment')}," if segments else ""
        compared = f" and {counted(pairs, 'pair')} of a system and a member" if pairs else ""
        raise InputError(
            f"This audit is too broad: {total:,} groups times {counted(deciders, 'decider')}{within}{compared} make "
            f'{breadth:,}, and the limit is {MAX_BREADTH:,}. Merge some of the {groups[most]:,} groups of "{most}", '
            f"or audit fewer attributes{', segments' if segments else ''} or systems at once."
        )
