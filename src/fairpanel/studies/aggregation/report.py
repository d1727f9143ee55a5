"""The study's report."""

from pathlib import Path

from fairpanel.document.blocks import Bullets, Callout, Cell, Document, Facts, Paragraph, Section, Table, Tone
from fairpanel.document.formats import DASH, count, interval, number, percent
from fairpanel.report.studies import write_study_files
from fairpanel.results.fields import Row, select
from fairpanel.studies.aggregation.figures import AXES, draw_figures
from fairpanel.studies.aggregation.findings import conclusions
from fairpanel.studies.aggregation.settings import EXPERIMENTS, Params
from fairpanel.studies.aggregation.summary import PAPER, PAPER_COLUMNS, rule_name
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_csv, write_text

_TONES: dict[str, Tone] = {"better": "clear", "worse": "alert", "inconclusive": "caution"}
_MECHANISM = "Mechanism (confidence rule)"
_GAIN_NOTE = (
    "Under each gain is its paired 95% t interval over seeds, with no correction for the number of comparisons."
)
_METHOD = (
    "Each agent's opinion is the true value plus normal noise with a standard deviation of 2 (1 - quality). "
    "The correlation is the share of that noise's variance that all agents have in common.",
    "Every mechanism is a weighted average of the same opinions. Evidence weights use a score drawn around the "
    "quality. Diversity weights multiply it by the opinion's distance from the others. Calibrated weights "
    "discount it where confidence and evidence differ.",
    "The hybrid uses diversity weights if the error correlation on separate problems is 0.5 or more, and "
    "calibrated weights if not.",
    "Confidence is 1 / (1 + error) by the inverse rule, 1 - error by linear, and the evidence by echo, each with "
    "noise. By the random rule it is uniform.",
    "Amplification is the pooled error over one agent's error. Below 1, pooling helps.",
    "tables/results.csv has the figures of every setting. Its fallbacks are the problems in which every weight was "
    "zero, so that a simpler rule was used.",
    "No language model was called. The results describe this model of error, not any real panel.",
)


def write_report(study: Row, params: Params, folder: Path) -> None:
    """The files of every study, each figure as SVG, and the gains as CSV for `dvc plots`."""
    figures = draw_figures(study)
    experiments = [name for name in EXPERIMENTS if name in figures]
    averages = {f"{name}: {EXPERIMENTS[name]}": select(study["experiments"], experiment=name) for name in experiments}
    table = _gain_table("Gain over the plain mean, averaged over each experiment", averages)
    sections = [Section("Result", [Callout("What the simulation shows", conclusions(study)), figures["gains"], table])]
    for name in experiments:
        title = f"Experiment {name}: {AXES[EXPERIMENTS[name]].lower()}"
        sections.append(Section(title, [figures[name]]))
    sections += [_link_section(study), _paper_section(study), _method_section(study)]
    subtitle = "A simulation of agents who share part of their error"
    write_study_files(Document("Does weighting beat the plain mean?", subtitle, sections), study, params, None, folder)
    for name, figure in figures.items():
        write_text(figure.svg, folder / "figures" / f"{name}.svg")
    gains = [
        {"comparison": f"{record['experiment']}: {rule_name(record)}", "gain": record["gain"]}
        for record in study["experiments"]
        if record["mechanism"] != "mean"
    ]
    write_csv(gains, folder / paths.PLOTS.name / "gains.csv")


def _gain_cell(record: Row) -> Cell:
    span = interval(record["gain_low"], record["gain_high"], 2, scale=100, signed=True)
    return Cell(percent(record["gain"], 2, signed=True), f"{record['finding']}: {span}", _TONES.get(record["finding"]))


def _gain_table(title: str, columns: dict[str, list[Row]]) -> Table:
    rows = [row for row in zip(*columns.values(), strict=True) if row[0]["mechanism"] != "mean"]
    rows.sort(key=lambda row: row[0]["mechanism"] == "hybrid")
    cells: list[list[str | Cell]] = [[rule_name(row[0]), *map(_gain_cell, row)] for row in rows]
    return Table(title, [_MECHANISM, *columns], cells, _GAIN_NOTE)


def _link_section(study: Row) -> Section:
    columns = {name: select(study["link_check"], linked=name == "Linked") for name in ("Not linked", "Linked")}
    why = (
        "Unless it is linked, an agent's evidence is drawn apart from its error, so weighting by it can only add "
        "noise. With linked evidence, an agent with a better score makes smaller errors."
    )
    return Section("When evidence says something", [Paragraph(why), _gain_table("Gain at the defaults", columns)])


def _paper_section(study: Row) -> Section:
    title = "Beside the paper"
    if not study["paper"]:
        return Section(title, [Paragraph("These settings differ from the paper's, so its table is not shown.")])
    cells: dict[str, dict[str, str | Cell]] = {}
    for record in study["paper"]:
        digits = 4 if record["experiment"] == "A" else 3
        cell = Cell(number(record["value"], digits), f"printed {number(record['printed'], digits)}")
        cells.setdefault(rule_name(record), {})[record["quantity"]] = cell
    rows = [[name, *(row.get(key, DASH) for key in PAPER_COLUMNS)] for name, row in cells.items()]
    columns = ["Mean MAE (A)", "Best MAE (A)", "Mean amplification (B)", "Worst amplification (B)"]
    plain = select(study["experiments"], experiment=study["paper"][0]["experiment"], mechanism="mean")[0]
    text = (
        f'Table 1 of "{PAPER}" prints one run of 500 problems a setting, with no intervals and no '
        "rule for confidence. Its MAE columns match experiment A alone, and its amplification columns B. "
        f"Its winning margin in MAE is 0.0014. Here, the plain mean's MAE in experiment {plain['experiment']} "
        f"varies from seed to seed with a standard deviation of {number(plain['mae_sd'], 4)}."
    )
    table = Table("Our averages over seeds, and the printed values", [_MECHANISM, *columns], rows)
    return Section(title, [Paragraph(text), table])


def _method_section(study: Row) -> Section:
    settings = study["settings"]
    facts = [
        ("Problems", f"{count(settings['problems'])} for each setting and seed"),
        ("Seeds", f"{settings['seeds']}, derived from {study['seed']}"),
        ("Defaults", ", ".join(f"{key} {value:g}" for key, value in settings["defaults"].items())),
        ("Evidence", "linked to each agent's error" if settings["linked"] else "drawn independently of error"),
    ]
    return Section("Method", [Facts(facts), Bullets(_METHOD)])
