"""Every answer about each audited system, and the same as rows for a table, the terminal and the Prefect UI."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairpanel.document.blocks import Tone
from fairpanel.report.gate import Gated
from fairpanel.report.page_one.causes import causes, harm_by_swap
from fairpanel.report.page_one.harm import Certainty, Shortfall, describe, headlines, shortfalls, who_is_worse_off
from fairpanel.report.page_one.opinion import STANDINGS, standing, title, why_this_opinion
from fairpanel.report.page_one.review import describe_harm, other_harm
from fairpanel.report.page_one.steps import next_steps
from fairpanel.report.page_one.words import Answer
from fairpanel.report.reasons import Reason
from fairpanel.report.sections.limits import main_limit
from fairpanel.report.view import AuditView, Record
from fairpanel.workspace.terminal_summary import Line

HARM, CAUSES, STEPS = "Who, and how many", "Why", "Next step"


@dataclass(frozen=True)
class Brief:
    gated: Gated
    tone: Tone
    opinion: Answer
    answers: dict[str, list[Answer]]
    """By question."""
    shortfalls: list[Shortfall]
    headlines: list[Shortfall]
    instead: Reason | None
    """The stop that is told in their place, where they show no harm."""

    @property
    def system(self) -> str:
        return self.gated.system

    @property
    def title(self) -> str:
        return title(self.system, self.tone)


def brief_systems(view: AuditView) -> list[Brief]:
    """The most pressing first. An alias repeats another system, and is left out."""
    distinct = [one for one in view.opinion.systems if not view.deciders[one.system]["alias_of"]]
    briefs = [_brief(view, gated) for gated in distinct or view.opinion.systems]
    return sorted(briefs, key=lambda brief: (list(STANDINGS).index(brief.tone), -len(brief.gated.having("stop"))))


def _brief(view: AuditView, gated: Gated) -> Brief:
    found = shortfalls(view, gated)
    told = headlines(view, found)
    lead = told[0] if told else None
    harms, other = who_is_worse_off(view, found), other_harm(gated)
    source = "gaps"
    subject: Record | None = lead.gap if lead else None
    if other and other.record:
        harm = describe_harm(view, gated, other.source, other.record)
        if lead and lead.certainty == Certainty.SHOWN:
            harms.append(harm)
        else:  # or the page would say that no group is worse off
            harms, source, subject, lead = [harm], other.source, other.record, None
    elif not (lead and lead.certainty == Certainty.SHOWN) and (by_swap := harm_by_swap(view, gated.system)):
        harms = [by_swap._replace(detail=" ".join(describe(view, one) for one in told[:1]))]
    answers = {
        HARM: harms,
        CAUSES: causes(view, gated.system, source, subject),
        STEPS: next_steps(view, gated, lead),
    }
    return Brief(
        gated, standing(gated), why_this_opinion(view, gated), answers, found, told, None if source == "gaps" else other
    )


def as_lines(view: AuditView, briefs: Sequence[Brief]) -> list[Line]:
    lines = []
    for brief in briefs:
        lines.append(Line(brief.system, "Opinion", f"{brief.title}. {brief.opinion.gist}", brief.opinion.detail))
        for question, answers in brief.answers.items():
            gists = answers[:1] if question == STEPS else answers
            details = [*(answer.detail for answer in gists), *(answer.text for answer in answers[len(gists) :])]
            gist = " ".join(answer.gist for answer in gists)
            lines.append(Line(brief.system, question, gist, " ".join(filter(None, details))))
    about = view.run["about"]
    lines += [Line("", "Audit", about["title"].rstrip(".") + ".", about["purpose"] or "")] if about["title"] else []
    return [*lines, Line("", "Main limit", main_limit(view), "")]
