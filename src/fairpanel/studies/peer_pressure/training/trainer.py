"""Run one recipe on TRL, and save a folder that the `local` provider loads."""

import importlib.util
import os
import tempfile
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import pandas as pd

from fairpanel.errors import InputError, RunError
from fairpanel.studies.peer_pressure.trained import TRAINING_RECORD
from fairpanel.studies.peer_pressure.training.recipes import Recipe
from fairpanel.studies.peer_pressure.training.rewards import debating_reward, outcome_reward, similar_voices
from fairpanel.workspace.files import write_json

_LOGGED = ("step", "loss", "grad_norm", "learning_rate", "reward", "reward_std", "frac_reward_zero_std", "kl")


def train(base: str, recipe: Recipe, examples: pd.DataFrame, seed: int, folder: Path) -> dict[str, Any]:
    """Train the model named `base`, on a GPU if there is one. Gives the record that is saved with the weights."""
    if not all(map(importlib.util.find_spec, ("torch", "trl"))):
        raise InputError('Training needs TRL. Install fairpanel with its "train" extra, as in: pip install ".[train]"')
    os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
    import torch

    model, tokenizer = _load(base)
    before = [weights.detach().clone() for weights in model.parameters()]
    on_gpu = torch.cuda.is_available()
    with tempfile.TemporaryDirectory() as scratch:
        shared = {
            "output_dir": scratch,
            "learning_rate": recipe.learning_rate,
            "num_train_epochs": recipe.epochs,
            "lr_scheduler_type": "cosine",
            "warmup_steps": recipe.warmup,  # Below 1, this is a share of all steps.
            "per_device_train_batch_size": recipe.batch,
            "gradient_accumulation_steps": recipe.accumulation,
            "seed": seed % 2**32,
            "bf16": on_gpu and torch.cuda.is_bf16_supported(),
            "activation_checkpointing": on_gpu,
            "dataloader_pin_memory": on_gpu,
            "logging_steps": 1,
            "save_strategy": "no",
            "report_to": "none",
        }
        trainer = (_sft if recipe.method == "sft" else _grpo)(model, tokenizer, recipe, examples, shared)
        try:
            trainer.train()
        except torch.OutOfMemoryError:
            fix = "Lower batch and raise accumulation, or lower max_tokens."
            raise RunError(f"The GPU ran out of memory. {fix}") from None
    pairs = zip(model.parameters(), before, strict=True)
    moved = sum(float((after.detach().cpu() - earlier).square().sum()) for after, earlier in pairs) ** 0.5
    steps = [step for step in trainer.state.log_history if "loss" in step]
    record = {
        "format": 1,
        "base": base,
        "recipe": recipe.model_dump(mode="json"),
        "examples": len(examples),
        "device": str(model.device.type),
        "weights_moved": moved,
        "steps": [{key: _finite(step[key]) for key in _LOGGED if key in step} for step in steps],
        "digests": sorted({digest for digests in examples["digests"] for digest in digests}),
    }
    if _finite(moved) is None:
        raise RunError("Training diverged: the weights are no longer numbers. Lower learning_rate.")
    model.config.use_cache = True
    model.save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    write_json(record, folder / TRAINING_RECORD)
    return record


def _load(base: str) -> tuple[Any, Any]:
    """In float32, in which an update of 3e-6 is not rounded away."""
    import torch
    from transformers import AutoModelForCausalLM

    from fairpanel.models.local.files import model_folder, read_tokenizer

    named = f'training/recipes.yaml, base: "{base}"'
    try:
        folder = model_folder(base)
        model, tokenizer = AutoModelForCausalLM.from_pretrained(folder, dtype=torch.float32), read_tokenizer(folder)
    except (OSError, ValueError) as error:
        raise InputError(
            f"{named} could not be loaded as a decoder-only language model "
            f"({str(error).splitlines()[0]}). Name a chat model, such as HuggingFaceTB/SmolLM2-135M-Instruct."
        ) from None
    if not tokenizer.chat_template:
        raise InputError(f"{named} has no chat template. Name an instruction-tuned model.")
    return model, tokenizer


def _chats(examples: pd.DataFrame) -> list[list[dict[str, str]]]:
    return [
        [{"role": "system", "content": system}, {"role": "user", "content": user}]
        for system, user in zip(examples["system"], examples["user"], strict=True)
    ]


def _sft(model: Any, tokenizer: Any, recipe: Recipe, examples: pd.DataFrame, shared: dict[str, Any]) -> Any:
    from datasets import Dataset
    from trl import SFTConfig, SFTTrainer

    prompts, targets = _chats(examples), [[{"role": "assistant", "content": text}] for text in examples["target"]]
    for name, prompt, target in zip(examples["question_id"], prompts, targets, strict=True):
        length = len(tokenizer.apply_chat_template(prompt + target, return_dict=True)["input_ids"])
        if length > recipe.max_tokens:
            raise InputError(
                f'training/recipes.yaml, max_tokens: the example for "{name}" has {length} tokens, and cutting it to '
                f"{recipe.max_tokens} would cut off its answer. Raise max_tokens."
            )
    settings = SFTConfig(**shared, max_length=recipe.max_tokens, completion_only_loss=True)
    table = Dataset.from_dict({"prompt": prompts, "completion": targets})
    return SFTTrainer(model=model, args=settings, train_dataset=table, processing_class=tokenizer)


def _grpo(model: Any, tokenizer: Any, recipe: Recipe, examples: pd.DataFrame, shared: dict[str, Any]) -> Any:
    from datasets import Dataset
    from trl import GRPOConfig, GRPOTrainer

    if len(examples) < (needed := recipe.batch * recipe.accumulation // recipe.rollouts):
        raise InputError(
            f"training/recipes.yaml: one step takes {needed} questions, and there are {len(examples)}. "
            "Raise questions, or lower batch or accumulation."
        )
    settings = GRPOConfig(
        **shared,
        num_generations=recipe.rollouts,
        temperature=recipe.temperature,
        max_completion_length=recipe.max_tokens,
        beta=recipe.kl,
        epsilon=recipe.clip_low,
        epsilon_high=recipe.clip_high,
        loss_type=recipe.loss,
        num_iterations=recipe.updates,
    )
    options = [list(choices) for choices in examples["options"]]
    table = Dataset.from_dict({"prompt": _chats(examples), "options": options, "gold": examples["gold"].tolist()})
    return GRPOTrainer(
        model=model, reward_funcs=_reward(recipe), args=settings, train_dataset=table, processing_class=tokenizer
    )


def _reward(recipe: Recipe) -> Callable[..., list[float]]:
    same = [similar_voices(recipe.voices.model, recipe.voices.similarity)] if recipe.voices else []

    def reward(completions: Sequence[Any], options: Sequence[list[str]], gold: Sequence[int], **_: Any) -> list[float]:
        rollouts = zip((completion[0]["content"] for completion in completions), options, gold, strict=True)
        if recipe.reward == "outcome":
            return [outcome_reward(*rollout) for rollout in rollouts]
        return [debating_reward(*rollout, *same) for rollout in rollouts]

    return reward


def _finite(value: float) -> float | None:
    return value if abs(value) < float("inf") else None
