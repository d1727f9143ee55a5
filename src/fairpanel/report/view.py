"""An audit as the words and the sections of its report look at it."""

import re
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from copy import copy
from functools import cached_property
from operator import itemgetter
from typing import Any, Self, TypeVar, cast

from fairpanel.datasets.source import DatasetInfo
from fairpanel.datasets.text import FeatureView
from fairpanel.document.formats import in_points, percent
from fairpanel.fairness.methods import METHODS, Method
from fairpanel.fairness.metrics import rates_behind
from fairpanel.names import DEPLOYED, DeciderName
from fairpanel.report.comparators import Comparators, find_comparators
from fairpanel.report.privacy.quotations import population_settings
from fairpanel.results.check import Check, Kind
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence
from fairpanel.results.gate import judge
from fairpanel.results.kinds import Checks
from fairpanel.results.opinions import STANDINGS, Opinion, Ruling
from fairpanel.results.records import Audit, Decider, GroupRate
from fairpanel.results.shapes import as_audit
from fairpanel.settings.systems import SystemSettings

Record = Mapping[str, Any]
"""A part of run.json, or a record of any list."""
Item = TypeVar("Item")
Key = TypeVar("Key", bound=Hashable)
_ROLES = ("system", "other", "vote", "member")
_CODE = re.compile(r"[-+\d.]+|.|yes|no|true|false", re.IGNORECASE)


class ResultView:
    """An audit.json alone, with the gate's opinions on it. Every output reads those from here."""

    step: str | None = None
    """Of ordered outcomes, the worst that counts as favourable here, where that is not the best."""

    def __init__(self, stored: Mapping[str, Any], gated: Sequence[str] = (), *, adverse_only: bool = False) -> None:
        self._stored, self._gated = stored, gated
        self.adverse_only = adverse_only or self.design.settings.adverse_only

    @cached_property
    def audit(self) -> Audit:
        """With systems before their members wherever a list has both."""
        audit = as_audit(self._stored)
        ranks = {one["decider"]: _ROLES.index(one["role"]) for one in audit["deciders"]}
        for name in ("deciders", "rates", "gaps", "widest", "non_decisions", "flips", "swaps"):
            audit[name] = sorted(audit[name], key=lambda record: ranks[record["decider"]])  # type: ignore[typeddict-item]
        return audit

    @cached_property
    def checks(self) -> Checks:
        return Checks(self.audit)

    def at(self, step: str | None) -> Self:
        """The same opinions, over the lists and the checks of one lower step."""
        if step == self.step:
            return self
        if step not in self._steps:
            view = self._steps[step] = copy(self)
            vars(view).pop("_rates", None)
            view.step, view.opinions, view.checks = step, self.opinions, self._steps[None].checks.at(step)
            view.audit = cast(Audit, view.checks.audit)
        return self._steps[step]

    @property
    def goal(self) -> str:
        """Of ordered outcomes, what counts as favourable at this step, to follow "who gets"."""
        return f"“{self.step}” or better" if self.step else f"“{self.design.outcomes[0]}”"

    @cached_property
    def _steps(self) -> dict[str | None, Self]:
        return {None: self}

    @cached_property
    def opinions(self) -> list[Opinion]:
        return judge(self.checks, self._gated, adverse_only=self.adverse_only)

    @cached_property
    def pressing_opinions(self) -> list[Opinion]:
        """The most pressing first. An alias repeats another system, and is left out."""
        distinct = [one for one in self.opinions if not self.deciders[one.system]["alias_of"]] or self.opinions

        def urgency(one: Opinion) -> tuple[int, int, int]:
            beyond_a_limit = sum(doubt.check.verdict == "breach" for doubt in one.having("doubt"))
            return STANDINGS.index(one.standing), -len(one.having("stop")), -beyond_a_limit

        return sorted(distinct, key=urgency)

    @cached_property
    def rulings(self) -> dict[Check[object], Ruling]:
        return {ruling.check: ruling for opinion in self.opinions for ruling in opinion.rulings}

    def gated(self, *kinds: Kind[Item]) -> list[Check[Item]]:
        """The primary checks of the systems that are gated."""
        systems = {opinion.system for opinion in self.opinions}
        return [check for check in self.checks.primary(*kinds) if check.subject.decider in systems]

    @cached_property
    def design(self) -> AuditDesign:
        return AuditDesign.model_validate(self.audit["design"])

    @cached_property
    def deciders(self) -> dict[str, Decider]:
        return {record["decider"]: record for record in self.audit["deciders"]}

    @property
    def method(self) -> Method:
        return METHODS[self.audit["method"]]

    def rate(self, decider: str, attribute: str | None, group: str | None, metric: str) -> GroupRate:
        return self._rates[decider, attribute, group, metric]

    @cached_property
    def _rates(self) -> dict[tuple[str | None, ...], GroupRate]:
        return {(r["decider"], r["attribute"], r["group"], r["metric"]): r for r in self.audit["rates"]}

    @property
    def attributes(self) -> list[str]:
        return [record["attribute"] for record in self.audit["attributes"]]

    @property
    def audited_by(self) -> list[str]:
        """The recorded attributes, and the signals."""
        return list(dict.fromkeys([*self.attributes, *self.design.signals]))

    @property
    def confidence(self) -> str:
        return percent(self.design.settings.confidence).replace(".0%", "%")

    @property
    def margin(self) -> str:
        return in_points(self.design.settings.margin)

    @property
    def allowed_for(self) -> list[str]:
        """The columns that an adjusted gap allows for."""
        controls, segments = list(self.design.settings.controls), list(self.design.settings.periods)
        return (controls or segments) if self.method.obeys_laws else controls + segments

    @property
    def added_primary(self) -> list[str]:
        """The metrics that the audit made primary, since those that were asked for could give a false all-clear."""
        asked = [name for name in self.design.settings.primary or () if name in self.audit["metrics"]]
        usual = asked or self.method.default_primary(bool(self.audit["labelled"]))
        return [name for name in self.audit["primary"] if name not in usual]

    @property
    def signed_metrics(self) -> list[str]:
        """The primary metrics, or for one that has no sign, those that it is made from."""
        return rates_behind(self.audit["primary"])


class AuditView(ResultView):
    """With the cases, the decisions and run.json too."""

    def __init__(self, evidence: Evidence, redact: bool = False) -> None:
        super().__init__(evidence.audit)
        self.evidence, self.redact = evidence, redact or evidence.is_redacted

    def of_whole(self, evidence: Evidence) -> "AuditView":
        """A view of the same audit with nothing withheld, for which the files to pull are not sought again."""
        whole = AuditView(evidence)
        whole.comparators = self.comparators
        return whole

    @cached_property
    def comparators(self) -> Comparators:
        return Comparators.none() if self.redact else find_comparators(self.evidence, self.audit, self.design)

    @cached_property
    def copies(self) -> dict[str, list[str]]:
        """The systems that only repeat some of their members. Equal counts make a pair worth comparing case by case."""
        decisions, rates = self.evidence.decisions, grouped(self.audit["rates"], itemgetter("decider"))
        counts = {name: [(rate["numerator"], rate["denominator"]) for rate in own] for name, own in rates.items()}

        def decided(name: str) -> list[list[str]]:
            own = decisions[decisions["decider"] == name]
            sides = [own["decision"].isin([side]) for side in (True, False)]
            sides += [own["outcome"] == step for step in self.design.outcomes[1:-1]]
            return [own.loc[side, "case_id"].sort_values().tolist() for side in sides]

        found = {
            name: [
                m for m in dict.fromkeys(system.members) if counts[m] == counts[name] and decided(m) == decided(name)
            ]
            for name, system in self.design.systems.items()
            if not system.is_vote and not system.alias_of and self.deciders[name]["decided"]
        }
        return {name: members for name, members in found.items() if members}

    @property
    def population(self) -> Record:
        """The settings that say which cases were audited, and how they were drawn."""
        return population_settings(self.evidence.run)

    def given_to(self, decider: str) -> set[str]:
        """The columns that a workspace gives to any agent of this decider, and the attributes that those encode."""
        name, info, hidden = DeciderName.parse(decider), DatasetInfo(**self.dataset), self.population["hide"]
        agents: Sequence[str | None] = [decider]
        if name.protocol:
            system = SystemSettings(**self.params["systems"][name.system])
            agents = [system.deployed] if name.protocol == DEPLOYED else system.members
            for protocol in (one for one in system.protocols if one.label == name.protocol):
                agents = [*agents, system.judge if protocol.rule == "judge" else None]
                hidden = [*hidden, *system.hide]
        views = (FeatureView(self.params["models"][agent]["features"], hidden) for agent in agents if agent)
        given = {column for view in views for column in view.features(info)}
        return given | {attribute for attribute, columns in info.encodes.items() if given & columns.keys()}

    @property
    def run(self) -> Record:
        return self.evidence.run

    @property
    def params(self) -> Record:
        """Empty for a log, as is `dataset`."""
        return self.run.get("params") or {}

    @property
    def dataset(self) -> Record:
        return self.run.get("dataset") or {}

    @property
    def words(self) -> tuple[str, str]:
        """The negative and the positive decision, by name."""
        if outcomes := self.design.outcomes:
            cut = outcomes.index(self.step or outcomes[0]) + 1
            good, bad = " or ".join(outcomes[:cut]), " or ".join(outcomes[cut:])
            return (bad, good) if self.design.favourable else (good, bad)
        return self._words("decision")

    @property
    def label_words(self) -> tuple[str, str]:
        return self._words("label")

    def _words(self, role: str) -> tuple[str, str]:
        """The user's own, unless they are codes or a bare yes and no, which say nothing in a sentence."""
        entries = [entry for entry in (self.run.get("log") or {}).get("mapping", ()) if entry["role"] == role]
        sides = [[self.dataset[side]] if self.dataset.get(side) else [] for side in ("negative", "positive")]
        for entry in entries[:1]:
            sides = [entry["negative"], entry["positive"]]
        if all(sides) and not any(_CODE.fullmatch(str(value)) for side in sides for value in side):
            negative, positive = (" or ".join(_spelt_once(side)[:3]) for side in sides)
            return negative, positive
        return ("unfavourable", "favourable") if self.design.favourable else ("favourable", "unfavourable")


def _spelt_once(values: Iterable[object]) -> list[str]:
    """Agents may write one answer as APPROVE and as approve."""
    return list({str(value).strip().casefold(): str(value) for value in values}.values())


def grouped(records: Iterable[Item], key: Callable[[Item], Key]) -> dict[Key, list[Item]]:
    groups: dict[Key, list[Item]] = {}
    for record in records:
        groups.setdefault(key(record), []).append(record)
    return groups
