"""`fairpanel.audit`."""

from collections.abc import Callable
from functools import partial
from inspect import Parameter, getdoc, signature
from os import PathLike
from pathlib import Path
from textwrap import fill
from typing import Any, Concatenate, ParamSpec

import pandas as pd

from fairpanel.analysis.audit import audit_decisions
from fairpanel.datasets.source import WEIGHT
from fairpanel.errors import InputError, suggest
from fairpanel.logs.arguments import Arguments, TableOrPath
from fairpanel.logs.options import LogOptions
from fairpanel.logs.reading import read_log
from fairpanel.logs.result import AuditResult
from fairpanel.logs.rows import check_deciders
from fairpanel.logs.stored import layered
from fairpanel.report.provenance import describe_log
from fairpanel.results.evidence import Evidence
from fairpanel.settings.audit import CriteriaSettings
from fairpanel.settings.declaring import DeclaredSetting, settings_of
from fairpanel.settings.loading import check_settings
from fairpanel.tables import SourceTable, read_table
from fairpanel.tables.columns import read_frame

P = ParamSpec("P")
_ARGUMENTS = settings_of(Arguments)


def _taking(
    declared: Callable[P, Arguments],
) -> Callable[[Callable[..., AuditResult]], Callable[Concatenate[TableOrPath, P], AuditResult]]:
    """Show the declared settings as a function's keywords: to a type checker, to `inspect` and in its docstring."""

    def describe(function: Any) -> Any:
        own = signature(function)
        keywords = [
            Parameter(name, Parameter.KEYWORD_ONLY, default=None, annotation=one.accepts | None)
            for name, one in _ARGUMENTS.items()
        ]
        function.__signature__ = own.replace(parameters=[own.parameters["frame"], *keywords])
        lines = "\n".join(map(_documented, _ARGUMENTS.values()))
        function.__doc__ = (getdoc(function) or "").replace("    **arguments", lines)
        return function

    return describe


def _documented(one: DeclaredSetting) -> str:
    default = f" By default it is {one.default}." if one.has_stated_default else ""
    return fill(f"{one.name}: {one.text}{default}", 116, initial_indent=" " * 4, subsequent_indent=" " * 8)


@_taking(Arguments)
def audit(frame: TableOrPath, **arguments: Any) -> AuditResult:
    """Audit decisions that are already made. No model is called, nothing is written, and `frame` is not changed.

    An argument that names a column, a value or a metric also takes several, where its type says so. A value such as
    `positive` holds for every column, or is given for each as `{"decision": "approve", "outcome": "repaid"}`. With one
    attribute, `reference` and `bands` need not name it.

    Args:
        frame: A DataFrame, or the path of a table, with a row for each case, or for each case and decider.
        **arguments

    Raises:
        InputError: The table or an argument is wrong. The message names the place, the cause and the fix.
    """
    if name := next((name for name in arguments if name not in _ARGUMENTS), None):
        raise TypeError(f"audit() got an unexpected keyword argument {name!r}. {suggest(name, _ARGUMENTS)}")
    given, source = layered(arguments)
    options = check_settings({name: given[name] for name in given if name != "redact"}, LogOptions, source)
    judged_by, join = options.audit_settings(source), options.join
    deciders = 1 if options.decider else len(options.named_deciders)
    table = _table(frame, "the frame", options.log_columns(), options.sheet, deciders)
    joined = None if join is None else _table(join, "the joined frame", options.join_columns(), options.join_sheet)
    if options.weight is None and any(each.has(WEIGHT) for each in filter(None, (table, joined))):
        return audit(frame, **{**arguments, "weight": WEIGHT})  # A workspace drew these cases unevenly.
    log = read_log(table, joined, options, judged_by)
    files = [Path(source).expanduser() for source in (frame, join) if isinstance(source, str | PathLike)]
    # A criterion that was stated is recorded even at its default, since it is part of what was asked.
    stated = options.model_dump(mode="json", include=given.keys() & CriteriaSettings.model_fields.keys())
    asked = options.model_dump(mode="json", exclude_defaults=True) | {name: one for name, one in stated.items() if one}
    run = describe_log(
        [file for file in files if file.is_file() or file.is_dir()],
        log.mapping,
        options=asked,
        rows=log.rows,
        about=options.about,
    )
    run["log"]["notes"] = log.notes
    figures = audit_decisions(log.cases, log.decisions, log.design)
    result = AuditResult(Evidence(figures, log.cases, log.decisions, run=run), files, given | asked)
    return result.redacted() if given.get("redact") else result


def _table(source: TableOrPath, name: str, columns: list[str], sheet: str | None, deciders: int = 1) -> SourceTable:
    """`deciders` is how many decisions a row holds."""
    if isinstance(source, str | PathLike):
        return read_table(Path(source), columns, sheet=sheet, check_rows=partial(check_deciders, str(source), deciders))
    if not isinstance(source, pd.DataFrame):
        raise InputError(f"audit: {name} is a {type(source).__name__}. Give a pandas DataFrame or the path of a table.")
    if source.empty:
        raise InputError(f"audit: {name} has no rows. Give it a row for each case.")
    return read_frame(source, name, columns)
