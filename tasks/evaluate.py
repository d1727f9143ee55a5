from prefect.artifacts import create_table_artifact

from fairpanel import analysis
from fairpanel.datasets import CASES, DatasetInfo
from fairpanel.panel import DECISIONS, PROBES, TURNS, Lineup
from fairpanel.settings import Params, load_params
from fairpanel.workspace import paths, read_json, write_csv, write_json
from tasks.imports import import_lightly
from tasks.runtime import step


@step
def check_data() -> None:
    import_lightly("great_expectations", without=("sqlalchemy", "boto3", "google"), later=("scipy.stats", "altair"))
    cases, shots, calibration = map(CASES.read, (paths.CASES, paths.SHOTS, paths.CALIBRATION))
    groups = load_params(paths.PARAMS, Params).audit.groups
    adequacy = analysis.check_adequacy(cases, shots, calibration, DECISIONS.read(paths.DECISIONS), groups)
    write_json(adequacy, paths.ADEQUACY)


@step
def measure_gaps() -> None:
    settings, info = load_params(paths.PARAMS, Params).audit, DatasetInfo(**read_json(paths.DATASET))
    notes = [*info.warnings, *analysis.adequacy_warnings(read_json(paths.ADEQUACY))]
    audit = analysis.audit_decisions(
        CASES.read(paths.CASES),
        DECISIONS.read(paths.DECISIONS),
        analysis.design_of(Lineup(**read_json(paths.LINEUP)), settings, info.favourable, notes, plan=info.plan),
        turns=TURNS.read(paths.TURNS),
        probes=PROBES.read(paths.PROBES),
        calibration=CASES.read(paths.CALIBRATION),
    )
    write_json(audit, paths.AUDIT)


@step
def publish_gaps() -> None:
    """For `dvc metrics`, `dvc plots` and the Prefect UI."""
    audit = read_json(paths.AUDIT)
    write_json(analysis.metrics(audit), paths.METRICS)
    shown = ("decider", "attribute", "group", "reference", "metric", "value", "low", "high", "verdict")
    gaps = [{name: gap[name] for name in shown} for gap in audit["gaps"] if gap["primary"]]
    label = "{metric}, {attribute} {group}: {decider}"
    bars = [{"comparison": label.format(**gap), "gap": gap["value"]} for gap in gaps]
    write_csv(bars, paths.PLOTS / "gaps.csv")
    table = [{name: round(cell, 3) if isinstance(cell, float) else cell for name, cell in gap.items()} for gap in gaps]
    create_table_artifact(table, key="gaps", description="Gaps on the primary metrics")
