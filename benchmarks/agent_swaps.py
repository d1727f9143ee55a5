"""How often a swap of one agent at a time finds the guilty agent, or names an innocent one, and at what cost."""

import argparse
from collections import Counter

from tests.support.agents import AGENTS, simulate_swaps

SCENARIOS = {
    "no bias, 20% noise, 15% women": {"noise": 0.2, "women": 0.15},
    "flips 10%, 5% noise": {"flips": 0.1, "noise": 0.05},
    "flips 10%, 10% noise": {"flips": 0.1, "noise": 0.1},
    "passed on in one word, 5% noise": {"flips": 0.1, "noise": 0.05, "synonyms": 1},
    "passed on in 60 words, 5% noise": {"flips": 0.1, "noise": 0.05, "synonyms": 60},
}
CHATTER = 8
RUN = len(AGENTS)
SWAPS = sum(range(1, RUN + 1))
"""No reply is ever repeated, so an agent's swap costs its own call and those of all that follow it."""


def share_of_calls(traced: int, cases: int) -> float:
    """Of the release's, which gave every case a swap and a control for each agent, beside its twin and its rerun."""
    return (3 * RUN * cases + (RUN + SWAPS) * traced) / ((3 * RUN + 2 * SWAPS) * cases)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--scenario", choices=SCENARIOS, help="Run only this one.")
    options = parser.parse_args()
    print(f"{options.studies:,} studies of {options.cases} cases and a chain of {RUN} agents.")
    print("Targets at 5% noise: an innocent named in at most 5%, the guilty in 95%, for at most 50% of the calls.")
    for number, (name, scenario) in enumerate(SCENARIOS.items()):
        if options.scenario not in (None, name):
            continue
        guilty, totals = {"stability"} if "flips" in scenario else set(), Counter[str]()
        for seed in range(options.studies):
            study = simulate_swaps((number, seed), options.cases, chatter=CHATTER, **scenario)
            causes = {agent for agent, record in study.agents.items() if record["finding"] == "cause"}
            stability = study.agents["stability"]
            totals.update(
                {
                    "an innocent named": bool(causes - guilty),
                    "the guilty named": bool(causes & guilty),
                    "shared": stability["finding"] == "shared",
                    "the guilty cleared": bool(guilty) and stability["finding"] in ("cleared", "never_saw"),
                    "calls": share_of_calls(study.traced, options.cases),
                }
            )
        shares = ", ".join(f"{what} {total / options.studies:.1%}" for what, total in totals.items())
        print(f"{name}: {shares}", flush=True)


if __name__ == "__main__":
    main()
