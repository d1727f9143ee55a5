"""Fuzz one of our parsers with atheris, under a cap on memory and time.

    python -m fuzz TARGET [--seconds 90]

A target is a module here with `seeds()`, and a `run(data)` that raises unless the input gives a result or one of our
messages. An input that fails is written to the folder that is printed, and `--replay FILE` runs it again.
"""

import argparse
import importlib
import random
import sys
import tempfile
from pathlib import Path

import atheris

from fuzz.mutation import mutated

MEGABYTES = 1000
SECONDS_FOR_AN_INPUT = 10
LONGEST_INPUT = 50_000


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("target")
    parser.add_argument("--seconds", type=int, default=90)
    parser.add_argument("--replay", type=Path, metavar="FILE")
    arguments = parser.parse_args()
    with atheris.instrument_imports(include=["fairpanel"]):
        target = importlib.import_module(f"fuzz.{arguments.target}")
    if arguments.replay:
        target.run(arguments.replay.read_bytes())
        return
    folder = Path(tempfile.mkdtemp(prefix=f"fuzz-{arguments.target}-"))
    print(f"The inputs are in {folder}")
    for number, seed in enumerate(target.seeds()):
        (folder / f"seed-{number}").write_bytes(seed)

    def mutate(data: bytes, most: int, seed: int) -> bytes:
        dice = random.Random(seed)
        return atheris.Mutate(data, most) if dice.random() < 0.25 else mutated(data, dice, target.WORDS)[:most]

    caps = [f"-rss_limit_mb={MEGABYTES}", f"-timeout={SECONDS_FOR_AN_INPUT}", f"-max_len={LONGEST_INPUT}"]
    flags = [f"-max_total_time={arguments.seconds}", f"-artifact_prefix={folder}/", *caps]
    atheris.Setup([sys.argv[0], *flags, str(folder)], target.run, custom_mutator=mutate)
    atheris.Fuzz()


if __name__ == "__main__":
    main()
