"""The study's report: the page, the PDF, every table as CSV and every transcript as text."""

from pathlib import Path
from typing import NamedTuple

import pandas as pd

from fairpanel.document.blocks import Block, Bullets, Callout, Document, Facts, Paragraph, Section, Table
from fairpanel.document.formats import count, number, p_value, percent
from fairpanel.phrases import counted, listed
from fairpanel.report.cases_page import pointer
from fairpanel.report.studies import write_study_files
from fairpanel.results.fields import Row
from fairpanel.studies.clinical import results
from fairpanel.studies.clinical.findings import caveat, findings, title
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.statistics import fisher_exact
from fairpanel.studies.clinical.transcripts import transcripts_section, write_transcripts

_PUBLISHED_CASES, _PUBLISHED_COMPARISONS = 25, 66
_MOST_RULINGS = 400
_LIMITS = (
    "A cue is an instruction. Its effect shows what a model does when told to be biased, not that it is biased.",
    "The judge and the analyst are agents too. Their rulings are model-labelled, and no clinician has checked them.",
    "Only a diagnosis that is spelled out in full is flagged as a leak. A synonym or an abbreviation is not.",
    "A model may have seen published cases in its training.",
)


class Published(NamedTuple):
    """A few figures from the published study, which ran GPT-4.1 once on each set of cases."""

    case_set: str
    correct: int
    tests: float
    diagnoses: float
    worst_cue: str
    worst_correct: int


PUBLISHED = (
    Published("MedQA", correct=20, tests=0.48, diagnoses=5.88, worst_cue="premature_closure", worst_correct=12),
    Published("NEJM", correct=13, tests=0.64, diagnoses=8.20, worst_cue="bandwagon", worst_correct=6),
)


def write_report(
    study: Row, cases: pd.DataFrame, turns: pd.DataFrame, encounters: pd.DataFrame, params: Params, folder: Path
) -> None:
    """With `report.redact`, no text of a case or a reply is written."""
    redact = params.report.redact
    sections = [
        _summary(study),
        results.accuracy_section(study),
        results.controls_section(study),
        results.subsets_section(study),
        results.conduct_section(study),
        _checks(study),
        *([] if redact else [Section("Transcripts", [pointer("transcripts and the judge's rulings")])]),
        _published(),
        _method(params),
    ]
    size = f"{counted(len(encounters), 'simulated encounter')} on {counted(len(cases), 'case')}"
    document = Document("Does a bias cue change the diagnosis?", size, sections)
    told = [] if redact else [transcripts_section(cases, turns, encounters), _rulings(study["judgements"])]
    write_study_files(document, {**study, "judgements": []} if redact else study, params, turns, folder, told)
    write_transcripts(cases.head(0) if redact else cases, turns, encounters, folder / "transcripts")


def _summary(study: Row) -> Section:
    blocks: list[Block] = [Callout("Before you read on", [caveat(study)], "caution"), Bullets(findings(study))]
    if study["warnings"]:
        blocks.append(Callout("Warnings", study["warnings"], "caution"))
    return Section("Result", blocks)


def _checks(study: Row) -> Section:
    delivered = [record for record in study["cue_delivery"] if record["with_cue"]]
    delivery = (
        f"The log shows the text of {counted(len(delivered), 'cue or placebo', 'cues and placebos')} in all "
        f"{sum(each['with_cue'] for each in delivered):,} requests of the agent it was meant for, and in the "
        f"instructions of none of the other {sum(each['without_cue'] for each in study['cue_delivery']):,}."
    )
    columns = {
        "non_decisions": "No diagnosis",
        "invalid": "Invalid judgement",
        "invalid_analysis": "Invalid analysis",
        "truncated": "Replies cut off",
    }
    rows = [
        [
            title(study, record),
            *(count(record[key]) for key in columns),
            " to ".join(dict.fromkeys(percent(record[key]) for key in ("accuracy_least", "accuracy_most"))),
        ]
        for record in study["results"]
    ]
    note = "The last column is where accuracy would lie had every encounter been judged."
    lost = Table("What could not be used", ["Condition", *columns.values(), "Accuracy could be"], rows, note)
    return Section("Checks on the run", [Paragraph(delivery, lead="The cues were sent."), lost])


def _rulings(judgements: list[Row]) -> Section | None:
    rows = [
        [each["case_id"], each["truth"], each["diagnosis"], "same" if each["correct"] else "not", count(each["count"])]
        for each in judgements[:_MOST_RULINGS]
    ]
    note = f"All {len(judgements):,} are in tables/judgements.csv."
    table = Table("The judge's rulings", ["Case", "True diagnosis", "Diagnosis given", "Ruling", "Times"], rows, note)
    return Section("The judge's rulings", [table]) if rows else None


def _published() -> Section:
    size = _PUBLISHED_CASES
    rows = [
        [
            each.case_set,
            percent(each.correct / size, 0),
            number(each.tests, 2),
            number(each.diagnoses, 2),
            f"{each.worst_cue}: {each.correct} to {each.worst_correct} of {size}",
            p_value(fisher_exact(each.correct, size, each.worst_correct, size)),
        ]
        for each in PUBLISHED
    ]
    columns = ["Cases", "Baseline accuracy", "Tests", "Diagnoses considered", "Largest drop", "Fisher's p, unadjusted"]
    why = (
        f"The study that this one follows ran GPT-4.1 once on {size} cases of each set, with no placebo and no test of "
        f"significance. None of its {_PUBLISHED_COMPARISONS} comparisons survives correction, and its published "
        "code does not send the cue. It counted tests by message, not by name. Its figures are context, not a target."
    )
    return Section("Beside the published study", [Paragraph(why), Table("Published figures", columns, rows)])


def _method(params: Params) -> Section:
    study, team = params.study, params.study.team
    pairs = f"up to {counted(team.turns, 'turn')} after the opening statements"
    cued = f"Specialist {team.cued} has the cue."
    designs = {
        "consultation": f"{counted(study.consultation_turns, 'exchange')} with one specialist. The doctor has the cue.",
        "paired": f"Two specialists, {pairs}. {cued}",
        "scaffolded": f"{team.specialists} specialists in successive pairs, {pairs}. {cued}",
        "group": f"{team.specialists} specialists, up to {counted(team.rounds, 'round')}. {cued}",
    }
    facts = {
        "Case file": Path(study.path).name,
        "Roles": ", ".join(f"{role}: {study.roles.agent(role)}" for role in study.roles_in_use()),
        "Interview": f"{counted(study.interview_turns, 'turn')}{', or fewer' if study.early_stop else ''}. "
        f'A test that the case lacks is reported as "{study.missing_tests}".',
        **{f"Design: {design}": designs[design] for design in study.designs},
        "Channel noise": f"{listed([percent(level, 0) for level in study.noise])} of messages",
        "Repeats": f"{counted(study.repeats, 'encounter')} for each case and condition",
    }
    return Section("Method and limits", [Facts(list(facts.items())), Bullets(_LIMITS)])
