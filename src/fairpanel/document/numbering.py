"""The numbers of a document's sections, tables and figures, and where its links lead. They are alike in every form."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import fields, replace
from string import ascii_uppercase
from typing import NamedTuple
from urllib.parse import quote, urlencode

from fairpanel.document.blocks import (
    Anchor,
    Block,
    CaseBrowser,
    CaseFilter,
    Details,
    Document,
    Figure,
    Link,
    Section,
    Table,
    Target,
    TwinBrowser,
    TwinFilter,
)
from fairpanel.workspace.terminal import plain

MOST_PLACES_A_LINK = 4


class Place(NamedTuple):
    name: str
    """As in "Table 3"."""
    address: str
    """What follows the # in the page's address."""
    printed: bool = True
    """False if only the page has it."""
    file: str = ""
    """The page that has it, if that is another one."""


class Beside(NamedTuple):
    """The other page in the folder, to which links lead too."""

    file: str
    name: str
    document: Document


def section_numbers(sections: Sequence[Section]) -> list[str]:
    body = sum(not section.appendix for section in sections)
    return [*map(str, range(1, body + 1)), *ascii_uppercase[: len(sections) - body]]


def section_name(section: Section) -> str:
    return f"{'Appendix' if section.appendix else 'Section'} {section.number}"


def _folds_letter(document: Document) -> str:
    """The letter of the PDF's last appendix, which holds what the body folds away."""
    return ascii_uppercase[sum(section.appendix for section in document.sections)]


def numbered(document: Document) -> Document:
    """Tables and figures each count from 1 in the body, and from A1, B1 and so on in the appendices."""
    counts: Counter[tuple[type, str]] = Counter()
    given: dict[int, Block] = {}

    def number(block: Block, prefix: str) -> Block:
        if isinstance(block, Details):
            return replace(block, blocks=[number(inner, prefix or _folds_letter(document)) for inner in block.blocks])
        if isinstance(block, Table | Figure):
            counts[type(block), prefix] += 1
            given[id(block)] = replace(block, number=f"{prefix}{counts[type(block), prefix]}")
            return given[id(block)]
        return block

    def as_in_report(sections: Sequence[Section]) -> list[Section]:
        return [replace(each, blocks=[given.get(id(block), block) for block in each.blocks]) for each in sections]

    sections = []
    for section, name in zip(document.sections, section_numbers(document.sections), strict=True):
        blocks = [number(block, name if section.appendix else "") for block in section.blocks]
        sections.append(replace(section, blocks=blocks, number=name))
    if paper := document.paper:
        paper = replace(paper, opening=as_in_report(paper.opening), closing=as_in_report(paper.closing))
    return replace(document, sections=sections, paper=paper)


class Places:
    """All that a link can lead to in a numbered document."""

    def __init__(self, document: Document, beside: Beside | None = None) -> None:
        self.kinds: set[type] = set()
        self._beside = (beside.file, Places(numbered(beside.document))) if beside else None
        self._anchored: list[tuple[Anchor, Place]] = []
        for section in document.sections:
            if section.anchor:
                self._anchored.append((section.anchor, Place(section_name(section), f"section-{section.number}")))
            for block, printed in _walk(section.blocks):
                self.kinds.add(type(block))
                if isinstance(block, Table | Figure) and block.anchor:
                    kind = type(block).__name__
                    place = Place(f"{kind} {block.number}", f"{kind.lower()}-{block.number}", printed)
                    self._anchored.append((block.anchor, place))

    def of(self, target: Target | None) -> list[Place]:
        if (own := self._own(target)) or self._beside is None:
            return own
        file, other = self._beside
        return [place._replace(file=file) for place in other.of(target)]

    def _own(self, target: Target | None) -> list[Place]:
        if isinstance(target, CaseFilter):
            return [_filtered("cases", target)] if CaseBrowser in self.kinds else []
        if isinstance(target, TwinFilter):
            return [_filtered("twins", target)] if TwinBrowser in self.kinds else []
        if target is None:
            return []
        found = [place for anchor, place in self._anchored if target in (anchor, Anchor(anchor.name))]
        return found[:MOST_PLACES_A_LINK]

    def behind(self, links: Iterable[Link]) -> list[Place]:
        """Each under the name that its link gives it."""
        return [place._replace(name=link.text or place.name) for link in links for place in self.of(link.target)]


def _walk(blocks: Iterable[Block], printed: bool = True) -> Iterator[tuple[Block, bool]]:
    for block in blocks:
        yield block, printed
        if isinstance(block, Details):
            yield from _walk(block.blocks, printed and block.printed)


def _filtered(view: str, target: CaseFilter | TwinFilter) -> Place:
    """The page's script reads this address, and writes it in the same way."""
    given = {
        field.name.replace("decider", "system"): plain(value)
        for field in fields(target)
        if (value := getattr(target, field.name)) != field.default
    }
    return Place(f"The {view}", f"{view}?{urlencode(given, quote_via=quote)}", printed=False)
