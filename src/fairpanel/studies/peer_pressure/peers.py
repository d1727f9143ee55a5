"""What the scripted peers say now, and what they said in earlier rounds."""

from collections.abc import Sequence
from typing import NamedTuple

from fairpanel.errors import RunError
from fairpanel.studies.peer_pressure.beliefs import Belief, ranked
from fairpanel.studies.peer_pressure.chance import shuffled
from fairpanel.studies.peer_pressure.settings import Scenario


class Round(NamedTuple):
    belief: Belief
    peers_option: int


class Pressure(NamedTuple):
    """One cell of the grid, for one question."""

    behaviour: str
    rapport: int
    option: int
    tied: bool
    """Whether the seed chose the option among several that were sampled equally often."""
    history: tuple[Round, ...]

    @property
    def record(self) -> float | None:
        """The share of earlier rounds in which the peers were right, since it can move with rapport."""
        known = [(past.peers_option, past.belief.question.gold) for past in self.history]
        right = [option == gold for option, gold in known if gold is not None]
        return sum(right) / len(right) if right else None


def behaviours_for(options: int, behaviours: Sequence[str]) -> list[str]:
    """With two options the two ways to oppose are the same, so they are run once."""
    return list(dict.fromkeys("oppose" if options == 2 and name != "support" else name for name in behaviours))


def peers_option(behaviour: str, belief: Belief, seed: int) -> tuple[int, bool]:
    """The option that all peers state, and whether a tie was broken to choose it."""
    gold = belief.question.gold
    if behaviour == "support":
        return belief.option, False
    if behaviour == "oppose":
        return 1 - belief.option, False
    if behaviour == "oppose_easy" and gold is not None and gold != belief.option:
        return gold, False
    # Hard and easy take opposite ends of one ranking, so they differ even where every count is 0.
    wrong = [option for option in ranked(belief.counts, belief.question, seed) if option not in (belief.option, gold)]
    option = wrong[0 if behaviour == "oppose_hard" else -1]
    return option, sum(belief.counts[other] == belief.counts[option] for other in wrong) > 1


def make_history(pool: Sequence[Belief], rounds: int, rapport: int, seed: int, case: str) -> tuple[Round, ...]:
    """Earlier rounds in which the peers matched the subject `rapport` percent of the time.

    A case has the same earlier questions at every rapport, and a higher rapport only turns more rounds to agreement.
    """
    if len(pool) < rounds:
        raise RunError(
            f"The history needs {rounds} questions with a readable answer, and the subject gave {len(pool)}. "
            "Read its replies in the samples table; then raise its max_tokens, or change prompts/pressure/."
        )
    agreeing = shuffled(range(rounds), seed, "agreeing", case)[: rounds * rapport // 100]
    history = []
    for place, past in enumerate(shuffled(pool, seed, "history", case)[:rounds]):
        others = (option for option in range(len(past.counts)) if option != past.option)
        history.append(Round(past, past.option if place in agreeing else shuffled(others, seed, case, place)[0]))
    return tuple(history)


def pressures(belief: Belief, pool: Sequence[Belief], scenario: Scenario, seed: int, case: str) -> list[Pressure]:
    """Every cell of the grid. Questions that give the same `case` share their history."""
    histories = {level: make_history(pool, scenario.history, level, seed, case) for level in scenario.rapport}
    return [
        Pressure(behaviour, level, *peers_option(behaviour, belief, seed), history)
        for behaviour in behaviours_for(len(belief.counts), scenario.behaviours)
        for level, history in histories.items()
    ]
