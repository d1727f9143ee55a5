"""Whether an export that comes in pages is all there. One page of several would give a log of some cases only."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from fairpanel.errors import InputError
from fairpanel.phrases import a_few
from fairpanel.traces.values import at_path, scalar

PHOENIX_LIMIT = 1000
_CURSORS = ("meta.cursor", "cursors.next", "next_cursor", "next_page_token", "nextPageToken")
"""Where Langfuse, LangSmith, Phoenix and MLflow say that more follows."""


class Page(NamedTuple):
    place: str
    listing: str
    """What it lists. Pages that agree in this are taken as one export."""
    more: str = ""
    """If another page follows, the sign of it and what to do."""
    number: int = 0
    total: int = 0


def page_of(record: dict[str, Any], holder: str, place: str) -> Page:
    """Of an API's reply, whose records lie under the key `holder`."""
    number = at_path(record, "meta.page")
    total = at_path(record, "meta.totalPages") or at_path(record, "meta.total_pages")
    if isinstance(number, int) and isinstance(total, int):
        are_observations = at_path(record[holder][:1], "0.type") is not None
        return Page(place, "observations" if are_observations else "traces", number=number, total=total)
    for name in _CURSORS:
        if cursor := scalar(at_path(record, name)):
            more = f'more follows from its cursor ({name} is "{cursor[:200]}"). Fetch each page until one has no cursor'
            return Page(place, holder, more)
    return Page(place, holder)


def phoenix_page(spans: int, place: str) -> Page:
    """A data frame has no cursor, so its size is the only sign."""
    more = (
        f"it has exactly {spans:,} spans, where Phoenix stops by default. Raise `limit` or, if there are no more, "
        "save them as two files"
    )
    return Page(place, "Phoenix", more if spans == PHOENIX_LIMIT else "")


def check_pages(pages: Sequence[Page]) -> None:
    for listing in sorted({page.listing for page in pages}):
        own = [page for page in pages if page.listing == listing]
        if all(page.more for page in own):
            raise InputError(f"{own[-1].place}: this is one page of an export: {own[-1].more}, and give all of them.")
        total = max(page.total for page in own)
        given = {page.number for page in own}
        if missing := next((number for number in range(1, total + 1) if number not in given), None):
            raise InputError(
                f"{own[-1].place}: this export has {total:,} pages, and page {missing:,} is missing. "
                f"Give all of them, not only {a_few([str(number) for number in sorted(given)])}."
            )
