"""From first request to last reply, with 200 ms of latency and 64 calls in flight. It needs a quiet machine."""

import argparse
import math
import sys

from benchmarks.calls.bench import HERE, IN_FLIGHT, Deliberation, measure, scratch_folder, serving, verdict

LATENCY = 0.2


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--calls", type=int, default=20_000, help="About how many.")
    wanted = parser.parse_args().calls
    with scratch_folder() as folder, serving(LATENCY) as server:
        deliberation = Deliberation(folder, server)
        calls_a_case = deliberation.run(100)[1] / 100
        _, calls, seconds = deliberation.run(math.ceil(wanted / calls_a_case))
        measure([sys.executable, HERE / "peers.py", "sdk", server.url, str(calls), str(IN_FLIGHT)])
        _, sdk_seconds = server.take_count()
    limit = calls * LATENCY / IN_FLIGHT
    print(f"{calls} calls: the limit is {limit:.1f} s, deliberate took {seconds:.1f} s")
    print(f"The bare SDK loop took {sdk_seconds:.1f} s, or {sdk_seconds / limit:.3f} times the limit")
    verdict("deliberate over the limit", seconds / limit, 1.15)


if __name__ == "__main__":
    main()
