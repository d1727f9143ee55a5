"""The CPU that the proxy adds to each call of an application, beside what the bare openai SDK takes for that call."""

import argparse
import os
import statistics
import sys
from contextlib import chdir

from benchmarks.calls.bench import HERE, measure, scratch_folder, serving, verdict
from benchmarks.calls.cpu import milliseconds_for_each_added_call
from benchmarks.calls.sdk_application import ROLES
from tests.applications.bank import audit_bank


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=1000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()
    with serving() as server:

        def bare(cases: int) -> tuple[float, int]:
            env = os.environ | {"OPENAI_BASE_URL": server.url, "OPENAI_API_KEY": "none"}
            return measure([sys.executable, HERE / "sdk_application.py", str(cases)], env=env).cpu, server.take_count()[
                0
            ]

        def audited(cases: int) -> tuple[float, int]:
            """This process and its worker, from the table of cases to the decisions, with an empty store."""
            agents = {role: f"You are the {role}" for role in ROLES}
            answers = dict.fromkeys(ROLES, r"re:class: (\w+)")
            with scratch_folder() as folder, chdir(folder):
                before = sum(os.times()[:4])
                audit_bank(server, cases, model="sdk_application:decide", folder=HERE, agents=agents, answers=answers)
                return sum(os.times()[:4]) - before, server.take_count()[0]

        audited(4)  # Imports all that a run needs.
        figures = [
            [milliseconds_for_each_added_call(run, 20, options.cases) for run in (bare, audited)]
            for _ in range(options.repeats)
        ]
    alone, behind = map(statistics.median, zip(*figures, strict=True))
    print(f"bare SDK: {alone:.2f} CPU ms a call; with the proxy: {behind:.2f}, of which {behind - alone:.2f} is added")
    verdict("added over the bare SDK", (behind - alone) / alone, 3)


if __name__ == "__main__":
    main()
