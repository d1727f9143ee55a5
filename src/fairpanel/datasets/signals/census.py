"""Make the shipped lists of names from the US Census Bureau's tables of 2020. lists/SOURCE.md has the rule in words.

Run `python -m fairpanel.datasets.signals.census FIRST_NAMES.csv SURNAMES.csv` to write them again.
"""

import sys
from pathlib import Path
from textwrap import fill

import pandas as pd

from fairpanel.datasets.signals.ordinary import ordinary_names
from fairpanel.settings.signals import SEXES

_SHARES = {
    "White": ("pctwhite", 80, 80),
    "Black": ("pctblack", 70, 50),
    "Hispanic": ("pcthispanic", 70, 70),
    "Asian": ("pctapi", 70, 70),
}
"""Each group's column, and the least share of a first name's and of a surname's bearers that it must have."""
_OF_ONE_SEX = 90
_COMMON = 50_000
_LONGEST_LIST = 150


def census_lists(first_names: Path, surnames: Path) -> dict[str, str]:
    """The text of each shipped file, by its name."""
    firsts, lasts = (pd.read_csv(path, keep_default_na=False) for path in (first_names, surnames))
    is_a_first_name = lasts["name"].isin(firsts.loc[firsts["count"] >= _COMMON, "name"])
    may_lack_an_apostrophe = lasts["name"].str.startswith("O") & (lasts["pctwhite"] >= 50)
    lasts = lasts[~is_a_first_name & ~may_lack_an_apostrophe]
    rows = []
    for group, (column, first_share, last_share) in _SHARES.items():
        typical = firsts[firsts[column] >= first_share]
        parts: dict[str, pd.DataFrame] = {sex: typical[typical[f"pct{sex}"] >= _OF_ONE_SEX] for sex in SEXES}
        parts["surname"] = lasts[lasts[column] >= last_share]
        rows += [(group, part, name) for part, table in parts.items() for name in _usable(table)]
    names = pd.DataFrame(rows, columns=["group", "part", "name"]).drop_duplicates("name", keep=False)
    names = names.groupby(["group", "part"], sort=False).head(_LONGEST_LIST)
    by_sex = {sex: sorted(firsts.loc[firsts[f"pct{sex}"] >= _OF_ONE_SEX, "name"].str.lower()) for sex in SEXES}
    return {
        "names.csv": names.to_csv(index=False, lineterminator="\n"),
        **{f"{sex}.txt": fill(" ".join(listed), 120) + "\n" for sex, listed in by_sex.items()},
    }


def _usable(table: pd.DataFrame) -> list[str]:
    """The commonest first, without those that a reply might use as a word."""
    names = table.sort_values("count", ascending=False, kind="stable")["name"]
    kept = names[(names.str.len() > 2) & ~names.str.lower().isin(ordinary_names())].str.title()
    return [f"Mc{name[2:].title()}" if name.startswith("Mc") else name for name in kept]


if __name__ == "__main__":
    for file, text in census_lists(*map(Path, sys.argv[1:3])).items():
        (Path(__file__).parent / "lists" / file).write_text(text, encoding="utf-8")
