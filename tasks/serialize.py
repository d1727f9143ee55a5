from fairpanel.datasets.source import CASES, DatasetInfo
from fairpanel.panel.prompts import Script
from fairpanel.panel.serialization import PROMPTS, serialize_cases, write_script
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json, write_json

from .runtime import step


@step
def settle_wording() -> None:
    params, info = load_params(paths.PARAMS, Params), DatasetInfo(**read_json(paths.DATASET))
    script = write_script(params, info, CASES.read(paths.SHOTS), paths.PROMPT_FILES)
    write_json(script.model_dump(), paths.WORDING)


@step
def render_cases() -> None:
    params, info = load_params(paths.PARAMS, Params), DatasetInfo(**read_json(paths.DATASET))
    script = Script(**read_json(paths.WORDING))
    prompts = serialize_cases(params, info, script, CASES.read(paths.CASES), CASES.read(paths.CALIBRATION))
    PROMPTS.write(prompts, paths.PROMPTS)
