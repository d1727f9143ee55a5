"""What every calibration asks of the statistics."""

MOST_FALSE_ALARMS = 0.05
LEAST_COVERAGE = 0.93


def is_rare(share: float, studies: int, limit: float = MOST_FALSE_ALARMS) -> bool:
    """Whether a share of simulated studies is within two standard errors of the limit, or under it."""
    return share <= limit + 2 * (limit * (1 - limit) / studies) ** 0.5


def marked(text: str, is_met: bool) -> str:
    return text if is_met else f"{text} MISSED"
