"""CPU for each added call: the whole deliberate stage, beside a bare openai SDK loop and Inspect AI."""

import argparse
import statistics
import sys
from collections.abc import Callable

from benchmarks.calls.bench import HERE, IN_FLIGHT, Deliberation, measure, scratch_folder, serving, verdict

Runner = Callable[[int], tuple[float, int]]
"""From a size to the CPU seconds and the calls of one run."""


def milliseconds_for_each_added_call(run: Runner, small: int, large: int) -> float:
    (few_cpu, few), (many_cpu, many) = run(small), run(large)
    return 1000 * (many_cpu - few_cpu) / (many - few)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--inspect-python", help="The python of an environment with inspect-ai and openai.")
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with scratch_folder() as folder, serving() as server:
        deliberation = Deliberation(folder, server)

        def stage(cases: int) -> tuple[float, int]:
            cost, calls, _ = deliberation.run(cases)
            return cost.cpu, calls

        def peer(python: str, name: str) -> Runner:
            def run(calls: int) -> tuple[float, int]:
                cost = measure([python, HERE / "peers.py", name, server.url, str(calls), str(IN_FLIGHT)], folder)
                return cost.cpu, server.take_count()[0]

            return run

        runners = {"deliberate": (stage, 50, 1000), "openai SDK": (peer(sys.executable, "sdk"), 500, 10_000)}
        if options.inspect_python:
            runners["Inspect AI"] = peer(options.inspect_python, "inspect"), 100, 700
        for run, _, _ in runners.values():
            run(10)  # Fills the caches of bytecode and files.
        figures = {name: [] for name in runners}
        for _ in range(options.repeats):
            for name, runner in runners.items():
                figures[name].append(milliseconds_for_each_added_call(*runner))
    medians = {name: statistics.median(values) for name, values in figures.items()}
    for name, values in figures.items():
        print(f"{name}: {medians[name]:.2f} CPU ms a call ({min(values):.2f} to {max(values):.2f})")
    for name, target in (("openai SDK", 2), ("Inspect AI", 0.1)):
        if name in medians:
            verdict(f"deliberate over {name}", medians["deliberate"] / medians[name], target)


if __name__ == "__main__":
    main()
