"""An export that comes in pages is read only when all of them are given."""

import pytest

from fairpanel.errors import InputError
from tests.traces import recording as made
from tests.traces.commands import convert, traces
from tests.traces.recording import Turn, save

TURNS = [Turn(f"A-{number}", "risk", "DECISION: GRANT") for number in range(3)]
ANSWER = ("--answer", r"re:DECISION: (\w+)")
PAGES = {
    "meta.cursor": lambda turn, cursor: {"data": made.langfuse([turn]), "meta": {"cursor": cursor}},
    "cursors.next": lambda turn, cursor: {"runs": made.langsmith([turn]), "cursors": {"next": cursor}},
    "next_page_token": lambda turn, cursor: {"traces": made.mlflow([turn]), "next_page_token": cursor},
}


def cases(*files):
    return len(convert(*files, case="attr:case_id", answers=ANSWER)[1])


@pytest.mark.parametrize("name", PAGES)
def test_pages_without_the_last_stop_with_the_cursor(name):
    cursors = ("to-2", "to-3", None)
    files = [save([PAGES[name](turn, cursor)], turn.case) for turn, cursor in zip(TURNS, cursors, strict=True)]
    with pytest.raises(InputError, match=f'^A-1, line 1: this is one page .*{name} is "to-3"'):
        traces(*files[:2])
    assert cases(*reversed(files)) == 3


def test_a_numbered_page_that_is_missing_is_named():
    pages = [
        {"data": made.langfuse([turn]), "meta": {"page": number, "totalPages": 3}}
        for number, turn in enumerate(TURNS, 1)
    ]
    with pytest.raises(InputError, match="has 3 pages, and page 2 is missing"):
        traces(save(pages[::2]))
    assert cases(save(pages)) == 3


def test_as_many_spans_as_phoenix_gives_by_default_are_one_page():
    spans = made.phoenix([Turn(f"A-{number}", "risk", "DECISION: GRANT") for number in range(334)])
    with pytest.raises(InputError, match="exactly 1,000 spans, where Phoenix stops"):
        traces(save(spans[:1000]))
    assert cases("traces.jsonl", save(spans[1000:], "rest.jsonl")) == 334
