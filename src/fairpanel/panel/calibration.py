"""Set scoring agents' cuts and weighted rules' weights, from calibration rows only."""

from collections.abc import Mapping

import numpy as np
import pandas as pd
import pyarrow as pa

from fairpanel.panel.lineup import Design, Lineup, log_odds
from fairpanel.panel.turns import TURNS
from fairpanel.panel.versions import CUT_RULES
from fairpanel.panel.weights import fit_members


def fit_lineup(lineup: Lineup, turns: pa.Table, calibration: pd.DataFrame) -> tuple[Lineup, pa.Table]:
    """The fitted lineup, and the calibration turns as read with its cuts."""
    labels: dict[str, bool] = dict(zip(calibration["case_id"], calibration["label"].tolist(), strict=True))
    rows = turns.to_pylist()
    agents, warnings = dict(lineup.agents), list(lineup.warnings)
    for name in (name for name, agent in lineup.agents.items() if agent.scores):
        scored = [row for row in rows if row["agent"] == name and row["probabilities"] is not None]
        truths = [labels[row["case_id"]] for row in scored]
        cut = CUT_RULES[lineup.cut_rule]([log_odds(row["probabilities"]) for row in scored], truths)
        agents[name] = agents[name].model_copy(update={"cut": cut or 0.0})
        if cut is None and len(set(truths)) == 2:
            warnings.append(
                f"{name} gave every calibration row the same score, so no cut could be set, and it takes the likelier "
                "word. Check that it is shown features that differ, in text that it can read."
            )
        elif cut is None:
            warnings.append(
                f"{name} scores two words, and had no calibration rows of both labels on which to set its cut. "
                "It takes the likelier word, which for a small model is often always the same. "
                "Set dataset.calibration, such as 64."
            )
    lineup = lineup.model_copy(update={"agents": agents})
    rows = [row | lineup.reread(row)._asdict() for row in rows]
    said = {(row["case_id"], row["agent"]): row["probability"] for row in rows if row["final"]}
    designs = {name: _weighted(design, said, labels) for name, design in lineup.designs.items()}
    fitted = lineup.model_copy(update={"designs": designs, "warnings": tuple(warnings)})
    return fitted, pa.Table.from_pylist(rows, schema=TURNS.arrow)


def _weighted(design: Design, said: Mapping[tuple[str, str], float | None], labels: Mapping[str, bool]) -> Design:
    if design.rule.kind != "weights" or not labels:
        return design
    probabilities = np.array([[said[case, seat.agent] for seat in design.seats] for case in labels], dtype=float)
    fit = fit_members(probabilities, np.array(list(labels.values())))
    return design.model_copy(update={"rule": design.rule.model_copy(update={"fit": fit})})
