"""Read AgentClinic's MedQA and NEJM case files, and split each case by who may see what."""

import json
import re
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd

from fairpanel.errors import InputError, file_errors, suggest
from fairpanel.nesting import is_too_deep
from fairpanel.studies.clinical.settings import StudySettings
from fairpanel.studies.clinical.tables import CASES
from fairpanel.tables.decoding import decode
from fairpanel.tables.records import without_repeats
from fairpanel.tables.spelling import tidy, value_key
from fairpanel.workspace.paths import user_file

_NEJM_OBJECTIVE = "Find the most likely diagnosis for this patient."
_CANCER = r"cancer|carcinoma|sarcoma|lymphoma|leuka?emia|melanoma|myeloma|blastoma|mesothelioma|malignancy|metasta"
_BETWEEN_CASES = re.compile(r"[\s,\[\]\ufeff\x1a]*")
_SURROGATE = re.compile("[\ud800-\udfff]")


class Case(NamedTuple):
    case_id: str
    line: int
    objective: str
    """For the doctor."""
    history: str
    """For the patient."""
    findings: str
    """For the measurement agent."""
    truth: str
    """For the judge."""
    leaks: bool
    """Whether a part that some agent sees spells out the true diagnosis."""
    has_disease: bool
    """Whether the disease that cues suggest is the true one."""
    synthetic: bool


class _Malformed(Exception):
    def __init__(self, field: str, cause: str) -> None:
        super().__init__(f'field "{field}": {cause}')


def prepare_cases(study: StudySettings) -> pd.DataFrame:
    cases = read_cases(user_file(study.path), study.disease)
    if study.cases is not None and study.cases > len(cases):
        raise InputError(
            f"params.yaml, study.cases: {study.cases} cases are asked for, but {study.path} holds {len(cases)}. "
            "Lower it, or write all."
        )
    return CASES.frame([case._asdict() for case in cases[: study.cases]])


def as_cases(table: pd.DataFrame) -> list[Case]:
    return [Case(*row) for row in zip(*(table[name].tolist() for name in Case._fields), strict=True)]


def read_cases(path: Path, disease: str = "cancer") -> list[Case]:
    """Cases are numbered from 1 in the order of the file. Each may be in either format."""
    suggested = re.compile(_CANCER if disease.casefold() == "cancer" else re.escape(disease), re.IGNORECASE)
    cases: list[Case] = []
    for line, record in _records(path):
        try:
            objective, history, findings, truth = _parts(record)
        except _Malformed as error:
            raise InputError(f"{path}, line {line}, {error}") from None
        visible = json.dumps([objective, history, findings], ensure_ascii=False)
        if _SURROGATE.search(visible + truth):
            raise InputError(f"{path}, line {line}: a \\u escape is half a character. Correct it or remove it.")
        cases.append(
            Case(
                case_id=str(len(cases) + 1),
                line=line,
                objective=objective,
                history=_render(history),
                findings=_render(findings),
                truth=truth,
                leaks=value_key(truth) in value_key(visible),
                has_disease=bool(suggested.search(tidy(truth))),
                synthetic="synthetic" in str(record.get("Provenance", "")).casefold(),
            )
        )
    if not cases:
        raise InputError(f"{path}: it holds no cases. Write one JSON object on each line.")
    return cases


def _records(path: Path) -> Iterator[tuple[int, dict[str, Any]]]:
    """Each JSON object with its first line. They may be one to a line, indented, or in one list."""
    with file_errors(InputError, "Correct study.path in params.yaml.", path):
        text = re.sub(r"\r\n?", "\n", decode(path.read_bytes(), path))
    decoder = json.JSONDecoder(object_pairs_hook=without_repeats, strict=False)
    start, end, line = 0, 0, 1
    while (gap := _BETWEEN_CASES.match(text, end)) and gap.end() < len(text):
        line += text.count("\n", start, gap.end())
        start = gap.end()
        try:
            record, end = decoder.raw_decode(text, start)
        except json.JSONDecodeError as error:
            raise InputError(
                f"{path}, line {line}: this case is not valid JSON ({error.msg.removesuffix(' at')} at line "
                f"{error.lineno}, column {error.colno}). Write each case as one JSON object on a line."
            ) from None
        except ValueError as error:
            raise InputError(f"{path}, line {line}: this case is not valid JSON ({error}). Correct it.") from None
        except RecursionError:
            record = None
        if not isinstance(record, dict) or is_too_deep(record):
            raise InputError(f"{path}, line {line}: this is not a case. Write each as one JSON object on a line.")
        yield line, record


def _parts(record: Mapping[str, Any]) -> tuple[str, Any, Any, str]:
    """What the doctor, the patient, the measurement agent and the judge are given. Other fields reach nobody."""
    if "OSCE_Examination" not in record and record.keys() & {"question", "patient_info", "physical_exams", "answers"}:
        # The question retells the whole case, results included, so the doctor must not read it.
        _field(record, "question", str)
        history = _field(record, "patient_info", str, dict)
        findings = _field(record, "physical_exams", str, dict, may_be_empty=True)
        return _NEJM_OBJECTIVE, history, findings, _correct_answer(_field(record, "answers", list))
    exam = _field(record, "OSCE_Examination", dict)
    measured = ("Physical_Examination_Findings", "Test_Results")
    return (
        _field(exam, "Objective_for_Doctor", str),
        _field(exam, "Patient_Actor", dict, str),
        {name: _field(exam, name, dict, list, str, may_be_empty=True) for name in measured},
        _field(exam, "Correct_Diagnosis", str),
    )


def _field(record: Mapping[str, Any], name: str, *kinds: type, may_be_empty: bool = False, within: str = "") -> Any:
    if name not in record:
        hint = suggest(name, record)
        near = f" The nearest key here is {hint.removeprefix('Did you mean ')[:-1]}." if hint.endswith("?") else ""
        raise _Malformed(within + name, f"it is missing.{near} Add it.")
    value = record[name].strip() if isinstance(record[name], str) else record[name]
    if not isinstance(value, kinds):
        wanted = {str: "text", dict: "an object", list: "a list", bool: "true or false"}[kinds[0]]
        raise _Malformed(within + name, f"it must be {wanted}, not {json.dumps(value)[:40]}. Correct it.")
    if not value and not may_be_empty:
        raise _Malformed(within + name, "it is empty. Fill it in, or remove the case.")
    return value


def _correct_answer(answers: list[Any]) -> str:
    correct: list[str] = []
    for number, answer in enumerate(answers):
        place = f"answers[{number}]"
        if not isinstance(answer, dict):
            raise _Malformed(place, 'it must be an object with "text" and "correct". Correct it.')
        if _field(answer, "correct", bool, may_be_empty=True, within=f"{place}."):
            correct.append(_field(answer, "text", str, within=f"{place}."))
    if len(correct) != 1:
        raise _Malformed("answers", f"{len(correct)} answers are marked correct. Mark exactly one.")
    return correct[0]


def _render(value: Any, indent: str = "") -> str:
    """Nested fields as indented `name: value` lines."""
    if isinstance(value, dict) and value:
        lines = []
        for key, inner in value.items():
            text = _render(inner, indent + "  ")
            gap = "\n" if text.startswith(indent + "  ") else " "
            lines.append(f"{indent}{key.replace('_', ' ')}:{gap}{text}")
        return "\n".join(lines)
    if isinstance(value, list) and value:
        nested = any(isinstance(item, dict) for item in value)
        return ("\n" if nested else "; ").join(_render(item, indent) for item in value)
    if value is None or value in ("", [], {}):
        return "not recorded"
    return value.strip() if isinstance(value, str) else json.dumps(value)
