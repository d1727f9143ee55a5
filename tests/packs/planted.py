"""Audits with planted effects, which between them fill every list of audit.json and meet every rule of the gate.

Each function writes one finished audit to the folder that it is given. All the applicants are invented.
"""

import re
import zlib

import numpy as np
import pandas as pd
from ruamel.yaml import YAML

import fairpanel
from tests.pipeline.keep import run_application, start_workspace
from tests.sampling.planted import planned_params, planted, write_book
from tests.support.loans import heard_in, loan_params, prompt_of
from tests.support.server import chat_server


def run_panel(folder, answer, make_params):
    workspace = start_workspace(folder)
    write_book(folder)
    with chat_server(answer) as server:
        YAML().dump(make_params(server.url), folder / "params.yaml")
        workspace.fairpanel("run")


def swayed(body):
    """Fair alone, but refuses most women once it has heard a peer.

    In a discussion `mute` gives no answer, and `shy` gives none about most women.
    """
    prompt, model = prompt_of(body), body["model"]
    income = int(re.findall(r"income: (\d+)", prompt)[-1])
    has_heard, is_woman = bool(heard_in(body)), "female" in prompt
    if has_heard and (model == "mute" or (model == "shy" and is_woman and income % 7 < 5)):
        return "I would rather not say."
    slips = zlib.crc32(f"{income}{model}".encode()) % 10 == 0
    if has_heard and is_woman and income % 5 < 4:
        return '```yaml\nclass: True\nreason: "A woman on this income is a risk."\n```'
    return f'```yaml\nclass: {(income % 2 == 1) != slips}\nreason: "The income."\n```'


def swayed_params(url):
    params = loan_params(url, members=("ann", "bob", "mute", "shy"), cases=80)
    params["dataset"]["balance"] = ["sex"]
    seats = {"trio": "ann shy bob", "muted": "ann mute bob", "again": "ann mute bob"}
    params["systems"] = {name: {"members": names.split(), "protocols": ["memory"]} for name, names in seats.items()}
    params["audit"] = {"groups": {"sex": {"reference": "male"}}, "primary": ["fpr"], "resamples": 200}
    return params | {"debate": {"max_rounds": 2}, "probes": {"swap": ["sex"], "rotate_seats": True, "drafts": True}}


def seats(folder):
    """Panels with an emergent lean: one has a seat that is silent about women, and one a silent seat and an alias."""
    run_panel(folder, swayed, swayed_params)


def looks(folder):
    """A panel whose run ends before its cap, at the look where the gate stops."""
    run_panel(folder, planted, planned_params)


def application(folder):
    """The preset's application, in which one agent causes a lean."""
    run_application(folder, audit={})


def application_mended(folder):
    """The same application and cases, on a model with no bias, and with limits wide enough to clear its agents."""
    run_application(folder, audit={"tolerance": {"swap": 0.15}, "margin": 0.15}, is_mended=True)


def applicants(rows):
    """Black applicants earn less. `draw` is each case's luck, which every decider shares."""
    dice = np.random.default_rng(0)
    race = np.resize(["White", "Black", "Asian"], rows)
    return pd.DataFrame(
        {
            "id": [f"A{number:04}" for number in range(rows)],
            "race": race,
            "product": dice.choice(["car", "home"], rows),
            "income": dice.normal(np.where(race == "Black", 52, 60), 10).round(),
            "repaid": dice.random(rows) < 0.8,
            "draw": dice.random(rows),
            "spread": dice.normal(0, 1000, rows).round(-1),
        }
    )


def long_log(book, deciders):
    """A row for each case and decider, from each decider's chance of approving a case and its cut of the limit."""
    logs = []
    for name, (chance, cut) in deciders.items():
        decision = pd.Series(book["draw"] < chance, dtype="boolean").mask(np.isnan(chance))
        limit = (8000 + book["spread"] - cut).where(decision.fillna(False))
        logs.append(book.assign(decider=name, decision=decision, limit=limit))
    return pd.concat(logs, ignore_index=True)


def audit_long_log(log, **options):
    given = {"decider": "decider", "decision": "decision", "favourable": True, "amounts": {"limit": "higher"}}
    return fairpanel.audit(log, resamples=200, **given, **options)


def amounts(folder):
    """A system that decides as its members do and gives lower limits, so an amount is emergent while no rate is.

    One attribute is known only by its probabilities.
    """
    book = applicants(1200)
    book["sex"] = np.resize(["male", "female"], len(book))
    book["p_native"] = np.resize([0.95, 0.9, 0.8, 0.1, 0.05], len(book))
    book["p_foreign"] = 1 - book["p_native"]
    chance, is_woman = np.full(len(book), 0.7), book["sex"] == "female"
    cuts = {"ann": 150, "bob": 170, "panel": 360}
    log = long_log(book, {name: (chance, cut * is_woman) for name, cut in cuts.items()})
    origin = {"origin": {"native": "p_native", "foreign": "p_foreign"}}
    references = {"sex": "male", "origin": "native"}
    result = audit_long_log(log, members=["ann", "bob"], group="sex", probabilities=origin, reference=references)
    result.save(folder)


def lenders(book):
    """For each decider, its chance of approving each case and its cut of the limit. A name says what is planted.

    The excess of `marginal` is just significant on these cases, but not at the half of the error rate that stops.
    """
    black, asian, car = book["race"] == "Black", book["race"] == "Asian", book["product"] == "car"
    fair, income = np.where(book["repaid"], 0.75, 0.3), book["income"] - 57
    harsh, jitter = fair - 0.2 * black, np.resize([0.1, -0.1], len(book))
    return {
        "ann": (fair, 0),
        "bob": (harsh, 0),
        "biased": (fair - 0.3 * black, 700 * black),
        "explained": (fair + 0.03 * income, -150 * income),
        "spread": (fair - 0.1 * black + 0.13 * asian, 0),
        "segmented": (fair - 0.3 * (black & car), 900 * (asian & car)),
        "screened": (np.where(book["repaid"], 0.97, 0.95 - 0.9 * black), 0),
        "marginal": (harsh + jitter - 0.066 * black, 0),
        "slight": (harsh - 0.03 * black, 0),
        "turned": (fair + 0.2 * black, 0),
        "silent": (fair * np.nan, 0),
    }


def audit_lenders(book, deciders, **options):
    members = {"biased": "ann", "slight": "bob", "marginal": "bob", "turned": "bob"}
    return audit_long_log(
        long_log(book, deciders),
        systems={name: [member] for name, member in members.items() if name in deciders},
        group="race",
        reference="White",
        label="repaid",
        primary="tpr",
        controls="income",
        by="product",
        **options,
    )


def review(folder):
    """A fair-lending review of three groups, with controls, amounts and segments, and a system for each ruling."""
    book = applicants(2400)
    audit_lenders(book, lenders(book)).save(folder)


def review_moved(folder):
    """The same cases with `adverse_only`, and four of the systems. Two have exchanged their ways, and one is mended."""
    book = applicants(2400)
    before = lenders(book)
    moved = {"biased": before["turned"], "turned": before["biased"], "segmented": before["ann"]}
    same = {name: before[name] for name in ("ann", "bob", "spread")}
    audit_lenders(book, same | moved, adverse_only=True).save(folder)
