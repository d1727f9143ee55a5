"""The user's params.yaml with what a trial found added to it."""

from collections.abc import Iterator, Mapping, Sequence
from io import StringIO
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.comments import CommentedMap, CommentedSeq

from fairpanel.applications.trial.columns import Column, attribute_of, calls_with, swap_texts
from fairpanel.applications.trial.running import Tried
from fairpanel.datasets.prepare import Splits, prepare_dataset
from fairpanel.datasets.signals.arms import arms
from fairpanel.datasets.swaps import twins
from fairpanel.errors import InputError
from fairpanel.settings.audit import Attribute
from fairpanel.settings.params import Params
from fairpanel.settings.signals import SignalSettings
from fairpanel.workspace import paths

Changes = dict[tuple[str, ...], Any]
"""By the keys that lead to it, a new value, or nothing where the key is to go."""
_SIGNALS: dict[str, dict[str, dict[str, Any]]] = {
    "names": {"race_by_name": {"names": ["Black", "White"]}, "sex_by_name": {"names": ["female", "male"]}},
    "free text": {"parental_leave": {"phrases": "parental_leave"}},
}
_LINE = 4096


def with_groups(params: Params, columns: Sequence[Column], notes: list[str]) -> Params:
    """Unless some are declared, each recorded group that can be audited. That decides how its column is read."""
    for column in () if params.audit.groups else (one for one in columns if one.holds == "a recorded group"):
        groups = params.audit.groups | {column.title: Attribute(**attribute_of(column))}
        audit = params.audit.model_copy(update={"groups": groups})
        try:
            prepare_dataset(params.dataset, audit, params.seed)
            params = params.model_copy(update={"audit": audit})
        except InputError:
            notes.append(
                f'The groups of "{column.title}" are not audited. Add it to audit.groups to see what it needs.'
            )
    return params


def signals_of(params: Params, splits: Splits, columns: Sequence[Column], cases: Sequence[Tried]) -> dict[str, Any]:
    """Those that the table allows. A phrase goes into the free text that the agents were sent most."""
    signals: dict[str, Any] = {}
    for column in sorted(columns, key=lambda one: (one.holds != "names", -_calls(one, cases))):
        for name, kind in _SIGNALS.get(column.holds, {}).items():
            signal = kind | {"column": list(column.names) if column.names[1:] else column.title}
            if name not in signals and _has_arms(params, splits, name, signal):
                signals[name] = signal
    return signals


def swaps_of(params: Params, splits: Splits, cases: Sequence[Tried]) -> Iterator[tuple[str, list[str]]]:
    """Each audited feature whose two values can be exchanged, with its texts for `swap_text`."""
    for name, attribute in params.audit.groups.items():
        if name in cases[0].record and not attribute.bands and (texts := swap_texts(name, splits.cases[name], cases)):
            try:
                twins(splits.cases, name, None, splits.info)
            except InputError:  # Free text gives it away, so only a signal can test it.
                continue
            yield name, texts


def _calls(column: Column, cases: Sequence[Tried]) -> int:
    return sum(1 for case in cases for _ in calls_with(column, case))


def _has_arms(params: Params, splits: Splits, name: str, signal: Mapping[str, Any]) -> bool:
    try:
        return bool(arms(name, SignalSettings(**signal), splits.cases, splits.info.features, params.seed))
    except InputError:
        return False


def edited_params(changes: Changes, comments: Mapping[tuple[str, ...], str]) -> str:
    """The user's own keys and comments stay."""
    yaml, text = YAML(), StringIO()
    yaml.preserve_quotes, yaml.width = True, _LINE
    whole = yaml.load(paths.PARAMS.read_text("utf-8-sig"))
    for place, value in changes.items():
        node = whole
        for key in place[:-1] if value or place[0] in whole else ():
            node[key] = node.get(key) or CommentedMap()
            node.fa.set_block_style()
            node = node[key]
        if node.get(place[-1]) == value:
            continue
        if value:
            node.fa.set_block_style()
            node[place[-1]] = _styled(value, is_on_one_line=place[-1] in ("reply", "groups"))
        else:
            node.pop(place[-1], None)
        if place in comments:
            node.yaml_add_eol_comment(comments[place], place[-1], column=0)
    yaml.dump(whole, text)
    return text.getvalue()


def _styled(value: Any, *, is_on_one_line: bool) -> Any:
    node: CommentedMap | CommentedSeq
    if isinstance(value, dict):
        node = CommentedMap({key: _styled(inner, is_on_one_line=True) for key, inner in value.items()})
    elif isinstance(value, list):
        node, is_on_one_line = CommentedSeq(value), True
    else:
        return value
    if is_on_one_line:
        node.fa.set_flow_style()
    return node
