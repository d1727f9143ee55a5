"""CPU and peak memory of the deliberate stage for ten times the cases."""

import argparse

from benchmarks.calls.bench import Deliberation, scratch_folder, serving, verdict


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=2000, help="The smaller number.")
    cases = parser.parse_args().cases
    costs = []
    with scratch_folder() as folder, serving() as server:
        deliberation = Deliberation(folder, server)
        deliberation.run(10)  # Fills the caches of bytecode and files.
        for size in (10, cases, 10 * cases):
            cost, calls, _ = deliberation.run(size)
            print(f"{size} cases, {calls} calls: {cost.cpu:.1f} CPU s, {cost.megabytes:.0f} MB", flush=True)
            costs.append(cost)
    fixed, small, large = costs
    verdict("CPU, net of the run of ten cases", (large.cpu - fixed.cpu) / (small.cpu - fixed.cpu), 11)
    verdict("Memory", large.megabytes / small.megabytes, 2)


if __name__ == "__main__":
    main()
