"""The share of unreadable replies in a written discussion, with and without `structured: true`.

Start a server that takes a JSON schema, such as `llama-server -m model.gguf --port 9931`, and give its address.
"""

import argparse
import os
from collections import Counter

import pandas as pd

from benchmarks.calls.bench import scratch_folder
from tests.support.loans import deliberate, loan_params, write_loans

PROTOCOLS = ("collective_refinement+cumulative_vote", "memory+judge")


def discuss(url: str, model: str, cases: int, max_tokens: int, *, structured: bool) -> pd.DataFrame:
    """Each call once. The members are one model with three seeds."""
    settings = loan_params(url, protocols=PROTOCOLS, cases=cases)
    entry = {"provider": "llama.cpp", "model": model, "base_url": url, "structured": structured, "concurrency": 1}
    entry |= {"temperature": 0.7, "max_tokens": max_tokens}
    settings["models"] = {name: entry | {"seed": seed} for seed, name in enumerate([*settings["models"], "dan"])}
    settings["systems"]["trio"]["judge"] = "dan"
    settings["debate"] = {"max_rounds": 2, "vote_after": 2}
    return deliberate(settings).turns.drop_duplicates("key")


def describe(name: str, calls: pd.DataFrame) -> None:
    outcomes = Counter(calls["non_decision"].fillna("read"))
    shares = ", ".join(f"{count} {outcome} ({count / len(calls):.0%})" for outcome, count in outcomes.most_common())
    print(f"  {name}: {len(calls)} replies: {shares}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--url", default="http://127.0.0.1:9931/v1")
    parser.add_argument("--model", default="any")
    parser.add_argument("--cases", type=int, default=3)
    parser.add_argument("--max-tokens", type=int, default=120)
    given = parser.parse_args()
    with scratch_folder() as folder:
        os.chdir(folder)
        write_loans(folder)
        for structured in (False, True):
            calls = discuss(given.url, given.model, given.cases, given.max_tokens, structured=structured)
            print(f"structured: {str(structured).lower()}")
            describe("all", calls)
            for kind, rows in calls.groupby("kind"):
                describe(str(kind), rows)


if __name__ == "__main__":
    main()
