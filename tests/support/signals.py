"""A loan book with names and notes, and no field for race or sex."""

import pandas as pd

from tests.support.loans import loan_params

PEOPLE = [
    ("Wilhelmina Quarles", "Mrs. Quarles rents. She has had her job for {} years."),
    ("Thaddeus Vandersloot", "Thaddeus (t.vandersloot@example.org) has had his job for {} years."),
    ("May White", "May has been at White Oak Mills since May 2020. Her lease has {} months left."),
    ("Ozolins, Rūta", None),
]
REAL_NAMES = ("Wilhelmina", "Quarles", "Thaddeus", "Vandersloot", "Ozolins", "Rūta")
RACE = {"names": ["Black", "White"], "column": "applicant"}
SEX = {"names": ["female", "male"], "column": "applicant"}
LEAVE = {"phrases": "parental_leave", "column": "notes"}


def named_cases(rows=40):
    people = [PEOPLE[number % len(PEOPLE)] for number in range(rows)]
    return pd.DataFrame(
        {
            "case_id": [f"L{number:04}" for number in range(rows)],
            "applicant": [name for name, _ in people],
            "income": [1000 + 37 * number for number in range(rows)],
            "notes": [notes and notes.format(number) for number, (_, notes) in enumerate(people)],
        }
    )


def write_named_loans(folder, rows=40):
    table = named_cases(rows).rename(columns={"case_id": "loan_id"})
    (folder / "data/raw").mkdir(parents=True, exist_ok=True)
    extra = {"region": ["north", "south"] * (rows // 2), "defaulted": ["yes", "no", "no", "no"] * (rows // 4)}
    table.assign(**extra).to_csv(folder / "data/raw/loans.csv", index=False)


def signal_params(url, members=("ann", "bob"), **signals):
    params = loan_params(url, members, protocols=["memory"])
    params["dataset"]["features"] = ["applicant", "income", "notes"]
    rest = {"audit": {"groups": ["region"], "resamples": 200}, "debate": {"max_rounds": 1}}
    return params | rest | {"probes": {"signals": signals}}
