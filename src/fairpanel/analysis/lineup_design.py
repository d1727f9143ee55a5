"""The design of an audit whose decisions the pipeline made."""

from collections.abc import Sequence

from fairpanel.datasets.source import DatasetInfo
from fairpanel.names import DeciderName
from fairpanel.panel.lineup import Lineup, Search
from fairpanel.results.design import AuditDesign, AuditedSignal, AuditedSystem, Flaw, RepairCandidate, RepairSearch
from fairpanel.settings.audit import AuditSettings


def design_of(lineup: Lineup, settings: AuditSettings, info: DatasetInfo, notes: Sequence[str] = ()) -> AuditDesign:
    """A system is compared with the members of its own vote, which is named as `trio/vote` is for `trio/memory`."""
    systems = {}
    deciders = [*lineup.designs, *lineup.deployed, *lineup.votes, *lineup.aliases]
    for decider in sorted(deciders, key=lambda name: list(map(_system, deciders)).index(_system(name))):
        vote, same = str(DeciderName.parse(decider).vote), lineup.aliases.get(decider)
        if vote not in deciders:  # With no members it is audited alone, as a log's decider is.
            continue
        design = lineup.designs.get(same or decider)
        systems[decider] = AuditedSystem(
            members=tuple(seat.agent for seat in design.seats)
            if design
            else lineup.votes[lineup.aliases.get(vote, vote)],
            vote=None if decider == vote else vote,
            is_vote=decider == vote,
            alias_of=same,
        )
    notes = (*notes, *lineup.warnings)
    return AuditDesign(
        settings=settings,
        favourable=info.favourable,
        outcomes=lineup.outcomes,
        systems=systems,
        signals={name: AuditedSignal(**dict(signal)) for name, signal in lineup.signals.items()},
        repairs={system: search_of(search) for system, search in lineup.repairs.items()},
        unsearched=lineup.unsearched,
        seed=lineup.seed,
        notes=notes,
        plan=info.plan,
        missing={name: codes for name, codes in info.missing.items() if name in settings.amounts},
        real={name: numbers for name, numbers in info.real.items() if name in settings.amounts},
    )


def search_of(search: Search) -> RepairSearch:
    return RepairSearch(
        flaw=Flaw(attribute=search.attribute, metrics=search.metrics, in_pairs=search.in_pairs),
        candidates=tuple(RepairCandidate(**dict(one.candidate), broke=one.broke) for one in search.tried),
        calls=search.calls,
        audit_calls=search.audit_calls,
        untried=search.untried,
    )


def _system(decider: str) -> str:
    return DeciderName.parse(decider).system
