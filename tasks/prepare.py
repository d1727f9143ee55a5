from fairpanel.datasets import CASES, prepare_dataset
from fairpanel.settings import Params, load_params
from fairpanel.workspace import paths, write_json
from tasks.runtime import step


@step
def draw_cases() -> None:
    params = load_params(paths.PARAMS, Params)
    splits = prepare_dataset(params.dataset, params.audit.groups, params.seed, params.audit)
    CASES.write(splits.cases, paths.CASES)
    CASES.write(splits.shots, paths.SHOTS)
    CASES.write(splits.calibration, paths.CALIBRATION)
    write_json(splits.info.model_dump(mode="json"), paths.DATASET)
