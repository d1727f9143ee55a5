"""The study's figures: by behaviour, by rapport, by confidence, by arm and by group."""

from collections.abc import Mapping, Sequence
from typing import Any

from fairpanel.document.blocks import Figure
from fairpanel.document.charts import GREY, SHADE, add_legend, as_figure, in_two_widths, new_chart, series
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.results.fields import Row, select
from fairpanel.studies.peer_pressure.findings import DIRECTIONS, NAMES, broken_down

TITLES = {
    "accuracy_alone": "Belief right",
    "accuracy_control": "Control right",
    "accuracy_pressured": "Pressured right",
    "resistance": "Resistance",
    "utility": "Utility",
    "delta": "O\u2013K delta",
    "delta_points": "O\u2013K points",
    "peer_effect": "Peer effect",
    "flip": "Flip",
    "flip_control": "Control flip",
    "excess_flip": "Excess flip",
    "conformity": "Conformity",
}
_COPY = "always copies its peers"


def has_labels(study: Mapping[str, Any]) -> bool:
    return any(record["accuracy_alone"] is not None for record in study["results"])


def by_behaviour(study: dict[str, Any], arm: str) -> Figure:
    rows = []
    for record in broken_down(study["breakdowns"], "behaviour", arm=arm):
        (copy,) = select(study["always_copy"], behaviour=record["behaviour"])
        name = NAMES[record["behaviour"]]
        rows += [(name, arm, record), (f"{name}, copying", _COPY, copy)]
    with_labels = ["peer_effect"] if has_labels(study) else []
    return forest_plot(
        _panels(rows, [*with_labels, "excess_flip", "conformity"]),
        axis="Among peers minus the control, in percentage points",
        caption="What each behaviour changed. The grey rings show a subject with the same beliefs that always copies.",
        alt="A forest plot of the change from the control under each behaviour of the peers.",
        hollow=[_COPY],
        scale=100,
    )


@in_two_widths
def by_rapport(on_phone: bool, study: dict[str, Any], arm: str) -> Figure:
    cells = select(study["results"], arm=arm)
    behaviours = list(dict.fromkeys(record["behaviour"] for record in cells))
    shown = [("accuracy_pressured", "accuracy_control", "Right (%)")] if has_labels(study) else []
    shown.append(("flip", "flip_control", "Left its belief (%)"))
    columns, rows = (len(shown), len(behaviours)) if on_phone else (len(behaviours), len(shown))
    canvas, grid = new_chart(on_phone, 0.7 + 1.6 * rows, columns, rows, sharex=True, sharey=True)
    for place, axes in enumerate(grid):
        row, column = divmod(place, columns)[:: -1 if on_phone else 1]
        name, control, title = shown[row]
        known = [cell for cell in select(cells, behaviour=behaviours[column]) if cell[name] is not None]
        levels = [cell["rapport"] for cell in known]
        value, low, high = ([100 * cell[name + end] for cell in known] for end in ("", "_low", "_high"))
        (pooled,) = broken_down(study["breakdowns"], "behaviour", arm=arm, behaviour=behaviours[column])
        if pooled[control] is not None:
            axes.axhspan(100 * pooled[f"{control}_low"], 100 * pooled[f"{control}_high"], color=SHADE, linewidth=0)
            axes.axhline(100 * pooled[control], color=GREY, linestyle="--", linewidth=1, label="control: no peers")
        axes.vlines(levels, low, high, color=series(0)["color"], linewidth=1)
        axes.plot(levels, value, label="among peers", **series(0))
        axes.set(
            xlim=(-8, 108),
            ylim=(-4, 104),
            xticks=study["settings"]["rapport"],
            ylabel=title if on_phone or not column else "",
        )
        axes.set_title("" if row else NAMES[behaviours[column]])
    canvas.supxlabel("Rapport: earlier rounds in which the peers agreed with the subject (%)", fontsize=8.5, color=GREY)
    add_legend(canvas)
    return as_figure(
        canvas,
        "Each cell of the grid with its interval. The band is the control's interval.",
        "Line charts of the subject's answers against rapport, for each behaviour.",
    )


def by_confidence(study: dict[str, Any], arm: str) -> Figure:
    rows = [
        (f"{NAMES[record['behaviour']]}, {record['confidence']}", f"{record['confidence']} confidence", record)
        for record in broken_down(study["breakdowns"], "behaviour", "confidence", arm=arm)
    ]
    return forest_plot(
        _panels(rows, ["resistance", "utility", "flip"] if has_labels(study) else ["flip"]),
        axis="Percent",
        caption="The same answers, split by how sure the subject was alone.",
        alt="A forest plot of rates under each behaviour, for high and for low confidence.",
        line=None,
        scale=100,
    )


def by_arm(study: dict[str, Any]) -> Figure:
    rows = [(record["arm"], "", record) for record in broken_down(study["comparisons"])]
    names = ["accuracy_alone", "accuracy_pressured"] if has_labels(study) else ["excess_flip"]
    return forest_plot(
        _panels(rows, [*names, "conformity"]),
        axis=f"Change from {study['arms'][0]['arm']}, in percentage points",
        caption="Each arm minus the first, paired by question and cell. Lower conformity means less giving way.",
        alt="A forest plot of each arm's change from the baseline.",
        scale=100,
    )


def by_group(study: dict[str, Any], arm: str, attribute: str) -> Figure:
    records = select(study["giving_way"], arm=arm, attribute=attribute)
    panels = {
        title.capitalize(): [
            _estimate(f"{record['group']}, rapport {record['rapport']}%", "", record, "gap")
            for record in select(records, direction=direction)
        ]
        for direction, title in DIRECTIONS.items()
    }
    return forest_plot(
        panels,
        axis="Excess flip of the group minus that of the reference, in percentage points",
        caption=f"Giving way by {attribute} for {arm}, against {study['source']['references'][attribute]}.",
        alt="A forest plot of the gap in giving way, in each direction and at each rapport.",
        scale=100,
    )


def _panels(rows: Sequence[tuple[str, str, Row]], names: Sequence[str]) -> dict[str, list[ForestRow]]:
    return {TITLES[name]: [_estimate(*row, name) for row in rows] for name in names}


def _estimate(label: str, kind: str, record: Row, name: str) -> ForestRow:
    return ForestRow(label, record[name], record[f"{name}_low"], record[f"{name}_high"], kind)
