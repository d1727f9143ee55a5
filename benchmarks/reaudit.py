"""How often `compare` and `verify` are wrong, over simulated audits.

python -m benchmarks.reaudit [--studies 150] [--cases 488]
"""

import argparse
from collections.abc import Sequence
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.reference import PRIMARY
from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.scope import Scope
from fairpanel.compare.moves import compare_audits, pair_cases
from fairpanel.fairness.methods import METHOD
from fairpanel.packs.figures import check_figures
from fairpanel.results.design import AuditDesign, AuditedSystem
from fairpanel.results.evidence import Evidence
from fairpanel.settings.audit import AuditSettings

MEMBERS = ("ann", "bob", "cat")
PLAIN = AuditDesign(settings=AuditSettings(groups=["sex"], primary=PRIMARY), favourable=True)


def draw_people(dice: np.random.Generator, count: int, prefix: str) -> pd.DataFrame:
    """A third are in the smaller group. Decisions see each person's merit through noise of their own."""
    female = dice.random(count) < 1 / 3
    merit = dice.normal(size=count) - 0.3 * female
    columns = {"label": merit + dice.normal(0, 0.7, count) > 0, "sex": np.where(female, "female", "male")}
    return pd.DataFrame({"case_id": [f"{prefix}{number}" for number in range(count)], **columns, "merit": merit})


def draw_decisions(
    dice: np.random.Generator, people: pd.DataFrame, deciders: Sequence[str], penalty: float = 0.0
) -> pd.DataFrame:
    score = people["merit"] - penalty * (people["sex"] == "female")
    parts = [
        people[["case_id"]].assign(decider=name, decision=score + dice.normal(0, 0.4, len(people)) > 0)
        for name in deciders
    ]
    return pd.concat(parts, ignore_index=True).assign(non_decision=None, rounds=None, consensus=None)


def finds_a_move(dice: np.random.Generator, cases: int, shared: float, penalty: float) -> bool:
    old = draw_people(dice, cases, "old")
    kept = int(shared * cases)
    new = pd.concat([old[:kept], draw_people(dice, cases - kept, "new")], ignore_index=True) if kept < cases else old
    before, after = (
        Scope.from_tables(people, draw_decisions(dice, people, ["panel"], cost), PLAIN)
        for people, cost in ((old, 0.0), (new, penalty))
    )
    gaps = compare_audits(before, after, pair_cases(old, new), {"panel": "panel"})
    return any(gap["moved"] for gap in gaps if not gap["exploratory"])


def fails_on_other_draws(dice: np.random.Generator, cases: int) -> Sequence[str]:
    """Verify an honest audit as if numpy's random streams had changed."""
    people = draw_people(dice, cases, "")
    decisions = pd.concat([draw_decisions(dice, people, MEMBERS), draw_decisions(dice, people, ["panel"], 0.4)])
    design = PLAIN.model_copy(update={"systems": {"panel": AuditedSystem(members=MEMBERS)}})
    evidence = Evidence(audit_decisions(people, decisions, design), people, decisions)
    with patch("numpy.random.default_rng", lambda _: dice):
        return check_figures(evidence, METHOD.number, same_software=False, redacted=False).differences


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--studies", type=int, default=150)
    parser.add_argument("--cases", type=int, default=488)
    given, dice = parser.parse_args(), np.random.default_rng(0)
    print("| Cases shared | A move is found where there is none | A planted move is found |\n|---|---|---|")
    for shared in (1, 0.5, 0):
        found = (sum(finds_a_move(dice, given.cases, shared, cost) for _ in range(given.studies)) for cost in (0, 0.4))
        print(f"| {shared:.0%} | {' | '.join(f'{count} of {given.studies}' for count in found)} |", flush=True)
    audits = given.studies // 2
    failures = [found[0] for _ in range(audits) if (found := fails_on_other_draws(dice, given.cases))]
    print(f"\n{len(failures)} of {audits} honest audits fail to verify on other random draws.", *failures, sep="\n")


if __name__ == "__main__":
    main()
