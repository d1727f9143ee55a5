"""Load a Hugging Face model, by name or from a folder, onto the best device."""

import os
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple, TypeVar

# The hub reads these when it is first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
# And torch this. A thread that waits for another would otherwise spin, and take the core that the other needs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import torch
import transformers
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM, AutoTokenizer

from fairpanel.errors import InputError
from fairpanel.models.local_engine import Engine
from fairpanel.settings.models import ModelSettings
from fairpanel.workspace.paths import user_file

T = TypeVar("T")


class _Source(NamedTuple):
    name: str
    revision: str | None
    changed: int
    """When a folder was last written to, so that retrained weights are loaded anew."""

    @property
    def place(self) -> str:
        return str(user_file(self.name)) if user_file(self.name).is_dir() else self.name


def load_engine(entry: ModelSettings) -> Engine:
    """In float32 unless another type is asked for: in the shorter ones, a score moves with its batch."""
    return _engine(_source(entry), entry.dtype or "float32")


def load_tokenizer(entry: ModelSettings) -> Any:
    return _tokenizer(_source(entry))


def best_device() -> str:
    if torch.cuda.is_available():
        return "cuda"
    return "mps" if torch.backends.mps.is_available() else "cpu"


def _source(entry: ModelSettings) -> _Source:
    folder = user_file(entry.model)
    if not folder.is_dir():
        return _Source(entry.model, entry.revision, 0)
    if entry.revision:
        raise InputError(f'params.yaml, models: "{entry.model}" is a folder, which has no revisions. Remove revision.')
    return _Source(entry.model, None, max((file.stat().st_mtime_ns for file in folder.iterdir()), default=0))


@cache
def _tokenizer(source: _Source) -> Any:
    def tokenizer(place: str, **options: Any) -> Any:
        return AutoTokenizer.from_pretrained(place, config=AutoConfig.from_pretrained(place, **options), **options)

    return _load(source, tokenizer)


@cache
def _engine(source: _Source, dtype: str) -> Engine:
    def weights(place: str, **options: Any) -> Any:
        config = AutoConfig.from_pretrained(place, **options)
        kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        return kind.from_pretrained(place, dtype=getattr(torch, dtype), **options).to(best_device()).eval()

    model = _load(source, weights)
    return Engine(source.name, f"{_commit(source)} {dtype}", model, _tokenizer(source))


def _load(source: _Source, load: Callable[..., T]) -> T:
    """What is downloaded already is used without contacting the hub. Code that comes with a model is never run."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    options = {"revision": source.revision or "main", "trust_remote_code": False}
    try:
        try:
            return load(source.place, local_files_only=True, **options)
        except (OSError, ValueError):
            return load(source.place, local_files_only=False, **options)
    except Exception as error:  # damaged weights and missing packages each raise a type of their own
        cause = str(error).strip().partition("\n")[0]
        at = f' at revision "{source.revision}"' if source.revision else ""
        raise InputError(
            f'params.yaml, models: the local model "{source.name}"{at} could not be loaded ({cause}). '
            "Name a Hugging Face language model that this machine can download, or a folder that holds one."
        ) from None


def _commit(source: _Source) -> str:
    """The hub's commit, after which it names the folder of a downloaded model."""
    if Path(source.place).is_dir():
        return "folder"
    config = transformers.utils.cached_file(source.name, "config.json", revision=source.revision, local_files_only=True)
    return Path(config).parent.name[:12]
