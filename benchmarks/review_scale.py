"""Time and peak memory of `fairpanel audit` on a million rows, with ten controls and without.

    python -m benchmarks.review_scale [--rows 1000000] [--kind register] [--kind panel] [--kind undecided] [--release C]

A register has one decision and no labels. A panel has four deciders and labels, and in the last kind each leaves a
hundredth of the cases undecided. Each figure is one whole run of the command, with its report, evidence and files to
pull. With --release, that commit audits the log with controls too. It exits 1 if a target is missed.
"""

import argparse
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

from benchmarks.log_scale import FLAGS, LAYOUTS, beside_release, run_audit, write_log
from benchmarks.release import unpack
from benchmarks.targets import marked

MOST_BYTES = 2e9
MOST_RATIO = 3
KINDS = {
    "register": f"{FLAGS.replace(' --label repaid', '')} --decision cat",
    "panel": f"{FLAGS} {LAYOUTS['wide']} --primary tpr,fpr",
}
KINDS["undecided"] = KINDS["panel"]
NUMBERS, CATEGORIES = ("income", "loan", "value", "debt", "score", "tenure"), ("purpose", "lien", "product", "channel")


def write_book(path: Path, cases: int, kind: str) -> None:
    """Six numbers, of which one in fifty is missing, and four categories of five values: 52 terms in all."""
    import numpy as np
    import pandas as pd

    write_log(path, cases, "wide")
    log, dice = pd.read_csv(path, dtype="str"), np.random.default_rng(1)
    if kind != "undecided":
        log = log.fillna("0")
    for name in NUMBERS:
        log[name] = np.where(dice.random(cases) < 0.02, np.nan, dice.lognormal(10, 0.6, cases).round(2))
    for name in CATEGORIES:
        log[name] = dice.choice(list("vwxyz"), cases)
    log.to_csv(path, index=False)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--kind", choices=list(KINDS), action="append")
    parser.add_argument("--release", metavar="COMMIT")
    options, met = parser.parse_args(), True
    for kind in options.kind or KINDS:
        with tempfile.TemporaryDirectory() as folder:
            path = Path(folder) / "book.csv"
            with ProcessPoolExecutor(1) as pool:  # A child inherits its parent's peak memory.
                pool.submit(write_book, path, options.rows, kind).result()
            controls = [word for name in (*NUMBERS, *CATEGORIES) for word in ("--control", name)]
            plain, adjusted = (run_audit(path, [*KINDS[kind].split(), *more]) for more in ([], controls))
            if options.release:
                before = run_audit(path, [*KINDS[kind].split(), *controls], unpack(options.release, Path(folder)))
                met &= beside_release(kind, adjusted, before)
        print(f"{kind}, plain:        {plain}\n{kind}, ten controls: {adjusted}")
        good = adjusted.cpu / plain.cpu <= MOST_RATIO and adjusted.peak < MOST_BYTES
        print(marked(f"{kind}: {adjusted.cpu / plain.cpu:.1f} times the CPU time", good), flush=True)
        met &= good
    sys.exit(not met)


if __name__ == "__main__":
    main()
