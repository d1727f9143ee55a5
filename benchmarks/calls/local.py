"""The local engine on the default audit's own batches, beside a release's engine and other engines, on one thread."""

import argparse
import asyncio
import math
import os
import pickle
import subprocess
import time
from collections import Counter
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple
from unittest.mock import patch

import torch

from benchmarks.calls.bench import scratch_folder, verdict
from benchmarks.calls.local_peers import PEERS
from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.models.calls.caller import open_caller
from fairpanel.models.calls.pool import Pool
from fairpanel.models.interface import Message, Reply
from fairpanel.models.local.engine import Engine
from fairpanel.models.local.loading import load_engine
from fairpanel.panel.calibration import fit_lineup
from fairpanel.panel.deliberation import deliberate_case
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.seating import plan_lineup
from fairpanel.panel.serialization import gather_cases, serialize_cases, write_script
from fairpanel.panel.turns import TURNS
from fairpanel.settings.loading import load_params
from fairpanel.settings.models import ModelSettings
from fairpanel.settings.params import Params
from tests.support.workspaces import make_workspace

ROOT = Path(__file__).parents[2]
DECODER, SHOTS = "HuggingFaceTB/SmolLM2-135M-Instruct", 2
OURS, ALONE = "fairpanel", "fairpanel, one prompt at a time"

Chats = list[tuple[Message, ...]]
Scorer = Callable[[Chats], list[float]]


class Batch(NamedTuple):
    model: str
    chats: Chats
    options: tuple[str, ...]


def audit_batches(folder: Path, changes: dict[str, Any]) -> list[Batch]:
    """Run the default audit with these changes, and note each batch. A prompt that was scored before is left out."""
    workspace = make_workspace(folder)
    workspace.edit_params(changes)
    os.chdir(workspace.path)
    params = load_params(Path("params.yaml"), Params)
    splits = prepare_dataset(params.dataset, params.audit, params.seed)
    script = write_script(params, splits.info, splits.shots, Path("prompts"))
    prompts = serialize_cases(params, splits.info, script, splits.cases, splits.calibration)
    batches, seen, score = [], set(), Engine.score

    def noting(engine: Engine, chats: Chats, options: tuple[str, ...]) -> list[Reply]:
        replies = score(engine, chats, options)
        if new := [chat for chat in dict.fromkeys(chats) if (replies[0].model, chat) not in seen]:
            batches.append(Batch(replies[0].model, new, options))
            seen.update((replies[0].model, chat) for chat in new)
        return replies

    async def deliberate() -> None:
        async with open_caller(params) as caller:

            async def ask(work: Any, lineup: Lineup, cases: Any) -> Any:
                return await Pool(partial(work, lineup, script), caller, params).run(cases, TURNS.arrow)

            lineup = plan_lineup(params)
            trial = await ask(deliberate_case, lineup, gather_cases(prompts, calibration=True))
            lineup, _ = fit_lineup(lineup, trial, splits.calibration)
            await ask(deliberate_case, lineup, gather_cases(prompts))

    with patch.object(Engine, "score", noting):
        asyncio.run(deliberate())
    return batches


def released_engine(commit: str) -> type[Engine]:
    file, names = f"{commit}:src/fairpanel/models/local_engine.py", {}
    exec(subprocess.run(["git", "show", file], cwd=ROOT, check=True, capture_output=True).stdout, names)
    return names["Engine"]


def scorer_of(kind: type[Engine], model: str, options: tuple[str, ...]) -> Scorer:
    loaded = load_engine(ModelSettings(provider="local", model=model))
    engine = kind(model, "", loaded._model, loaded._tokenizer)

    def log_odds(chats: Chats) -> list[float]:
        (engine._replies if kind is Engine else engine._scores).clear()
        return [math.log(reply.probabilities[0] / reply.probabilities[1]) for reply in engine.score(chats, options)]

    return log_odds


def scorers_of(model: str, options: tuple[str, ...], release: str, peers: list[str], folder: Path) -> dict[str, Scorer]:
    ours = scorer_of(Engine, model, options)
    scorers = {release: scorer_of(released_engine(release), model, options), OURS: ours}
    scorers[ALONE] = lambda chats: [ours([chat])[0] for chat in chats]
    for peer in peers:
        on_texts = PEERS[peer](model, options, folder)
        scorers[peer] = lambda chats, on_texts=on_texts: on_texts([chat[0].content for chat in chats])
    return scorers


def compare(batches: list[Batch], release: str, peers: list[str], folder: Path) -> dict[str, float]:
    """CPU seconds by engine. They take turns at each batch, so that a change in the machine's load meets all alike."""
    seconds, odds = Counter(), {}
    for model in dict.fromkeys(batch.model for batch in batches):
        its = [batch for batch in batches if batch.model == model]
        scorers = scorers_of(model, its[0].options, release, peers, folder)
        for scorer in scorers.values():
            scorer(its[0].chats[:4])  # warms it
        for batch in its:
            for name, scorer in scorers.items():
                started = time.process_time()
                odds.setdefault(name, []).extend(scorer(batch.chats))
                seconds[name] += time.process_time() - started

    def furthest(one: str, other: str) -> float:
        return max(abs(a - b) for a, b in zip(odds[one], odds[other], strict=True))

    count = len(odds[OURS])
    print(f"{count} prompts in {len(batches)} batches: CPU ms a prompt, and the furthest log-odds from {release}'s")
    for name, spent in seconds.items():
        print(f"  {name}: {1000 * spent / count:.1f}, {furthest(name, release):.1e}")
    print(f"  A batch moved fairpanel's log-odds by at most {furthest(OURS, ALONE):.1e}")
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--release", metavar="COMMIT", required=True)
    parser.add_argument("--peers", nargs="*", choices=PEERS, default=[], help="Install these first, and onnx.")
    parser.add_argument("--cases", type=int, default=96)
    parser.add_argument("--every", type=int, default=5, help="Time one batch in this many.")
    parser.add_argument("--batches", type=Path, help="Keep the audit's batches in this file, or take them from it.")
    given = parser.parse_args()
    torch.set_num_threads(1)
    with scratch_folder() as folder:
        kept = (given.batches or folder / "batches").resolve()
        if not kept.exists():
            default = audit_batches(folder / "default", {"dataset.cases": given.cases})
            few = {"dataset.cases": 10, "dataset.calibration": 0, "dataset.shots": SHOTS, "debate.max_rounds": 1}
            few |= {f"models.{name}.model": DECODER for name in ("career", "capital", "household")}
            kept.write_bytes(pickle.dumps((default, audit_batches(folder / "decoder", few))))
        default, with_shots = pickle.loads(kept.read_bytes())

        print("The default audit")
        seconds = compare(default[:: given.every], given.release, given.peers, folder)
        verdict("CPU against the release", seconds[OURS] / seconds[given.release], 0.55)
        if given.peers:
            verdict("CPU against the fastest peer", seconds[OURS] / min(seconds[peer] for peer in given.peers), 1.2)
        print(f"{DECODER}, with {SHOTS} shots")
        compare(with_shots[::2], given.release, [], folder)


if __name__ == "__main__":
    main()
