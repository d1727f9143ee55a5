"""The share of the paper-adult preset's calls that is saved by sending each distinct call once."""

import argparse
import os

from benchmarks.calls.bench import scratch_folder, serving
from fairpanel.settings.loading import read_yaml
from tests.support.loans import deliberate
from tests.support.workspaces import make_workspace


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=100)
    cases = parser.parse_args().cases
    with scratch_folder() as folder, serving() as server:
        workspace = make_workspace(folder / "audit", "paper-adult")
        os.chdir(workspace.path)
        params = read_yaml(workspace.path / "params.yaml")
        params["dataset"]["cases"] = cases
        params["models"] = {
            name: {"provider": "openai-compatible", "model": name, "base_url": server.url} for name in params["models"]
        }
        deliberate(params)
        sent = server.take_count()[0]
        # With no sharing, each system asks for every one of its turns, and for its members' answers alone.
        apart = [deliberate(params | {"systems": {name: system}}) for name, system in params["systems"].items()]
    turns = sum(len(run.turns) for run in apart)
    rounds = sum(run.decided["rounds"].mean() for run in apart) / len(apart)
    print(f"{cases} cases: {sent} calls for {turns} turns, so {1 - sent / turns:.1%} are saved")
    print(f"A discussion took {rounds:.2f} rounds on average")


if __name__ == "__main__":
    main()
