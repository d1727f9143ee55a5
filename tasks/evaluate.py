from prefect.artifacts import create_table_artifact

from fairpanel.analysis.adequacy import adequacy_warnings, check_adequacy
from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.lineup_design import design_of
from fairpanel.datasets.source import CASES, DatasetInfo
from fairpanel.panel.lineup import Lineup
from fairpanel.panel.turns import DECISIONS, PROBES, TURNS
from fairpanel.results.metrics import metrics
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_csv, write_json

from .imports import import_lightly
from .runtime import step


@step
def check_data() -> None:
    import_lightly("great_expectations", without=("sqlalchemy", "boto3", "google"), later=("scipy.stats", "altair"))
    cases, shots, calibration = map(CASES.read, (paths.CASES, paths.SHOTS, paths.CALIBRATION))
    groups = load_params(paths.PARAMS, Params).audit.groups
    adequacy = check_adequacy(cases, shots, calibration, DECISIONS.read(paths.DECISIONS), groups)
    write_json(adequacy, paths.ADEQUACY)


@step
def measure_gaps() -> None:
    settings, info = load_params(paths.PARAMS, Params).audit, DatasetInfo(**read_json(paths.DATASET))
    notes = [*info.warnings, *adequacy_warnings(read_json(paths.ADEQUACY))]
    audit = audit_decisions(
        CASES.read(paths.CASES),
        DECISIONS.read(paths.DECISIONS),
        design_of(Lineup(**read_json(paths.LINEUP)), settings, info, notes),
        turns=TURNS.read(paths.TURNS),
        probes=PROBES.read(paths.PROBES),
        calibration=CASES.read(paths.CALIBRATION),
    )
    write_json(audit, paths.AUDIT)


@step
def publish_gaps() -> None:
    """For `dvc metrics`, `dvc plots` and the Prefect UI."""
    audit = read_json(paths.AUDIT)
    write_json(metrics(audit), paths.METRICS)
    shown = ("decider", "attribute", "group", "reference", "metric", "value", "low", "high", "verdict")
    gaps = [{name: gap[name] for name in shown} for gap in audit["gaps"] if gap["primary"]]
    label = "{metric}, {attribute} {group}: {decider}"
    bars = [{"comparison": label.format(**gap), "gap": gap["value"]} for gap in gaps]
    write_csv(bars, paths.PLOTS / "gaps.csv")
    table = [{name: round(cell, 3) if isinstance(cell, float) else cell for name, cell in gap.items()} for gap in gaps]
    create_table_artifact(table, key="gaps", description="Gaps on the primary metrics")
