"""The twin view of cases.html, and the data that twins.js draws."""

from typing import Any

from fairpanel.document.blocks import Anchor, Link, Paragraph, Section, TwinBrowser
from fairpanel.report.browser import Texts
from fairpanel.report.twins.pairs import Lean, Pair, Twins, side_names
from fairpanel.report.twins.runs import Reply
from fairpanel.report.view import AuditView

MOST_PAIRS = 3_000
MOST_BYTES = 10_000_000
"""Both are shared evenly among the leans."""
_ABOUT = (
    "Twins are one file in two versions, and the words that differ are marked. One pair proves nothing, since a "
    "decision can flip by chance: the counts are the finding. Nor is the agent at which a pair parts always the cause."
)


def twins_section(view: AuditView) -> Section | None:
    twins, texts = Twins(view), Texts()
    if not twins.leans:
        return None
    leans = [_lean(twins, lean, texts) for lean in twins.leans]
    about = Paragraph(_ABOUT, links=[Link(Anchor("swaps"))])
    return Section("Twins", [about, TwinBrowser({"leans": leans, "texts": list(texts.numbers)})])


def _lean(twins: Twins, lean: Lean, texts: Texts) -> dict[str, Any]:
    matched, pairs = twins.matched(lean), []
    full = texts.size + MOST_BYTES // len(twins.leans)
    for pair in twins.pairs(lean, matched.head(max(MOST_PAIRS // len(twins.leans), 1))):
        pairs.append(_pair(lean, pair, texts))
        if texts.size > full:
            break
    subject = lean.subject
    return {
        "system": subject.decider,
        "signal": subject.attribute,
        "group": subject.group,
        "reference": subject.reference,
        "counts": [{"sentence": count.sentence, "ways": count.ways} for count in twins.counts(lean)],
        "total": len(matched),
        "flipped": int(matched["flipped"].sum()),
        "pairs": pairs,
    }


def _pair(lean: Lean, pair: Pair, texts: Texts) -> dict[str, Any]:
    def reply(one: Reply | None) -> list[Any] | None:
        return one and [one.answer, one.note, texts.lines(one.said), texts.lines(one.given), int(one.is_call)]

    return {
        "cases": list(dict.fromkeys(run.case for run in pair.runs)),
        "ways": pair.ways,
        "course": pair.course,
        "sides": side_names(lean, pair),
        "outcomes": [run.outcome for run in pair.runs],
        "files": list(map(texts.lines, pair.files)),
        "parting": pair.parting and pair.parting.title,
        "agents": [agent for agent in dict.fromkeys(one.agent for one in pair.exchanges) if pair.parts_at(agent)],
        "exchanges": [[one.title, one.agent, one.parts_in, *map(reply, one.replies)] for one in pair.exchanges],
    }
