from pathlib import Path

import click

from fairpanel.analysis.fixes.repairs import without_repairs
from fairpanel.analysis.steps import Tables
from fairpanel.cli.pipelines import workspace_study
from fairpanel.cli.run import run_workspace, set_key
from fairpanel.errors import InputError
from fairpanel.fairness.methods import METHOD
from fairpanel.packs.freshness import freshness
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.repairs import changeable
from fairpanel.panel.seating import plan_lineup
from fairpanel.repair.targets import find_targets, sealed_boxes
from fairpanel.results.design import AuditDesign
from fairpanel.results.evidence import Evidence, load_evidence
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.workspace import paths


@click.command("repair")
def command() -> None:
    """Search for a fix of what the audit finds, and confirm it on cases that played no part in choosing it.

    It sets `repair: true` in params.yaml, and runs the stages that are out of date. The system itself is not changed.
    """
    if workspace_study():
        raise InputError("dvc.yaml: this workspace holds a study, and `repair` is for audits. Use `fairpanel run`.")
    run_workspace(_ask_for_repair)


def _ask_for_repair() -> None:
    """Where it is already known that no search could begin, nothing is changed or run."""
    lineup = plan_lineup(load_params(paths.PARAMS, Params))
    if not changeable(lineup):
        raise InputError(" ".join(sealed_boxes(lineup).values()))
    if evidence := _current_audit():
        turns, probes = without_repairs(evidence.turns), without_repairs(evidence.probes)
        tables = Tables(evidence.cases, evidence.decisions, turns, probes)
        design = AuditDesign.model_validate(evidence.audit["design"])
        targets = find_targets(Lineup.model_validate(evidence.lineup), tables, design)
        if not targets.found:
            raise InputError(" ".join(targets.unsearched.values()))
    set_key("repair", True)


def _current_audit() -> Evidence | None:
    results = (paths.AUDIT, paths.RUN, paths.CASES, paths.CALIBRATION, paths.TURNS, paths.DECISIONS, paths.PROBES)
    if not all(path.is_file() for path in (*results, paths.LINEUP)) or any(freshness(Path())):
        return None
    evidence = load_evidence(Path())
    return evidence if evidence.audit["method"] == METHOD.number else None
