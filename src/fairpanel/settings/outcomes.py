"""Ordered outcomes, such as approve, refer and deny. A workspace and a log declare them alike."""

from typing import Annotated

from pydantic import AfterValidator, BeforeValidator

from fairpanel.settings.base import Text, problem
from fairpanel.settings.declaring import parts

MOST_OUTCOMES = 10


def _listed(given: object) -> object:
    if isinstance(given, set | frozenset):
        raise problem("a set has no order. Give a list, the best outcome first.")
    return parts(given) if isinstance(given, str) else given


def _ordered(outcomes: tuple[str, ...]) -> tuple[str, ...]:
    outcomes = tuple(map(str.strip, outcomes))
    example = "the best first, such as approve, refer, deny"
    if len(outcomes) == 1 or not all(outcomes):
        raise problem(f"this needs two outcomes or more, and none that is empty. List them all, {example}.")
    if len(outcomes) > MOST_OUTCOMES:
        raise problem(f"{len(outcomes)} outcomes are more than {MOST_OUTCOMES}. Audit a score as an amount.")
    keys = [outcome.casefold() for outcome in outcomes]
    for outcome in outcomes:
        if keys.count(outcome.casefold()) > 1:
            raise problem(f'"{outcome}" is listed twice. List each outcome once, {example}.')
    return outcomes


OrderedOutcomes = Annotated[tuple[Text, ...], BeforeValidator(_listed), AfterValidator(_ordered)]
