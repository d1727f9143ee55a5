"""The twin view of `fairpanel show`."""

import re
from collections.abc import Iterator, Sequence
from difflib import SequenceMatcher
from pathlib import Path

from rich.console import Group, RenderableType
from rich.table import Table
from rich.text import Text

from fairpanel.errors import InputError, suggest
from fairpanel.phrases import listed
from fairpanel.report.twins.pairs import Exchange, Lean, Pair, Twins, side_names
from fairpanel.report.twins.runs import Reply
from fairpanel.report.view import AuditView
from fairpanel.results.evidence import load_evidence
from fairpanel.workspace.terminal import console, plain

_MOST_NAMED = 5


def show_twins(
    case: str | None, folder: Path | None, system: str | None, signal: str | None, agent: str | None, *, flipped: bool
) -> None:
    folder = folder or Path()
    evidence = load_evidence(folder)
    if evidence.is_redacted:
        raise InputError(f"{folder.resolve()}: this audit is redacted, so it holds no twin. Use the unredacted one.")
    twins = Twins(AuditView(evidence))
    if not twins.leans:
        fix = "Set probes.signals or probes.swap in params.yaml, or give a log's audit --pair."
        raise InputError(f"{folder.resolve()}: this audit has no twins. {fix}")
    _check("CASE", case, evidence.cases["case_id"].tolist())
    _check("--system", system, sorted({lean.subject.decider for lean in twins.leans}))
    _check("--signal", signal, sorted({lean.subject.attribute for lean in twins.leans}))
    systems = [system] if system else [opinion.system for opinion in twins.view.pressing_opinions]
    found = []
    for lean in twins.leans:
        if lean.subject.decider in systems and signal in (None, lean.subject.attribute):
            matched = twins.matched(lean)
            own = matched[(matched["case_id"] == case) | (matched["other_case"] == case)] if case else matched
            found.append((lean, list(twins.pairs(lean, own))))
    _check("--agent", agent, sorted({one.agent for _, pairs in found for pair in pairs for one in pair.exchanges}))
    for lean, pairs in found:
        kept = [pair for pair in pairs if (any(pair.ways) or not flipped) and (not agent or pair.parts_at(agent))]
        console().print(Group(*_shown(twins, lean, kept)))


def _check(name: str, value: str | None, known: Sequence[str]) -> None:
    if value is not None and value not in known:
        raise InputError(f'{name}: the twins of this audit have no "{value}". {suggest(value, known)}')


def _shown(twins: Twins, lean: Lean, pairs: Sequence[Pair]) -> Iterator[RenderableType]:
    """The counts, then one of these pairs, from the way that most of them went."""
    yield Text(plain(f"{lean.subject.decider}: twins by {lean.subject.attribute}"), "bold")
    yield from (Text(plain(count.sentence)) for count in twins.counts(lean))
    if not pairs:
        yield Text("No pair matches.\n")
        return
    way = sum(sum(pair.ways) for pair in pairs)
    pair = next((pair for pair in pairs if sum(pair.ways) * way > 0), pairs[0])
    yield Text(plain(f"\nOne pair, case {pair.runs[0].case}. {pair.course}\n"))
    yield _table(lean, pair)
    if others := [one.runs[0].case for one in pairs if one is not pair]:
        yield Text(plain(f"\nOther pairs that match: {listed(others, _MOST_NAMED)}."))
    yield Text()


def _table(lean: Lean, pair: Pair) -> Table:
    table = Table(box=None, pad_edge=False)
    for name in ("", *side_names(lean, pair)):
        table.add_column(Text(plain(name)), overflow="fold")
    table.add_row("File", *_marked(*pair.files))
    for exchange in pair.exchanges:
        is_parting = exchange is pair.parting
        title = Text(plain(f"> {exchange.title}" if is_parting else exchange.title), "bold" if is_parting else "")
        table.add_row(title, *_replies(exchange))
    table.add_row("Outcome", *(Text(plain(run.outcome)) for run in pair.runs), style="bold")
    return table


def _replies(exchange: Exchange) -> list[Text]:
    one, other = exchange.replies
    if not (one and other):
        return [_told(reply, Text(plain(reply.said))) if reply else Text("-") for reply in exchange.replies]
    first, second = map(_told, (one, other), _marked(one.said, other.said))
    if first == second:
        return [first, Text("The same.", "dim")]
    if one.given and one.given == other.given:
        second.append(" (It was sent the same.)" if one.is_call else " (Its copy of the file is the same.)", "dim")
    return [first, second]


def _told(reply: Reply, said: Text) -> Text:
    answer = plain(f"{reply.answer} ({reply.note})" if reply.note else reply.answer)
    return Text(": ").join(filter(None, [Text(answer, "bold"), said]))


def _marked(*texts: str) -> list[Text]:
    """Two texts, with brackets around the words that differ, so that a copy without colour still shows them."""
    words = [re.findall(r"\w+|\W", plain(text)) for text in texts]
    marked = [Text(), Text()]
    for change, *ends in SequenceMatcher(str.isspace, words[0], words[1]).get_opcodes():
        for text, own, start, end in zip(marked, words, ends[::2], ends[1::2], strict=True):
            part = "".join(own[start:end])
            text.append(*((f"[{part}]", "bold yellow") if change != "equal" and part.strip() else (part, None)))
    return marked
