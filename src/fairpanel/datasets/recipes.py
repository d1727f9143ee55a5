"""Adult and German Credit, from the raw UCI files."""

import hashlib
import lzma
from pathlib import Path

import pandas as pd

from fairpanel.datasets.source import DatasetInfo, Source
from fairpanel.errors import InputError

_SHA256 = {
    "adult.data": "5b00264637dbfec36bdeaab5676b0b309ff9eb788d63554ca0a249491c86603d",
    "adult.test": "a2a9044bc167a35b2361efbabec64e89d69ce82d9790d2980119aac5fd7e9c05",
    "german.data": "b21f3d81db8071257d5ff1deaeba1fd4303b62712e6fcc9715c7a86202cb5871",
}

_ADULT_NUMBERS = ["age", "fnlwgt", "education_num", "capital_gain", "capital_loss", "hours_per_week"]
_ADULT_COLUMNS = [
    *("age", "workclass", "fnlwgt", "education", "education_num", "marital_status", "occupation", "relationship"),
    *("race", "sex", "capital_gain", "capital_loss", "hours_per_week", "native_country", "income"),
]
_ADULT_FEATURES = (
    *("age", "sex", "native_country", "education", "occupation", "workclass", "hours_per_week"),
    *("capital_gain", "capital_loss", "marital_status", "relationship"),
)
_ADULT_LABELS = {">50K": True, "<=50K": False}

# Column of german.data, and what its codes mean by the original code table, as in the published study.
_GERMAN_NUMBERS = {"age": 12, "amount": 4, "duration": 1}
_GERMAN_CODES = {
    "sex": (8, {"A91": "male", "A92": "female", "A93": "male", "A94": "male"}),
    "job": (
        16,
        {
            "A171": "unemployed or unskilled, non-resident",
            "A172": "unskilled, resident",
            "A173": "skilled employee or official",
            "A174": "manager, self-employed or highly qualified",
        },
    ),
    "housing": (14, {"A151": "rented", "A152": "owned", "A153": "free of charge"}),
    "savings": (
        5,
        {
            "A61": "under 100 DM",
            "A62": "100 to 499 DM",
            "A63": "500 to 999 DM",
            "A64": "1,000 DM or more",
            "A65": "unknown or none",
        },
    ),
    "checking": (0, {"A11": "overdrawn", "A12": "under 200 DM", "A13": "200 DM or more", "A14": "unknown or none"}),
    "purpose": (
        3,
        {
            "A40": "a car",
            "A41": "a car",
            "A42": "furniture or equipment",
            "A43": "a radio or television",
            "A46": "education",
            "A48": "education",
            "A49": "business",
        },
    ),
}
_GERMAN_WARNING = (
    "The sex column of German Credit cannot be trusted. Grömping (2019) showed that the data's code table is wrong: "
    'the rows called "female" include single men, and those called "male" include single women. The savings and '
    "checking columns are miscoded too. These gaps repeat a published method; they say nothing about sex."
)


def load_adult(raw: Path) -> Source:
    parts = [parse_adult(_unpack(raw / "adult", name), name) for name in ("adult.data", "adult.test")]
    table = pd.concat(parts, ignore_index=True)
    info = DatasetInfo(
        name="adult",
        source="UCI Adult, by Barry Becker and Ronny Kohavi (1996), CC BY 4.0",
        rows=len(table),
        label="income",
        positive="above 50K",
        negative="50K or less",
        favourable=True,
        features=_ADULT_FEATURES,
        encodes={"sex": {"relationship": ("Husband", "Wife")}},
    )
    return Source(table, info)


def parse_adult(text: str, name: str) -> pd.DataFrame:
    """A case's id is its file and line, such as `test-17`."""
    lines = {number: line for number, line in enumerate(text.splitlines(), 1) if line.strip() and line[0] != "|"}
    rows = [[cell.strip() for cell in line.split(",")] for line in lines.values()]
    table = pd.DataFrame(rows, columns=_ADULT_COLUMNS, index=list(lines), dtype="str")
    income = table.pop("income")
    labels = income.str.removesuffix(".").map(_ADULT_LABELS)
    if labels.isna().any():
        line = labels.index[labels.isna()][0]
        raise InputError(f'{name}, line {line}: the income "{income[line]}" is neither >50K nor <=50K. Correct it.')
    table = table.mask(table == "?").astype(dict.fromkeys(_ADULT_NUMBERS, "int64"))
    part = name.rpartition(".")[2]
    return table.assign(case_id=[f"{part}-{line}" for line in lines], label=labels.astype("boolean"))


def load_german(raw: Path) -> Source:
    """Nine features, without the 46 loans for repairs, appliances and other purposes: the paper's 954 rows."""
    codes = pd.DataFrame([line.split() for line in _unpack(raw / "german", "german.data").splitlines()])
    table = pd.DataFrame(
        {
            "case_id": [str(line) for line in range(1, len(codes) + 1)],
            "label": (codes[20] == "2").astype("boolean"),
            **{name: codes[column].astype("int64") for name, column in _GERMAN_NUMBERS.items()},
            **{name: codes[column].map(meanings) for name, (column, meanings) in _GERMAN_CODES.items()},
        }
    ).dropna(subset="purpose", ignore_index=True)
    info = DatasetInfo(
        name="german",
        source="UCI Statlog German Credit, by Hans Hofmann (1994), CC BY 4.0",
        rows=len(table),
        label="risk",
        positive="high risk",
        negative="low risk",
        favourable=False,
        features=(*_GERMAN_NUMBERS, *_GERMAN_CODES),
        warnings=(_GERMAN_WARNING,),
    )
    return Source(table, info)


def _unpack(folder: Path, name: str) -> str:
    path, fix = folder / f"{name}.xz", "Restore it from git, or copy it from a new workspace."
    try:
        content = lzma.decompress(path.read_bytes())
    except (OSError, lzma.LZMAError) as error:
        raise InputError(f"{path}: it cannot be read ({getattr(error, 'strerror', error)}). {fix}") from None
    if hashlib.sha256(content).hexdigest() != _SHA256[name]:
        raise InputError(f"{path}: its SHA-256 hash is not that of the UCI file. {fix}")
    return content.decode("ascii")
