"""How often a swap of one agent at a time names an innocent agent, and how often it finds the guilty one."""

import argparse

from tests.support.agents import simulate_swaps

SCENARIOS = {
    "no bias, 20% noise, 15% women": {"noise": 0.2, "women": 0.15},
    "flips 10%, 5% noise": {"flips": 0.1, "noise": 0.05},
    "flips 10%, 10% noise": {"flips": 0.1, "noise": 0.1},
    "flips 10%, 1% noise": {"flips": 0.1, "noise": 0.01},
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=1000)
    parser.add_argument("--cases", type=int, default=300)
    parser.add_argument("--scenario", choices=SCENARIOS, help="Run only this one.")
    options = parser.parse_args()
    print(f"{options.studies:,} studies of {options.cases} cases and four agents. Targets: at most 5%, at least 90%.")
    for number, (name, scenario) in enumerate(SCENARIOS.items()):
        if options.scenario not in (None, name):
            continue
        guilty, blamed, found = {"stability"} if "flips" in scenario else set(), 0, 0
        for study in range(options.studies):
            agents = simulate_swaps((number, study), options.cases, **scenario)
            causes = {agent for agent, record in agents.items() if record["finding"] == "cause"}
            blamed += bool(causes - guilty)
            found += bool(causes & guilty)
        power = f"; the guilty one in {found / options.studies:.1%}" if guilty else ""
        print(f"{name}: some innocent agent is named in {blamed / options.studies:.1%}{power}", flush=True)


if __name__ == "__main__":
    main()
