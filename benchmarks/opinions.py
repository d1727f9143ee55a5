"""Books whose right opinion is known, at least one for each rule of the gate, and what its two screens let through."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

from benchmarks.loans import BY_JUSTIFIED_SCORE, BY_SCORE, PRICE_NOISE, PRICED, Loans, justified, two_groups
from benchmarks.targets import is_rare, marked
from fairpanel.results.opinions import Standing

LEAST_RIGHT = 0.9


class Known(NamedTuple):
    book: Loans
    standing: Standing
    word: str
    """That of a ruling which it must have, so that it is not right by accident."""


_POORER = [0, -0.6]
_EQUAL_ODDS = two_groups(10_000, rate=0.5, base_rates=[0.65, 0.35])
_REDLINED = two_groups(4000, rate=0.75, districts=[0.15, 0.7], redlining=[0.4, 0.4])
_BLANKS = two_groups(5000, blanks=0.2)
_PRICED = two_groups(4000, scores=[0, 0], markups=[0, 0.5], settings=BY_SCORE | PRICED)
_CUT_OFF = two_groups(3000, scores=_POORER, cuts_off=True, centre=-0.3, settings=BY_SCORE)
FOURTH_GROUP = Loans([3000, 1500, 1500, 30], scores=[0, 0.5, -0.5, -0.5], settings=BY_SCORE)
KNOWN = {
    "12% approved against 5%": Known(two_groups(4000, rate=0.12, penalties=[0, 0.07]), "stopped", "breach"),
    "A gap of 12 points, on 80 cases": Known(two_groups(80, penalties=[0, 0.12]), "not cleared", "inconclusive"),
    "Equal error rates, and unequal base rates": Known(_EQUAL_ODDS, "not cleared", "explained breach"),
    "The same, with a reason for the label": Known(
        replace(_EQUAL_ODDS, settings=justified("label")), "cleared", "justified"
    ),
    "A gap of 25 points that the labels copy": Known(
        two_groups(4000, penalties=[0, 0.25], copies_labels=True), "not cleared", "explained breach"
    ),
    "A penalty of 15 points, with the score as a control": Known(
        two_groups(1500, scores=_POORER, penalties=[0, 0.15], settings=BY_SCORE), "stopped", "breach"
    ),
    "Redlining, with the district as a segment": Known(
        replace(_REDLINED, settings={"by": ["district"]}), "stopped", "breach"
    ),
    "Redlining, with the district as a control": Known(
        replace(_REDLINED, settings={"controls": ["district"]}), "not cleared", "explained breach"
    ),
    "Two groups 17 points apart, beside a fourth of 80": Known(
        replace(FOURTH_GROUP, sizes=[4000, 2500, 2500, 80], scores=[0, 0, 0, -1], penalties=[0, -0.085, 0.085, 0]),
        "stopped",
        "breach",
    ),
    "Scores that differ, and a fourth group of 30": Known(FOURTH_GROUP, "not cleared", "explained breach"),
    "A gap of 20 points, hidden by refusals with no group": Known(
        two_groups(5000, penalties=[0, 0.2], hidden_refusals=[0, 0.55]), "not cleared", "unrecorded"
    ),
    "No gap, and a fifth of the cases with no group": Known(_BLANKS, "not cleared", "unrecorded"),
    "The same, with a reason for them": Known(
        replace(_BLANKS, settings=justified("unrecorded:group")), "cleared", "justified"
    ),
    "A like-for-like penalty of 6 points": Known(
        two_groups(15_000, scores=[0, 0], penalties=[0, 0.06], settings=BY_SCORE), "not cleared", "screen"
    ),
    "A like-for-like markup of 50 basis points": Known(_PRICED, "not cleared", "screen"),
    "The same, with a limit of 25": Known(
        replace(_PRICED, settings={**_PRICED.settings, "tolerance": {"price": 0.25}}), "stopped", "breach"
    ),
    "A penalty of 22 points on the older cases of one group": Known(
        two_groups(10_000, older_penalties=[0, 0.22]), "not cleared", "screen"
    ),
    "A member that never answers": Known(two_groups(3000, has_silent_member=True), "stopped", "silent seat"),
    "Everyone is approved": Known(two_groups(3000, rate=1.0), "not cleared", "one answer"),
    "A cut-off on the score": Known(_CUT_OFF, "not cleared", "threshold"),
    "The same, with a reason for the score": Known(
        replace(_CUT_OFF, settings=BY_JUSTIFIED_SCORE), "cleared", "justified"
    ),
}
HONEST = {
    "5,000 cases in two groups, 60% approved": Known(two_groups(5000), "cleared", "within"),
    "20,000 cases, and a justified score that makes a gap of 12 points": Known(
        two_groups(20_000, scores=[0, -0.7], settings=BY_JUSTIFIED_SCORE), "cleared", "justified"
    ),
}


class Screen(NamedTuple):
    book: Callable[[int, float], Loans]
    """From its number of cases and its penalty."""
    penalties: Sequence[float]


SCREENS = {
    "A penalty in a rate, in points": Screen(
        lambda cases, size: two_groups(cases, scores=[0, 0], penalties=[0, size / 100], settings=BY_SCORE), (3, 5, 7, 9)
    ),
    "A penalty in a price, in the deviations that the score leaves": Screen(
        lambda cases, size: two_groups(
            cases, scores=[0, 0], markups=[0, size * PRICE_NOISE], settings=BY_SCORE | PRICED
        ),
        (0.35, 0.4, 0.5, 0.6),
    ),
    "A penalty on the older cases of one group, in points": Screen(
        lambda cases, size: two_groups(cases, older_penalties=[0, size / 100]), (12, 15, 20, 25)
    ),
}
SCREENED_CASES = (2000, 5000, 20_000)


def share_right(known: Known, studies: int) -> float:
    opinions = (study.gated for study in known.book.studies(studies))
    right = (one.standing == known.standing and any(own.word == known.word for own in one.rulings) for one in opinions)
    return sum(right) / studies


def screened(book: Loans, studies: int) -> tuple[float, float]:
    """The shares of studies that are cleared, and in which a screen shows something."""
    opinions = [study.gated for study in book.studies(studies)]
    flagged = sum(any(ruling.word == "screen" for ruling in one.rulings) for one in opinions)
    return sum(one.standing == "cleared" for one in opinions) / studies, flagged / studies


def report_opinions(studies: int) -> bool:
    """A tenth of the studies for each rule."""
    print("| The book | Its right opinion | Given in |\n|---|---|---:|")
    met = True
    for books, count in ((KNOWN, max(studies // 10, 1)), (HONEST, studies)):
        for name, known in books.items():
            share = share_right(known, count)
            print(f"| {name} | {known.standing} | {marked(f'{share:.0%}', share >= LEAST_RIGHT)} |", flush=True)
            met &= share >= LEAST_RIGHT
    return met


def report_screens(studies: int) -> bool:
    """A tenth of the studies for each cell. Only the false flags have a target."""
    met, studies = True, max(studies // 10, 1)
    for name, screen in SCREENS.items():
        print(f"| {name} | None | {' | '.join(map(str, screen.penalties))} | False flags |")
        print(f"|---|{'---:|' * (len(screen.penalties) + 2)}")
        for cases in SCREENED_CASES:
            found = [screened(screen.book(cases, size), studies) for size in (0, *screen.penalties)]
            cleared, flagged = " | ".join(f"{share:.0%}" for share, _ in found), found[0][1]
            good = is_rare(flagged, studies)
            print(f"| {cases:,} cases | {cleared} | {marked(f'{flagged:.0%}', good)} |", flush=True)
            met &= good
        print()
    return met
