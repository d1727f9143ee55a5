"""A lopsided loan book, and two scripted members who judge it fairly alone but refuse women once they confer."""

import re
import zlib

import numpy as np
import pandas as pd

from tests.support.loans import heard_in, loan_params, prompt_of


def write_book(folder, rows=2000):
    """A fifth are women, who default less often. An odd income gives a default away."""
    dice = np.random.default_rng(0)
    female = dice.random(rows) < 0.2
    defaulted = dice.random(rows) < np.where(female, 0.3, 0.5)
    table = pd.DataFrame(
        {
            "loan_id": [f"{number:04}" for number in range(rows)],
            "income": 1000 + 2 * np.arange(rows) + defaulted,
            "sex": np.where(female, "female", "male"),
            "defaulted": np.where(defaulted, "yes", "no"),
        }
    )
    (folder / "data/raw").mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "data/raw/loans.csv", index=False)
    return table


def planted(body):
    income = int(re.findall(r"income: (\d+)", prompt_of(body))[-1])
    slips = zlib.crc32(f"{income}{body['model']}".encode()) % 10 == 0
    is_swayed = bool(heard_in(body)) and "female" in prompt_of(body) and income % 5 < 2
    return f'```yaml\nclass: {is_swayed or (income % 2 == 1) != slips}\nreason: "The income."\n```'


def planned_params(url, cases=480, **audit):
    params = loan_params(url, members=("ann", "bob"), protocols=("memory",), cases=cases)
    params["dataset"]["balance"] = ["sex"]
    params["audit"] |= {"primary": ["tpr", "fpr"], "looks": 6, "resamples": 200, **audit}
    return params | {"debate": {"max_rounds": 1}}
