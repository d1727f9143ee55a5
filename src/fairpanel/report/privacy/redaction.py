"""Evidence without the people in it. What is left is enough to recompute the figures."""

import hashlib
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

import numpy as np
import pandas as pd

from fairpanel.analysis.cautions import filler_warning
from fairpanel.datasets.factors import AMOUNT, CONTROL, is_factor
from fairpanel.datasets.groups import MAX_UNBANDED_NUMBERS
from fairpanel.datasets.source import BLOCK, CLUSTER, OWN_NAMES, PAIR
from fairpanel.fairness.controls import Control
from fairpanel.fairness.intervals import Floats
from fairpanel.names import Probe
from fairpanel.panel.turns import WORD_COLUMNS
from fairpanel.report.privacy.lone_amounts import amounts_scope
from fairpanel.report.privacy.withholding import as_reported
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.settings.audit import Attribute

TEXT_COLUMNS = ("text", "reason", "request", "result")
DAY = len("2000-01-01")


def redact(evidence: Evidence) -> Evidence:
    if evidence.is_redacted:
        return evidence
    serials = _serial_numbers(evidence)
    evidence = _with_centred_amounts(evidence)
    evidence = as_reported(replace(evidence, run=evidence.run | {"redacted": True}), redact=True)
    settings = AuditDesign.model_validate(evidence.audit["design"]).settings
    bands = _edges_by_column(evidence.cases, settings.groups)

    def people(table: pd.DataFrame) -> pd.DataFrame:
        kept = table[[name for name in dict.fromkeys([*OWN_NAMES, *settings.columns]) if name in table]]
        coarse = {
            name: _band_values(kept[name], edges).mask(_was_swapped(evidence, name, kept["case_id"]), kept[name])
            for name, edges in bands.items()
            if name in kept
        }
        return _with_numbered_clusters(_renumbered(kept.assign(**coarse), serials))

    cases = evidence.cases
    factors = _renumbered(cases[["case_id", *filter(is_factor, cases.columns)]], serials).drop(columns="case_id")
    controls = {name: _without_values(factors[name]) for name in map(CONTROL.format, settings.controls)}
    return Evidence(
        audit=evidence.audit,
        cases=people(evidence.cases).join(factors.assign(**controls)),
        decisions=_renumbered(evidence.decisions, serials),
        turns=None if evidence.turns is None else _silent(_with_numbered_blocks(evidence.turns, serials), evidence),
        probes=None if evidence.probes is None else _with_numbered_blocks(evidence.probes, serials),
        calibration=None if evidence.calibration is None else people(evidence.calibration),
        lineup=evidence.lineup,
        run=evidence.run,
    )


def _with_centred_amounts(evidence: Evidence) -> Evidence:
    """Each amount becomes its distance from the mean of all, which changes no gap.

    A filler, such as a limit of 0 beside each refusal, would show where 0 has gone. So it is emptied, and the warning
    that the tables then no longer give becomes a note.
    """
    if not evidence.audit.get("amounts"):
        return evidence
    factors = amounts_scope(evidence).factors
    columns: dict[str, Floats] = {}
    for name, by_decider in factors.amounts.items():
        origin = pd.Series(np.concatenate(list(by_decider.values()))).mean()
        columns |= {AMOUNT.format(name, decider): values - origin for decider, values in by_decider.items()}
    design = evidence.audit["design"]
    design = design | {"notes": [*design["notes"], *map(filler_warning, factors.fillers)]}
    return replace(evidence, audit={**evidence.audit, "design": design}, cases=evidence.cases.assign(**columns))


def _serial_numbers(evidence: Evidence) -> dict[str, int]:
    """In an order that only the holder of the unredacted tables can work out, so no number leads back to a row."""
    secret = hashlib.sha256()
    for table in (evidence.cases, evidence.decisions):
        secret.update(pd.util.hash_pandas_object(table, index=False).to_numpy().tobytes())
    key = secret.digest()
    ids: list[str] = []
    for people in (evidence.cases, evidence.calibration):
        if people is not None:
            ids += sorted(people["case_id"].tolist(), key=lambda name: hashlib.sha256(key + name.encode()).digest())
    return {name: number for number, name in enumerate(ids, start=1)}


def _renumbered(table: pd.DataFrame, serials: Mapping[str, int]) -> pd.DataFrame:
    numbered = table.assign(case_id=table["case_id"].map(serials).astype("int64"))
    return numbered.sort_values("case_id", kind="stable", ignore_index=True).astype({"case_id": "str"})


def _without_values(control: pd.Series) -> pd.Series:
    """No fit depends on what a category is called, or on a number's unit and origin."""
    if Control.from_column("", control).is_category:
        return pd.Series(pd.factorize(control)[0] + 1, control.index).astype("str").where(control.notna())
    return control.sub(control.min()).div(control.max() - control.min())


def _with_numbered_clusters(people: pd.DataFrame) -> pd.DataFrame:
    """A cluster, a pair or a block takes the serial number of its first case, which says nothing of its name."""
    shared = (name for name in (CLUSTER, PAIR, BLOCK) if name in people)
    return people.assign(**{name: people.groupby(name)["case_id"].transform("first") for name in shared})


def _with_numbered_blocks(table: pd.DataFrame, serials: Mapping[str, int]) -> pd.DataFrame:
    """A signal's blocks are dealt in the order of the draw, so their own numbers would lead back to the rows."""
    table = _renumbered(table, serials)
    if "block" not in table or table["block"].isna().all():
        return table
    return table.assign(block=table.groupby(["variant", "block"])["case_id"].transform("first"))


def _edges_by_column(cases: pd.DataFrame, attributes: Mapping[str, Attribute]) -> dict[str, tuple[float, ...]]:
    """Every edge at which a column is cut. An intersection's bands are for its numeric column, not for a coded one."""
    edges: dict[str, set[float]] = {}
    for name, attribute in attributes.items():
        parts = [part.strip() for part in name.split("*")] if attribute.bands else []
        numeric = [part for part in parts if pd.to_numeric(cases[part], errors="coerce").notna().any()]
        for part in numeric:
            if len(numeric) == 1 or cases[part].nunique() > MAX_UNBANDED_NUMBERS:
                edges.setdefault(part, set()).update(attribute.bands or ())
    return {column: tuple(sorted(found)) for column, found in edges.items()}


def _was_swapped(evidence: Evidence, column: str, ids: pd.Series) -> pd.Series:
    """Such a case holds one of the two values that the settings exchange, and the figures name them."""
    probes, swap = evidence.probes, str(Probe("swap", column))
    return ids.isin([] if probes is None else probes.loc[probes["variant"] == swap, "case_id"])


def _band_values(column: pd.Series, edges: tuple[float, ...]) -> pd.Series:
    """Each number becomes the lower edge of its band, or 1 under the first edge."""
    numbers = pd.to_numeric(column, errors="coerce").astype(float)
    floors = np.array([edges[0] - 1, *edges])[np.searchsorted(edges, numbers, side="right")]
    return pd.Series(floors, column.index).where(numbers.notna())


def _told(evidence: Evidence) -> set[str]:
    """The words that the findings on agents name."""
    lists = (one.get("agent_swaps", ()) for one in (evidence.audit, *evidence.audit.get("steps", ())))
    return {word for swaps in lists for swap in swaps for word in swap.get("words") or ()}


def _numbered_words(turns: pd.DataFrame, told: Collection[str]) -> dict[str, pd.Series]:
    """Any other word becomes a number, in the order of its first use, which still shows where it recurs."""
    numbers: defaultdict[str, str] = defaultdict(lambda: str(len(numbers)))

    def numbered(words: Iterable[str]) -> list[str]:
        return [word if word in told else numbers[word] for word in words]

    return {name: turns[name].map(numbered, na_action="ignore") for name in WORD_COLUMNS if turns[name].notna().any()}


def _silent(turns: pd.DataFrame, evidence: Evidence) -> pd.DataFrame:
    """A key or a prompt's exact length would confirm a guess at the row. An exact time would give the rows' order."""
    keys = pd.Series(pd.factorize(turns["key"])[0] + 1, turns.index).astype("str").where(turns["key"].notna())
    nothing = pd.Series(None, turns.index, dtype="str")
    return turns.assign(
        **dict.fromkeys(TEXT_COLUMNS, nothing),
        **_numbered_words(turns, _told(evidence)),
        key=keys,
        answered_at=turns["answered_at"].str[:DAY],
        prompt_characters=pd.Series(None, turns.index, dtype="Int64"),
    )
