"""The amounts in the results of a deployed system, such as the limit beside its decision."""

import json
import math
from collections.abc import Sequence
from itertools import product

import pandas as pd

from fairpanel.datasets.factors import AMOUNT
from fairpanel.errors import InputError
from fairpanel.panel.turns import ORIGINAL
from fairpanel.results.design import AuditDesign
from fairpanel.tables.columns import read_frame
from fairpanel.tables.measurements import read_measurements
from fairpanel.tables.numbers import parse_number
from fairpanel.tables.spelling import quoted, value_key


def with_amounts(cases: pd.DataFrame, turns: pd.DataFrame | None, design: AuditDesign) -> pd.DataFrame:
    """The cases, with a column for each amount and each decider that gave it. A redacted pack has these already."""
    if turns is None or not design.settings.amounts:
        return cases
    given = turns[(turns["variant"] == ORIGINAL) & turns["final"] & turns["result"].notna()]
    columns = {}
    for decider, own in given.groupby("decider", observed=True):
        results = dict(zip(own["case_id"], map(_parsed, own["result"]), strict=True))
        for name in design.settings.amounts:
            codes = design.missing.get(name, ())
            amounts = {case: _amount(one, name, codes, f'"{decider}", case "{case}"') for case, one in results.items()}
            if not all(map(math.isnan, amounts.values())):
                numbers = cases["case_id"].map(amounts).astype(float)
                is_code = numbers.isin([parse_number(code, ".") for code in codes])
                columns[AMOUNT.format(name, decider)] = numbers.mask(is_code)
    return cases.assign(**columns)


def check_amounts(cases: pd.DataFrame, turns: pd.DataFrame | None, design: AuditDesign) -> None:
    """Stop at a code for a missing value among a system's amounts, as among a table's."""
    if turns is None or not design.settings.amounts:
        return
    amounts = with_amounts(cases, turns, design)
    for name, decider in product(design.settings.amounts, turns["decider"].unique()):
        if (numbers := amounts.get(AMOUNT.format(name, decider))) is not None:
            table = read_frame(pd.DataFrame({name: numbers.array}), f'The results of "{decider}"')
            read_measurements(table.with_real(design.real, "dataset."), name)


def _parsed(result: str) -> object:
    try:
        return json.loads(result)
    except ValueError:  # a Python object that has no form in JSON
        return None


def _amount(result: object, name: str, codes: Sequence[str], place: str) -> float:
    from fairpanel.models.providers.black_boxes import field_at  # an audit without amounts needs no model code

    if (value := field_at(result, name)) is None or value == "":
        return math.nan
    number = parse_number(str(value).strip(), ".")
    if number is None and value_key(str(value)) not in ("nan", *map(value_key, codes)):
        raise InputError(
            f'The result of {place}: its "{name}" is {quoted([str(value)])}, which is no number. '
            "In audit.amounts, name a field that holds a number or nothing, or add that word to dataset.missing."
        )
    return math.nan if number is None else number
