"""Draw agents' opinions about a true value of 0, and pool the same draws by every mechanism."""

from collections.abc import Iterator
from hashlib import sha256
from math import pi, sqrt
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from fairpanel.panel.weights import MECHANISMS, Floats, error_correlation, pool, resolve
from fairpanel.studies.aggregation.settings import CONFIDENCE_RULES, Params, Setting
from fairpanel.workspace.contracts import BOOLEAN, INTEGER, NUMBER, TEXT, Column, Contract

LINK_CHECK = "link"
"""Not one of the paper's experiments: the default setting, with and without linked evidence."""
_CONFIDENCE_NOISE = 0.1

RUNS = Contract(
    "simulated runs",
    columns={
        "experiment": Column(TEXT, values=("A", "B", "C", LINK_CHECK)),
        "agents": Column(INTEGER),
        "correlation": Column(NUMBER),
        "quality": Column(NUMBER),
        "linked": Column(BOOLEAN),
        "seed": Column(INTEGER),
        "mechanism": Column(TEXT, values=MECHANISMS),
        "confidence": Column(TEXT, nullable=True, values=CONFIDENCE_RULES),
        "mae": Column(NUMBER),
        "agent_mae": Column(NUMBER),
        "fallbacks": Column(INTEGER),
        "estimated_correlation": Column(NUMBER, nullable=True),
    },
    unique=("experiment", "agents", "correlation", "quality", "linked", "seed", "mechanism", "confidence"),
)


class Draws(NamedTuple):
    """A row for each problem and a column for each agent. An opinion is also its own error."""

    opinions: Floats
    evidence: Floats


def draw(setting: Setting, problems: int, rng: np.random.Generator, *, linked: bool = False) -> Draws:
    shape = (problems, setting.agents)
    shared, own = rng.standard_normal((problems, 1)), rng.standard_normal(shape)
    evidence = rng.beta(10 * setting.quality, 10 * (1 - setting.quality) + 1, shape)
    noise = sqrt(setting.correlation) * shared + sqrt(1 - setting.correlation) * own
    return Draws(2 * (1 - (evidence if linked else setting.quality)) * noise, evidence)


def confidences(draws: Draws, rng: np.random.Generator) -> dict[str, Floats]:
    """Each agent's confidence by every rule. `inverse` and `linear` read the true answer."""
    error, noise = np.abs(draws.opinions), rng.normal(0, _CONFIDENCE_NOISE, draws.opinions.shape)
    noisy = {"inverse": 1 / (1 + error), "linear": 1 - error, "echo": draws.evidence}
    return {rule: np.clip(base + noise, 0, 1) for rule, base in noisy.items()} | {"random": rng.random(error.shape)}


def expected_mean(setting: Setting) -> tuple[float, float | None]:
    """The plain mean's MAE and amplification in closed form, for evidence that is not linked."""
    amplification = sqrt(setting.correlation + (1 - setting.correlation) / setting.agents)
    return 2 * (1 - setting.quality) * sqrt(2 / pi) * amplification, amplification if setting.quality < 1 else None


def run_setting(
    setting: Setting, problems: int, calibration: int, rng: np.random.Generator, *, linked: bool = False
) -> Iterator[dict[str, Any]]:
    """A row for each mechanism, and for each confidence rule where the mechanism reads confidence."""
    for_problems, for_calibration = rng.spawn(2)
    draws = draw(setting, problems, for_problems, linked=linked)
    estimated = error_correlation(draw(setting, calibration, for_calibration, linked=linked).opinions)

    def score(mechanism: str, confidence: Floats | None = None) -> dict[str, Any]:
        estimate, fell_back = pool(mechanism, draws.opinions, draws.evidence, confidence)
        return {"mae": np.abs(estimate).mean(), "fallbacks": fell_back.sum()}

    common = {"agent_mae": np.abs(draws.opinions).mean(), "estimated_correlation": estimated}
    scores = {mechanism: score(mechanism) for mechanism in ("mean", "evidence", "diversity")}
    for mechanism, result in scores.items():
        yield {"mechanism": mechanism, "confidence": None, **result, **common}
    for rule, confidence in confidences(draws, for_problems).items():
        scores["calibrated"] = score("calibrated", confidence)
        for mechanism in ("calibrated", "hybrid"):
            yield {"mechanism": mechanism, "confidence": rule, **scores[resolve(mechanism, estimated)], **common}


def simulate(params: Params) -> pd.DataFrame:
    """Every experiment at every seed, as a table that follows RUNS."""
    study = params.study
    planned = [(name, setting, study.linked) for name, settings in study.experiments().items() for setting in settings]
    planned += [(LINK_CHECK, study.defaults, linked) for linked in (False, True)]
    rows = [
        {"experiment": name, **setting.model_dump(), "linked": linked, "seed": seed, **row}
        for name, setting, linked in planned
        for seed in range(study.seeds)
        for row in run_setting(
            setting, study.problems, study.calibration, _generator(params, setting, seed), linked=linked
        )
    ]
    return RUNS.frame(rows)


def _generator(params: Params, setting: Setting, seed: int) -> np.random.Generator:
    """Seeded by the setting's own values, so that adding a setting or a seed changes no other."""
    name = repr((params.seed, params.replicate, seed, setting.agents, setting.correlation, setting.quality))
    return np.random.default_rng(int.from_bytes(sha256(name.encode()).digest()))
