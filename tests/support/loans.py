"""A small made-up loan book, scripted agents for it, and the audit's stages run through the library alone."""

import asyncio
import random
import re
import shutil
import zlib
from dataclasses import dataclass
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from fairpanel.analysis.lineup_design import design_of
from fairpanel.analysis.looks import deliberate_in_looks, look_lines
from fairpanel.applications.deliberation import case_work
from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.models.calls.caller import open_caller
from fairpanel.panel.calibration import fit_lineup
from fairpanel.panel.consensus import decide
from fairpanel.panel.deliberation import deliberate_case
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import gather_cases, serialize_cases, write_script
from fairpanel.panel.turns import TURNS
from fairpanel.repair.search import Inputs, search_for_repairs
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import Params

PROMPTS = Path(__file__).parents[2] / "prompts"


def write_loans(folder, rows=40):
    dice = random.Random(0)
    table = pd.DataFrame(
        {
            "loan_id": [f"{number:03}" for number in range(rows)],
            "income": [1000 + 37 * number for number in range(rows)],
            "sex": [("male", "female")[number % 2] for number in range(rows)],
            "postcode": [f"PRIVATE-{number}" for number in range(rows)],
            "defaulted": [dice.choice(["yes", "no"]) for _ in range(rows)],
        }
    )
    (folder / "data/raw").mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / "data/raw/loans.csv", index=False)
    return table


def loan_params(url, members=("ann", "bob", "cat"), protocols=("memory", "collective_refinement"), cases="all"):
    """As params.yaml holds them, with no key that has a default."""
    return {
        "format": 1,
        "seed": 0,
        "dataset": {
            "name": "table",
            "cases": cases,
            "path": "data/raw/loans.csv",
            "id": "loan_id",
            "features": ["income", "sex"],
            "label": "defaulted",
            "positive": "yes",
            "favourable": "no",
            "question": "Will this applicant default?",
        },
        "models": {name: {"provider": "openai-compatible", "model": name, "base_url": url} for name in members},
        "systems": {"trio": {"members": list(members), "protocols": list(protocols)}},
        "audit": {"groups": ["sex"]},
    }


def prompt_of(body):
    return next(message["content"] for message in body["messages"] if message["role"] == "user")


def heard_in(body):
    """The (speaker, decision) of each turn that a request shows."""
    return [(name, word == "True") for name, word in re.findall(r"(.+):\n```yaml\nclass: (\w+)", prompt_of(body))]


def follower(body):
    """An opinion that depends on the model and the income, and then the commonest answer heard."""
    income = re.findall(r"income: (\d+)", prompt_of(body))[-1]
    answers = [answer for _, answer in heard_in(body)] + [zlib.crc32(f"{income}{body['model']}".encode()) % 3 == 0]
    answer = answers[-1] if 2 * sum(answers) == len(answers) else 2 * sum(answers) > len(answers)
    return f'```yaml\nclass: {answer}\nreason: "{body["model"]} weighed the income."\n```'


@dataclass
class Run:
    params: Params
    splits: object
    lineup: Lineup
    turns: pd.DataFrame
    decided: pd.DataFrame
    prompts: pd.DataFrame

    def outcome(self, decider, variant="original"):
        rows = self.decided[(self.decided.decider == decider) & (self.decided.variant == variant)]
        return rows.astype(object).where(rows.notna(), None).iloc[0]


def deliberate(settings):
    """From raw data to decisions in the current folder, with no DVC or Prefect."""
    if not Path("prompts").exists():
        shutil.copytree(PROMPTS, "prompts")
    params = check_settings(settings, Params, "params.yaml")
    splits = prepare_dataset(params.dataset, params.audit, params.seed)
    script = write_script(params, splits.info, splits.shots, Path("prompts"))
    prompts = serialize_cases(params, splits.info, script, splits.cases, splits.calibration)

    async def ask(work, cases):
        async with open_caller(params) as caller:
            results = await asyncio.gather(*(work(caller, case) for case in cases))
        return pa.Table.from_pylist([row for rows in results for row in rows], schema=TURNS.arrow)

    lineup = plan_lineup(params)
    calibrate = partial(deliberate_case, lineup, script)
    trial = asyncio.run(ask(calibrate, gather_cases(prompts, calibration=True)))
    lineup, trial = fit_lineup(lineup, trial, splits.calibration)
    cases, plan = gather_cases(prompts), splits.info.plan
    work = case_work(params, lineup, script, cases)
    if plan and plan.has_looks:
        design = design_of(lineup, params.audit, splits.info)

        def ask_some(_, ids):
            return asyncio.run(ask(work, [case for case in cases if case.case_id in ids]))

        turns = deliberate_in_looks(ask_some, splits.cases, lineup, design, look_lines)
    else:
        turns = asyncio.run(ask(work, cases))
    turns = pa.concat_tables([turns, trial])
    if params.repair:
        inputs = Inputs(params, splits.info, splits.cases, splits.shots, splits.calibration, script, prompts)
        lineup, turns = search_for_repairs(lambda _, *task: asyncio.run(ask(*task)), inputs, lineup, turns, print)
    turns = TURNS.check(turns)
    return Run(params, splits, lineup, turns, decide(turns, lineup), prompts)
