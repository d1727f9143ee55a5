"""The lists of the fair-lending review, by their names in audit.json, for code that treats them alike."""

from collections.abc import Mapping, Sequence

from fairpanel.results.records import Amount, AmountEmergence, Emergence, Gap, Review


def with_limits(review: Review) -> dict[str, Sequence[Gap | Amount]]:
    return {
        "controlled": review["controlled"],
        "amounts": review["amounts"],
        "controlled_amounts": review["controlled_amounts"],
        "segments": review["segments"],
        "controlled_segments": review["controlled_segments"],
        "segment_amounts": review["segment_amounts"],
        "controlled_segment_amounts": review["controlled_segment_amounts"],
    }


def limited(review: Review) -> list[tuple[str, Gap | Amount]]:
    """Each primary record that is held to a limit, with the name of its list."""
    lists = with_limits(review).items()
    return [(source, one) for source, records in lists for one in records if one.get("primary", True)]


def excesses(review: Review) -> list[tuple[str, Emergence | AmountEmergence]]:
    """Each primary test of emergence, with the name of its list."""
    lists: dict[str, Sequence[Emergence | AmountEmergence]] = {
        "controlled_emergence": review["controlled_emergence"],
        "amount_emergence": review["amount_emergence"],
    }
    return [(source, one) for source, tests in lists.items() for one in tests if not one["exploratory"]]


def is_adjusted(source: str, record: Mapping[str, object]) -> bool:
    return source.startswith("controlled") or bool(record.get("controlled"))
