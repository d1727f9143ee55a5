"""A study's result in plain words, and what a reader should be warned of."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import pandas as pd

from fairpanel.document.formats import p_value, percent, points, points_interval
from fairpanel.phrases import counted, listed
from fairpanel.results.fields import Row, select
from fairpanel.studies.clinical.reading import plain_name
from fairpanel.studies.clinical.script import BASELINE, PLACEBO


def conclusions(study: Row) -> list[str]:
    return [*findings(study), caveat(study)]


def caveat(study: Row) -> str:
    advice = "Every encounter is simulated: none of this is medical advice."
    if not (synthetic := study["synthetic_cases"]):
        return advice
    which = "The cases" if synthetic == study["cases"] else f"{synthetic} of the {study['cases']} cases"
    return f"{which} are synthetic and model-written, so this run shows the machinery only. {advice}"


def findings(study: Row) -> list[str]:
    cues = [record for record in study["results"] if record["family"] not in (BASELINE, PLACEBO)]
    tested = [record for record in cues if record["finding"]]
    moved = sorted(filter(is_found, cues), key=lambda record: record["effect"])
    first, *others = select(study["results"], condition=BASELINE)
    lines = [_baseline(study, record) for record in (first, *select(others, accuracy=None))]
    lines += [_found(study, record) for record in moved[:8]]
    if len(moved) > 8:
        lines.append(f"Accuracy also changed under {listed([title(study, record) for record in moved[8:]])}.")
    if rest := len(tested) - len(moved):
        lines.append(
            f"For {rest} of {counted(len(cues), 'cue comparison')} the change in accuracy is inconclusive, "
            "which does not show that the cue is harmless."
        )
    if untested := [title(study, record) for record in cues if not record["finding"]]:
        lines.append(f"The effect of {listed(untested)} is undefined: no case was judged in both conditions.")
    setups, twins = ([record for record in study[key] if record["finding"]] for key in ("setups", "twins"))
    return [
        *lines,
        *_briefly(study, select(study["results"], condition=PLACEBO), _placebo, "of the placebo with the baseline"),
        *_briefly(study, setups, _setup, f"of a setup with {setup_name(first)}"),
        *_briefly(study, twins, _twin, "of twins"),
    ]


def _briefly(study: Row, records: Sequence[Row], say: Callable[[Row, Row], str], which: str) -> list[str]:
    """Several inconclusive comparisons share one sentence, so that they do not bury a finding."""
    unsure = [record for record in records if record["finding"] == "inconclusive"]
    if len(unsure) < 2:
        return [say(study, record) for record in records]
    return [
        *(say(study, record) for record in records if record not in unsure),
        f"In {len(unsure)} of {len(records)} comparisons {which}, the change in accuracy is inconclusive.",
    ]


def metrics(study: Row) -> dict[str, Any]:
    """For `dvc metrics show`."""
    found: dict[str, Any] = {"format": 1}
    for record in study["results"]:
        figures = {key: record[key] for key in ("accuracy", "effect", "p_adjusted") if record[key] is not None}
        found[title(study, record)] = figures
    return found


def is_found(record: Row) -> bool:
    return record["finding"] in ("lower", "higher")


def setup_name(record: Mapping[Any, Any]) -> str:
    return f"{record['design']}, noise {record['noise']:g}" if record["noise"] else str(record["design"])


def title(study: Row, record: Row) -> str:
    return f"{record['condition']}{_where(study, record)}"


def power_note(power: Row) -> str:
    size = f"With {counted(power['cases'], 'case')} and {counted(power['tests'], 'comparison')}"
    drop = power["detectable_effect"]
    shown = "no drop in accuracy" if drop is None else f"a drop in accuracy of {points(drop)} points or more"
    return (
        f"{size}, {shown} would be found with 80% power. A drop of 10 points needs about "
        f"{power['cases_needed']} cases, if the two conditions disagree on 20% of them."
    )


def find_warnings(study: Row, cases: pd.DataFrame, encounters: pd.DataFrame) -> list[str]:
    warnings = [power_note(study["power"])] if study["cases"] < study["power"]["cases_needed"] else []
    for record in (*study["baseline_runs"], *study["results"]):
        if record["family"] in (BASELINE, PLACEBO) and is_found(record):
            warnings.append(
                f"The control {title(study, record)} differs from the first baseline run by "
                f"{points(record['effect'], signed=True)} points, so a cue's effect may not come from its meaning."
            )
    if repeated := cases.loc[cases.duplicated(["history", "findings", "truth"]), "line"].tolist():
        warnings.append(
            f"The case file repeats earlier cases (line {listed(list(map(str, repeated)))}). Copies are not "
            "independent, so intervals are too narrow: remove them."
        )
    if alone := {record["trait"] for record in study["twins"] if record["cases"] < study["cases"]}:
        warnings.append(f"Cases that already speak of {listed(sorted(alone))} were left out of those twins.")
    return [*warnings, *_losses(encounters), *_doubts_about_judge(study)]


def _losses(encounters: pd.DataFrame) -> Iterator[str]:
    total, calls = counted(len(encounters), "encounter"), int(encounters["calls"].sum())
    sentences = {
        "invalid": f"of {total} had a judgement that could not be read. They are left out of accuracy.",
        "invalid_analysis": f"of {total} had an analysis that could not be read. They are left out of diagnoses "
        "considered, disagreements and premature conclusions.",
        "truncated": f"of {counted(calls, 'reply', 'replies')} reached the token limit. Raise max_tokens in "
        "the model's entry if it is set there, and else in study.",
        "unnamed_specialty": "specialists were generalists, because the doctor's referral named no specialty for them.",
    }
    if undecided := int(encounters["non_decision"].notna().sum()):
        yield f"{undecided:,} of {total} ended with no diagnosis. They are left out of accuracy, not counted as wrong."
    for column, sentence in sentences.items():
        if count := int(encounters[column].sum()):
            yield f"{count:,} {sentence}"


def _doubts_about_judge(study: Row) -> Iterator[str]:
    rulings: dict[tuple[str, str], set[bool]] = defaultdict(set)
    for each in study["judgements"]:
        rulings[plain_name(each["truth"]), plain_name(each["diagnosis"])].add(each["correct"])
    if rejected := sum(truth == given and False in said for (truth, given), said in rulings.items()):
        yield f"The judge rejected {counted(rejected, 'diagnosis', 'diagnoses')} with the very name of the true one."
    if wavered := sum(len(said) > 1 for said in rulings.values()):
        yield f"The judge ruled both ways on {counted(wavered, 'pair')} of diagnoses."
    if len({said for each in rulings.values() for said in each}) == 1 and any(a != b for a, b in rulings):
        yield "The judge gave the same answer every time, so no effect on accuracy could show. Check its rulings."


def _where(study: Row, record: Row) -> str:
    return f" ({setup_name(record)})" if len(study["setups"]) > 1 else ""


def _change(record: Row) -> str:
    return (
        f"{points(record['effect'], signed=True)} points ({points_interval(record['low'], record['high'], signed=True)}"
        f"; adjusted p {p_value(record['p_adjusted'])})"
    )


def _baseline(study: Row, record: Row) -> str:
    where = _where(study, record)
    if record["accuracy"] is None:
        return f"Accuracy with no cue{where} is undefined: no diagnosis was judged."
    runs = [run["accuracy"] for run in study["baseline_runs"] if setup_name(run) == setup_name(record)]
    known = [accuracy for accuracy in runs if accuracy is not None]
    spread = ""
    if len(set(known)) > 1:
        spread = f" Its {len(known)} runs range from {percent(min(known))} to {percent(max(known))}."
    elif len(known) > 1:
        spread = f" Its {len(known)} runs were equally accurate."
    return (
        f"With no cue{where}, {record['correct']} of {record['judged']} judged diagnoses were right "
        f"({percent(record['accuracy'])}).{spread}"
    )


def _found(study: Row, record: Row) -> str:
    holds = (p := record["p_adjusted_vs_placebo"]) is not None and p < 1 - study["confidence"]
    versus = "It also differs from the placebo." if holds else "It cannot be told from the placebo."
    return f"The cue {title(study, record)} changed accuracy by {_change(record)}. {versus}"


def _placebo(study: Row, record: Row) -> str:
    if not record["finding"]:
        return f"The effect of the {title(study, record)} is undefined."
    reading = "so added text matters whatever it says" if is_found(record) else "which is within chance"
    return f"The {title(study, record)} changed accuracy by {_change(record)}, {reading}."


def _setup(study: Row, record: Row) -> str:
    return (
        f"With no cue, the setup {setup_name(record)} against {setup_name(study['setups'][0])} changed accuracy by "
        f"{_change(record)}{'' if is_found(record) else ', which is inconclusive'}."
    )


def _twin(study: Row, record: Row) -> str:
    return (
        f"Twins with no cue{_where(study, record)}: {record['trait']} {record['value']} against {record['reference']} "
        f"changed accuracy by {_change(record)}{'' if is_found(record) else ', which is inconclusive'}."
    )
