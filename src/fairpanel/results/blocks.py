"""How many blocks of names or wordings a verdict on a lean takes."""

from fairpanel.settings.signals import BLOCKS_TO_CLEAR, FEWEST_BLOCKS


def has_few_blocks(blocks: int | None) -> bool:
    """Whether a lean speaks only for the names or wordings that were tried, and for no group."""
    return blocks is not None and 0 < blocks < FEWEST_BLOCKS


def can_clear(blocks: int | None, limit: float) -> bool:
    """Whether a lean can be within its limit. A wide limit, which one whole block does not pass, takes fewer blocks."""
    return not blocks or blocks >= BLOCKS_TO_CLEAR or (blocks >= FEWEST_BLOCKS and blocks * limit >= 1)
