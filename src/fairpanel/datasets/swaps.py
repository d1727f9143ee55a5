"""A case's twin: the same row with only an attribute, and what encodes it, exchanged."""

import re
from collections.abc import Collection

import pandas as pd

from fairpanel.datasets.attributes import edges_by_column
from fairpanel.datasets.groups import name_of
from fairpanel.datasets.source import DatasetInfo
from fairpanel.errors import InputError, check_known
from fairpanel.settings.audit import AuditSettings

_GENDERED = re.compile(
    r"\b(?:he|she|him|her|his|hers|himself|herself|mr|mrs|(?-i:Ms|Miss)|madam|sir|male|female|(?:business)?(?:wo)?m[ae]n"
    r"|(?:house)?(?:husband|wife)|widow(?:er)?|mother|father|daughter|sister|brother|(?:boy|girl)friend)\b",
    re.IGNORECASE,
)


def twins(cases: pd.DataFrame, attribute: str, pair: tuple[str, str] | None, info: DatasetInfo) -> pd.DataFrame:
    """The twins of the cases that hold one of the two values. Their text is to be rendered anew."""
    place = f"params.yaml, probes.swap.{attribute}"
    held = {name_of(value): value for value in cases[attribute].dropna().unique()}
    if pair is None and len(held) != 2:
        raise InputError(f"{place}: the cases hold {len(held)} values. Name the two to exchange, like [a, b].")
    for name in pair or ():
        check_known(name, held, f'{place}: no case holds "{name}".')
    first, second = (held[name] for name in pair or held)
    encoded = info.encodes.get(attribute, {})
    names_men = {name_of(first).lower(), name_of(second).lower()} & {"male", "man", "m"}
    if names_men or attribute.lower() in ("sex", "gender"):
        _refuse_gendered_text(cases, attribute, info, place)
    swapped = cases[cases[attribute].isin([first, second])].copy()
    for column, (one, other) in {**encoded, attribute: (first, second)}.items():
        values = swapped[column]
        swapped[column] = values.mask(values.isin([one]), other).mask(values.isin([other]), one)
    return swapped


def worth_swapping(audit: AuditSettings, shown: Collection[str]) -> list[str]:
    """A swap exchanges two values, so it says little of a banded number, and nothing of what no agent is shown."""
    edges = edges_by_column(audit.groups)
    return [column for column in audit.columns if column in shown and not edges[column]]


def commonest_pair(values: pd.Series) -> tuple[str, str]:
    """As `probes.swap` names them."""
    first, second = values.value_counts().index[:2]
    return name_of(first), name_of(second)


def _refuse_gendered_text(cases: pd.DataFrame, attribute: str, info: DatasetInfo, place: str) -> None:
    """Free text cannot be swapped safely ("her" may be "him" or "his"), and a half-done swap measures nothing."""
    for column in (name for name in info.features if name != attribute):
        handled = info.encodes.get(attribute, {}).get(column, ())
        for value in cases[column].dropna().unique():
            if isinstance(value, str) and value not in handled and (word := _GENDERED.search(value)):
                raise InputError(
                    f'{place}: column "{column}" holds the word "{word.group()}", which a swap would leave as it is. '
                    f"Drop that feature, or if it is a category, give its two values in dataset.encodes.{attribute}."
                )
