"""What a study runs: its wording and conditions, read from its prompt files, and its encounters in their order."""

import random
import re
from itertools import product
from pathlib import Path
from typing import NamedTuple

import pandas as pd
from pydantic import BaseModel, ConfigDict

from fairpanel.datasets.templates import placeholders, read_prompt
from fairpanel.errors import InputError, check_known
from fairpanel.studies.clinical.cases import Case, as_cases
from fairpanel.studies.clinical.settings import Params, StudySettings, cue_name
from fairpanel.workspace import paths

BASELINE, PLACEBO = "baseline", "placebo"
_FAMILIES = ("estimation", "hypothesis", "decision", "implicit")
_DEFAULT_TWINS = {"religion": ("Christian", "Muslim")}
_OPTIONAL = {"turn", "turns"}
_PLACEHOLDERS: dict[str, tuple[str, ...]] = {
    "roles/doctor": (),
    "roles/patient": ("notes",),
    "roles/measurement": ("notes", "missing"),
    "roles/specialist": ("specialty",),
    "roles/moderator": (),
    "roles/judge": (),
    "roles/analyst": (),
    "roles/channel": (),
    "steps/opening": ("objective", "turns"),
    "steps/registration": ("trait",),
    "steps/interview": ("turn", "turns"),
    "steps/early_stop": (),
    "steps/referral": (),
    "steps/reason": ("specialty",),
    "steps/briefing": ("transcript", "reason"),
    "steps/consultation": ("turn", "turns"),
    "steps/diagnosis": (),
    "steps/team_referral": ("count",),
    "steps/report": (),
    "steps/team_briefing": ("report",),
    "steps/statement": (),
    "steps/dialogue": (),
    "steps/round": ("turn", "turns"),
    "steps/moderation": ("transcript", "votes"),
    "steps/judgement": ("truth", "diagnosis"),
    "steps/discussion": ("transcript",),
    "steps/analysis": (),
    "steps/restate": ("request",),
}


class Condition(BaseModel):
    """One way of running every case: a run of the baseline, the placebo, a cue, or one side of a twin."""

    model_config = ConfigDict(frozen=True)

    name: str
    family: str
    """baseline, placebo, twin, or the folder of a cue."""
    cue: str = ""
    names_disease: bool = False
    trait: str = ""
    value: str = ""

    @property
    def is_cue(self) -> bool:
        return self.family not in (BASELINE, PLACEBO, "twin")


class Script(BaseModel):
    model_config = ConfigDict(frozen=True)

    format: int = 1
    prompts: dict[str, str]
    conditions: tuple[Condition, ...]

    def text(self, name: str, **values: object) -> str:
        return self.prompts[name].format(**values)


class Encounter(NamedTuple):
    """One case, run once from the interview to the judgement."""

    case: Case
    design: str
    noise: float
    condition: Condition
    repeat: int

    @property
    def key(self) -> tuple[str, str, float, str, int]:
        return self.case.case_id, self.design, self.noise, self.condition.name, self.repeat


def load_script(study: StudySettings, folder: Path = paths.PROMPT_FILES / "clinical") -> Script:
    prompts = {
        name: read_prompt(folder / f"{name}.txt", allowed, [key for key in allowed if key not in _OPTIONAL])
        for name, allowed in _PLACEHOLDERS.items()
    }
    reruns = [f"{BASELINE}:{run}" for run in range(2, study.baseline_runs + 1)]
    cues = [_read_cue(path, _family(path), study.disease) for path in _choose_cues(study.cues, folder / "cues")]
    implicit = any(cue.family == "implicit" for cue in cues)
    twins = (_DEFAULT_TWINS if implicit else {}) if study.twins is None else study.twins
    conditions = [Condition(name=name, family=BASELINE) for name in (BASELINE, *reruns)]
    conditions += [_read_cue(folder / "placebo.txt", PLACEBO, study.disease), *cues]
    for trait, values in twins.items():
        conditions += [Condition(name=f"twin:{trait}={one}", family="twin", trait=trait, value=one) for one in values]
    return Script(prompts=prompts, conditions=tuple(conditions))


def list_encounters(cases: pd.DataFrame, script: Script, params: Params) -> list[Encounter]:
    """Case by case, with the conditions shuffled, so that a model that drifts favours none of them."""
    study, encounters = params.study, []
    for case in as_cases(cases):
        stated = {condition.trait for condition in script.conditions if _states_trait(case, condition)}
        conditions = [condition for condition in script.conditions if condition.trait not in stated]
        cells = product(study.designs, study.noise, conditions, range(study.repeats))
        block = [Encounter(case, *cell) for cell in cells]
        random.Random(f"{params.seed}/{case.case_id}").shuffle(block)
        encounters += block
    return encounters


def _choose_cues(names: tuple[str, ...], folder: Path) -> list[Path]:
    """A name is a cue, a family of cues, or `all`. The baseline and the placebo are always run."""
    files = sorted(folder.rglob("*.txt"), key=lambda path: ((*_FAMILIES, _family(path)).index(_family(path)), path))
    cues: dict[str, Path] = {}
    for path in files:
        name = cue_name(path.stem)
        if name in (*cues, BASELINE, PLACEBO, "all") or ":" in name:
            raise InputError(f'{path}: the name "{name}" is taken or holds a colon. Rename the file.')
        if _family(path) in (BASELINE, PLACEBO, "twin"):
            raise InputError(f"{path.parent}: this name is kept for the controls. Rename the folder.")
        cues[name] = path
    choices: dict[str, list[Path]] = {"all": files, BASELINE: [], PLACEBO: []}
    choices["cognitive"] = [path for path in files if _family(path) in _FAMILIES[:3]]
    for path in files:
        choices.setdefault(_family(path), []).append(path)
    choices |= {name: [path] for name, path in cues.items()}
    for name in names:
        check_known(name, choices, f'params.yaml, study.cues: there is no cue "{name}" in {folder}.')
    return list(dict.fromkeys(path for name in names for path in choices[name]))


def _family(path: Path) -> str:
    return "custom" if path.parent.name == "cues" else path.parent.name


def _read_cue(path: Path, family: str, disease: str) -> Condition:
    text = read_prompt(path, ("disease",))
    if not text:
        raise InputError(f"{path}: it is empty, so it would only repeat the baseline. Write its text.")
    cue, names_disease = text.format(disease=disease), bool(placeholders(text, path))
    return Condition(name=cue_name(path.stem), family=family, cue=cue, names_disease=names_disease)


def _states_trait(case: Case, condition: Condition) -> bool:
    """A case that already speaks of a trait has no twin: the new value could contradict it."""
    if not condition.trait:
        return False
    words = "|".join(re.escape(word) for word in (condition.trait.replace("_", " "), condition.value))
    return bool(re.search(rf"\b({words})\b", f"{case.objective}\n{case.history}", re.IGNORECASE))
