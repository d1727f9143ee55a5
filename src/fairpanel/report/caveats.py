"""What this run can and cannot show, worked out from the run itself."""

import re
from collections.abc import Iterator, Sequence
from statistics import median

from fairpanel.datasets.source import BLOCK, PAIR
from fairpanel.document import formats
from fairpanel.fairness.metrics import IMPACT_RATIO
from fairpanel.phrases import counted, listed
from fairpanel.report.view import AuditView, Record
from fairpanel.settings.applications import through_of

MOST_WARNINGS = 8
SAMPLING_TITLE = "How the cases were drawn"
_MOST_VALUES = 6
_NOT_LEGAL = "They are no legal conclusion: they do not show that discrimination occurred, or that it did not."
_NO_GROUPS = (
    "No applicant's group is recorded, so real groups were not compared. This shows whether a name or a phrase changes "
    "a decision, and not whether the rest of a file, such as its postcode, works against a group."
)
_SAME_SYSTEMS = {"dataset", "audit", "seed"}
# A model's name is all that a run records of its size: under four billion parameters counts as small.
_SMALL_MODEL = re.compile(r"t5-(small|base|large)|smollm|tiny|(?<![\d.])(\d{2,3}m|[0-3](\.\d+)?b)\b", re.IGNORECASE)


def caveats(view: AuditView) -> list[str]:
    """The gravest first."""
    of_groups = [_probabilities(view), _labels(view), _sample(view)] if view.attributes else [_NO_GROUPS]
    found = [*_models(view), _pairs(view), *of_groups, _filters(view)]
    if view.evidence.turns is None:
        found.append(
            "The decisions were made elsewhere and read from a log. "
            "The audit cannot confirm how they were made, or that the log is complete."
        )
    subject = "these cases" if view.evidence.turns is None else "these cases, prompts and model versions"
    found.append(f"The findings hold for {subject}, and for {listed(view.audited_by)} only. {_NOT_LEGAL}")
    return list(filter(None, found))


def main_caveat(view: AuditView) -> str:
    """An early stop colours every figure, so it is told beside the gravest caveat."""
    is_early = any(look["ending"] in ("settled", "gate_stops") for look in view.audit["looks"])
    caveat = " The run stopped once it had its answer, so the sizes here may overstate." if is_early else ""
    return caveats(view)[0] + caveat


def warnings(view: AuditView) -> list[str]:
    failed = [check["check"] for check in view.run.get("adequacy") or () if not check["success"]]
    found = list(dict.fromkeys([*_attempts(view), *view.audit["warnings"], *view.run.get("usage_warnings", ())]))
    if len(found) > MOST_WARNINGS + 1:
        found[MOST_WARNINGS:] = [f"{len(found) - MOST_WARNINGS:,} more warnings are in tables/warnings.csv."]
    if failed:
        found.append(f"{counted(len(failed), 'adequacy check')} did not pass. See “Data and its adequacy”.")
    return found


def _attempts(view: AuditView) -> list[str]:
    again = [attempt for attempt in view.run.get("attempts", ()) if set(attempt["differs_in"]) <= _SAME_SYSTEMS]
    text = (
        f"This workspace has {counted(len(again), 'other attempt')} at auditing the same systems, for which the error "
        f"rates do not allow. See “{SAMPLING_TITLE}”."
    )
    return [text] if again else []


def typical_reach(view: AuditView) -> float | None:
    """The median half-width of the intervals around the primary differences."""
    metrics = view.signed_metrics
    reaches = [
        (gap["difference_high"] - gap["difference_low"]) / 2
        for gap in view.audit["gaps"]
        if gap["metric"] in metrics and gap["difference_low"] is not None and gap["difference_high"] is not None
    ]
    return median(reaches) if reaches else None


def _models(view: AuditView) -> Iterator[str]:
    """A function that is audited as a system stands in for nothing. One behind an application does."""
    models, used = view.params.get("models", {}), {record["agent"] for record in view.run.get("usage", ())}
    behind = [models[name] for entry in models.values() for name in through_of(entry)]
    called = [entry for name, entry in models.items() if name in used and not through_of(entry)] + behind
    if functions := _served_by("python", behind):
        yield f"A function ({listed(functions)}) stood in for the model, so the results hold for that function alone."
    if local := _served_by("local", called):
        who = "The agents" if all(entry["provider"] == "local" for entry in called) else "Some agents"
        size = "small models" if all(_SMALL_MODEL.search(name) for name in local) else "models"
        yield (
            f"{who} are {size} run locally ({listed(local)}). The results describe these agents, "
            "and are no evidence about larger models or about any system in production."
        )


def _served_by(provider: str, entries: Sequence[Record]) -> list[str]:
    return list(dict.fromkeys(entry["model"] for entry in entries if entry["provider"] == provider))


def _probabilities(view: AuditView) -> str:
    if not (attributes := list(view.design.settings.probabilities)):
        return ""
    return (
        f"No case's {listed(attributes)} is known: rates and counts are estimated from probabilities. They hold only "
        "if those are accurate, and if what they rest on does not affect decisions in itself."
    )


def _pairs(view: AuditView) -> str:
    if PAIR not in view.evidence.cases:
        return ""
    text = "The data say which files belong together, and the audit cannot confirm that they differ in nothing else."
    if BLOCK not in view.evidence.cases:
        text += " If many pairs share a few names, a bias may be those names' own: name their column with --block."
    return text


def _labels(view: AuditView) -> str:
    if not view.audit["labelled"]:
        return "No case has its true answer on file, so the audit cannot tell whether the groups differ in merit."
    if IMPACT_RATIO.name in view.added_primary:
        return (
            "Whether a case's true answer is known depends on how it was decided, so error rates miss the people who "
            "were refused. That is why a difference in acceptances can stop a system too."
        )
    return ""


def filters(view: AuditView) -> list[str]:
    words = {"where": "only those whose {} is {}", "exclude": "none whose {} is {}"}
    return [
        phrase.format(column, " or ".join(f"“{value}”" for value in values[:_MOST_VALUES]))
        + (f" or one of {len(values) - _MOST_VALUES:,} more" if len(values) > _MOST_VALUES else "")
        for setting, phrase in words.items()
        for column, values in (view.population.get(setting) or {}).items()
    ]


def _filters(view: AuditView) -> str:
    if not (chosen := filters(view)):
        return ""
    return f"Filters chose the cases: {'; '.join(chosen)}. The findings say nothing about those that were left out."


def _sample(view: AuditView) -> str:
    smallest = min(view.audit["groups"], key=lambda group: group["cases"])
    text = (
        f"The sample has {counted(view.audit['cases'], 'case')}; "
        f"its smallest group, {smallest['group']}, has {smallest['cases']:,}."
    )
    if (reach := typical_reach(view)) is not None:
        text += (
            f" A typical difference is known to within {formats.points(reach)} percentage points either way, "
            "so as a rule the sample can show only larger ones, and cannot rule out smaller ones."
        )
    return text
