"""What is imported is declared, so that no install works only by the luck of another package's needs."""

import ast
import re
import sys
import tomllib
from functools import cache
from importlib import metadata
from pathlib import Path

ROOT = Path(__file__).parents[2]
PROJECT = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
EXTRAS = PROJECT["optional-dependencies"]
FOR_USERS = [*PROJECT["dependencies"], *(line for extra in EXTRAS.keys() - {"dev"} for line in EXTRAS[extra])]
OURS = {"fairpanel", "tests", "benchmarks", "examples", "fuzz"}


def name_in(requirement):
    return re.sub(r"[_.]", "-", re.match(r"[\w.-]+", requirement)[0]).lower()


def packages(requirements):
    return {name_in(line) for line in requirements} - {"fairpanel"}


@cache
def modules_of(package):
    files = (line.partition(",")[0] for line in metadata.distribution(package).read_text("RECORD").splitlines())
    return {file.removesuffix(".py").removesuffix("/__init__").replace("/", ".") for file in files}


def imports(folders):
    """Each as its file, and the modules that it could mean: `from a import b` takes `a` or `a.b`."""
    for file in (file for folder in folders for file in (ROOT / folder).rglob("*.py")):
        for node in ast.walk(ast.parse(file.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((file, [alias.name]) for alias in node.names)
            elif isinstance(node, ast.ImportFrom) and not node.level:
                yield file, [node.module, f"{node.module}.{node.names[0].name}"]


def undeclared(folders, requirements):
    provided = set().union(*map(modules_of, packages(requirements)))
    found = set()
    for file, modules in imports(folders):
        top = modules[0].partition(".")[0]
        is_beside = file.is_relative_to(ROOT / "tests") and file.with_name(f"{top}.py").exists()
        if not is_beside and top not in OURS | sys.stdlib_module_names and provided.isdisjoint([top, *modules]):
            found.add(f"{file.relative_to(ROOT)}: {modules[0]}")
    return sorted(found)


def test_what_the_product_imports_is_declared_for_its_users():
    assert undeclared(["src", "flows", "tasks", "presets"], FOR_USERS) == []


def test_what_the_tests_import_is_declared():
    assert undeclared(["tests"], [*FOR_USERS, *EXTRAS["dev"]]) == []


def test_a_package_is_not_hidden_by_another_in_its_namespace():
    without = [line for line in FOR_USERS if name_in(line) != "protobuf"]
    assert any("google.protobuf" in line for line in undeclared(["src/fairpanel/traces"], [*without, *EXTRAS["dev"]]))


def test_each_package_has_a_lower_bound_and_a_pinned_version():
    assert [line for line in FOR_USERS if name_in(line) != "fairpanel" and ">=" not in line] == []
    pinned = packages(re.findall(r"^\S+==", (ROOT / "constraints.txt").read_text("utf-8"), re.MULTILINE))
    assert packages([*FOR_USERS, *EXTRAS["dev"]]) - pinned == set()


def test_no_python_is_allowed_that_a_required_package_refuses():
    """Otherwise pip would only say that it finds no such package."""

    def newest(requirement):
        bound = re.search(r"< ?3\.(\d+)", requirement or "")
        return int(bound[1]) if bound else 99

    theirs = (metadata.metadata(name).get("Requires-Python") for name in packages(PROJECT["dependencies"]))
    assert newest(PROJECT["requires-python"]) <= min(map(newest, theirs))
