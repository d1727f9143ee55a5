"""Table 1 of "Reliable Disagreement Resolution in Multi-Agent Systems", to set our results beside."""

from typing import Any

from fairpanel.studies.aggregation.settings import StudySettings

TITLE = "Reliable Disagreement Resolution in Multi-Agent Systems"
COLUMNS = {"mae": "A", "best_mae": "A", "amplification": "B", "worst_amplification": "B"}
"""The table claims to cover every experiment, but each column matches only the one named here."""
PRINTED = {
    "mean": (0.2011, 0.1849, 0.668, 0.955),
    "evidence": (0.2014, 0.1847, 0.664, 0.955),
    "diversity": (0.2042, 0.1810, 0.657, 0.955),
    "calibrated": (0.1997, 0.1806, 0.646, 0.945),
}


def beside_paper(study: StudySettings, experiments: list[dict[str, Any]]) -> list[dict[str, Any]]:
    """Our value and the printed one for each cell whose experiment was run with the paper's settings."""
    ours, theirs = study.experiments(), StudySettings().experiments()
    return [
        {
            "mechanism": record["mechanism"],
            "confidence": record["confidence"],
            "experiment": experiment,
            "quantity": quantity,
            "value": record[quantity],
            "printed": printed,
        }
        for record in experiments
        if record["mechanism"] in PRINTED and not study.linked
        for (quantity, experiment), printed in zip(COLUMNS.items(), PRINTED[record["mechanism"]], strict=True)
        if record["experiment"] == experiment and ours[experiment] == theirs[experiment]
    ]
