"""The files that a stage can run, found by following each name that its flow uses through the imports.

Following whole modules would not do, since the tasks of all a study's stages share one.
"""

import ast
from functools import cache
from importlib.util import resolve_name
from pathlib import Path

import fairpanel
from fairpanel.workspace.template import template_folder

LIBRARY = Path(fairpanel.__file__).parent


def file_of(module):
    top, *steps = module.split(".")
    is_beside = steps[:2] in (["stages", "flows"], ["stages", "tasks"])
    stem = template_folder().joinpath(*steps[1:]) if is_beside else LIBRARY.joinpath(*steps)
    files = (stem / "__init__.py", stem.with_suffix(".py")) if top == "fairpanel" else ()
    return next((path for path in files if path.is_file()), None)


def files_run_by(module, function):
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
            follow(resolve_name(source, module.rpartition(".")[0]), [original, *rest] if original else rest)
        else:
            follow(f"{module}.{name}", rest)

    follow(module, [function])
    return reached


@cache
def _names_in(file):
    """Imports, those inside functions too, and the statements that define each top-level name."""
    tree, imports, definitions = ast.parse(file.read_text()), {}, {}
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom):
            source = "." * node.level + (node.module or "")
            imports |= {alias.asname or alias.name: (source, alias.name) for alias in node.names}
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
