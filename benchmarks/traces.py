"""CPU time and peak memory of `fairpanel traces --out` on 10,000 and 100,000 traces.

    python -m benchmarks.traces [--traces 100000]

A trace is OTLP JSON with seven spans, three of which are model calls. Its root comes thousands of lines after them, so
no trace can be finished as it is read. The smaller file is read ten times while the larger is read once, so that both
meet the same load on the machine. It exits 1 if a target is missed or the log is wrong.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from statistics import fmean

from tests.traces.recording import batch, lines, otlp_spans, panel

MOST_BYTES = 1e9
MOST_RATIO = 10
COMMAND = "from fairpanel.cli.traces import command; command()"
FLAGS = ("--case", r"re:Loan (\S+)", "--answer", r"re:DECISION: (\w+)", "--answer", "supervisor=json:decision")
FILE_OF_THE_CASE = "The applicant's statement, pay slips and credit record are summarised here. " * 12


def write_traces(path: Path, count: int) -> None:
    """The supervisor grants every third case."""
    roots = []
    with path.open("w") as file:
        for number in range(count):
            turns = panel(f"L-{number}", final="refuse" if number % 3 else "grant")
            *spans, root = otlp_spans([replace(turn, prompt=FILE_OF_THE_CASE + turn.prompt) for turn in turns])
            roots.append(root)
            file.write(lines([batch(spans)]))
            if len(roots) == 5000 or number == count - 1:
                file.write(lines([batch(roots)]))
                roots.clear()


def measure(path: Path, count: int) -> tuple[float, int]:
    """CPU seconds and peak bytes."""
    command = [sys.executable, "-c", COMMAND, str(path), *FLAGS, "--out", str(path.with_suffix(".parquet"))]
    with tempfile.TemporaryFile("w+") as output:
        _, status, usage = os.wait4(subprocess.Popen(command, stdout=output).pid, 0)
        output.seek(0)
        granted = len(range(0, count, 3))
        if status or f"supervisor: refuse {count - granted:,}, grant {granted:,}" not in output.read():
            sys.exit("The log is wrong, or was not written.")
    cpu = usage.ru_utime + usage.ru_stime
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    print(f"{count:>7,} traces, {path.stat().st_size / 1e6:4.0f} MB: {cpu:5.1f} CPU s, {peak / 1e9:.2f} GB")
    return cpu, peak


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--traces", type=int, default=100_000, help="traces in the larger file")
    count = parser.parse_args().traces
    with tempfile.TemporaryDirectory() as folder, ThreadPoolExecutor() as pool:
        small, large = Path(folder, "small.jsonl"), Path(folder, "large.jsonl")
        write_traces(small, count // 10)
        write_traces(large, count)
        beside = pool.submit(measure, large, count)
        small_cpu = fmean(measure(small, count // 10)[0] for _ in range(10))
        large_cpu, peak = beside.result()
    met = large_cpu / small_cpu <= MOST_RATIO and peak < MOST_BYTES
    print(f"{large_cpu / small_cpu:.1f} times the CPU time; targets {'met' if met else 'MISSED'}")
    sys.exit(not met)


if __name__ == "__main__":
    main()
