"""Which software wrote a pack. Only the same code can be asked for the same words and the same layout."""

import hashlib
import platform
from functools import cache
from importlib import metadata
from pathlib import Path

_PACKAGE = Path(__file__).parents[1]
_IDLE = ("cli", "planning", "studies", "template")
"""What has no part in a pack's figures or its report."""
_LIBRARIES = (
    "fairpanel",
    "font-source-sans-pro",
    "jinja2",
    "matplotlib",
    "numpy",
    "pandas",
    "pyarrow",
    "python-docx",
    "scipy",
    "typst",
)


@cache
def software() -> dict[str, str]:
    digest = hashlib.sha256()
    for file in sorted(_PACKAGE.rglob("*")):
        name = file.relative_to(_PACKAGE)
        is_hidden = any(part.startswith((".", "__pycache__")) for part in name.parts)
        if file.is_file() and not is_hidden and name.parts[0] not in _IDLE:
            digest.update(name.as_posix().encode() + hashlib.sha256(file.read_bytes()).digest())
    return {
        "code": digest.hexdigest()[:16],
        "platform": f"{platform.system()} {platform.machine()}",
        **{name: metadata.version(name) for name in _LIBRARIES},
    }
