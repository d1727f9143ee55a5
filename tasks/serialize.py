from fairpanel.datasets import CASES, DatasetInfo
from fairpanel.panel import PROMPTS, Script, serialize_cases, write_script
from fairpanel.settings import Params, load_params
from fairpanel.workspace import paths, read_json, write_json
from tasks.runtime import step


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
