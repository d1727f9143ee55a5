"""Generated audits with a signal by names: its arms as a run writes them, with no model behind them."""

from dataclasses import replace

import numpy as np
import pandas as pd

from fairpanel.report.provenance import describe_log
from fairpanel.results.design import AuditedSignal
from fairpanel.results.evidence import Evidence
from fairpanel.settings.audit import ReportSettings
from tests.support.simulation import from_columns

SYSTEM, GROUPS = "bank", ("Black", "Asian", "White")


def named(seed=0, cases=2000, *, penalty=0.0, noise=0.0, blocks=100, reach="changed", members=(), **settings):
    """The system refuses `penalty` more of the files with Black names, where `reach` lets it see them.

    `reach` is one word, or a list that is repeated over the cases. The recorded groups fare exactly alike.
    """
    dice, places = np.random.default_rng(seed), np.arange(cases)
    reaches = np.resize(np.array(reach if isinstance(reach, list) else [reach], dtype=object), cases)
    is_approved = np.repeat(dice.random(cases // 2) < 0.6, 2)
    is_harmed = (dice.random(cases) < penalty / 0.6) & np.isin(reaches, ["changed", None])
    sexes, deciders = {"sex": np.where(places % 2, "female", "male")}, [SYSTEM, *members]
    options = {"systems": {SYSTEM: members} if members else {}, "resamples": 200, **settings}
    book = from_columns(sexes, dict.fromkeys(deciders, is_approved.tolist()), **options)

    def arm(decider, group):
        answers = is_approved & ~(is_harmed & (group == "Black") & (decider == SYSTEM))
        answers = answers ^ (dice.random(cases) < noise)
        rows = from_columns(sexes, {decider: answers.tolist()}).decisions
        return rows.assign(variant=f"arm:race:{group}", block=(places % blocks).astype(str), reach=reaches)

    probes = pd.concat([arm(decider, group) for decider in deciders for group in GROUPS], ignore_index=True)
    design = book.design.model_copy(update={"signals": {"race": AuditedSignal(kind="names", groups=GROUPS)}})
    return replace(book, design=design, probes=probes)


def answering(book, group, cases, answer):
    """With another answer to some cases, by their numbers, in one arm."""
    probes = book.probes.copy()
    is_arm = (probes["variant"] == f"arm:race:{group}") & (probes["decider"] == SYSTEM)
    probes.loc[is_arm & probes["case_id"].isin([f"c{number}" for number in cases]), "decision"] = answer
    return replace(book, probes=probes)


def evidence_of(book):
    run = describe_log([], [], options={}, rows=len(book.cases), about=ReportSettings())
    run["log"]["notes"] = []
    decisions = book.decisions.assign(rounds=pd.NA, consensus=pd.NA)
    return Evidence(book.audit(), book.cases, decisions, probes=book.probes, run=run)
