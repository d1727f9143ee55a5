"""A model's files, whole and in one folder.

`transformers` takes a file that is not in the cache for one that the model does not have, and carries on with a
default. So the hub's own list of files says what must be there, and models are only ever loaded from a folder.
"""

import os
from contextlib import suppress
from pathlib import Path
from typing import Any

# The hub reads these when it is first imported.
os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")
os.environ.setdefault("DISABLE_SAFETENSORS_CONVERSION", "1")
# And torch this. A thread that waits for another would otherwise spin, and take the core that the other needs.
os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")

import httpx2
import transformers
from huggingface_hub import get_cached_repo_tree, model_info, snapshot_download
from huggingface_hub.errors import CachedRepoTreeNotFoundError, LocalEntryNotFoundError

from fairpanel.workspace.paths import user_file

_SECONDS_FOR_THE_HUB = 10
_SETTINGS_AND_VOCABULARY = ["*.json", "*.txt", "*.model", "*.jinja", "*.tiktoken"]
_WEIGHTS = ("model*.safetensors", "pytorch_model*.bin")
"""The second is fetched only for a model that lacks the first."""


def model_folder(name: str, revision: str | None = None, *, weights: bool = True) -> Path:
    """The user's own folder, or the cache's once it is complete. A complete one needs no word with the hub."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    if user_file(name).is_dir():
        return user_file(name)
    with suppress(LocalEntryNotFoundError):
        cached = Path(snapshot_download(name, revision=revision, allow_patterns=[], local_files_only=True))
        if not _can_be_listed(name, cached.name):
            return cached
        revision = cached.name  # A download that was begun is finished at its own commit.
    folder = _download(name, revision, _SETTINGS_AND_VOCABULARY)
    for pattern in _WEIGHTS if weights else ():
        if any(_download(name, folder.name, [pattern]).glob(pattern)):
            break
    return folder


def read_tokenizer(folder: Path) -> Any:
    """One that finds no vocabulary would make do with its special tokens, and read every word as unknown."""
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder, trust_remote_code=False)
    files = {*tokenizer.vocab_files_names.values()} - {"tokenizer_config.json"}
    if files and not any((folder / file).is_file() for file in {*files, "tokenizer.json"}):
        raise OSError(f"its tokenizer's vocabulary is missing: {' or '.join(sorted(files))}")
    return tokenizer


def is_unknown(tokenizer: Any, text: str) -> bool:
    return tokenizer.unk_token_id in tokenizer.encode(text, add_special_tokens=False)


def _can_be_listed(name: str, commit: str) -> bool:
    """A cache that another program filled has no list of the model's files. Only the hub can then give one."""
    with suppress(CachedRepoTreeNotFoundError):
        return bool(get_cached_repo_tree(name, revision=commit))
    with suppress(OSError, httpx2.HTTPError):
        return bool(model_info(name, revision=commit, timeout=_SECONDS_FOR_THE_HUB))
    return False


def _download(name: str, revision: str | None, patterns: list[str]) -> Path:
    """Subfolders hold the model again for other libraries."""
    return Path(snapshot_download(name, revision=revision, allow_patterns=patterns, ignore_patterns="*/*"))
