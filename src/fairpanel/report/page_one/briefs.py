"""Every answer about each audited system, and the same as rows for a table, the terminal and the Prefect UI."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from fairpanel.document.blocks import Anchor, Link, Tone
from fairpanel.report.limits import main_limit
from fairpanel.report.page_one.harm import describe_harms, other_harms
from fairpanel.report.page_one.opinion import why_this_opinion
from fairpanel.report.page_one.steps import next_steps
from fairpanel.report.repair_sentences import repair_answers
from fairpanel.report.rulings import STANDING_TONES, headline
from fairpanel.report.shortfalls import Certainty, Shortfall, describe, headlines, shortfalls
from fairpanel.report.topic import Focus
from fairpanel.report.topics import agents, swaps, topics_led_by
from fairpanel.report.topics.gaps import who_is_worse_off
from fairpanel.report.view import AuditView
from fairpanel.report.words import Answer, quoted
from fairpanel.results.check import Check
from fairpanel.results.opinions import Opinion
from fairpanel.workspace.terminal_summary import REPAIR, Line

HARM, CAUSES, STEPS = "Who, and how many", "Why", "Next step"


@dataclass(frozen=True)
class Brief:
    opinion: Opinion
    why: Answer
    answers: dict[str, list[Answer]]
    """By question."""
    shortfalls: list[Shortfall]
    headlines: list[Shortfall]
    instead: Check[object] | None
    """The stop that is told in their place, where they show no harm."""
    step: str | None = None
    """The lower step that is told, where the fault lies there and not in who gets the best outcome."""

    @property
    def system(self) -> str:
        return self.opinion.system

    @property
    def title(self) -> str:
        return headline(self.opinion)

    @property
    def tone(self) -> Tone:
        return STANDING_TONES[self.opinion.standing]


def brief_systems(view: AuditView) -> list[Brief]:
    return [_at_its_gravest_step(view, opinion) for opinion in view.pressing_opinions]


def _at_its_gravest_step(view: AuditView, opinion: Opinion) -> Brief:
    """Where the best outcome is told, the first lower step that is at fault adds who is worse off there."""
    faults = opinion.having("stop") or [one for one in opinion.having("doubt") if not one.is_unsettled]
    steps = [step for step in (None, *view.checks.lower) if any(one.check.subject.step == step for one in faults)]
    if not (lower := list(filter(None, steps))):
        return _brief(view, opinion)
    below = _brief(view.at(lower[0]), opinion)
    links = [Link(Anchor("steps"))]  # A topic's own tables and cases are those of the best outcome.
    answers = {question: [one._replace(links=links) for one in own] for question, own in below.answers.items()}
    answers |= {REPAIR: below.answers[REPAIR]} if REPAIR in answers else {}
    first = answers[HARM][0]
    first = first._replace(gist=f"Here {quoted(lower[0])} or better counts as accepted. {first.gist}")
    if None in steps:
        best = _brief(view, opinion)
        return replace(best, answers=best.answers | {HARM: [*best.answers[HARM], first._replace(detail="")]})
    return replace(below, answers=answers | {HARM: [first, *answers[HARM][1:]]}, step=lower[0])


def _brief(view: AuditView, opinion: Opinion) -> Brief:
    found = shortfalls(view, opinion)
    told, others = headlines(view, found), other_harms(opinion, view.step)
    lead = told[0] if told else None
    is_shown = lead is not None and lead.certainty == Certainty.SHOWN
    instead = others[0] if others and not is_shown else None  # or the page would say that no group is worse off
    harms = [*([] if instead else [who_is_worse_off(view, found)]), *([describe_harms(view, others)] if others else [])]
    if not (others or is_shown) and (by_swap := swaps.harm_by_swap(view, opinion.system)):
        harms = [by_swap._replace(detail=describe(view, lead) if lead else "")]
    focus = Focus(opinion, instead, None) if instead else Focus(opinion, lead.check if lead else None, lead)
    nearest_first = topics_led_by(swaps.TOPIC, agents.TOPIC)
    answers = {
        HARM: harms,
        CAUSES: [answer for topic in nearest_first for answer in topic.causes(view, focus)],
        **({REPAIR: repairs} if (repairs := repair_answers(view, opinion.system)) else {}),
        STEPS: next_steps(view, focus),
    }
    return Brief(opinion, why_this_opinion(view, opinion), answers, found, told, instead)


def as_lines(view: AuditView, briefs: Sequence[Brief]) -> list[Line]:
    lines = []
    for brief in briefs:
        lines.append(Line(brief.system, "Opinion", f"{brief.title}. {brief.why.gist}", brief.why.detail))
        for question, answers in brief.answers.items():
            gists = answers[:1] if question == STEPS else answers
            details = [*(answer.detail for answer in gists), *(answer.text for answer in answers[len(gists) :])]
            gist = " ".join(answer.gist for answer in gists)
            lines.append(Line(brief.system, question, gist, " ".join(filter(None, details))))
    about = view.run["about"]
    lines += [Line("", "Audit", about["title"].rstrip(".") + ".", about["purpose"] or "")] if about["title"] else []
    return [*lines, Line("", "Main limit", main_limit(view), "")]
