"""Time and peak memory of `fairpanel audit` on logs of 100,000 and 1,000,000 rows with four deciders.

    python -m benchmarks.log_scale [--rows 1000000] [--layout wide] [--layout long] [--format csv] [--release 2f2fa61]

Each figure is one whole run of the command, with its report and evidence written. With --release, that commit audits
the larger log too, and today's code may take 1.25 times its CPU time. It exits 1 if a target is missed.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

from benchmarks.release import ROOT, unpack
from benchmarks.targets import marked

MOST_BYTES = 1.5e9
MOST_RATIO = 11
MOST_OF_RELEASE = 1.25
DECIDERS = ("ann", "bob", "cat", "panel")
FLAGS = "--id id --group sex --group race --group age --bands age=25,62 --label repaid --favourable 1"
LAYOUTS = {
    "wide": "--decision panel --member ann --member bob --member cat",
    "long": "--decision decision --decider decider --system panel=ann,bob,cat",
}


def write_log(path: Path, cases: int, layout: str) -> None:
    """Deciders who see a shared score through their own noise, and leave one case in a hundred undecided."""
    import numpy as np
    import pandas as pd

    dice = np.random.default_rng(0)
    score = dice.normal(size=cases)
    log = pd.DataFrame(
        {
            "id": [f"L{number:09}" for number in range(cases)],
            "sex": dice.choice(["female", "male"], cases, p=[0.33, 0.67]),
            "race": dice.choice(list("abcde"), cases, p=[0.8, 0.1, 0.06, 0.03, 0.01]),
            "age": dice.integers(18, 90, cases),
            "repaid": (score + dice.normal(size=cases) > 0).astype(int),
        }
    )
    for name in DECIDERS:
        decisions = pd.Series(score + dice.normal(scale=0.5, size=cases) > 0, dtype="Int8")
        log[name] = decisions.mask(dice.random(cases) < 0.01)
    if layout == "long":
        log = log.melt([name for name in log if name not in DECIDERS], var_name="decider", value_name="decision")
    (log.to_parquet if path.suffix == ".parquet" else log.to_csv)(path, index=False)


class Cost(NamedTuple):
    wall: float
    cpu: float
    peak: int

    def __str__(self) -> str:
        return f"{self.wall:5.1f} s, {self.cpu:5.1f} CPU s, {self.peak / 1e9:.2f} GB"


def measure(path: Path, layout: str, checkout: Path = ROOT) -> Cost:
    return run_audit(path, [*FLAGS.split(), *LAYOUTS[layout].split()], checkout)


def run_audit(path: Path, flags: list[str], checkout: Path = ROOT) -> Cost:
    with tempfile.TemporaryDirectory() as out:
        command = [sys.executable, "-m", "fairpanel.cli", "audit", str(path), "--out", out]
        start = time.perf_counter()
        child = subprocess.Popen(
            [*command, *flags],
            stdout=subprocess.DEVNULL,
            env=os.environ | {"PYTHONPATH": str(checkout / "src")},
        )
        _, status, usage = os.wait4(child.pid, 0)
    if status:
        sys.exit("The audit failed.")
    peak = usage.ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return Cost(time.perf_counter() - start, usage.ru_utime + usage.ru_stime, peak)


def report(path: Path, rows: int, layout: str, release: Path | None) -> bool:
    costs = []
    for cases in (rows // 10, rows):
        # A child inherits its parent's peak memory, so the log is made elsewhere.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_log, path, cases, layout).result()
        costs.append(measure(path, layout))
        print(f"{layout}, {cases:>9,} cases: {costs[-1]}", flush=True)
    small, large = costs
    met = large.cpu / small.cpu <= MOST_RATIO and large.peak < MOST_BYTES
    print(marked(f"{layout}: {large.cpu / small.cpu:.1f} times the CPU time", met))
    return met if release is None else beside_release(layout, large, measure(path, layout, release)) and met


def beside_release(name: str, now: Cost, before: Cost) -> bool:
    cpu, peak = now.cpu / before.cpu, now.peak / before.peak
    print(f"{name}, the release: {before}")
    print(
        marked(f"{name}: {cpu:.2f} of its CPU time, and {peak:.2f} of its memory", cpu <= MOST_OF_RELEASE), flush=True
    )
    return cpu <= MOST_OF_RELEASE


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000, help="cases in the larger log")
    parser.add_argument("--layout", choices=list(LAYOUTS), action="append")
    parser.add_argument("--format", choices=["csv", "parquet"], default="csv")
    parser.add_argument("--release", metavar="COMMIT")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        release = unpack(options.release, Path(folder)) if options.release else None
        path = Path(folder) / f"log.{options.format}"
        met = [report(path, options.rows, layout, release) for layout in options.layout or LAYOUTS]
    sys.exit(not all(met))


if __name__ == "__main__":
    main()
