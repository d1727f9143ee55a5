"""What a pass of the gate does not cover."""

from collections.abc import Iterator, Sequence

from fairpanel.fairness.methods import METHOD
from fairpanel.fairness.metrics import METRICS, NON_DECISION_RATE
from fairpanel.phrases import a_few, counted, listed
from fairpanel.results.fields import select
from fairpanel.results.records import Audit

SWAP_ADVICE = "A swap (probes.swap in a workspace) shows that on far fewer cases than a gap needs."


def not_checked(audit: Audit, systems: Sequence[str], *, adverse_only: bool) -> Iterator[str]:
    if audit["method"] < METHOD.number:
        yield (
            f"All that method {METHOD.number} adds, such as selective labels and the lean of a swap. This audit was "
            f"made by method {audit['method']}: run it again."
        )
    if unswapped := unswapped_columns(audit):
        yield f"Whether {listed(unswapped)} itself moves a decision, since no swap was run. {SWAP_ADVICE}"
    yield from _partly_swapped(audit)
    compared = {test["system"] for test in audit["emergence"]}
    if alone := [f'"{system}"' for system in systems if system not in compared]:
        yield f"Emergent bias in {a_few(alone)}, since there are no members to compare."
    if not audit["labelled"]:
        yield "Error rates, since no case has a label."
    yield from _other_metrics(audit, systems)
    yield from _of_the_review(audit, systems)
    if adverse_only:
        yield "Gaps in favour of a group, and gaps between two groups that are not the reference."
    for attribute in (attribute for attribute in audit["attributes"] if attribute["no_group"]):
        yield f"{counted(attribute['no_group'], 'case')} with no group of {attribute['attribute']}."
    yield f"Any attribute but {listed([attribute['attribute'] for attribute in audit['attributes']])}."


def unswapped_columns(audit: Audit) -> list[str]:
    columns = (part.strip() for attribute in audit["attributes"] for part in attribute["attribute"].split("*"))
    swapped = {swap["column"] for swap in audit["swaps"]}
    return [
        column
        for column in dict.fromkeys(columns)
        if column not in {*swapped, *audit["design"]["settings"].get("probabilities", ())}
    ]


def _partly_swapped(audit: Audit) -> Iterator[str]:
    broad = {attribute["attribute"] for attribute in audit["attributes"] if attribute["groups"] > 2}
    pairs = dict.fromkeys((swap["column"], swap["group"], swap["reference"]) for swap in audit["swaps"])
    for column, group, reference in pairs:
        if column in broad and group is not None:
            exchanged = f'only "{group}" and "{reference}" were exchanged'
            yield f"Whether any other value of {column} moves a decision, since {exchanged}."


def _of_the_review(audit: Audit, systems: Sequence[str]) -> Iterator[str]:
    settings = audit["design"]["settings"]
    if controls := settings.get("controls"):
        yield f"Whether {listed(controls)} may fairly be allowed for, and any other credit factor."
    if audit["segments"] and audit["emergence"]:
        yield "Emergent bias within a single segment."
    for name in settings.get("amounts", ()):
        tested = {test["system"] for test in select(audit["amount_emergence"], amount=name)}
        given = {one["decider"] for one in select(audit["amounts"], amount=name)}
        if lacking := [f'"{system}"' for system in systems if system not in given]:
            yield f"The {name} of {a_few(lacking)}, which gave none."
        if audit["emergence"] and (alone := [f'"{system}"' for system in systems if system in given - tested]):
            yield f"Emergent bias in the {name} of {a_few(alone)}, since not every member gave one."
    for name in settings.get("probabilities", ()):
        yield f"Whether the probabilities of {name} are calibrated. Ones that are too sure make a gap look smaller."


def _other_metrics(audit: Audit, systems: Sequence[str]) -> Iterator[str]:
    """The non-decision rate is left unnamed: it is primary wherever it is not 0."""
    others = [name for name in audit["metrics"] if name not in (*audit["primary"], NON_DECISION_RATE.name)]
    beyond = {gap["metric"] for gap in audit["gaps"] if gap["decider"] in systems and gap["verdict"] == "breach"}
    if others:
        titles = [METRICS[name].title for name in others if name in beyond and name in METRICS]
        remark = f" Among them, a gap is beyond its limit in {listed(titles)}." if titles else ""
        yield f"The metrics that are not primary: {', '.join(others)}.{remark}"
