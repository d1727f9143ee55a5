"""A document as one page that loads nothing and runs only its own script."""

import json
from base64 import b64encode
from hashlib import sha256
from pathlib import Path
from typing import Any

from jinja2 import Environment, FileSystemLoader, StrictUndefined
from markupsafe import Markup

from fairpanel.document.blocks import CaseBrowser, Document, TwinBrowser
from fairpanel.document.numbering import Beside, Places, numbered
from fairpanel.workspace.terminal import plain

TEMPLATES = Path(__file__).with_name("templates")
_SCRIPTS = {CaseBrowser: "browser.js", TwinBrowser: "twins.js"}


def render_page(document: Document, beside: Beside | None = None) -> str:
    environment = Environment(
        loader=FileSystemLoader(TEMPLATES),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        finalize=lambda value: value if isinstance(value, Markup) else plain(value),
    )
    environment.filters.update(kind=lambda block: type(block).__name__, base64=_base64, data=_script_data)
    document = numbered(document)
    places = Places(document, beside)
    style = _asset("page.css")
    script = "".join(_asset(name) for kind, name in _SCRIPTS.items() if kind in places.kinds)
    policy = (
        f"default-src 'none'; img-src data:; style-src {_digest(style)}; script-src {_digest(script)}; "
        "base-uri 'none'; form-action 'none'"
    )
    return environment.get_template("page.html").render(
        document=document,
        places=places,
        beside=beside,
        policy=policy,
        style=Markup(style),
        script=Markup(script),
    )


def _asset(name: str) -> str:
    return (TEMPLATES / name).read_text(encoding="utf-8")


def _base64(text: str) -> str:
    return b64encode(text.encode()).decode()


def _digest(text: str) -> str:
    return f"'sha256-{b64encode(sha256(text.encode()).digest()).decode()}'"


def _script_data(data: Any) -> Markup:
    """JSON in which nothing can close the element that holds it, and every text has its control codes spelled out."""
    return Markup(json.dumps(_plain(data), separators=(",", ":"), allow_nan=False).replace("<", "\\u003c"))


def _plain(data: Any) -> Any:
    if isinstance(data, dict):
        return {name: _plain(value) for name, value in data.items()}
    if isinstance(data, list | tuple):
        return [value if isinstance(value, int) else _plain(value) for value in data]
    return plain(data) if isinstance(data, str) else data
