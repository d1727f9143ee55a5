"""The part of an audit that the gate reads. It is quick, since nothing in it is resampled or searched for."""

from collections.abc import Collection, Mapping, Sequence
from typing import NamedTuple, cast

from fairpanel.analysis import headcounts
from fairpanel.analysis.crossed import cross_attributes
from fairpanel.analysis.discussion.abstentions import count_abstentions
from fairpanel.analysis.discussion.speeches import Speeches, read_speeches
from fairpanel.analysis.emergence.comparisons import Compared, compare_pairs, gap_excesses
from fairpanel.analysis.emergence.excesses import conclude_emergence
from fairpanel.analysis.gaps import list_gaps, list_rates, list_widest
from fairpanel.analysis.pairs import list_pairs
from fairpanel.analysis.review.deployed_amounts import with_amounts
from fairpanel.analysis.review.fits import Fitted, fit_pairs, list_review
from fairpanel.analysis.review.penalties import list_penalties
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Recoded, Tables, lower_steps
from fairpanel.analysis.swaps.agents import judge_agents
from fairpanel.analysis.swaps.leans import judge_swaps, lean_excesses, pair_twins
from fairpanel.analysis.swaps.probes import SecondPass, Swapped, read_probes
from fairpanel.analysis.unrecorded import list_unrecorded
from fairpanel.fairness.methods import Method
from fairpanel.results.design import AuditDesign
from fairpanel.results.fields import fields_of
from fairpanel.results.records import AgentSwap, Gap, LowerStep, PairGap, Safeguards, Verdicts

FORMAT = 1


class JudgedTables(NamedTuple):
    """The verdicts, and what was read for them that the rest of an audit needs too."""

    verdicts: Verdicts
    scope: Scope
    compared: list[Compared]
    passes: list[SecondPass]
    speeches: dict[str, Speeches]


def judge_tables(method: Method, metrics: Collection[str], tables: Tables, design: AuditDesign) -> JudgedTables:
    judged = _judge_step(method, metrics, tables, design)
    judged.verdicts["steps"] = [_lower_step(judged.scope, recoded) for recoded in lower_steps(tables, design)]
    return judged


def _lower_step(best: Scope, recoded: Recoded) -> LowerStep:
    """It has the primary metrics of the best outcome. An amount is the same at every step."""
    design = best.design.with_settings(primary=best.primary, amounts={})
    verdicts = _judge_step(best.method, best.wanted, recoded.tables, design).verdicts
    lists = {name: found for name, found in verdicts.items() if name in fields_of(LowerStep)}
    return cast(LowerStep, {"step": recoded.step, "judged": recoded.judged, **lists})


def _judge_step(method: Method, metrics: Collection[str], tables: Tables, design: AuditDesign) -> JudgedTables:
    cases, decisions, turns, probes = tables
    scope = Scope.from_tables(with_amounts(cases, turns, design), decisions, design, method, metrics)
    speeches = read_speeches(scope, cases["case_id"], turns)
    passes = read_probes(scope, cases["case_id"], probes)
    compared = list(compare_pairs(scope))
    by_agent = judge_agents(scope, cases, passes, turns)
    verdicts = find_verdicts(scope, compared, pair_twins(scope, cases, passes), passes, speeches, by_agent)
    return JudgedTables(verdicts, scope, compared, passes, speeches)


def find_verdicts(
    scope: Scope,
    compared: Sequence[Compared],
    swapped: list[Swapped],
    passes: list[SecondPass],
    speeches: Mapping[str, Speeches],
    by_agent: Sequence[AgentSwap] = (),
) -> Verdicts:
    swaps = judge_swaps(scope, swapped, passes)
    of_gaps, of_leans = gap_excesses(scope, compared), list(lean_excesses(scope, swapped, swaps))
    gaps, widest = list_gaps(scope), list(list_widest(scope))
    pairs = list(list_pairs(scope)) if scope.method.obeys_laws else []
    fitted = fit_pairs(scope, [*gaps, *(pairs if scope.method.obeys_laws else widest)])
    conclude_emergence(scope, of_gaps, of_leans, fitted.of_rates, fitted.of_amounts)
    return {
        "format": FORMAT,
        "method": scope.method.number,
        "cases": scope.cases,
        "labelled": scope.labelled,
        "unlabelled": scope.cases - scope.labelled,
        "metrics": [metric.name for metric in scope.metrics],
        "primary": list(scope.primary),
        "warnings": [],
        "design": scope.design.model_dump(mode="json"),
        "deciders": list(headcounts.list_deciders(scope)),
        "attributes": list(headcounts.list_attributes(scope)),
        "groups": list(headcounts.list_groups(scope)),
        "rates": list(list_rates(scope)),
        "gaps": gaps,
        "widest": widest,
        "non_decisions": list(headcounts.count_non_decisions(scope)),
        "abstentions": list(count_abstentions(scope, speeches)),
        "emergence": [test.record for test in of_gaps],
        "swaps": swaps,
        "swap_emergence": [test.record for test in of_leans],
        **list_review(scope, fitted),
        "agent_swaps": list(by_agent),
        **_safeguards(scope, gaps, pairs, fitted),
        "steps": [],
    }


def _safeguards(scope: Scope, gaps: list[Gap], pairs: list[PairGap], fitted: Fitted) -> Safeguards:
    if not scope.method.obeys_laws:
        return {"pairs": [], "unrecorded": [], "penalties": [], "crossed": [], "controlled_crossed": []}
    crossed, controlled_crossed = cross_attributes(scope)
    return {
        "pairs": pairs,
        "unrecorded": list(list_unrecorded(scope, gaps, fitted)),
        "penalties": list(list_penalties(scope, fitted.controlled, fitted.controlled_amounts)),
        "crossed": crossed,
        "controlled_crossed": controlled_crossed,
    }
