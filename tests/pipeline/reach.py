"""The library files that a stage can run, found by following each name that its flow uses through the imports.

Following whole modules would not do, since a package imports all that it exports.
"""

import ast
from functools import cache
from pathlib import Path

import fairpanel

LIBRARY = Path(fairpanel.__file__).parent


def library_files_run_by(module, workspace):
    """Named from the package, as in "fairness/rates.py"."""

    def file_of(name):
        stem = (LIBRARY.parent if name.startswith("fairpanel") else workspace).joinpath(*name.split("."))
        return next((path for path in (stem / "__init__.py", stem.with_suffix(".py")) if path.is_file()), None)

    reached, seen = set(), set()

    def follow(module, steps):
        if not steps or (module, *steps) in seen or (file := file_of(module)) is None:
            return
        seen.add((module, *steps))
        name, *rest = steps
        imports, definitions = _names_in(file)
        if name in definitions:
            reached.add(file)
            for used in _uses_in(file, name):
                follow(module, used)
        elif name in imports and imports[name] != (module, name):
            source, original = imports[name]
            follow(source, [original, *rest] if original else rest)
        else:
            follow(f"{module}.{name}", rest)

    follow(module, ["__main__"])
    return {file.relative_to(LIBRARY).as_posix() for file in reached if file.is_relative_to(LIBRARY)}


@cache
def _names_in(file):
    """Imports, those inside functions too, and the statements that define each top-level name."""
    tree, imports, definitions = ast.parse(file.read_text()), {}, {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            imports |= {alias.asname or alias.name: (node.module, alias.name) for alias in node.names}
        elif isinstance(node, ast.Import):
            imports |= {alias.asname or alias.name: (alias.name, None) for alias in node.names}
        elif isinstance(node, ast.arg):
            node.annotation = None
        elif isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef):
            node.returns = None
    for node in tree.body:
        for name in _defined_by(node):
            definitions.setdefault(name, []).append(node)
    return imports, definitions


def _defined_by(node):
    if isinstance(node, ast.If) and "__main__" in ast.unparse(node.test):
        return ["__main__"]
    if isinstance(node, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
        return [node.name]
    return [part.id for part in ast.walk(node) if isinstance(part, ast.Name) and isinstance(part.ctx, ast.Store)]


@cache
def _uses_in(file, name):
    """Each dotted name that the definition mentions, as its steps."""
    nodes = [node for statement in _names_in(file)[1][name] for node in ast.walk(statement)]
    return {steps for node in nodes if (steps := _steps(node))}


def _steps(node):
    if isinstance(node, ast.Attribute) and (before := _steps(node.value)):
        return (*before, node.attr)
    return (node.id,) if isinstance(node, ast.Name) else None
