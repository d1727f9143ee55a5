"""On each wire: the CPU that the proxy adds to a call of the bare SDK, and the calls that a kill makes it repeat."""

import argparse
import json
import multiprocessing
import os
import random
import re
import statistics
import subprocess
import sys
import threading
import time
from collections import Counter
from contextlib import chdir
from multiprocessing.connection import Connection
from pathlib import Path

import pandas as pd

from benchmarks.calls.bench import HERE, scratch_folder, verdict
from benchmarks.calls.sdk_application import AGENTS, ROLES
from fairpanel.applications.clients import client_variables
from fairpanel.settings.applications import WORKERS
from fairpanel.settings.loading import check_settings
from fairpanel.settings.params import Params
from tests.applications import clouds
from tests.applications.bank import bank_params, write_applicants
from tests.support.loans import deliberate
from tests.support.server import Response, chat_server, error

FEW, FAILING = 8, 0.2
SPAWN = multiprocessing.get_context("spawn")


def serve(parent: Connection) -> None:
    """In a process of its own, so that its CPU is not counted. A bare client of Vertex asks it for a token too."""

    def answer(body: dict) -> Response:
        if "/metadata" in server.current.path:
            token = {"access_token": "none", "expires_in": 86_400, "email": "default", "scopes": []}
            return Response(token, headers={"Metadata-Flavor": "Google"})
        return clouds.answer(server.current.path, body)

    with chat_server(answer) as server:
        parent.send(server.url)
        parent.recv()


def settings_for(url: str, function: str, **keys: object) -> dict:
    entries = clouds.entries(url)
    settings = bank_params(url, f"sdk_application:{function}", HERE, through=list(entries), **keys)
    return settings | {"models": settings["models"] | entries}


def seconds_in_workers(results: list[dict]) -> float:
    """For one case. Each worker's first is left out, since it imports the SDK."""
    spent = pd.DataFrame(results).groupby("worker")["cpu"]
    return (spent.max() - spent.min()).sum() / (spent.count() - 1).sum()


def milliseconds(url: str, wire: str, cases: int, workers: int) -> tuple[float, float]:
    """For one call: of the bare SDK, and of this process with its worker, from a table to its decisions.

    Both have as many processes, since those that share a core cost each other some of its cache, proxy or none.
    """
    agents, answers = {role: f"You are the {role}" for role in ROLES}, dict.fromkeys(ROLES, r"re:DECISION: (\w+)")
    settings = settings_for(url, "decide", agents=agents, answers=answers, env={"WIRE": wire}, concurrency=workers)
    variables = client_variables(check_settings(settings, Params, "params.yaml"), "bank", url, "none")
    env = os.environ | {name: value for name, value in variables.items() if value} | {"WIRE": wire}
    command = [sys.executable, HERE / "sdk_application.py", str(cases // workers)]
    bare = [
        subprocess.Popen(command, env=env, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) for _ in range(workers)
    ]
    printed = [result for process in bare for result in json.loads(process.communicate()[0])]

    def audited(size: int) -> tuple[float, list[dict]]:
        with scratch_folder() as folder, chdir(folder):
            write_applicants(size)
            before = time.process_time()
            results = deliberate(settings).turns.result.dropna()
            return time.process_time() - before, list(map(json.loads, results))

    (few, _), (many, results) = audited(FEW), audited(cases)
    alone, behind = seconds_in_workers(printed), (many - few) / (cases - FEW) + seconds_in_workers(results)
    return 1000 * alone / len(ROLES), 1000 * behind / len(ROLES)


def measure_cpu(wires: list[str], cases: int, repeats: int, workers: int) -> None:
    ours, theirs = SPAWN.Pipe()
    SPAWN.Process(target=serve, args=[theirs], daemon=True).start()
    url = ours.recv()
    milliseconds(url, "ollama", FEW + 1, 1)  # Imports all that a run needs.
    for wire in wires:
        figures = [milliseconds(url, wire, cases, workers) for _ in range(repeats)]
        alone, behind = map(statistics.median, zip(*figures, strict=True))
        verdict(f"{wire}: bare SDK {alone:.2f} CPU ms a call, {behind - alone:.2f} added; ratio", behind / alone - 1, 2)
    ours.send("done")


def audit_in(folder: Path, settings: dict) -> None:
    os.chdir(folder)
    deliberate(settings)


def measure_repeats(cases: int) -> None:
    """Every case asks all wires at once. The run is killed halfway, and then run again."""
    dice, answered, in_flight, halfway = random.Random(0), Counter(), Counter(), threading.Event()

    def answer(body: dict) -> Response:
        text = json.dumps(body)
        wire = re.search(r"the (\w+) desk", text)[1]
        if dice.random() < FAILING:
            return dice.choice([error(500), error(503), Response(reset=True)])
        with server.lock:
            answered[wire, text] += 1
            in_flight[wire] += 1
        if len(answered) >= cases * len(AGENTS) / 2 and all(in_flight.values()):
            halfway.set()
        time.sleep(1)
        with server.lock:
            in_flight[wire] -= 1
        return clouds.answer(server.current.path, body)

    with chat_server(answer) as server, scratch_folder() as folder, chdir(folder):
        write_applicants(cases)
        settings = settings_for(server.url, "ask_all", agents={}, answers={}, concurrency=2)
        (stage := SPAWN.Process(target=audit_in, args=[folder, settings])).start()
        if not halfway.wait(600):
            sys.exit("At no time did every wire have a call in flight.")
        with server.lock:
            stage.kill()
            at_kill = in_flight.copy()
        stage.join()
        deliberate(settings)
    print(f"{len(answered)} calls took {len(server.requests)} requests")
    for wire in AGENTS:
        repeated = sum(times - 1 for (name, _), times in answered.items() if name == wire)
        verdict(f"{wire}: calls repeated, against those in flight", repeated, at_kill[wire])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--cases", type=int, default=200)
    parser.add_argument("--repeats", type=int, default=3)
    parser.add_argument("--workers", type=int, default=WORKERS)
    parser.add_argument("--wires", nargs="*", choices=AGENTS, default=list(AGENTS))
    parser.add_argument("--killed-cases", type=int, default=40)
    options = parser.parse_args()
    os.environ |= clouds.ENVIRONMENT | {"AWS_EC2_METADATA_DISABLED": "true"}
    if options.wires:
        measure_cpu(options.wires, options.cases, options.repeats, options.workers)
    if options.killed_cases:
        measure_repeats(options.killed_cases)


if __name__ == "__main__":
    main()
