"""Find a user's function from its `module:function` name."""

import importlib
import sys
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError


def search_workspace() -> None:
    """Let imports find the workspace's own modules."""
    if str(Path.cwd()) not in sys.path:
        sys.path.append(str(Path.cwd()))


def load_plugin(name: str, place: str) -> Any:
    """Import `module:attribute` from the workspace or an installed package. `place` is its params key."""
    module, _, attribute = name.partition(":")
    if not module or not attribute:
        raise InputError(f'params.yaml, {place}: "{name}" names no function. Write it as module:function.')
    search_workspace()
    try:
        return getattr(importlib.import_module(module), attribute)
    except Exception as error:
        raise InputError(
            f'params.yaml, {place}: "{name}" could not be loaded ({type(error).__name__}: {error}). '
            "Put the module in the workspace or install it, and check the name."
        ) from None
