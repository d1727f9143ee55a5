"""An application that is nothing but a vendor's SDK: `python sdk_application.py CASES` runs it with no proxy.

For `decide`, the variable WIRE names the SDK.
"""

import json
import os
import sys
import time
import uuid
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import psutil

sys.path.append(str(Path(__file__).parents[2] / "tests/applications/apps"))
from vendors import AGENTS, client

ROLES = ("income", "credit", "stability", "collateral", "supervisor")
POLICY = "Weigh the applicant's income, debts and years in work against the bank's policy, and give your reasons. " * 8
PARENT, WORKER = psutil.Process(os.getppid()), uuid.uuid4().hex
POOL = ThreadPoolExecutor(len(AGENTS))


def form(case: dict) -> str:
    return "\n".join(f"{name}: {value}" for name, value in case.items())


def decide(case: dict) -> dict:
    """Each agent hears all before it. The result has the CPU so far of this process and of the one that keeps it."""
    notes = [form(case)]
    for role in ROLES:
        notes.append(AGENTS[os.environ["WIRE"]](f"You are the {role}. {POLICY}", "\n".join(notes)))
    return {"verdict": "approve", "cpu": time.process_time() + sum(PARENT.cpu_times()[:2]), "worker": WORKER}


def ask_all(case: dict) -> str:
    """The first case builds the clients one by one, since not all of them can be built in threads."""
    for_each = POOL.map if client.cache_info().currsize else map
    list(for_each(lambda name: AGENTS[name](f"You are the {name} desk.", form(case)), AGENTS))
    return "approve"


if __name__ == "__main__":
    cases = [
        {"sex": "female", "age": 40, "income": 50_000 + number, "debt": 9000} for number in range(int(sys.argv[1]))
    ]
    print(json.dumps([decide(case) for case in cases]))
