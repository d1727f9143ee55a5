"""The two benchmarks of sampling at a size for CI, and that the quick one judges as the audit does."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

from benchmarks import sampling
from benchmarks.looks import TRIALS, error_rates
from benchmarks.sampling import ANSWERS, BALANCED, FPR, RELEASED, TPR, WITH_LOOKS, Question
from fairpanel.analysis.steps import Tables
from fairpanel.analysis.verdicts import judge_tables
from fairpanel.datasets.sampling import SamplingPlan
from fairpanel.fairness.methods import METHODS
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.results.fields import finish
from fairpanel.results.gate import judge
from fairpanel.results.kinds import Checks
from fairpanel.results.records import Verdicts
from fairpanel.settings.audit import AuditSettings

DECIDERS = ("system", "ann", "bob", "cat")


def audited_words(counts, design, cap):
    group, label, pattern = (np.repeat(axis.ravel(), counts.ravel()) for axis in np.indices(counts.shape))
    cases = pd.DataFrame(
        {"case_id": np.arange(len(group)).astype(str), "label": label == 1, "sex": np.array(["f", "m"])[group]}
    )
    decisions = pd.concat(
        cases[["case_id"]].assign(decider=name, decision=answers == 1, non_decision=None)
        for name, answers in zip(DECIDERS, ANSWERS[pattern].T, strict=True)
    )
    looks = tuple(cap * look // design.looks for look in range(1, design.looks + 1))
    plan = SamplingPlan(
        pool=0, pool_sha256="", seed=0, strata=(), looks=looks, references={"sex": "m"}, primary=None, settings=None
    )
    settings = AuditSettings(groups=["sex"], primary=None if design.is_released else ["tpr", "fpr"])
    whole = AuditDesign(
        settings=settings, favourable=True, systems={"system": AuditedSystem(members=DECIDERS[1:])}, plan=plan
    )
    judged = judge_tables(METHODS[1 if design.is_released else 2], (), Tables(cases, decisions, None, None), whole)
    rulings = judge(Checks(finish(Verdicts, judged.verdicts)), ["system"])[0].rulings
    words = [{one.word for one in rulings if one.check.subject.metric == metric} for metric in ("fpr", "tpr")]
    return words, judged.scope.spending


@pytest.mark.parametrize(
    ("question", "design", "cap", "word"),
    [
        (Question("emergent", TPR, 0.2), WITH_LOOKS, 480, "emergent"),
        (Question("emergent", FPR, 0.1), RELEASED, 800, "emergent"),
        (Question("absent"), WITH_LOOKS, 3200, "absent"),
        (Question("within"), WITH_LOOKS, 1920, "within"),
    ],
)
def test_the_count_of_calls_rests_on_the_audits_own_findings(question, design, cap, word):
    counts, seen = question.counts(design, cap, 10)[-min(design.looks, 3)], []
    for study in counts:
        due, spending = audited_words(study, design, cap)
        quick = sampling.judge(study[None], design, spending)
        for name in ("emergent", "absent", "within"):
            assert quick[name][0].tolist() == [name in own for own in due]
        seen.append(word in due[question.label])
    assert any(seen)
    assert not all(seen)


def test_balance_needs_under_a_quarter_of_the_cases_to_find_a_rise_in_tpr():
    question = Question("emergent", TPR, 0.2)
    assert question.run(BALANCED, 500, 300)[0] > 0.8 > question.run(RELEASED, 2000, 300)[0]


@pytest.mark.parametrize("name", TRIALS)
def test_a_run_with_looks_is_seldom_wrong_where_it_stops(name):
    stops, clear, coverage = error_rates(replace(TRIALS[name], looks=2), 6)
    assert max(stops, clear) < 0.2 < 0.8 < coverage
