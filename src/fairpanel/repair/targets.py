"""Which systems of an audit a repair can be sought for, and why not for the others. It needs no call."""

from typing import NamedTuple

from fairpanel.analysis.fixes.measures import find_flaws, uncovered_flaws
from fairpanel.analysis.fixes.repairs import split_for_repair
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Tables
from fairpanel.analysis.verdicts import judge_tables
from fairpanel.errors import InputError
from fairpanel.fairness.methods import METHOD
from fairpanel.names import Half
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.repairs import changeable
from fairpanel.phrases import listed
from fairpanel.results.design import AuditDesign, Flaw
from fairpanel.results.fields import finish
from fairpanel.results.kinds import Checks
from fairpanel.results.records import Verdicts


class Target(NamedTuple):
    system: str
    flaw: Flaw
    halves: dict[Half, list[str]]
    """The ids of their cases."""


class Targets(NamedTuple):
    found: list[Target]
    unsearched: dict[str, str]
    """By system, the reason."""
    scope: Scope
    checks: Checks


def sealed_boxes(lineup: Lineup) -> dict[str, str]:
    """The black boxes that cannot be changed, each with what to do about it."""
    return {
        decider: f'"{decider}" is a black box whose calls to a model are not seen, so it cannot be changed from here. '
        f"Give models.{name} the provider application, or fix it yourself, audit again and use `fairpanel compare`."
        for decider, name in lineup.deployed.items()
        if decider not in changeable(lineup)
    }


def find_targets(lineup: Lineup, tables: Tables, design: AuditDesign) -> Targets:
    """One flaw a system: its largest lean, or else a gap in breach."""
    judged = judge_tables(METHOD, (), tables, design)
    targets = Targets([], sealed_boxes(lineup), judged.scope, Checks(finish(Verdicts, judged.verdicts)))
    for system in changeable(lineup):
        if not (flaws := find_flaws(targets.checks, system)):
            targets.unsearched[system] = _nothing_to_repair(targets.checks, system)
            continue
        try:
            choosing, confirming = split_for_repair(judged.scope, tables, system, flaws[0])
        except InputError as error:
            targets.unsearched[system] = str(error)
        else:
            targets.found.append(Target(system, flaws[0], {"choosing": choosing, "confirming": confirming}))
    return targets


def _nothing_to_repair(checks: Checks, system: str) -> str:
    if not (others := uncovered_flaws(checks, system)):
        return f'"{system}" has nothing to repair: no lean and no gap in breach was shown.'
    return (
        f'"{system}" has a breach in {listed([f"{flaw.metrics[0]} by {flaw.attribute}" for flaw in others])}, but a '
        "repair is sought only for a lean or a raw gap in decisions. Fix it yourself, and audit again."
    )
