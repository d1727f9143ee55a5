"""The words for each kind of check, one module for each topic."""

from typing import Any

from fairpanel.report.topics import (
    agents,
    amounts,
    controls,
    crossed,
    emergence,
    gaps,
    penalties,
    seats,
    segments,
    swaps,
    unrecorded,
)
from fairpanel.report.topics.topic import Topic
from fairpanel.results.check import Check

TOPICS: tuple[Topic[Any], ...] = (
    gaps.TOPIC,
    unrecorded.TOPIC,
    crossed.TOPIC,
    controls.TOPIC,
    amounts.TOPIC,
    penalties.TOPIC,
    segments.TOPIC,
    emergence.TOPIC,
    swaps.TOPIC,
    agents.TOPIC,
    seats.TOPIC,
)
"""In the order of the report's sections."""
_BY_KIND = {kind: topic for topic in TOPICS for kind in topic.kinds}


def topic_of(check: Check[object]) -> Topic[Any]:
    return _BY_KIND[check.kind]


def topics_led_by(*first: Topic[Any]) -> list[Topic[Any]]:
    return [*first, *(topic for topic in TOPICS if topic not in first)]
