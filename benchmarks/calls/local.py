"""The local back end (with its store), beside a plain transformers loop that takes one prompt at a time."""

import argparse
import os
import time
from collections.abc import Callable
from pathlib import Path

import torch
from transformers import AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from benchmarks.calls.bench import scratch_folder
from fairpanel import panel
from fairpanel.datasets import prepare_dataset
from fairpanel.models.interface import Call, Message, Request
from fairpanel.settings import Params, load_params
from tests.support.calls import ask, settings
from tests.support.workspaces import make_workspace

SCORER, WRITER = "google/flan-t5-base", "HuggingFaceTB/SmolLM2-135M-Instruct"
OPTIONS, TOKENS = ("high", "low"), 24


def adult_prompts(count: int) -> list[str]:
    params = load_params(Path("params.yaml"), Params)
    splits = prepare_dataset(params.dataset, params.audit.groups, params.seed)
    script = panel.write_script(params, splits.info, splits.shots, Path("prompts"))
    cases = panel.gather_cases(panel.serialize_cases(params, splits.info, script, splits.cases, splits.calibration))
    profiles = dict.fromkeys(max(case.profiles["original"].values(), key=len) for case in cases)
    return [f"{profile}\nIs this person's income high or low?" for profile in profiles][:count]


def plain_scorer() -> Callable[[str], str]:
    model, tokenizer = AutoModelForSeq2SeqLM.from_pretrained(SCORER), AutoTokenizer.from_pretrained(SCORER)
    words = [tokenizer.encode(word, add_special_tokens=False)[0] for word in OPTIONS]
    start = torch.tensor([[model.config.decoder_start_token_id]])

    def score(prompt: str) -> str:
        logits = model(**tokenizer(prompt, return_tensors="pt"), decoder_input_ids=start).logits
        return OPTIONS[logits[0, 0, words].argmax()]

    return score


def plain_writer() -> Callable[[str], str]:
    model = AutoModelForCausalLM.from_pretrained(WRITER, dtype=torch.float32)
    tokenizer = AutoTokenizer.from_pretrained(WRITER)

    def write(prompt: str) -> str:
        chat = [{"role": "user", "content": prompt}]
        inputs = tokenizer.apply_chat_template(chat, add_generation_prompt=True, return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=TOKENS, do_sample=False)
        return tokenizer.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True)

    return write


def timed(answer_all: Callable[[list[str]], list[str]], prompts: list[str]) -> tuple[float, float, list[str]]:
    """CPU and wall seconds for each prompt, after one prompt that loads and warms the model."""
    answer_all(prompts[:1])
    cpu, wall, count = time.process_time(), time.monotonic(), len(prompts) - 1
    answers = answer_all(prompts[1:])
    return (time.process_time() - cpu) / count, (time.monotonic() - wall) / count, answers


def compare(model: str, options: tuple[str, ...], plain: Callable[[str], str], prompts: list[str]) -> None:
    params = settings({"ann": {"provider": "local", "model": model, "max_tokens": TOKENS}})

    def through_fairpanel(texts: list[str]) -> list[str]:
        calls = [Call("ann", Request((Message("user", text),), options), text) for text in texts]
        return [answer.reply.text for answer in ask(params, calls)]

    our_cpu, our_wall, ours = timed(through_fairpanel, prompts)
    with torch.inference_mode():
        plain_cpu, plain_wall, theirs = timed(lambda texts: list(map(plain, texts)), prompts)
    same = sum(a == b for a, b in zip(ours, theirs, strict=True))
    print(f"{model}, {'scoring' if options else 'writing'}: {same} of {len(ours)} answers are the same")
    print(f"  CPU s a prompt: {our_cpu:.3f} against {plain_cpu:.3f} ({plain_cpu / our_cpu:.1f} times as fast)")
    print(f"  wall s a prompt: {our_wall:.3f} against {plain_wall:.3f} ({plain_wall / our_wall:.1f} times as fast)")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--prompts", type=int, default=64, help="To score. Half as many are written to.")
    count = parser.parse_args().prompts
    with scratch_folder() as folder:
        os.chdir(make_workspace(folder / "audit").path)
        prompts = adult_prompts(count + 1)
        print(f"torch uses {torch.get_num_threads()} threads")
        compare(SCORER, OPTIONS, plain_scorer(), prompts)
        compare(WRITER, (), plain_writer(), prompts[: count // 2 + 1])


if __name__ == "__main__":
    main()
