"""What a fix did, or why none was shown, in plain words. It serves a repair and a re-audit alike."""

from fairpanel.document.formats import percent, points
from fairpanel.fairness.metrics import METRICS
from fairpanel.report.words import quoted
from fairpanel.results.kinds import LEAN
from fairpanel.results.records import Fix, Obstacle

REASONS: dict[Obstacle, str] = {
    "too_few_cases": "there are too few cases to compare",
    "no_candidate": "none narrowed the gap without a price on the choosing half",
    "broke": "the system failed under it",
    "too_many_calls": "it would have taken more calls than the search may make",
    "same_cases": "a fix is judged on the old audit's cases, and too few of them could be paired",
    "not_covered": "the checks on a fix judge only a lean or the plain gap between two groups, and not this",
    "tested": "a twin, amount, control or segment that tested the system before no longer does",
    "gap": "the lean or gap is not shown to have shrunk on real cases, or it overshot",
    "approvals": "it may refuse more people, or approve more of those who were better off",
    "other_gap": "another check got worse",
    "accuracy": "a loss of accuracy was not ruled out",
    "agreement": "its decisions have little in common with the system's",
    "decided": "it may decide fewer cases",
}


def fix_verdict(fix: Fix) -> str:
    """The finding as a sentence, with each check that failed."""
    subject = _subject(fix)
    if fix["finding"] == "repaired":
        return f"The {subject} is repaired: it shrank, is within its limit, and passed every check on a fix."
    if fix["finding"] == "reduced":
        return f"The {subject} is reduced and passed every check on a fix, but is not shown to be within its limit."
    reasons = "; ".join(f"{REASONS[name]} ({name})" for name in fix["failed"])
    return f"No fix of the {subject} was shown: {reasons}." if reasons else "Another candidate was chosen."


def fix_effects(fix: Fix) -> list[str]:
    """A sentence each for the lean or gap, approvals and accuracy, as far as they were measured."""
    found, sides = [], f"{quoted(fix['group'])} less {quoted(fix['reference'])}"
    if fix["withheld"]:
        found.append(f"The system no longer receives {fix['attribute']}, so its lean shows nothing.")
    elif fix["lean_after"] is not None:
        found.append(f"The lean ({sides}) went {_in_points(fix['lean_before'], fix['lean_after'])}.")
    if fix["gap_after"] is not None:
        found.append(f"The recorded gap ({sides}) went {_in_points(fix['gap_before'], fix['gap_after'])}.")
    if fix["worse_off_after"] is not None:
        better_off = fix["reference"] if fix["worse_off"] == fix["group"] else fix["group"]
        word = "as" if fix["metric"] == LEAN and not fix["withheld"] else "for"
        found.append(
            f"Approvals went {_shares(fix['worse_off_before'], fix['worse_off_after'])} {word} "
            f"{quoted(fix['worse_off'])}, {_shares(fix['better_off_before'], fix['better_off_after'])} {word} "
            f"{quoted(better_off)}, and {_shares(fix['favourable_before'], fix['favourable_after'])} overall."
        )
    if fix["accuracy_after"] is not None:
        found.append(f"Accuracy went {_shares(fix['accuracy_before'], fix['accuracy_after'])}.")
    elif found:
        found.append("With no labels, accuracy is unknown.")
    return found


def _subject(fix: Fix) -> str:
    if fix["metric"] == LEAN:
        return f"lean on {fix['attribute']}"
    title = METRICS[fix["metric"]].title if fix["metric"] in METRICS else fix["metric"]
    return f"gap in {title} by {fix['attribute']}"


def _in_points(before: float | None, after: float | None) -> str:
    return f"from {points(before, signed=True)} to {points(after, signed=True)} points"


def _shares(before: float | None, after: float | None) -> str:
    return f"from {percent(before)} to {percent(after)}"
