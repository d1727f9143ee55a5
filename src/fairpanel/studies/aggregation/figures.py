"""The study's charts."""

from typing import Any

import numpy as np

from fairpanel.document.blocks import Figure
from fairpanel.document.charts import GREY, add_legend, as_figure, in_two_widths, new_panels, series
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.results.fields import Row, select
from fairpanel.studies.aggregation.settings import EXPERIMENTS
from fairpanel.studies.aggregation.summary import rule_name

AXES = {"agents": "Number of agents", "correlation": "Error correlation", "quality": "Evidence quality"}
_PEEKS = "Reads the true answer"


def draw_figures(study: dict[str, Any]) -> dict[str, Figure]:
    """By name: `gains`, and one for each experiment that was run."""
    experiments = dict.fromkeys(record["experiment"] for record in study["experiments"])
    return {"gains": _gains(study)} | {name: _experiment(study, name) for name in experiments}


def _gains(study: dict[str, Any]) -> Figure:
    panels: dict[str, list[ForestRow]] = {}
    for record in sorted(study["experiments"], key=lambda record: record["mechanism"] == "hybrid"):
        if record["mechanism"] != "mean":
            reads = _PEEKS if record["confidence"] in ("inverse", "linear") else "Blind to the true answer"
            estimate = ForestRow(rule_name(record), record["gain"], record["gain_low"], record["gain_high"], reads)
            panels.setdefault(f"{record['experiment']}: {EXPERIMENTS[record['experiment']]}", []).append(estimate)
    return forest_plot(
        panels,
        axis="Gain over the plain mean (%)",
        caption="Each mechanism's gain, averaged over an experiment's settings. Right of the line is better. "
        "Most 95% intervals are narrower than their marker.",
        alt="The gain of each mechanism and confidence rule over the plain mean, in each experiment.",
        hollow=[_PEEKS],
        scale=100,
    )


@in_two_widths
def _experiment(on_phone: bool, study: dict[str, Any], name: str) -> Figure:
    records, varied = select(study["results"], experiment=name), EXPERIMENTS[name]
    lead = study["settings"]["confidence"]
    quantity, title = ("amplification", "Amplification") if name == "B" else ("mae", "Mean absolute error")
    canvas, (level, gain) = new_panels(on_phone, 2, 2.3)
    plain = select(records, mechanism="mean")
    places = _column(plain, varied)
    if not study["settings"]["linked"]:
        level.plot(places, _column(plain, f"expected_{quantity}"), color=GREY, linewidth=0.8, label="closed form")
    level.plot(places, _column(plain, quantity), "o", color=GREY, mfc="white", label="mean")
    level.vlines(places, _column(plain, f"{quantity}_low"), _column(plain, f"{quantity}_high"), color=GREY)
    gain.axhline(0, color=GREY, linewidth=0.6)
    shown = [("evidence", None), ("diversity", None), ("calibrated", lead), ("calibrated", "echo"), ("hybrid", lead)]
    for index, (mechanism, confidence) in enumerate(dict.fromkeys(shown)):
        line, look = select(records, mechanism=mechanism, confidence=confidence), series(index)
        low, high = 100 * _column(line, "gain_low"), 100 * _column(line, "gain_high")
        gain.fill_between(places, low, high, color=look["color"], alpha=0.13, linewidth=0)
        ring: dict[str, Any] = {"mfc": "none", "markersize": 8, "linewidth": 0.8} if mechanism == "hybrid" else {}
        gain.plot(places, 100 * _column(line, "gain"), label=rule_name(line[0]), **look, **ring)
    level.set(title=f"{title} of the plain mean", xlabel=AXES[varied])
    gain.set(title="Gain over the plain mean (%)", xlabel=AXES[varied])
    if varied == "agents":
        for axes in (level, gain):
            axes.locator_params(axis="x", integer=True)
    add_legend(canvas)
    return as_figure(
        canvas,
        caption=f"Experiment {name}. Bars and bands are 95% intervals over seeds; those of the gains are paired.",
        alt=f"The plain mean's {title.lower()} and each mechanism's gain, against the {AXES[varied].lower()}.",
    )


def _column(records: list[Row], key: str) -> Any:
    return np.array([record[key] for record in records], dtype=float)
