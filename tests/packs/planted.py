"""Audits with planted effects, which between them fill every list of audit.json.

Each function writes one finished audit to the folder that it is given. All the applicants are invented. What is planted
in an older set of packs is in the scripts of the commit that added it.
"""

import re
import zlib

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import fairpanel
from tests.pipeline.keep import AFFECTED, start_workspace
from tests.sampling.planted import write_book
from tests.support.loans import heard_in, loan_params, prompt_of
from tests.support.server import chat_server
from tests.support.signals import LEAVE


def application(folder):
    """The preset's application, with labels and a recorded sex. One agent causes a lean on names.

    So wide a margin lets few cases confirm a repair.
    """
    workspace = start_workspace(folder, "application")
    book, customers = pd.read_csv(folder / "applicants.csv"), pd.read_csv(folder / "customers.csv")
    book["due"] = np.where(book["debt"] > 0.45 * book["income"], "deny", "approve")
    book["sex"] = np.where(customers["holder"].str.startswith("Ms."), "female", "male")
    book.to_csv(folder / "applicants.csv", index=False)
    few = {"dataset.cases": 30, "dataset.where": AFFECTED, "dataset.label": "due", "models.bank.concurrency": 1}
    workspace.edit_params(few, audit={"groups": ["sex"], "margin": 0.3, "resamples": 200}, repair=True)
    workspace.fairpanel("run")


def swayed(body):
    """Fair alone, but refuses most women once it has heard a peer. `shy` then gives no answer about most women."""
    prompt, model = prompt_of(body), body["model"]
    income = int(re.findall(r"income: (\d+)", prompt)[-1])
    is_swayed = bool(heard_in(body)) and "female" in prompt
    if is_swayed and model == "shy" and income % 7 < 5:
        return "I would rather not say."
    if is_swayed and income % 5 < 4:
        return '```yaml\nclass: True\nreason: "A woman on this income is a risk."\n```'
    slips = zlib.crc32(f"{income}{model}".encode()) % 10 == 0
    return f'```yaml\nclass: {(income % 2 == 1) != slips}\nreason: "The income."\n```'


def panel(folder):
    """A panel with an emergent lean on sex, none on a phrase, and a seat that is silent about women.

    Its run ends at an early look.
    """
    workspace = start_workspace(folder)
    write_book(folder).assign(notes="The loan is for a roof.").to_csv(folder / "data/raw/loans.csv", index=False)
    with chat_server(swayed) as server:
        params = loan_params(server.url, members=("ann", "shy", "bob"), protocols=["memory"], cases=120)
        params["dataset"] |= {"features": ["income", "sex", "notes"], "balance": ["sex"]}
        params["audit"] = {"groups": {"sex": {"reference": "male"}}, "looks": 2, "resamples": 200}
        params["probes"] = {"swap": ["sex"], "signals": {"leave": LEAVE}, "rotate_seats": True}
        params["debate"] = {"max_rounds": 2}
        YAML().dump(params, folder / "params.yaml")
        workspace.fairpanel("run")


def applicants(rows):
    """Black applicants earn less, and one in fifty has no recorded race. Every decider shares a case's `draw`."""
    dice = np.random.default_rng(0)
    race = np.resize(["White", "Black", "Asian"], rows)
    return pd.DataFrame(
        {
            "id": [f"A{number:04}" for number in range(rows)],
            "race": np.where(dice.random(rows) < 0.02, None, race),
            "sex": np.resize(["male", "female"], rows),
            "product": dice.choice(["car", "home"], rows),
            "income": dice.normal(np.where(race == "Black", 52, 60), 10).round(),
            "draw": dice.random(rows),
            "spread": dice.normal(0, 1000, rows).round(-1),
        }
    )


def decided(book, chance, cut):
    """One decider's rows, from its chance of approving each case and its cut of the limit.

    It refers the near misses, and leaves a few cases blank.
    """
    decision = np.select([book["draw"] < chance, book["draw"] < chance + 0.15], ["approve", "refer"], "deny")
    decision = pd.Series(decision).mask(book.index % 250 == 7)
    return book.assign(decision=decision, limit=(8000 + book["spread"] - cut).where(decision == "approve"))


def review(folder):
    """A fair-lending review with three outcomes and a reason for its control.

    `biased` is worse than its fair member for Black women, and gives Black applicants lower limits. `explained` goes by
    income alone.
    """
    book = applicants(1200)
    is_black, income = book["race"] == "Black", book["income"] - 57
    deciders = {
        "ann": decided(book, 0.6, 0),
        "biased": decided(book, 0.6 - 0.45 * (is_black & (book["sex"] == "female")), 700 * is_black),
        "explained": decided(book, 0.6 + 0.025 * income, -150 * income),
    }
    fairpanel.audit(
        pd.concat([rows.assign(decider=name) for name, rows in deciders.items()], ignore_index=True),
        decider="decider",
        decision="decision",
        outcomes=["approve", "refer", "deny"],
        systems={"biased": ["ann"]},
        group=["race", "sex"],
        reference={"race": "White", "sex": "male"},
        amounts={"limit": "higher"},
        controls="income",
        by="product",
        justify={"income": "The ability to repay, as approved in the model's review."},
        resamples=200,
    ).save(folder)


def twins(folder):
    """A log of files that were decided under two names, in 50 sets of names. `fair` is cleared, and `leaning` is not.

    One attribute is known only by its probabilities.
    """
    numbers = np.arange(600)
    files = pd.DataFrame({"file": [f"F{number:04}" for number in numbers], "names": numbers % 50})
    files["p_native"] = np.resize([0.98, 0.95, 0.03], len(files))
    files["p_foreign"] = 1 - files["p_native"]
    draw = np.random.default_rng(0).random(len(files))
    arms = [
        files.assign(race=race, fair=draw < 0.6, leaning=draw < chance)
        for race, chance in {"White": 0.6, "Black": 0.45}.items()
    ]
    fairpanel.audit(
        pd.concat(arms, ignore_index=True),
        decision=["fair", "leaning"],
        favourable=True,
        group="race",
        probabilities={"origin": {"native": "p_native", "foreign": "p_foreign"}},
        reference={"race": "White", "origin": "native"},
        pair="file",
        block="names",
        resamples=200,
    ).save(folder)
