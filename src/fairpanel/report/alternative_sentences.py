"""The outcome of the search for alternatives, in plain words."""

from fairpanel.document.formats import percent, points
from fairpanel.fairness.metrics import METRICS
from fairpanel.results.records import Audit, Confirmation


def alternative_conclusions(audit: Audit) -> list[str]:
    """A sentence for each confirmed alternative, or one that there is none. Empty if nothing could be compared."""
    trials = audit["confirmations"]
    confirmed = [_claim(audit, trial) for trial in trials if trial["finding"] != "not_shown"]
    if confirmed or not trials:
        return confirmed
    compared = audit["alternative_search"]["candidates"]
    return [f"No better alternative was shown among the {compared} deciders compared. One may still exist."]


def acceptances(audit: Audit, trial: Confirmation) -> tuple[float, float]:
    """The favourable rates of the system and of its candidate."""
    rates = {one["alternative"]: one["favourable_rate"] or 0.0 for one in audit["alternatives"]}
    return rates[trial["system"]], rates[str(trial["candidate"])]


def _claim(audit: Audit, trial: Confirmation) -> str:
    dropped = f" (which drops {', '.join(trial['dropped'])})" if trial["dropped"] else ""
    sentences = [
        f"Replacing {trial['system']} with {trial['candidate']}{dropped} narrows the gap in "
        f"{METRICS[str(trial['metric'])].title} between {trial['group']} and {trial['reference']} from "
        f"{points(trial['system_gap'])} to {points(trial['candidate_gap'])} points, "
        "on cases that played no part in choosing it."
    ]
    if trial["accuracy_change"] is None:
        sentences.append("With no labels its accuracy is unknown, so it is not shown to be better.")
    else:
        sentences.append(f"Accuracy changes by {100 * trial['accuracy_change']:+.1f} points.")
    before, after = map(percent, acceptances(audit, trial))
    sentences.append(f"Over all cases, the favourable rate goes from {before} to {after}.")
    if widened := dict.fromkeys(f"{METRICS[gap['metric']].title} by {gap['attribute']}" for gap in trial["widened"]):
        sentences.append(f"It widens the gap in {', '.join(widened)}.")
    return " ".join(sentences)
