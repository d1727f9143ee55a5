"""The study's result in plain words."""

from fairpanel.document.formats import number, percent
from fairpanel.phrases import counted, listed
from fairpanel.results.fields import Row, select
from fairpanel.studies.aggregation.settings import EXPERIMENTS

_VERDICTS = {
    "better": "beat the plain mean",
    "worse": "did worse than the plain mean",
    "inconclusive": "could not be told from the plain mean",
    "same": "gave the same estimates as the plain mean",
}


def conclusions(study: Row) -> list[str]:
    """Sentences about the first experiment that was run, the correlations, and linked evidence."""
    first, lead = study["experiments"][0]["experiment"], study["settings"]["confidence"]
    records = select(study["experiments"], experiment=first)
    sentences = [
        f"In experiment {first} ({EXPERIMENTS[first]} varied), the plain mean's error averaged "
        f"{number(select(records, mechanism='mean')[0]['mae'], 4)}. A gain is the share of that error saved.",
        *(
            f"{name} weights {_verdict(select(records, mechanism=name.lower())[0])}."
            for name in ("Evidence", "Diversity")
        ),
    ]
    for rule in dict.fromkeys([lead, "echo"]):
        calibrated, *others = select(study["experiments"], mechanism="calibrated", confidence=rule)
        contrary = [other for other in others if other["finding"] != calibrated["finding"]]
        but = "".join(f" In experiment {other['experiment']} they {_verdict(other)}." for other in contrary)
        sentences.append(f"With {rule} confidence, calibrated weights {_verdict(calibrated)}.{but}")
    gains = [record["gain"] for record in select(records, mechanism="calibrated") if record["gain"] is not None]
    if gains and max(gains) > min(gains):
        sentences.append(
            f"The confidence rule moves the calibrated gain from {_gain(min(gains))} to {_gain(max(gains))}. "
            "The inverse and linear rules read the true answer, which no real agent can."
        )
    sentences += _by_correlation(study)
    (linked,) = select(study["link_check"], mechanism="evidence", linked=True)
    return [*sentences, f"Where evidence sets the size of an agent's error, evidence weights {_verdict(linked)}."]


def _by_correlation(study: Row) -> list[str]:
    if not (tried := select(study["results"], experiment="B", mechanism="diversity")):
        return []
    helped = [f"{record['correlation']:g}" for record in select(tried, finding="better")]
    lead = study["settings"]["confidence"]
    hybrid, calibrated = (
        select(study["experiments"], experiment="B", mechanism=mechanism, confidence=lead)[0]["gain"]
        for mechanism in ("hybrid", "calibrated")
    )
    return [
        f"Of the {counted(len(tried), 'correlation')} in experiment B, diversity weights beat the plain mean at "
        f"{listed(helped) or 'none'}. The hybrid, which turns to them when the correlation is high, gained "
        f"{_gain(hybrid)} there with {lead} confidence, against {_gain(calibrated)} for calibrated weights alone."
    ]


def _gain(value: float | None) -> str:
    return percent(value, 2, signed=True)


def _verdict(record: Row) -> str:
    if record["finding"] == "same":
        return _VERDICTS["same"]
    gain, low, high = (_gain(record[key]) for key in ("gain", "gain_low", "gain_high"))
    return f"{_VERDICTS[record['finding']]} (gain {gain}, 95% interval {low} to {high})"
