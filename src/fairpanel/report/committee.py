"""The committee's paper on an audit: page one, the findings to answer, and the sign-off."""

from collections.abc import Iterator, Mapping, Sequence

from fairpanel.document.blocks import Anchor, Bullets, Finding, Link, Paper, Section
from fairpanel.document.formats import in_points
from fairpanel.phrases import counted, listed
from fairpanel.report.caveats import caveats, warnings
from fairpanel.report.page_one.briefs import Brief
from fairpanel.report.rulings import behind, ground, in_words, not_checked
from fairpanel.report.settling import what_would_settle
from fairpanel.report.shortfalls import Certainty, Shortfall, in_people
from fairpanel.report.topics.controls import credit_factors
from fairpanel.report.view import AuditView, grouped
from fairpanel.report.words import capital, joined, people, quoted
from fairpanel.results.check import Check, is_of
from fairpanel.results.kinds import SWAPS
from fairpanel.results.opinions import Ruling
from fairpanel.workspace.terminal_summary import MOST_LISTED

MOST_FINDINGS = 7
MOST_REASONS = 3
MOST_WARNINGS = 4


def committee_paper(view: AuditView, briefs: Sequence[Brief], sections: Mapping[str, Section]) -> Paper:
    findings = [finding for find in (_stops, _lesser) for brief in briefs for finding in find(view, brief)]
    if rest := findings[MOST_FINDINGS:]:
        text = f"{listed([finding.title for finding in rest], MOST_REASONS)}."
        findings[MOST_FINDINGS:] = [Finding(counted(len(rest), "more finding"), text, [Link(Anchor("gate"))])]
    findings += [
        *_unsettled(view, briefs),
        Finding("What was not checked", " ".join(["The gate did not check these.", *not_checked(view)])),
    ]
    cautions = warnings(view)
    if len(cautions) > MOST_WARNINGS + 1:
        cautions[MOST_WARNINGS:] = [f"The report has {len(cautions) - MOST_WARNINGS:,} more warnings."]
    closing = Section("Caveats", [Bullets([*caveats(view), *cautions])])
    others = [sections["others"]] if 1 < len(briefs) <= MOST_LISTED else []  # Any more are folded away.
    return Paper([sections["summary"], *others], findings, [closing, sections["purpose"], sections["sign_off"]])


def _stops(view: AuditView, brief: Brief) -> Iterator[Finding]:
    if not brief.opinion.is_measured:
        yield Finding(f"{quoted(brief.system)} could not be measured", brief.why.text, brief.why.links)
    yield from _by_ground(view, brief, brief.opinion.having("stop"))


def _lesser(view: AuditView, brief: Brief) -> Iterator[Finding]:
    """What is real without stopping the gate, and doubts that point somewhere."""
    for one in brief.harms.headlines[:1]:
        if one.certainty and not any(each.stops for each in brief.harms.shortfalls if each.pair == one.pair):
            at = brief.harms.view
            text = joined(_fared_worse(brief, one), *(said.gist for said in credit_factors(at, one.check)))
            chance = None if one.certainty == Certainty.SHOWN else "Among so many comparisons, it could be chance."
            title = f"{quoted(brief.system)}: {people(*one.pair[:2])} fared worse"
            yield Finding(title, joined(text, chance), [Link(Anchor("steps" if at.step else "harm"))])
    rulings = [ruling for ruling in brief.opinion.rulings if ruling.outcome != "stop"]
    leans = [one for one in rulings if is_of(one.check, SWAPS) and one.check.record["finding"] == "directional"]
    doubts = [one for one in brief.opinion.having("doubt") if not one.is_unsettled and one not in leans]
    yield from _by_ground(view, brief, [*(lean._replace(word="directional") for lean in leans), *doubts])


def _by_ground(view: AuditView, brief: Brief, rulings: Sequence[Ruling]) -> Iterator[Finding]:
    for why, own in grouped(rulings, ground).items():
        told = [ruling.check for ruling in own[:MOST_REASONS]]
        more = f"The report has {len(own) - len(told):,} more." if len(own) > len(told) else None
        text = joined(*(_plainly(view, brief, check) for check in told), more)
        yield Finding(f"{quoted(brief.system)}: {why}", text, list(dict.fromkeys(Link(behind(one)) for one in told)))


def _plainly(view: AuditView, brief: Brief, check: Check[object]) -> str:
    """In people where the gap is one of people, and otherwise in the gate's own words."""
    for one in (one for one in brief.harms.shortfalls if one.check is check):
        return f"{_fared_worse(brief, one)} The gap is {in_points(one.width)}, and the limit {in_points(check.limit)}."
    return in_words(view, check)


def _fared_worse(brief: Brief, one: Shortfall) -> str:
    return f"{capital(people(*one.pair[:2]))} fared worse: {in_people(brief.harms.view, one)}"


def _unsettled(view: AuditView, briefs: Sequence[Brief]) -> Iterator[Finding]:
    links = [Link(Anchor("gate"))]
    for brief in [brief for brief in briefs if brief.opinion.standing == "not cleared"][:MOST_REASONS]:
        yield Finding(
            f"What would settle {quoted(brief.system)}", joined(*what_would_settle(view, brief.opinion)), links
        )
    counts = {brief.system: sum(ruling.is_unsettled for ruling in brief.opinion.rulings) for brief in briefs}
    if parts := [f"{counted(count, 'check')} of {quoted(system)}" for system, count in counts.items() if count]:
        text = f"{capital(listed(parts, MOST_REASONS))} could not be settled on these cases. Any may hide a breach."
        yield Finding("Some questions are still open", text, links)
