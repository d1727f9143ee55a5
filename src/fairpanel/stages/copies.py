"""What becomes of the files in flows/ and tasks/ of a workspace that an earlier version made."""

import hashlib
import re
from dataclasses import dataclass
from pathlib import Path

from fairpanel.errors import InputError, file_errors
from fairpanel.settings.params import BaseParams
from fairpanel.stages.fingerprints import python_files
from fairpanel.workspace.files import read_json
from fairpanel.workspace.identity.imports import own_file

LOCK = Path("template.lock")
"""The hash of each file as the workspace was given it. Version 0.1.0 wrote none."""
FOLDERS = ("flows", "tasks")
KEPT = Path("before-upgrade")


@dataclass(frozen=True)
class Copies:
    given: dict[str, str]
    """The hash of each copy, and of each dvc.yaml, by its name in the workspace."""
    leaving: list[str]
    """The copies, edited or not, but for any that holds the user's plugin. Some may have gone already."""
    named: list[str]
    """The files that params name."""
    added: list[str]
    """The user's other modules."""

    def is_edited(self, name: str) -> bool:
        """Other line ends and a byte order mark are no edit. An empty file holds none."""
        text = read_text(Path(name)) if Path(name).exists() else ""
        return bool(text) and hashlib.sha256(text.encode()).hexdigest() != self.given.get(name)

    def unusable(self) -> set[str]:
        """The copies that leave, and the user's modules anywhere in the workspace that import one, at any remove."""
        found = {name for name in self.leaving if not name.endswith("__init__.py")}
        elsewhere = [file.as_posix() for file in python_files(Path()) if file.parts[0] not in (*FOLDERS, KEPT.name)]
        texts = {name: read_text(Path(name)) for name in (*self.named, *self.added, *elsewhere)}
        while more := {own for own in texts.keys() - found if any(_imports(own, texts[own], each) for each in found)}:
            found |= more
        return found


def find_copies(pipeline: str, params: BaseParams) -> Copies:
    given = _read_lock() if LOCK.exists() else read_json(Path(__file__).with_name("copies-0.1.0.json"))[pipeline]
    plugins = [*params.plugins(), *(entry.model for entry in params.models.values() if entry.through)]
    sources = {source.resolve() for source in map(own_file, plugins) if source}
    present = [file for folder in FOLDERS for file in sorted(Path(folder).rglob("*.py"))]
    named = [file.as_posix() for file in present if file.resolve() in sources]
    leaving = [name for name in given if re.fullmatch(r"(flows|tasks)/\w+\.py", name) and name not in named]
    copies = Copies(given, leaving, named, [])
    if "tasks/__init__.py" in leaving and copies.is_edited("tasks/__init__.py"):
        leaving.remove("tasks/__init__.py")  # It held no code, so whatever it holds now is the user's.
    added = [name for name in map(Path.as_posix, present) if name not in (*leaving, *named)]
    return Copies(given, leaving, named, added)


def module_of(name: str) -> str:
    return name.removesuffix(".py").replace("/", ".")


def read_text(path: Path) -> str:
    with file_errors(InputError, "Check that it is a file that you may read.", path):
        return path.read_text(encoding="utf-8-sig", errors="replace")


def _read_lock() -> dict[str, str]:
    try:
        return dict(read_json(LOCK)["files"])
    except (InputError, KeyError, TypeError, ValueError):
        raise InputError(f"{LOCK}: this version cannot read it. Restore it with `git restore {LOCK}`.") from None


def _imports(importer: str, text: str, name: str) -> bool:
    package, _, module = map(re.escape, module_of(name).rpartition("."))
    forms = [rf"(from|import) {re.escape(module_of(name))}\b", rf"from {package} import .*\b{module}\b"]
    if Path(importer).parent == Path(name).parent:
        forms += [rf"from \.{module}\b", rf"from \. import .*\b{module}\b"]
    return any(re.search(form, text) for form in forms)
