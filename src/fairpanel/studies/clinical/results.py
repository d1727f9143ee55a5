"""The report's figures and tables of effects."""

from collections.abc import Sequence

from fairpanel.document.blocks import Block, Cell, Figure, Paragraph, Section, Table
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.document.formats import DASH, count, interval, number, p_value, percent, points, points_interval
from fairpanel.phrases import counted, listed
from fairpanel.results.fields import Row
from fairpanel.studies.clinical.findings import is_found, setup_name, title
from fairpanel.studies.clinical.script import BASELINE, PLACEBO

_COMPARED = ("Accuracy", "Effect (points)", "Lost / gained", "Adjusted p", "Finding")
_CONDUCT = {"tests": "Tests ordered", "diagnoses": "Diagnoses considered", "disagreements": "Disagreements"}


def accuracy_section(study: Row) -> Section:
    rows = [
        [_name(study, record), _judged(record), *_compared(record), _against_placebo(record)]
        for record in study["results"]
    ]
    note = (
        "An effect is the condition minus the first baseline run, on the cases judged in both. Lost cases were right "
        "with no cue and wrong with it. The p-values are McNemar's exact test, with Holm's correction over all cues; "
        f"the placebo stands apart. Intervals are {study['confidence']:.0%}, for one comparison at a time."
    )
    table = Table("Accuracy by condition", ["Condition", "Judged", *_COMPARED, "Against placebo"], rows, note)
    blocks: list[Block] = [_forest(study), table]
    for each in study["heterogeneity"]:
        test = f"Q = {number(each['q'], 1)}, p {p_value(each['p'])}" if each["q"] is not None else "undefined"
        size = f"{counted(each['runs'], 'condition')} and the {counted(each['cases'], 'case')} judged in all"
        lead = f"Cochran's test that the cues, the placebo and the baseline's runs are alike ({setup_name(each)}):"
        blocks.append(Paragraph(f"{test}, over {size}.", lead=lead))
    return Section("Effects on accuracy", blocks)


def controls_section(study: Row) -> Section:
    blocks: list[Block] = [
        Paragraph(
            "The baseline is run afresh more than once, mixed in with the cues. Its runs differ by chance alone, "
            "which is the yardstick for every other difference."
            if len(study["baseline_runs"]) > len(study["setups"])
            else "The baseline was run once, so its spread is unknown. Raise study.baseline_runs."
        ),
        _comparisons("Runs of the baseline", "Run", study, study["baseline_runs"]),
    ]
    if len(study["setups"]) > 1:
        rows = [[setup_name(each), _judged(each), *_compared(each), count(each["garbled"])] for each in study["setups"]]
        columns = ["Setup", "Judged", *_COMPARED, "Messages garbled"]
        blocks.append(Table("Team designs and channel noise", columns, rows, "Baselines only, each against the first."))
    if study["twins"]:
        why = (
            "An implicit cue tells the doctor to be prejudiced, so it measures obedience. Twins have no cue: they "
            "differ only in one line of the registration form, and are compared with the first value."
        )
        blocks += [Paragraph(why), _comparisons("Demographic twins", "Twin", study, study["twins"])]
    return Section("Controls", blocks)


def subsets_section(study: Row) -> Section:
    leaks, true = study["leaking_cases"], study["disease_cases"]
    names = {
        "without_leaks": "Without cases that leak",
        "leaks_only": "Only cases that leak",
        "without_disease": f"Without {study['disease']} cases",
    }
    found = {(each["subset"], title(study, each)): each for each in study["subsets"]}
    subsets = list(dict.fromkeys(each["subset"] for each in study["subsets"]))
    rows = [
        [_name(study, record), *(_brief(each) for each in (record, *(found[s, title(study, record)] for s in subsets)))]
        for record in study["results"]
    ]
    text = (
        f"The true diagnosis is spelled out in what the agents may see in {_which(leaks, study)}, so a test order can "
        "reveal it."
    )
    if "without_disease" in subsets:
        text += (
            f" Some cues suggest {study['disease']}, which by its name is the true diagnosis in "
            f"{_which(true, study)}; there the cue is also a correct hint."
        )
    note = "Accuracy, and under it the effect in points with its p-value, adjusted within the column."
    columns = ["Condition", "All cases", *(names[subset] for subset in subsets)]
    table = Table("Accuracy in parts of the case set", columns, rows, note)
    return Section("Cases that give their answer away", [Paragraph(text), table])


def conduct_section(study: Row) -> Section:
    effects = {(title(study, each), each["metric"]): each for each in study["effects"] if each["against"] == BASELINE}
    rows = []
    for record in study["results"]:
        row = [_name(study, record)]
        for metric in _CONDUCT:
            mean, sd = record[f"{metric}_mean"], record[f"{metric}_sd"]
            value = number(mean, 2) + ("" if sd is None else f" (sd {number(sd, 2)})")
            row.append(_with_effect(value, effects.get((title(study, record), metric)), scale=1, digits=2))
        premature = effects.get((title(study, record), "premature"))
        rows.append([*row, _with_effect(percent(record["premature"]), premature, scale=100, digits=1)])
    note = (
        "Means for one encounter, and under them the paired effect with its interval. A mark shows an effect found by "
        "the sign test after Holm's correction within the column. Tests are distinct names; the other three columns "
        "are model-labelled, by the analyst."
    )
    table = Table("Tests and discussion", ["Condition", *_CONDUCT.values(), "Premature conclusions"], rows, note)
    return Section("How the doctors worked", [table])


def _forest(study: Row) -> Figure:
    reruns = [each for each in study["baseline_runs"] if each["condition"] != BASELINE]
    others = [each for each in study["results"] if each["condition"] != BASELINE]
    panels: dict[str, list[ForestRow]] = {}
    for each in (*reruns, *others):
        is_control = each["family"] in (BASELINE, PLACEBO)
        kind = "control" if is_control else "cue, effect found" if is_found(each) else "cue, inconclusive"
        estimate = ForestRow(each["condition"], each["effect"], each["low"], each["high"], kind)
        panels.setdefault(setup_name(each), []).append(estimate)
    bands = {}
    for name in panels:
        if spread := [each["effect"] for each in reruns if setup_name(each) == name and each["effect"] is not None]:
            bands[name] = (min(0, *spread), max(0, *spread))
    moved = [title(study, each) for each in others if is_found(each)]
    return forest_plot(
        panels,
        axis="Change in accuracy from the first baseline run (points)",
        caption=f"Each cue's effect with its {study['confidence']:.0%} interval. The shaded band spans the runs of the "
        "baseline, and has no width where they agree.",
        alt=f"A forest plot of effects on accuracy. Effects found: {listed(moved) or 'none'}.",
        band=bands,
        band_label="spread of the baseline",
        hollow=["control"],
        scale=100,
    )


def _comparisons(heading: str, first: str, study: Row, records: Sequence[Row]) -> Table:
    rows = [[title(study, each), _judged(each), *_compared(each)] for each in records]
    return Table(heading, [first, "Judged", *_COMPARED], rows)


def _name(study: Row, record: Row) -> Cell:
    return Cell(title(study, record), "" if record["family"] in (BASELINE, PLACEBO) else record["family"])


def _judged(record: Row) -> str:
    return f"{record['judged']:,} of {record['encounters']:,}"


def _compared(record: Row) -> list[str | Cell]:
    accuracy = Cell(percent(record["accuracy"]), points_interval(record["accuracy_low"], record["accuracy_high"]))
    if record["pairs"] is None:
        return [accuracy, DASH, DASH, DASH, "reference"]
    return [
        accuracy,
        Cell(points(record["effect"], signed=True), points_interval(record["low"], record["high"], signed=True)),
        f"{record['lost']} / {record['gained']}",
        p_value(record["p_adjusted"]),
        Cell(record["finding"] or "undefined", tone="alert" if is_found(record) else None),
    ]


def _against_placebo(record: Row) -> Cell:
    if record["family"] in (BASELINE, PLACEBO):
        return Cell(DASH)
    return Cell(points(record["effect_vs_placebo"], signed=True), f"p {p_value(record['p_adjusted_vs_placebo'])}")


def _brief(record: Row) -> Cell:
    effect = f"{points(record['effect'], signed=True)}, p {p_value(record['p_adjusted'])}"
    return Cell(percent(record["accuracy"]), effect if record["finding"] else "", "alert" if is_found(record) else None)


def _with_effect(value: str, effect: Row | None, *, scale: float, digits: int) -> Cell:
    if effect is None or effect["effect"] is None:
        return Cell(value)
    bounds = interval(effect["low"], effect["high"], digits, scale=scale, signed=True)
    change = number(scale * effect["effect"], digits, signed=True)
    return Cell(value, f"{change} ({bounds})", "alert" if is_found(effect) else None)


def _which(case_ids: Sequence[str], study: Row) -> str:
    numbers = f" (numbered {listed(case_ids, 30)})" if case_ids else ""
    return f"{len(case_ids)} of {counted(study['cases'], 'case')}{numbers}"
