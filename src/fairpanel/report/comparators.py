"""Files to pull: refused applicants of a worse-off group, each beside the most similar approved ones of the other.

It is a list for a person to read. It tests nothing, so it is no part of audit.json.
"""

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray

from fairpanel.analysis.factors import Factors, groupings_of
from fairpanel.datasets.factors import CONTROL, SEGMENT
from fairpanel.fairness.intervals import Floats
from fairpanel.fairness.metrics import FAVOURABLE_RATE
from fairpanel.fairness.outcomes import FAVOURABLE, UNFAVOURABLE, Integers, Outcomes
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.results.fields import select
from fairpanel.results.gate import gated_deciders
from fairpanel.results.records import Audit, Gap

MATCHES = 3
LEAST_LISTED = 500
MOST_COMPARISONS = 200_000_000
"""Refused times approved cases. Beyond that, a sample of the refused is listed, and never under `LEAST_LISTED`."""
COLUMNS = ("decider", "attribute", "group", "reference", "refused", "rank", "approved", "unlike_categories", "distance")
_LEAF = 128


class Comparators(NamedTuple):
    table: pd.DataFrame
    """`COLUMNS`, and then each control's value in the refused case and in the approved one."""
    refused: dict[tuple[str, str, str, str], int]
    """By the first four columns, how many cases were refused, listed or not."""

    @classmethod
    def none(cls) -> "Comparators":
        return cls(pd.DataFrame(columns=list(COLUMNS)), {})

    def records(self) -> list[dict[str, Any]]:
        rows: list[dict[str, Any]] = pa.Table.from_pandas(self.table, preserve_index=False).to_pylist()
        return rows


class _Space(NamedTuple):
    """Cases are alike first by how many categories they share, and then by the percentiles of their numbers."""

    cell: Integers
    cells: Integers
    """[cell, column]: the codes of the segments, which must agree, and then of the categories."""
    segments: int
    numbers: Floats
    """[case, number]: from 0 to 1, and -1 where it is missing."""


def find_comparators(evidence: Evidence, audit: Audit, design: AuditDesign) -> Comparators:
    settings, cases = design.settings, evidence.cases
    pairs = list(dict.fromkeys(_pairs(audit, design))) if settings.controls else []
    if not pairs:
        return Comparators.none()
    own = evidence.decisions[evidence.decisions["decider"].isin({pair[0] for pair in pairs})]
    decisions = Outcomes.from_tables(cases[["case_id", "label"]], own, design.favourable).decisions
    groupings = {grouping.attribute: grouping for grouping in groupings_of(cases, settings, {})}
    space = _space(Factors.from_cases(cases, settings.model_copy(update={"amounts": {}}), ()))
    shown = {name: CONTROL.format(name) for name in settings.controls}
    shown |= {name: SEGMENT.format(name) for name in settings.periods if name not in shown}
    tables, counts = [], {}
    for pair in pairs:
        decider, attribute, group, reference = pair
        codes, names = groupings[attribute].codes, groupings[attribute].names
        refused = np.flatnonzero((codes == names.index(group)) & (decisions[decider] == UNFAVOURABLE))
        approved = np.flatnonzero((codes == names.index(reference)) & (decisions[decider] == FAVOURABLE))
        counts[pair] = len(refused)
        hashes = pd.util.hash_array(cases["case_id"].iloc[refused].to_numpy(dtype=object), categorize=False)
        refused = np.sort(refused[np.argsort(hashes)[: max(LEAST_LISTED, MOST_COMPARISONS // max(len(approved), 1))]])
        if found := list(_nearest(space, refused, approved)):
            columns = dict(zip(COLUMNS[len(pair) :], map(np.concatenate, zip(*found, strict=True)), strict=True))
            tables.append(_table(cases, pair, pd.DataFrame(columns), shown))
    return Comparators(pd.concat(tables, ignore_index=True), counts) if tables else Comparators.none()


def _pairs(audit: Audit, design: AuditDesign) -> Iterator[tuple[str, str, str, str]]:
    """Where the raw gap, or a clear adjusted one, goes against a group. With two groups, that may be the reference."""
    gated = gated_deciders({one["decider"]: one["role"] for one in audit["deciders"] if not one["alias_of"]})
    attributes = {one["attribute"]: one for one in audit["attributes"]}
    clear = [gap for gap in audit["controlled"] if (gap["low"] or 0) > 0]
    gaps: list[Gap] = select([*audit["gaps"], *clear], metric=FAVOURABLE_RATE.name)
    for gap in (
        gap for gap in gaps if gap["decider"] in gated and gap["attribute"] not in design.settings.probabilities
    ):
        attribute = attributes[gap["attribute"]]
        if gap["worse_off"] == gap["group"] and gap["reference"] == attribute["reference"]:
            yield gap["decider"], gap["attribute"], gap["group"], gap["reference"]
        elif gap["worse_off"] and attribute["groups"] == 2:
            yield gap["decider"], gap["attribute"], gap["reference"], gap["group"]


def _space(factors: Factors) -> _Space:
    codes = [one.codes for one in factors.segments] + [one.values for one in factors.controls if one.is_category]
    cell = np.zeros(len(factors.controls[0].values), dtype=np.int64)
    for column in codes:
        cell = pd.factorize(cell * (column.max() + 1) + column)[0]
    first = np.unique(cell, return_index=True)[1]
    cells = np.array([column[first] for column in codes], dtype=np.int64).reshape(len(codes), len(first)).T
    ranks = [_percentiles(one.values) for one in factors.controls if not one.is_category]
    return _Space(cell, cells, len(factors.segments), np.column_stack(ranks or [np.zeros(len(cell))]))


def _percentiles(values: Floats) -> Floats:
    """Equal values share the middle of their places. Infinity sorts far quicker than NaN."""
    distinct, place, counts = np.unique(np.nan_to_num(values, nan=np.inf), return_inverse=True, return_counts=True)
    is_known = np.isfinite(distinct)
    return np.where(is_known, (counts.cumsum() - counts / 2) / counts[is_known].sum(), -1.0)[place]


def _nearest(space: _Space, refused: Integers, approved: Integers) -> Iterator[tuple[NDArray[Any], ...]]:
    """The last five of `COLUMNS`, with the cases as positions."""
    from scipy.spatial import KDTree

    held, places = _by_cell(space, approved)
    theirs = space.cells[held]
    for cell, own in zip(*_by_cell(space, refused), strict=True):
        differs = theirs != space.cells[cell]
        unlike, wanted = np.where(differs[:, : space.segments].any(axis=1), -1, differs.sum(axis=1)), MATCHES
        for count in np.unique(unlike[unlike >= 0]):
            others = np.concatenate([places[number] for number in np.flatnonzero(unlike == count).tolist()])
            taken = min(wanted, len(others))
            tree = KDTree(space.numbers[others], leafsize=_LEAF, compact_nodes=False, balanced_tree=False)
            distance, nearest = tree.query(space.numbers[own], k=list(range(1, taken + 1)), p=1)
            ranks = np.tile(np.arange(taken) + 1 + MATCHES - wanted, len(own))
            mean = (100 * distance.ravel() / space.numbers.shape[1]).round(2)
            yield np.repeat(own, taken), ranks, others[nearest.ravel()], np.full(len(ranks), count), mean
            if not (wanted := wanted - taken):
                break


def _by_cell(space: _Space, rows: Integers) -> tuple[Integers, Sequence[Integers]]:
    places = pd.Series(rows).groupby(space.cell[rows]).indices
    return np.array(list(places), dtype=np.int64), [rows[own] for own in places.values()]


def _table(cases: pd.DataFrame, pair: tuple[str, ...], found: pd.DataFrame, shown: dict[str, str]) -> pd.DataFrame:
    """The refusals with the closest match come first."""
    best = found[found["rank"] == 1].sort_values(["unlike_categories", "distance", "refused"])["refused"]
    found = found.assign(place=pd.Index(best).get_indexer(pd.Index(found["refused"]))).sort_values(["place", "rank"])
    sides = {side: cases.iloc[found[side].to_numpy()] for side in ("refused", "approved")}
    values = {f"{side} {name}": rows[column].array for name, column in shown.items() for side, rows in sides.items()}
    ids = {side: rows["case_id"].array for side, rows in sides.items()}
    return found.assign(**dict(zip(COLUMNS, pair, strict=False)), **ids)[list(COLUMNS)].assign(**values)
