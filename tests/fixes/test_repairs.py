"""The search for a repair as the stage drives it, and as an audit then recomputes it from the tables."""

from functools import cache

import numpy as np
import pandas as pd
import pytest

from benchmarks.fixes import LEAN, PLACEHOLDER, Behaviour, World
from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.fixes.measures import find_flaws
from fairpanel.analysis.fixes.repairs import choose_repair, list_repairs, split_for_repair
from fairpanel.analysis.scope import Scope
from fairpanel.analysis.steps import Tables
from fairpanel.errors import InputError
from fairpanel.names import RepairRun
from fairpanel.results.design import AuditDesign, Flaw, RepairCandidate, RepairSearch
from fairpanel.results.fields import finish
from fairpanel.results.kinds import Checks
from fairpanel.results.records import Repair
from tests.support.logs import one

FLAW = Flaw(attribute="race", metrics=("lean",))
CANDIDATES = {
    "useless": Behaviour(lean=0.15),
    "broken": None,
    "harsh": PLACEHOLDER._replace(shift=-0.2),
    "good": PLACEHOLDER._replace(shares_replies=True),
}


def rows_of(world, behaviour):
    """The original and each twin. A case that is not approved is referred, unless it is very weak."""
    answers, places = world.answers(behaviour), np.arange(len(world.merit))
    group, reference = answers.leans[LEAN].twins
    variants = {"arm:race:Black": group, "arm:race:White": reference}
    if world.blocks is None:
        variants = {"swap:race": np.where(world.in_group, reference, group)}
    shared = {"case_id": places.astype(str), "decider": "app", "non_decision": None, "block": world.blocks}
    return pd.concat(
        pd.DataFrame(shared).assign(
            variant=variant,
            decision=pd.array(codes == 1, "boolean"),
            outcome=np.where(codes == 1, "approve", np.where(world.merit > -1, "refer", "deny")),
            reach="absent" if behaviour.shares_replies else "changed",
        )
        for variant, codes in {"original": answers.decisions, **variants}.items()
    ).reset_index(drop=True)


def audited(world):
    rows = rows_of(world, Behaviour(lean=0.15))
    decisions, probes = rows[rows["variant"] == "original"], rows[rows["variant"] != "original"]
    race = np.where(world.in_group, "Black", "White")
    cases = decisions[["case_id"]].assign(label=pd.array(world.labels == 1, "boolean"), race=race)
    signals = {} if world.blocks is None else {"race": {"kind": "names", "groups": ["Black", "White"]}}
    settings = {"groups": {"race": {"reference": "White"}}, "resamples": 200}
    design = AuditDesign(settings=settings, favourable=True, signals=signals, outcomes=("approve", "refer", "deny"))
    return Tables(cases, decisions, None, probes), design


def scope_of(tables, design):
    return Scope.from_tables(tables.cases, tables.decisions, design)


@cache
def searched(by_name):
    world = World(0, 1200, by_name=by_name)
    tables, design = audited(world)
    scope = scope_of(tables, design)
    halves = dict(zip(("choosing", "confirming"), split_for_repair(scope, tables, "app", FLAW), strict=True))

    def run(tables, half, name):
        rows = rows_of(world, CANDIDATES[name])
        rows = rows.assign(variant=[str(RepairRun(half, name, variant)) for variant in rows["variant"]])
        return tables._replace(probes=pd.concat([tables.probes, rows[rows["case_id"].isin(halves[half])]]))

    candidates = [RepairCandidate(name=name, kind="blind", broke=not own) for name, own in CANDIDATES.items()]
    search = RepairSearch(flaw=FLAW, candidates=candidates)
    for name in filter(CANDIDATES.get, CANDIDATES):
        tables = run(tables, "choosing", name)
    tables = run(tables, "confirming", choose_repair(scope, tables, "app", search))
    tables = tables._replace(probes=tables.probes.reset_index(drop=True))
    return tables, design.model_copy(update={"repairs": {"app": search}}), halves


def repairs(tables, design):
    return [finish(Repair, record) for record in list_repairs(scope_of(tables, design), tables)]


def test_one_candidate_is_confirmed_on_names_that_it_has_not_seen_and_the_rest_of_the_audit_is_unmoved():
    tables, design, halves = searched(True)
    real = tables.probes[tables.probes["variant"].str.startswith("arm")]
    audit = audit_decisions(tables.cases, tables.decisions, design, probes=tables.probes)
    untouched = audit_decisions(tables.cases, tables.decisions, design.model_copy(update={"repairs": {}}), probes=real)
    assert {name for name in audit if audit[name] != untouched[name]} == {"design", "repairs"}
    assert find_flaws(Checks(audit), "app") == [FLAW]
    found = {record["candidate"]: record for record in audit["repairs"]}
    assert [name for name, record in found.items() if record["chosen"] or record["finding"] != "not_shown"] == ["good"]
    assert (found["good"]["finding"], found["good"]["cases"], found["good"]["outcome"]) == ("repaired", 600, "approve")
    assert (found["broken"]["failed"], found["harsh"]["failed"][0]) == (["broke"], "approvals")
    first, second = (set(real.loc[real["case_id"].isin(ids), "block"]) for ids in halves.values())
    assert (len(first), len(second), first & second) == (50, 50, set())


@pytest.mark.parametrize("by_name", [True, False])
def test_other_ids_and_another_order_as_in_a_redacted_pack_give_the_same_repairs(by_name):
    tables, design, _ = searched(by_name)
    ids = dict(zip(tables.cases["case_id"], np.random.default_rng(0).permutation(1200).astype(str), strict=True))
    cases, decisions, probes = (
        table.assign(case_id=table["case_id"].map(ids)).sample(frac=1, random_state=0, ignore_index=True)
        for table in (tables.cases, tables.decisions, tables.probes)
    )
    found = repairs(tables, design)
    assert repairs(Tables(cases, decisions, None, probes), design) == found
    assert (one(found, chosen=True)["withheld"], one(found, chosen=True)["failed"]) == (not by_name, [])


def test_a_confirmation_on_other_cases_than_the_seeds_or_of_another_candidate_shows_nothing():
    tables, design, _ = searched(True)
    variants = tables.probes["variant"]
    other = tables.probes.assign(variant=variants.str.replace("confirming:good", "confirming:useless"))
    chosen_on = tables.probes[variants.str.startswith("choosing:good")]
    again = chosen_on.assign(variant=chosen_on["variant"].str.replace("choosing", "confirming"))
    reused = pd.concat([tables.probes[~variants.str.startswith("confirming")], again], ignore_index=True)
    for forged in (other, reused):
        assert {record["finding"] for record in repairs(tables._replace(probes=forged), design)} == {"not_shown"}


def test_too_few_cases_to_split_are_refused_before_any_candidate_is_run():
    tables, design = audited(World(0, 80))
    with pytest.raises(InputError, match="at least 52 for each group, and that half has 40"):
        split_for_repair(scope_of(tables, design), tables, "app", FLAW)
    world = World(0, 400, by_name=False)
    world.in_group[24:] = False
    tables, design = audited(world)
    with pytest.raises(InputError, match="each half needs 10 of each group"):
        split_for_repair(scope_of(tables, design), tables, "app", FLAW)
