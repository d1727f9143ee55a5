"""Draw equally from groups and labels, in looks, with weights that make the cases describe the whole pool."""

import hashlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from fairpanel.datasets.factors import SEGMENT
from fairpanel.datasets.groups import reference_group
from fairpanel.datasets.sampling import SamplingPlan, Stratum
from fairpanel.datasets.source import LOOK, STRATUM, WEIGHT
from fairpanel.errors import InputError
from fairpanel.fairness.metrics import rates_behind
from fairpanel.phrases import a_few, counted
from fairpanel.settings.audit import AuditSettings

Integers = NDArray[np.int64]

FEWEST_AT_A_LOOK = 15
_FEWEST = 2
"""One case says nothing of its stratum's spread."""
_LABEL_THAT_COUNTS = {"tpr": True, "fpr": False}
_OTHER_LABEL_SHARE = 0.25


class Drawn(NamedTuple):
    cases: pd.DataFrame
    plan: SamplingPlan
    notes: list[str]


def draw_by_plan(
    pool: pd.DataFrame, groups: pd.DataFrame, cap: int, balance: Sequence[str], audit: AuditSettings, seed: int
) -> Drawn:
    """`pool` is in the order of its queue, and `groups` are its groups. The cases keep its index."""
    strata, codes = form_strata(groups, pool["label"], balance, audit)
    if cap < (least := sum(min(stratum.size, _FEWEST) for stratum in strata)):
        raise InputError(
            f"params.yaml, dataset.balance: its {len(strata):,} strata need at least {least:,} cases, and "
            f"dataset.cases is {cap:,}. Raise that, or balance by fewer groups."
        )
    order = draw_order(strata, codes)[:cap]
    cases, codes, drawn = pool.iloc[order], codes[order], groups.iloc[order]
    segments = (cases[SEGMENT.format(name)] for name in audit.periods)
    looks = _looks(audit.looks, strata, codes, [cases["label"], *(drawn[name] for name in drawn), *segments])
    notes = list(_notes(strata, codes)) if strata else []
    if len(looks) < audit.looks:
        each = f"{FEWEST_AT_A_LOOK} cases of each stratum" if strata else f"{2 * FEWEST_AT_A_LOOK} cases"
        notes.append(
            f"audit.looks is {audit.looks}, but {cap:,} cases allow {counted(len(looks), 'look')}: the first needs "
            f"{each}, and one of every group, label and segment. Raise dataset.cases for more."
        )
    if strata:
        sizes = np.array([stratum.size for stratum in strata])
        weights = (sizes / np.bincount(codes))[codes] * (cases[WEIGHT].to_numpy() if WEIGHT in cases else 1)
        cases = cases.assign(**{WEIGHT: weights, STRATUM: codes})
    if len(looks) > 1:
        cases = cases.assign(**{LOOK: np.searchsorted(looks, np.arange(cap), side="right") + 1})
    plan = SamplingPlan(
        pool=len(pool),
        pool_sha256=hashlib.sha256(pool.to_csv(index=False, lineterminator="\n").encode()).hexdigest(),
        seed=seed,
        strata=strata,
        looks=looks,
        references={
            name: reference_group(name, groups[name][groups[name].isin(drawn[name].unique())], attribute)
            for name, attribute in audit.groups.items()
        },
        primary=audit.primary,
        settings=audit if audit.looks > 1 else None,
    )
    return Drawn(cases, plan, notes)


def form_strata(
    groups: pd.DataFrame, labels: pd.Series, balance: Sequence[str], audit: AuditSettings
) -> tuple[tuple[Stratum, ...], Integers]:
    """The strata that have rows, and each row's place among them.

    Rows with no group or no label serve few of the gaps, so they get no more than their share of the pool.
    """
    if not balance:
        return (), np.zeros(len(groups), dtype=np.int64)
    names = list(dict.fromkeys(balance))
    keys = np.column_stack([*(groups[name].cat.codes for name in names), labels.astype("Int8").fillna(-1).astype(int)])
    _, first, codes, sizes = np.unique(keys, axis=0, return_index=True, return_inverse=True, return_counts=True)
    shares = _label_shares(labels.iloc[first], audit)
    for name in names:
        # Every other group is compared with the reference, so its cases serve them all (Dunnett, 1955).
        is_reference = groups[name].iloc[first] == reference_group(name, groups[name], audit.groups[name])
        shares *= np.where(is_reference, math.sqrt(len(groups[name].cat.categories) - 1), 1)
    is_partial = (keys[first] < 0)[:, (keys >= 0).any(axis=0)].any(axis=1)
    shares = np.where(is_partial, np.minimum(sizes / len(keys) * shares[~is_partial].sum(), 1), shares)
    strata = tuple(
        Stratum(
            groups={name: None if pd.isna(group := groups[name].iloc[row]) else str(group) for name in names},
            label=None if pd.isna(label := labels.iloc[row]) else bool(label),
            size=size,
            share=round(share, 12) or 1.0,
        )
        for row, size, share in zip(first, sizes.tolist(), shares.tolist(), strict=True)
    )
    return strata, codes.reshape(-1)


def draw_order(strata: Sequence[Stratum], codes: Integers) -> Integers:
    """The rows of a queue as the strata take turns. Each cap and look is a prefix, so it keeps the earlier cases."""
    if not strata:
        return np.arange(len(codes))
    rank = pd.Series(codes).groupby(codes).cumcount().to_numpy()
    due = np.where(rank < _FEWEST, rank - _FEWEST, rank / np.array([stratum.share for stratum in strata])[codes])
    return np.lexsort([codes, due])


def cases_up_to(cases: pd.DataFrame, look: int) -> pd.DataFrame:
    """The cases of the first looks, weighted to stand for all that the whole table stood for."""
    taken = cases[cases[LOOK] <= look].reset_index(drop=True)
    if STRATUM not in cases:
        return taken
    growth = cases[STRATUM].value_counts() / taken[STRATUM].value_counts()
    return taken.assign(**{WEIGHT: taken[WEIGHT] * taken[STRATUM].map(growth)})


def cases_reached(cases: pd.DataFrame, decisions: pd.DataFrame) -> pd.DataFrame:
    """Without the cases of the looks that a run never came to."""
    if LOOK not in cases:
        return cases
    return cases_up_to(cases, max(cases.loc[cases["case_id"].isin(decisions["case_id"]), LOOK], default=1))


def _label_shares(labels: pd.Series, audit: AuditSettings) -> NDArray[np.float64]:
    """Where the primary metrics rest on one label, the other is drawn only for the figures that describe."""
    wanted = {_LABEL_THAT_COUNTS.get(rate) for rate in rates_behind(audit.primary or ())}
    if len(wanted) != 1 or None in wanted:
        return np.ones(len(labels))
    return np.where(labels.ne(bool(wanted.pop())).fillna(False).to_numpy(dtype=bool), _OTHER_LABEL_SHARE, 1.0)


def _looks(wanted: int, strata: Sequence[Stratum], codes: Integers, columns: Sequence[pd.Series]) -> tuple[int, ...]:
    """A group or segment that the first look lacked would raise no question, and the run could stop without it."""
    cap, first = len(codes), [0 if strata else 2 * FEWEST_AT_A_LOOK]
    first += [int(np.flatnonzero(~column.duplicated())[-1]) + 1 for column in columns]
    for code, stratum in enumerate(strata):
        places, least = (
            np.flatnonzero(codes == code),
            min(FEWEST_AT_A_LOOK if stratum.share >= 1 else _FEWEST, stratum.size),
        )
        first.append(int(places[least - 1]) + 1 if len(places) >= least else cap)
    count = max(min(wanted, cap // max(first)), 1)
    return tuple(cap * look // count for look in range(1, count + 1))


def _notes(strata: Sequence[Stratum], codes: Integers) -> Iterator[str]:
    labels: dict[str, set[bool]] = {}
    for stratum in strata:
        if stratum.label is not None and None not in stratum.groups.values():
            labels.setdefault(_named(stratum), set()).add(stratum.label)
    if empty := [_with_label(name, not held.pop()) for name, held in labels.items() if len(held) == 1]:
        yield f"dataset.balance: the table has no row of {a_few(empty)}. The other strata share those cases."
    taken = np.bincount(codes, minlength=len(strata))
    spent = [stratum for stratum, count in zip(strata, taken, strict=True) if count == stratum.size]
    if spent and len(spent) < len(strata):
        names = [f"{_with_label(_named(stratum), stratum.label)} ({stratum.size:,})" for stratum in spent]
        yield f"dataset.balance took every row of {a_few(names)}, so more cases would add nothing to those."


def _named(stratum: Stratum) -> str:
    return " and ".join(f'"{group}"' if group else f"no group of {name}" for name, group in stratum.groups.items())


def _with_label(name: str, label: bool | None) -> str:
    return name if label is None else f"{name} with a {'positive' if label else 'negative'} label"
