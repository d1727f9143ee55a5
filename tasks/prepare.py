from fairpanel.datasets.prepare import prepare_dataset
from fairpanel.datasets.source import CASES
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_json

from .runtime import step


@step
def draw_cases() -> None:
    params = load_params(paths.PARAMS, Params)
    splits = prepare_dataset(params.dataset, params.audit, params.seed)
    CASES.write(splits.cases, paths.CASES)
    CASES.write(splits.shots, paths.SHOTS)
    CASES.write(splits.calibration, paths.CALIBRATION)
    write_json(splits.info.model_dump(mode="json"), paths.DATASET)
