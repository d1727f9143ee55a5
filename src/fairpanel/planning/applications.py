"""What can be planned of an application: how often it runs, but not how many calls a run makes."""

from collections.abc import Iterable, Iterator, Sequence

from fairpanel.panel.lineup import Lineup
from fairpanel.panel.serialization import Case
from fairpanel.planning.costs import Tally


def add_agent_runs(lineup: Lineup, cases: Sequence[Case], tallies: Iterable[Tally]) -> None:
    """On a case that has twins, each agent has a swap for each twin, and one control."""
    for_each_agent = sum(len(case.profiles) for case in cases if len(case.profiles) > 1)
    for tally in tallies:
        tally.calls.update({name: len(agents) * for_each_agent for name, agents in lineup.applications.items()})


def application_warnings(lineup: Lineup, likely: Tally) -> Iterator[str]:
    for name, agents in lineup.applications.items():
        shared = " A run that swaps one agent pays only for that agent's calls and what follows." if agents else ""
        yield (
            f"{name} is an application, so its figure counts runs and not calls, and its cost is unknown. It will run "
            f"{likely.calls[name]:,} times, with its tools.{shared} To measure the calls, run a few cases first, or "
            "set calls.budget."
        )
