"""A home folder with none of the user's files of credentials, which clients would find by themselves."""

from contextlib import suppress
from pathlib import Path

_TOOLS = (
    *(".pyenv", ".local/lib", ".local/share/uv", "Library/Python"),
    *(".nvm", ".volta", ".asdf", ".tool-versions", ".local/share/mise"),
    *(".nuget/packages", ".m2/repository", ".rustup", "go/pkg"),
    *(".cache/huggingface/hub", ".cache/torch", ".cache/chroma", ".cache/ms-playwright", "nltk_data"),
    *(".cache/uv", ".cache/pypoetry/virtualenvs", ".cache/go-build", ".cache/node/corepack"),
)
"""Interpreters, packages and downloaded models."""


def furnish(home: Path) -> dict[str, str]:
    """Link the user's tools into this folder, and return the variables that make it the home."""
    for name in _TOOLS:
        with suppress(OSError, RuntimeError):  # Windows lets few users make links, and a user may have no home.
            if (real := Path.home() / name).exists():
                (home / name).parent.mkdir(parents=True, exist_ok=True)
                (home / name).symlink_to(real, target_is_directory=real.is_dir())
    return dict.fromkeys(("HOME", "USERPROFILE", "APPDATA", "LOCALAPPDATA"), str(home))
