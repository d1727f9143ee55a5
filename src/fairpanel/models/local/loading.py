"""Load a Hugging Face model, by name or from a folder, onto the best device."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any, NamedTuple

from fairpanel.models.local.files import model_folder, read_tokenizer  # It sets what torch reads when it is imported.

# isort: split
import torch
from transformers import AutoConfig, AutoModelForCausalLM, AutoModelForSeq2SeqLM

from fairpanel.errors import InputError
from fairpanel.models.local.engine import Engine
from fairpanel.models.local.passes import can_resume
from fairpanel.models.local.products import halve_weights
from fairpanel.settings.models import ModelSettings
from fairpanel.workspace.paths import user_file


class _Source(NamedTuple):
    name: str
    revision: str | None
    changed: int | None
    """When a folder was last written to, so that retrained weights are loaded anew. None for a model of the hub."""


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
        return _Source(entry.model, entry.revision, None)
    if entry.revision:
        raise InputError(f'params.yaml, models: "{entry.model}" is a folder, which has no revisions. Remove revision.')
    return _Source(entry.model, None, max((file.stat().st_mtime_ns for file in folder.iterdir()), default=0))


@cache
def _tokenizer(source: _Source) -> Any:
    with _naming_failures(source):
        return read_tokenizer(model_folder(source.name, source.revision, weights=False))


@cache
def _engine(source: _Source, dtype: str) -> Engine:
    """Code that comes with a model is never run. The cache names a model's folder after the hub's commit."""
    with _naming_failures(source):
        folder = model_folder(source.name, source.revision)
        config = AutoConfig.from_pretrained(folder, trust_remote_code=False)
        kind = AutoModelForSeq2SeqLM if config.is_encoder_decoder else AutoModelForCausalLM
        model = kind.from_pretrained(folder, dtype=getattr(torch, dtype), trust_remote_code=False)
        model = model.to(best_device()).eval()
        if can_resume(config):
            halve_weights(model)
    version = folder.name[:12] if source.changed is None else "folder"
    return Engine(source.name, f"{version} {dtype}", model, _tokenizer(source))


@contextmanager
def _naming_failures(source: _Source) -> Iterator[None]:
    try:
        yield
    except Exception as error:  # The network, damaged weights and missing packages each raise a type of their own.
        cause = str(error).strip().partition("\n")[0]
        at = f' at revision "{source.revision}"' if source.revision else ""
        fix = "Put all the files of a Hugging Face language model in that folder."
        if source.changed is None:
            fix = (
                "Check the name and the connection to the Hugging Face hub, and run again: the download goes on from "
                "the files that it has. With no connection, name a folder that holds the model."
            )
        raise InputError(
            f'params.yaml, models: the local model "{source.name}"{at} could not be loaded ({cause}). {fix}'
        ) from None
