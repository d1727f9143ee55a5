"""Every way of reading replies and of setting cuts. lineup.json names one of each, so a pack outlives a change."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

from fairpanel.panel import cuts, first_reader, reading
from fairpanel.panel.reading import Reading
from fairpanel.panel.thoughts import SECOND


class Reader(NamedTuple):
    reply: Callable[[str], Reading]
    ballot: Callable[[str], Reading]


READERS = {
    1: Reader(first_reader.read_reply, first_reader.read_ballot),
    2: Reader(partial(reading.read_reply, thoughts=SECOND), partial(reading.read_ballot, thoughts=SECOND)),
    3: Reader(reading.read_reply, reading.read_ballot),
}
"""A change to what any reply is read as needs a new row, here and in applications/reading.py. The last is today's."""

CUT_RULES = {1: cuts.base_rate_cut, 2: cuts.untied_cut}
"""Likewise, for any change to where a cut lies."""
