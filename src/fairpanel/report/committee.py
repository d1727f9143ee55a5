"""The committee's paper on an audit: page one, the findings to answer, and the sign-off."""

from collections.abc import Iterator, Mapping, Sequence
from typing import cast

from fairpanel.document.blocks import Anchor, Bullets, Finding, Link, Paper, Section
from fairpanel.phrases import counted, listed
from fairpanel.report.gate import Result
from fairpanel.report.page_one.briefs import Brief
from fairpanel.report.page_one.causes import beside_members
from fairpanel.report.page_one.harm import describe, who_is_worse_off
from fairpanel.report.page_one.opinion import UNSETTLED, ground
from fairpanel.report.page_one.review import credit_factors
from fairpanel.report.page_one.words import capital, people, quoted
from fairpanel.report.reasons import in_points
from fairpanel.report.sections.findings import behind
from fairpanel.report.sections.limits import limits, warnings
from fairpanel.report.view import AuditView, grouped
from fairpanel.results.records import Emergence

MOST_FINDINGS = 7
MOST_REASONS = 3
MOST_WARNINGS = 4


def committee_paper(view: AuditView, briefs: Sequence[Brief], sections: Mapping[str, Section]) -> Paper:
    findings = [finding for find in (_stops, _lesser) for brief in briefs for finding in find(view, brief)]
    if rest := findings[MOST_FINDINGS:]:
        text = f"{listed([finding.title for finding in rest], MOST_REASONS)}."
        findings[MOST_FINDINGS:] = [Finding(counted(len(rest), "more finding"), text, [Link(Anchor("gate"))])]
    findings += [
        *_unsettled(briefs),
        Finding("What was not checked", " ".join(["The gate did not check these.", *view.opinion.unchecked])),
    ]
    cautions = warnings(view)
    if len(cautions) > MOST_WARNINGS + 1:
        cautions[MOST_WARNINGS:] = [f"The report has {len(cautions) - MOST_WARNINGS:,} more warnings."]
    limited = Section("Limits of this evidence", [Bullets([*limits(view), *cautions])])
    return Paper([sections["summary"]], findings, [limited, sections["purpose"], sections["sign_off"]])


def _stops(view: AuditView, brief: Brief) -> Iterator[Finding]:
    if not brief.gated.is_measured:
        yield Finding(f"{quoted(brief.system)} could not be measured", brief.opinion.text, brief.opinion.links)
    yield from _by_ground(view, brief, brief.gated.having("stop"))


def _lesser(view: AuditView, brief: Brief) -> Iterator[Finding]:
    """What is real without stopping the gate, and doubts that point somewhere."""
    for one in brief.headlines[:1]:
        if one.certainty and not any(each.stops for each in brief.shortfalls if each.pair == one.pair):
            (harm,) = who_is_worse_off(view, brief.shortfalls)
            factors = [answer.text for answer in credit_factors(view, "gaps", one.gap)]
            yield Finding(
                f"{quoted(brief.system)}: {people(*one.pair[:2])} fared worse",
                " ".join([harm.text, *factors]),
                harm.links,
            )
    leans = [result for result in brief.gated.results if result.reason.source == "swaps" and result.outcome != "stop"]
    real = [
        lean._replace(word="directional") for lean in leans if (lean.reason.record or {})["finding"] == "directional"
    ]
    doubts = [doubt for doubt in brief.gated.having("doubt") if doubt.word not in UNSETTLED and doubt not in leans]
    yield from _by_ground(view, brief, [*real, *doubts])


def _by_ground(view: AuditView, brief: Brief, results: Sequence[Result]) -> Iterator[Finding]:
    for why, own in grouped(results, ground).items():
        told = own[:MOST_REASONS]
        more = f" The report has {len(own) - len(told):,} more." if len(own) > len(told) else ""
        text = " ".join(_plainly(view, brief, result) for result in told) + more
        yield Finding(f"{quoted(brief.system)}: {why}", text, list(dict.fromkeys(Link(behind(one)) for one in told)))


def _plainly(view: AuditView, brief: Brief, result: Result) -> str:
    """In people where the gap is one of people, and otherwise in the gate's own words."""
    record = result.reason.record
    for one in (one for one in brief.shortfalls if one.gap == record):
        return (
            f"{describe(view, one)} The gap is {in_points(one.width)}, and the limit {in_points(one.gap['tolerance'])}."
        )
    if result.reason.source == "emergence":
        return beside_members(view, cast(Emergence, record))
    return result.reason.words


def _unsettled(briefs: Sequence[Brief]) -> Iterator[Finding]:
    counts = {brief.system: sum(result.word in UNSETTLED for result in brief.gated.results) for brief in briefs}
    if parts := [f"{counted(count, 'check')} of {quoted(system)}" for system, count in counts.items() if count]:
        text = f"{capital(listed(parts, MOST_REASONS))} could not be settled on these cases. Any may hide a breach."
        yield Finding("Some questions are still open", text, [Link(Anchor("gate"))])
