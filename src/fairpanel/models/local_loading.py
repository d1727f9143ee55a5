"""Load a Hugging Face model, by name or from a folder, onto the best device."""

import os
from functools import cache
from pathlib import Path

# The hub reads these when it is first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from fairpanel.errors import InputError
from fairpanel.models.local_engine import Engine
from fairpanel.workspace.paths import user_file


def load_engine(name: str) -> Engine:
    folder = user_file(name)
    changed = max((file.stat().st_mtime_ns for file in folder.iterdir()), default=0) if folder.is_dir() else 0
    return _cached(name, changed)


@cache
def _cached(name: str, changed: int) -> Engine:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    try:
        try:
            return _load(name, downloaded=True)
        except (OSError, ValueError):
            return _load(name, downloaded=False)
    except Exception as error:  # damaged weights and missing packages each raise a type of their own
        cause = str(error).strip().partition("\n")[0]
        raise InputError(
            f'params.yaml, models: the local model "{name}" could not be loaded ({cause}). '
            "Name a Hugging Face language model that this machine can download, or a folder that holds one."
        ) from None


def _load(name: str, *, downloaded: bool) -> Engine:
    """With `downloaded`, the hub is not contacted. Code that comes with a model is never run."""
    source = str(user_file(name)) if user_file(name).is_dir() else name
    options = {"local_files_only": downloaded, "trust_remote_code": False}
    config = AutoConfig.from_pretrained(source, **options)
    kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
    on_gpu = torch.cuda.is_available()
    fast_bfloat16 = torch.cuda.is_bf16_supported() if on_gpu else torch.cpu._is_amx_tile_supported()
    dtype = torch.bfloat16 if fast_bfloat16 else torch.float32
    model = kind.from_pretrained(source, dtype=dtype, **options)
    tokenizer = AutoTokenizer.from_pretrained(source, **options)
    fingerprint = f"{_revision(source)} {str(dtype).removeprefix('torch.')}"
    return Engine(name, fingerprint, model.to("cuda" if on_gpu else "cpu").eval(), tokenizer)


def _revision(name: str) -> str:
    """The hub's commit, after which it names the folder of a downloaded model."""
    if Path(name).is_dir():
        return "folder"
    return Path(transformers.utils.cached_file(name, "config.json", local_files_only=True)).parent.name[:12]
