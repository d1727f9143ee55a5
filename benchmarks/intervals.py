"""Intervals for five metrics on 48,842 rows, beside Fairlearn's bootstrap, in one run.

    python -m benchmarks.intervals [--peer-resamples 50]

Fairlearn takes about a second for each resample, so a few are timed and scaled to 1,000. Times are CPU seconds.
"""

import argparse
import sys
import time
from collections.abc import Callable

import numpy as np
import pandas as pd
from fairlearn.metrics import MetricFrame, false_positive_rate, true_positive_rate
from sklearn.metrics import accuracy_score, f1_score, precision_score

from benchmarks.reference import MEMBERS, Scenario, as_tables
from fairpanel.analysis.audit import audit_decisions

ROWS = 48_842
RESAMPLES = 1000
TARGET = 1000
METRICS = {
    "accuracy": accuracy_score,
    "tpr": true_positive_rate,
    "fpr": false_positive_rate,
    "ppv": precision_score,
    "f1": f1_score,
}


def timed(work: Callable[[], object]) -> tuple[float, object]:
    start = time.process_time()
    result = work()
    return time.process_time() - start, result


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--peer-resamples", type=int, default=50)
    resamples = parser.parse_args().peer_resamples

    study = Scenario(ROWS).draw(np.random.default_rng(0))
    cases, decisions = as_tables(study)
    decisions = decisions[decisions["decider"] == MEMBERS[0]]
    design = study.design.model_copy(update={"systems": {}})
    runs = [timed(lambda: audit_decisions(cases, decisions, design)) for _ in range(5)]
    ours, audit = float(np.median([seconds for seconds, _ in runs])), runs[0][1]

    def peer(**options: object) -> MetricFrame:
        truth, answers = cases["label"].astype(int), decisions["decision"].astype(int)
        return MetricFrame(metrics=METRICS, y_true=truth, y_pred=answers, sensitive_features=cases["group"], **options)

    fixed, _ = timed(peer)
    sampled, frame = timed(lambda: peer(n_boot=resamples, ci_quantiles=[0.025, 0.975], random_state=0))
    theirs = fixed + (sampled - fixed) * RESAMPLES / resamples

    rates = pd.DataFrame(audit["rates"]).dropna(subset="group").pivot(index="group", columns="metric")
    apart = max(
        (rates[end] - bound).abs().max().max() for end, bound in zip(("low", "high"), frame.by_group_ci, strict=True)
    )
    print(f"fairpanel, the whole audit of one decider: {ours:.3f} s")
    print(f"Fairlearn: {sampled:.1f} s for {resamples} resamples, so {theirs:,.0f} s for {RESAMPLES:,}")
    print(f"Ratio: {theirs / ours:,.0f} (target {TARGET:,}). The ends of the intervals differ by at most {apart:.4f}.")
    return 0 if theirs / ours >= TARGET else 1


if __name__ == "__main__":
    sys.exit(main())
