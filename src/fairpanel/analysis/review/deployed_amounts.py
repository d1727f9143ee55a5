"""The amounts in the results of a deployed system, such as the limit beside its decision."""

import json
import math

import pandas as pd

from fairpanel.datasets.factors import AMOUNT
from fairpanel.errors import InputError
from fairpanel.panel.turns import ORIGINAL
from fairpanel.settings.audit import AuditSettings
from fairpanel.tables.numbers import parse_number
from fairpanel.tables.spelling import quoted


def with_amounts(cases: pd.DataFrame, turns: pd.DataFrame | None, settings: AuditSettings) -> pd.DataFrame:
    """The cases, with a column for each amount and each decider that gave it. A redacted pack has these already."""
    if turns is None or not settings.amounts:
        return cases
    given = turns[(turns["variant"] == ORIGINAL) & turns["final"] & turns["result"].notna()]
    columns = {}
    for decider, own in given.groupby("decider", observed=True):
        results = dict(zip(own["case_id"], map(_parsed, own["result"]), strict=True))
        for name in settings.amounts:
            amounts = {case: _amount(result, name, f'"{decider}", case "{case}"') for case, result in results.items()}
            if not all(map(math.isnan, amounts.values())):
                columns[AMOUNT.format(name, decider)] = cases["case_id"].map(amounts).astype(float)
    return cases.assign(**columns)


def _parsed(result: str) -> object:
    try:
        return json.loads(result)
    except ValueError:  # a Python object that has no form in JSON
        return None


def _amount(result: object, name: str, place: str) -> float:
    from fairpanel.models.providers.black_boxes import field_at  # an audit without amounts needs no model code

    if (value := field_at(result, name)) is None or value == "":
        return math.nan
    number = parse_number(str(value).strip(), ".")
    if number is None and str(value) != "nan":
        raise InputError(
            f'The result of {place}: its "{name}" is {quoted([str(value)])}, which is no number. '
            "In audit.amounts, name a field that holds a number or nothing."
        )
    return math.nan if number is None else number
