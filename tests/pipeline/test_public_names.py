import ast
import re
from importlib import import_module
from pathlib import Path

from fairpanel.cli import COMMANDS

ROOT = Path(__file__).parents[2]
PAGE = (ROOT / "docs/api.md").read_text()
PACKAGES = {".".join(path.parent.relative_to(ROOT / "src").parts) for path in (ROOT / "src").rglob("__init__.py")}


def section(title):
    return PAGE.partition(f"\n## {title}\n")[2].partition("\n## ")[0]


def exported():
    return {f"{name}.{each}" for name in PACKAGES for each in getattr(import_module(name), "__all__", ())}


def documented():
    """A row's first cell names a module, or is empty to go on with the last. Its second cell has the names."""
    names, module = set(), None
    for first, second in re.findall(r"^\|([^|]*)\|([^|]*)\|", section("Python"), re.MULTILINE):
        module = first.strip(" `") or module
        names |= {f"{module}.{name}" for name in re.findall(r"`(\w+)", second)}
    return names


def users_code():
    for folder in ("presets", "examples"):
        yield from (path.read_text() for path in (ROOT / folder).rglob("*.py"))
    for page in (ROOT / "README.md", *(ROOT / "docs").glob("*.md")):
        yield from re.findall(r"^```python\n(.*?)^```", page.read_text(), re.MULTILINE | re.DOTALL)


def used_by(source):
    nodes, bound = list(ast.walk(ast.parse(source))), {}
    for node in nodes:
        if isinstance(node, ast.Import | ast.ImportFrom):
            prefix = f"{node.module}." if isinstance(node, ast.ImportFrom) else ""
            bound |= {alias.asname or alias.name: prefix + alias.name for alias in node.names}
    attributes = {
        f"{bound[node.value.id]}.{node.attr}"
        for node in nodes
        if isinstance(node, ast.Attribute) and isinstance(node.value, ast.Name) and bound.get(node.value.id) in PACKAGES
    }
    return {name for name in {*bound.values(), *attributes} - PACKAGES if name.startswith("fairpanel.")}


def test_the_packages_the_page_and_users_code_agree_on_what_is_public():
    used = {name for source in users_code() for name in used_by(source)}
    assert used <= exported() == documented()
    assert set(re.findall(r"\[`(\w+)`\]", section("Commands"))) == set(COMMANDS)
