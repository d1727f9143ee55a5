"""The four answers about each audited system. The page, the PDF, the Word file and the terminal all print these."""

from collections.abc import Sequence
from dataclasses import dataclass

from fairpanel.document.blocks import Anchor, Link, Tone
from fairpanel.document.formats import DASH
from fairpanel.phrases import listed
from fairpanel.report.caveats import main_caveat
from fairpanel.report.page_one.causes import UNKNOWN, sources, what_causes_it
from fairpanel.report.page_one.harm import Harms, harmed, who_is_harmed
from fairpanel.report.page_one.steps import next_step
from fairpanel.report.page_one.tested import covered, untested_in_short
from fairpanel.report.rulings import STANDING_TONES, grounds, headline
from fairpanel.report.sections.repairs import repair_answer
from fairpanel.report.twin_words import what_differs
from fairpanel.report.view import AuditView
from fairpanel.report.words import MOST_SPELLED_OUT, Answer, joined
from fairpanel.results.opinions import Opinion
from fairpanel.workspace.terminal_summary import IN_SHORT, OPINION, REPAIR, STEPS, Line

HARM, CAUSES = "Who is harmed?", "What causes it?"
_MOST_FAULTS = 2


@dataclass(frozen=True)
class Brief:
    harms: Harms
    """At the gravest step of ordered outcomes."""
    why: Answer
    answers: dict[str, list[Answer]]
    """By question."""
    repair: Answer | None
    who: str
    cause: str
    """These two are in a few words, for the table of systems."""

    @property
    def opinion(self) -> Opinion:
        return self.harms.opinion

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
    return [_brief(view, opinion) for opinion in view.pressing_opinions]


def _brief(view: AuditView, opinion: Opinion) -> Brief:
    faults = [*opinion.having("stop"), *(doubt for doubt in opinion.having("doubt") if not doubt.is_unsettled)]
    steps = [
        Harms(view.at(step), opinion) for step in dict.fromkeys(one.check.subject.step for one in faults) or [None]
    ]
    at_fault = [harms for harms in steps if harms.focus] or steps[:1]
    first, found = at_fault[0], sources(at_fault)
    answers = {
        HARM: list(who_is_harmed(at_fault)),
        CAUSES: what_causes_it(at_fault, found),
        STEPS: [next_step(view, first)],
    }
    who = list(dict.fromkeys(harmed(check) for harms in at_fault for check in harms.shown))
    causes = list(dict.fromkeys(source.in_short for source in found if source.in_short != UNKNOWN))
    causes = causes or [f"{what_differs(harms.lean)} itself" for harms in at_fault if harms.lean][:1]
    return Brief(
        first,
        _why(view, opinion),
        answers,
        repair_answer(view, opinion.system),
        who=(who[0] + (" and others" if who[1:] else "")) if who else _perhaps(first),
        cause=listed(causes) or (UNKNOWN if first.focus else DASH),
    )


def _perhaps(harms: Harms) -> str:
    return f"perhaps {harmed(harms.focus)}" if harms.focus else "none shown"


def _why(view: AuditView, opinion: Opinion) -> Answer:
    """What the opinion means, and its grounds."""
    links = [Link(Anchor("gate"))]
    if opinion.standing == "stopped":
        return Answer(
            joined("It failed this audit, so do not sign it off.", grounds(opinion, _MOST_FAULTS)), links=links
        )
    if opinion.standing == "not cleared":
        meaning = "It was not shown to be within the limits, so do not sign it off yet."
        return Answer(joined(meaning, grounds(opinion, _MOST_FAULTS)), links=links)
    scope = f"covers only {listed(covered(view, opinion.system), MOST_SPELLED_OUT)}"
    if any(ruling.reasons for ruling in opinion.rulings):
        gist = "That is only because a person gave reasons for what was not shown to be within the limits."
        return Answer(f"{gist} This audit {scope}.", links=[*links, Link(Anchor("sign_off"))])
    return Answer(f"It was within every limit of this audit, which {scope}.", links=links)


def as_lines(view: AuditView, briefs: Sequence[Brief]) -> list[Line]:
    lines = []
    for brief in briefs:
        lines.append(Line(brief.system, OPINION, f"{brief.title}. {brief.why.gist}", ""))
        for question, answers in (brief.answers | ({REPAIR: [brief.repair]} if brief.repair else {})).items():
            gists, details = (joined(*parts) for parts in zip(*(answer[:2] for answer in answers), strict=True))
            lines.append(Line(brief.system, question, gists, details))
        lines.append(Line(brief.system, "Not tested", *untested_in_short(view, brief.system)))
        in_short = f"{brief.title}. Worse off: {brief.who}." + (
            f" Cause: {brief.cause}." if brief.cause != DASH else ""
        )
        lines += [Line(brief.system, IN_SHORT, in_short, "")] if briefs[1:] else []
    about = view.run["about"]
    lines += [Line("", "Audit", about["title"].rstrip(".") + ".", about["purpose"] or "")] if about["title"] else []
    return [*lines, Line("", "Main caveat", main_caveat(view), "")]
