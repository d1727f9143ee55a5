"""The CPU that a written reply takes in the local engine, in plain `generate` and in llama.cpp, on one thread."""

import argparse
import time
from collections.abc import Callable
from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any
from unittest.mock import patch

import pandas as pd
import torch
from transformers import AutoModelForCausalLM

from benchmarks.calls.bench import scratch_folder, verdict
from benchmarks.calls.llama_cpp import llama_server, write_gguf
from examples.names import loan_desk
from fairpanel.models.interface import Message
from fairpanel.models.local.files import model_folder
from fairpanel.models.local.loading import load_engine, load_tokenizer
from fairpanel.models.local.products import halve_weights
from fairpanel.settings.models import ModelSettings

APPLICANTS = Path(__file__).parents[2] / "examples/names/applicants.csv"
MOST = 64
WIDTH, HEIGHT = 2048, 32768
OURS, PLAIN = "fairpanel", "transformers.generate, one prompt at a time"


def analysts_chat(case: dict[Any, Any]) -> tuple[Message, ...]:
    """The first call that the example application makes on this case."""
    with patch.object(loan_desk, "ask", return_value="") as ask:
        loan_desk.decide(case)
    instructions, text, _ = ask.call_args_list[0].args
    return Message("system", instructions), Message("user", text)


def timed(work: Callable[[], Any]) -> tuple[Any, float]:
    started = time.process_time()
    return work(), time.process_time() - started


def number_types(rows: int) -> None:
    """A product with weights is nearly all of the work. Like a model's, these do not fit in the cache."""
    short = torch.nn.Sequential(torch.nn.Linear(WIDTH, HEIGHT)).bfloat16()
    halve_weights(halved := deepcopy(short).float())
    layers = {"bfloat16": short, "float32": deepcopy(short).float(), "float32, on weights kept in float16": halved}
    for name, layer in layers.items():
        product = partial(layer, torch.randn(rows, WIDTH, dtype=torch.bfloat16 if layer is short else torch.float32))
        seconds = min(timed(product)[1] for _ in range(5))
        print(f"{name}: {2 * rows * WIDTH * HEIGHT / seconds / 1e9:.0f} GFLOP a CPU second, on {rows} rows")


def plainly(folder: Path, tokenizer: Any, prompts: list[list[int]]) -> tuple[list[str], float]:
    model = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32)

    def write(prompt: list[int]) -> str:
        written = model.generate(torch.tensor([prompt]), max_new_tokens=MOST, do_sample=False)
        return str(tokenizer.decode(written[0, len(prompt) :], skip_special_tokens=True))

    return timed(lambda: list(map(write, prompts)))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-1.7B-Instruct")
    parser.add_argument("--replies", type=int, default=16)
    parser.add_argument("--llama-server", type=Path, help="llama.cpp's program of that name. Install gguf first.")
    given = parser.parse_args()
    torch.set_num_threads(1)
    chats = list(map(analysts_chat, pd.read_csv(APPLICANTS, nrows=given.replies).to_dict("records")))
    entry, folder = ModelSettings(provider="local", model=given.model), model_folder(given.model)
    engine, settings = load_engine(entry), {"temperature": 0, "max_tokens": MOST}
    prompts = list(map(engine._encode, chats))
    with torch.inference_mode():
        number_types(given.replies)
    runs = {
        OURS: timed(lambda: [reply.text for reply in engine.write(chats, settings, [0] * len(chats))]),
        PLAIN: plainly(folder, load_tokenizer(entry), prompts),
    }
    if given.llama_server:
        with scratch_folder() as scratch:
            write_gguf(folder, scratch / "model.gguf")
            with llama_server(given.llama_server, scratch / "model.gguf", len(prompts), MOST) as write:
                runs["llama.cpp, all prompts at once"] = write(prompts)
    print(f"{len(prompts)} prompts of {sum(map(len, prompts)) / len(prompts):.0f} tokens on average")
    for name, (texts, seconds) in runs.items():
        same = sum(one == other for one, other in zip(texts, runs[PLAIN][0], strict=True))
        print(f"{name}: {seconds / len(texts):.2f} CPU seconds a reply; {same} are the same as generate's")
    verdict("CPU against generate", runs[OURS][1] / runs[PLAIN][1], 0.5)


if __name__ == "__main__":
    main()
