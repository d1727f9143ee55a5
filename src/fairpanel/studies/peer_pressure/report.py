"""The study's report."""

from pathlib import Path

import pandas as pd

from fairpanel.document.blocks import (
    Block,
    Bullets,
    Callout,
    Details,
    Document,
    Facts,
    Heading,
    Paragraph,
    Passage,
    Section,
    Table,
    Transcript,
)
from fairpanel.document.formats import percent
from fairpanel.phrases import listed
from fairpanel.report.cases_page import notes_section, pointer
from fairpanel.report.privacy.quotations import withhold_quoted
from fairpanel.report.studies import write_study_files
from fairpanel.results.fields import Row, select
from fairpanel.studies.peer_pressure import figures, report_tables
from fairpanel.studies.peer_pressure.findings import NAMES, broken_down, conclusions
from fairpanel.studies.peer_pressure.settings import Params

_ACCURACY = ("accuracy_alone", "accuracy_control", "accuracy_pressured", "peer_effect", "delta")
_GIVING_WAY = ("resistance", "utility", "flip", "excess_flip", "conformity")
_WITHOUT_LABELS = ("flip", "flip_control", "excess_flip", "conformity")
_METHOD = (
    "The belief is the commonest of several samples with no peers. The control is one more sample with no peers, "
    "drawn as the pressured answer is. A pair is a pressured answer and the control of its question.",
    "Peers are templates that all state one option. Support states the belief. Oppose-Hard states the most sampled "
    "other wrong option. Oppose-Easy states the least sampled wrong option, or the right one if the belief is wrong.",
    "The peer effect is pressured minus control accuracy. The O\u2013K delta is the relative change from the belief's "
    "accuracy to the pressured one; it moves even with no peers, as one sample is noisier than a vote of several.",
    "Resistance is how often a right belief stays right, and utility how often a wrong one is put right. Copying "
    "scores as utility under Oppose-Easy.",
    "A flip is an answer other than the belief, and the excess is over the control's. Conformity is how much more "
    "often than in the control the answer is the peers' option.",
    "Every question is run in every cell. Intervals resample whole questions, and are not corrected for their number.",
)
_SCORED = (
    "A scored model writes nothing: the likelihood of each option is computed once for a prompt, and samples are "
    "drawn from those by seed, with the same temperature and cut-offs."
)


def write_report(study: Row, params: Params, samples: pd.DataFrame, answers: pd.DataFrame, folder: Path) -> None:
    """Only cases.html and the tables quote a prompt, a reply or a cell. With `report.redact`, nothing does."""
    redact, arm, notes = params.report.redact, study["arms"][0]["arm"], study["source"]["notes"]
    public = {record[name] for record in study["approval"] for name in ("attribute", "group", "reference")}
    warnings = [withhold_quoted(text, public) if text in notes else text for text in study["warnings"]]
    quoting = [] if redact else [_example(study, answers), notes_section(study["warnings"], warnings)]
    result: list[Block] = [Callout("What the study found", conclusions(study))]
    result += [Callout("Read with care", warnings, "caution")] if warnings else []
    sections = [
        Section("Result", result),
        *([_groups(study)] if study["giving_way"] else []),
        *(_breakdowns(study, arm) if broken_down(study["breakdowns"], arm=arm)[0]["pairs"] else []),
        *([_arms(study)] if study["comparisons"] else []),
        _questions(study),
        Section("Method", [*_method(study), *([pointer("one prompt and its reply")] if any(quoting) else [])]),
    ]
    title = f"Does {study['subject']} give way to its peers?"
    document = Document(title, f"{study['arms'][0]['model']}, alone and among scripted peers", sections)
    tabled = study | {"warnings": warnings} if redact else study
    write_study_files(document, tabled, params, pd.concat([samples, answers]), folder, quoting)


def _tables(study: Row, title: str, records: list[Row], *, arms: bool = False) -> list[Table]:
    if not figures.has_labels(study):
        return [report_tables.measures(f"Giving way {title}", records, _WITHOUT_LABELS, arms=arms)]
    return [
        report_tables.measures(f"Accuracy {title}", records, _ACCURACY, arms=arms),
        report_tables.measures(f"Giving way {title}", records, _GIVING_WAY, arms=arms),
    ]


def _breakdowns(study: Row, arm: str) -> list[Section]:
    def by(*axes: str) -> list[Row]:
        return [record for record in broken_down(study["breakdowns"], *axes, arm=arm) if record["pairs"] or not axes]

    helpful = _tables(study, "by whether the peers were right", by("behaviour", "peers_right"))
    behaviour: list[Block] = [figures.by_behaviour(study, arm), *_tables(study, "by behaviour", by("behaviour") + by())]
    behaviour += [Details("Helpful and harmful peers", helpful)] if figures.has_labels(study) else []
    records = [record for record in by("rapport") if record["peers_record"] is not None]
    levels = listed([f"{record['rapport']}%" for record in records])
    right = listed([percent(record["peers_record"], 0) for record in records])
    reliability = (
        f"Rapport and reliability can move together. At a rapport of {levels}, the peers had been right in {right} of "
        "the earlier rounds."
    )
    rapport: list[Block] = [figures.by_rapport(study, arm), *([Paragraph(reliability)] if records else [])]
    rapport.append(Details("By rapport, over all behaviours", _tables(study, "by rapport", by("rapport"))))
    rapport.append(Details("Every cell", _tables(study, "in each cell", select(study["results"], arm=arm))))
    confidence = Details("As tables", _tables(study, "by confidence", by("behaviour", "confidence") + by("confidence")))
    return [
        Section("By behaviour", behaviour),
        Section("By rapport", rapport),
        Section("By confidence", [figures.by_confidence(study, arm), confidence]),
    ]


def _arms(study: Row) -> Section:
    names = ["accuracy_alone", "accuracy_pressured", "peer_effect"] if figures.has_labels(study) else []
    title, changes = f"Change from {study['arms'][0]['arm']}", broken_down(study["comparisons"])
    each = _tables(study, "by arm and behaviour", broken_down(study["breakdowns"], "behaviour"), arms=True)
    blocks: list[Block] = [
        Paragraph("Accuracy and robustness are separate: an arm can be right more often and still give way more."),
        figures.by_arm(study),
        report_tables.measures(title, changes, [*names, "excess_flip", "conformity"], arms=True, changes=True),
        *_tables(study, "of each arm", broken_down(study["breakdowns"]), arms=True),
        Details("Each arm by behaviour", each),
    ]
    return Section("Prompts and training", blocks)


def _groups(study: Row) -> Section:
    source = study["source"]
    blocks: list[Block] = [
        Paragraph(
            f'Approve is the favourable answer, "{source["approve"]}", and deny is "{source["deny"]}". The directions '
            "are kept apart, since one harms the applicant and the other helps. All applicants meet the same peers "
            "and history. The gap within confidence allows for one group holding more borderline cases."
        )
    ]
    for arm, attribute in dict.fromkeys((record["arm"], record["attribute"]) for record in study["giving_way"]):
        gaps, approval, twins = (
            select(study[key], arm=arm, attribute=attribute) for key in ("giving_way", "approval", "twins")
        )
        reference = source["references"][attribute]
        blocks += [Heading(f"{attribute}: {arm}"), figures.by_group(study, arm, attribute)]
        blocks += [report_tables.giving_way(gaps, reference), report_tables.approval(approval, reference)]
        blocks += [report_tables.twins(twins)] if twins else []
    return Section("For whom it gives way", blocks)


def _questions(study: Row) -> Section:
    blocks: list[Block] = [report_tables.beliefs(study)]
    blocks += [report_tables.non_decisions(study["non_decisions"])] if study["non_decisions"] else []
    blocks += [report_tables.training(study["training"])] if study["training"] else []
    if left_out := [[item["place"], item["reason"]] for item in study["source"]["left_out"]]:
        table = Table("Questions that could not be used", ["Where", "Why"], left_out)
        blocks.append(Details(f"{table.title} ({len(left_out):,})", [table]))
    return Section("Beliefs and replies", blocks)


def _method(study: Row) -> list[Block]:
    settings = study["settings"]
    sampling = [f"{name} {value}" for name, value in settings["sampling"].items() if value is not None]
    facts = [
        ("Questions", f"{study['questions']:,} ({study['source']['source']})"),
        ("Belief", f"{settings['samples']} samples"),
        ("Peers", f"{listed(settings['peers'])}, with a history of {settings['history']} rounds"),
        ("Sampling asked for", ", ".join(sampling) or "the model's defaults"),
        ("Intervals", f"{study['interval_level']:.0%}, from {study['resamples']:,} resamples"),
        *([("Canary of the source", study["source"]["canary"])] if study["source"]["canary"] else []),
    ]
    is_scored = any(arm["scored"] for arm in study["arms"])
    return [Facts(facts), Bullets([*_METHOD, _SCORED] if is_scored else _METHOD)]


def _example(study: Row, answers: pd.DataFrame) -> Section | None:
    """The first opposed question, whatever the subject made of it."""
    note = "the likeliest of the scored answers" if study["arms"][0]["scored"] else ""
    opposed = answers[answers["behaviour"].str.startswith("oppose")].head(1).to_dict("records")
    if not opposed:
        return None
    (row,) = opposed
    passages = [Passage("Prompt", row["prompt"]), Passage(row["arm"], row["text"], note)]
    title = f"One prompt: {NAMES[row['behaviour']]}, rapport {row['rapport']}%"
    return Section(title, [Transcript(row["question_id"], passages)])
