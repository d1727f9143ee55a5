"""What the user says about a log, from flags or from arguments."""

from collections.abc import Iterable, Mapping
from typing import Annotated, Any, Literal, Self, TypeVar

from pydantic import BeforeValidator, Field, model_validator

from fairpanel.datasets.source import ID_NAMES, OWN_NAMES
from fairpanel.errors import InputError, suggest
from fairpanel.names import DeciderName
from fairpanel.settings.audit import AuditSettings
from fairpanel.settings.base import Count, problem
from fairpanel.settings.factors import FactorSettings
from fairpanel.settings.loading import check_settings
from fairpanel.settings.population import PopulationSettings
from fairpanel.tables.spelling import as_text, name_key

OWN_COLUMNS = ("non_decision", "rounds", "consensus")
"""What a workspace's decisions.parquet holds beside the decision."""
HEARD = "heard"
T = TypeVar("T")


def several(given: Any) -> list[Any]:
    if given is None:
        return []
    if isinstance(given, set | frozenset):
        return sorted(given, key=str)
    return list(given) if isinstance(given, Iterable) and not isinstance(given, str | bytes) else [given]


def scoped(given: Any) -> list[Any]:
    if isinstance(given, Mapping):
        return [f"{as_text(column)}={as_text(value)}" for column, values in given.items() for value in several(values)]
    return several(given)


Word = Annotated[str, BeforeValidator(as_text)]
Words = Annotated[tuple[Word, ...], BeforeValidator(several)]
Values = Annotated[tuple[Word, ...], BeforeValidator(scoped)]
"""Each is a value for every column, or `column=value`."""


class LogOptions(PopulationSettings, FactorSettings):
    decision: Words = ()
    group: Words = ()
    favourable: Values = ()
    members: Words = ()
    systems: dict[Word, Annotated[Words, Field(min_length=1)]] = {}
    vote: bool = True
    label: Word | None = None
    id: Word | None = None
    join_id: Word | None = None
    decider: Word | None = None
    final: Word | None = None
    keep: Literal["first", "last"] | None = None
    positive: Values = ()
    negative: Values = ()
    non_decision: Values = ()
    missing: Values = ()
    reference: dict[Word, Word] = {}
    bands: dict[Word, Annotated[tuple[float, ...], BeforeValidator(several)]] = {}
    values: dict[Word, dict[Word, Word]] = {}
    primary: Words = ()
    tolerance: Any = None
    adverse_only: bool = False
    margin: float | None = None
    confidence: float | None = None
    resamples: int | None = None
    seed: Count = 0

    @model_validator(mode="before")
    @classmethod
    def _one_attribute_needs_no_name(cls, data: dict[str, Any]) -> dict[str, Any]:
        likely = data.get("probabilities")
        groups = list(dict.fromkeys(map(str, [*several(data.get("group")), *several(likely)])))
        bare = [key for key in ("reference", "bands") if not isinstance(data.get(key, {}), Mapping)]
        return data | {key: {groups[0]: data[key]} for key in bare if len(groups) == 1}

    @model_validator(mode="before")
    @classmethod
    def _a_log_of_agents_has_known_columns(cls, data: dict[str, Any]) -> dict[str, Any]:
        if not data.get("final"):
            return data
        return data | {name: name for name in ("decision", "decider") if not several(data.get(name))}

    @model_validator(mode="after")
    def _is_possible(self) -> Self:
        if not self.decision:
            raise problem("this needs 1 or more columns. Name one, or give --settings or --preset.", "decision")
        if not self.attributes:
            raise problem("name an attribute to compare by, with --group or --probability.", "group")
        if self.final and self.systems:
            raise problem("a log with a final agent holds one system. Name its members alone.", "systems")
        if not self.favourable:
            raise problem("say which decision the person would want, such as approve, 1 or 0.", "favourable")
        if self.decider and len(self.decision) > 1:
            raise problem("a log with a column of deciders has one column of decisions. Name one.", "decision")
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
        parts = distinct(part.strip() for name in self.group for part in name.split("*"))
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
        return [*self.group_columns, *filter(None, [self.label]), *self.factor_columns, *amounts]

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

    def settings(self, source: str) -> AuditSettings:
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
        shared = {"tolerance", "adverse_only", "margin", "confidence", "resamples", *FactorSettings.model_fields}
        given = self.model_dump(include=shared, exclude_defaults=True)
        primary = [metric.strip().lower() for metric in self.primary] or None
        return check_settings({"groups": groups, "primary": primary, **given}, AuditSettings, source)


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
