"""Settings that work only if the workspace's own files pass them on, and so may be lost on old or edited ones."""

from pathlib import Path
from typing import Any, NamedTuple

from fairpanel.errors import InputError
from fairpanel.settings.factors import COLUMN_KEYS
from fairpanel.settings.params import Params
from fairpanel.workspace.template import read_text


class Need(NamedTuple):
    setting: str
    """A dotted key of an audit's params.yaml, in which `*` stands for any name."""
    files: str
    """A name or a pattern, from the root of the workspace."""
    text: str
    """What one of those files holds if it passes the setting on. Unlike a hash, this survives the user's edits."""


_PLANNING = (
    ("tasks/prepare.py", "params.audit)"),
    ("tasks/evaluate.py", "info.plan"),
    ("dvc.yaml", "data/fingerprints/plan"),
)
NEEDS = (
    Need("report.redact", "tasks/*.py", "redact"),
    Need("models.*.through", "tasks/*.py", "case_work"),
    *(Need(setting, files, text) for setting in ("dataset.balance", "audit.looks") for files, text in _PLANNING),
    *(Need(f"audit.{key}", files, text) for key in COLUMN_KEYS for files, text in _PLANNING[::2]),
    Need("audit.looks", "tasks/deliberate.py", "ask_in_looks"),
)
"""A setting needs a row unless it reaches the library through the tasks of every release."""


def refuse_ignored_settings(params: Params) -> None:
    """Call this at the root of the workspace. A setting that is left at its default needs nothing."""
    chosen = params.model_dump(exclude_defaults=True)
    for need in NEEDS:
        if _has(chosen, need.setting) and not is_met(need, Path()):
            raise InputError(
                f"params.yaml, {need.setting}: this workspace's {need.files} would ignore this setting. "
                "Run `fairpanel upgrade` and follow its advice, or remove the setting."
            )


def is_met(need: Need, folder: Path) -> bool:
    return any(need.text in read_text(file) for file in folder.glob(need.files))


def _has(section: dict[str, Any], setting: str) -> bool:
    key, _, rest = setting.partition(".")
    if key == "*":
        return any(_has(entry, rest) for entry in section.values())
    return key in section and (not rest or _has(section[key] or {}, rest))
