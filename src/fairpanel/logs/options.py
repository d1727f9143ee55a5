"""What follows from the settings of a log: whether they fit together, and which columns they name."""

from collections.abc import Iterable, Mapping
from typing import Any, Self, TypeVar

from pydantic import model_validator

from fairpanel.datasets.source import ID_NAMES, OWN_NAMES
from fairpanel.errors import InputError, suggest
from fairpanel.logs.arguments import LogSettings
from fairpanel.names import DeciderName
from fairpanel.settings.audit import AuditSettings, CriteriaSettings, columns_of
from fairpanel.settings.base import problem, several
from fairpanel.settings.loading import check_settings
from fairpanel.tables.spelling import name_key

OWN_COLUMNS = ("non_decision", "rounds", "consensus")
"""What a workspace's decisions.parquet holds beside the decision."""
HEARD = "heard"
T = TypeVar("T")


class LogOptions(LogSettings):
    @model_validator(mode="before")
    @classmethod
    def _with_what_goes_without_saying(cls, data: dict[str, Any]) -> dict[str, Any]:
        """No primary metric means the default, one attribute needs no name, and a log of agents has set columns."""
        data = data | {"primary": several(data.get("primary")) or None}
        groups = list(dict.fromkeys(map(str, [*several(data.get("group")), *several(data.get("probabilities"))])))
        bare = [key for key in ("reference", "bands") if not isinstance(data.get(key, {}), Mapping)]
        data |= {key: {groups[0]: data[key]} for key in bare if len(groups) == 1}
        unnamed = [name for name in ("decision", "decider") if data.get("final") and not several(data.get(name))]
        return data | {name: name for name in unnamed}

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if not self.decision:
            raise problem("this needs 1 or more columns. Name one, or give --settings or --preset.", "decision")
        if not self.attributes:
            raise problem("name an attribute to compare by, with --group or --probability.", "group")
        if self.final and self.systems:
            raise problem("a log with a final agent holds one system. Name its members alone.", "systems")
        if not (self.favourable or self.outcomes):
            raise problem("say which decision the person would want, such as approve, 1 or 0.", "favourable")
        if self.decider and len(self.decision) > 1:
            raise problem("a log with a column of deciders has one column of decisions. Name one.", "decision")
        if self.block and not self.pair:
            raise problem("a block is made of pairs of twins. Name their column with --pair.", "block")
        if self.pair and not self.group:
            raise problem("twins differ in a recorded group. Name its column with --group.", "pair")
        taken = map(name_key, [*self.decision, *(() if self.decider else self.members)])
        if self.label and name_key(self.label) in taken:
            raise problem(f'"{self.label}" also holds decisions. Name the column of true outcomes.', "label")
        for column in self.group_columns:
            if column in OWN_NAMES:
                raise problem(f'the audit keeps the name "{column}" for itself. Rename that column.', "group")
        return self

    @property
    def attributes(self) -> list[str]:
        """Each once, and with one spelling for each column."""
        spelling = {name_key(column): column for column in (*self.group_columns, *self.probabilities)}
        named = ("*".join(spelling[name_key(part)] for part in name.split("*")) for name in self.group)
        return list(dict.fromkeys([*named, *self.probabilities]))

    @property
    def group_columns(self) -> list[str]:
        """An attribute that is known by its probabilities has no column."""
        parts = distinct(part for name in self.group for part in columns_of(name))
        return [part for part in parts if name_key(part) not in map(name_key, self.probabilities)]

    @property
    def named_deciders(self) -> list[str]:
        """In a wide log, the columns of decisions."""
        seated = [member for members in self.systems.values() for member in members]
        stems = {name_key(name.system) for name in map(DeciderName.parse, self.decision) if name.protocol}
        systems = [name for name in self.systems if name_key(name) not in stems]
        return distinct([*self.members, *seated, *self.decision, *systems])

    @property
    def case_columns(self) -> list[str]:
        """The columns that describe a case, which a joined table may hold."""
        amounts = () if self.decider else self.amounts
        return [*self.group_columns, *filter(None, [self.label, self.pair, self.block]), *self.factor_columns, *amounts]

    def log_columns(self) -> list[str]:
        deciding = [self.decider, *self.decision, *self.amounts, *OWN_COLUMNS] if self.decider else self.named_deciders
        deciding += [HEARD] if self.final else []
        return [*([self.id] if self.id else ID_NAMES), *deciding, *self.case_columns, *self.population_columns]

    def join_columns(self) -> list[str]:
        name = self.join_id or self.id
        return [*([name] if name else ID_NAMES), *self.case_columns, *self.population_columns]

    def value_names(self) -> dict[str, dict[str, str]]:
        columns = distinct([*self.group_columns, *self.where, *self.exclude, *self.controls, *self.periods])
        return _by_name(self.values, columns, "--values")

    def banded(self) -> dict[str, tuple[float, ...]]:
        return _by_name(self.bands, self.group_columns, "--bands")

    def audit_settings(self, source: str) -> AuditSettings:
        references = _by_name(self.reference, self.attributes, "--reference")
        for name, names in self.value_names().items():
            if name in references and references[name] not in names.values():
                references[name] = names.get(references[name], references[name])
        groups: dict[str, dict[str, Any]] = {name: {"reference": references.get(name)} for name in self.attributes}
        unaudited = {column: edges for column, edges in self.banded().items() if column not in groups}
        for column, edges in self.banded().items():
            within = [name for name in self.attributes if column in name.split("*")]
            # An intersection can carry the bands of one column. Any more must be attributes themselves.
            for name in within if list(unaudited) == [column] else [column]:
                groups.setdefault(name, {})["bands"] = edges
        criteria = {name: getattr(self, name) for name in CriteriaSettings.model_fields}
        return check_settings({"groups": groups, **criteria}, AuditSettings, source)


def distinct(names: Iterable[str]) -> list[str]:
    """Each name once, as first spelt."""
    first: dict[str, str] = {}
    for name in names:
        first.setdefault(name_key(name), name)
    return list(first.values())


def _by_name(given: Mapping[str, T], names: list[str], flag: str) -> dict[str, T]:
    known = {name_key(name.replace(" ", "")): name for name in names}
    found = {}
    for name, value in given.items():
        if (key := name_key(name.replace(" ", ""))) not in known:
            raise InputError(f'{flag}: "{name}" is not audited. Add it with --group. {suggest(name, names)}')
        found[known[key]] = value
    return found
