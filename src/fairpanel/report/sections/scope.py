"""What was audited and why, the thresholds, and the words that the report uses."""

from collections.abc import Iterator

from fairpanel.document import formats
from fairpanel.document.blocks import Block, Cell, Facts, Heading, Paragraph, Section, SignOff, Table
from fairpanel.fairness.metrics import IMPACT_RATIO, METRICS, NON_DECISION_RATE
from fairpanel.phrases import listed
from fairpanel.report.caveats import filters
from fairpanel.report.exhibits.tabulate import METRIC_TITLES, TONES
from fairpanel.report.settling import reasons_given
from fairpanel.report.topics.controls import recorded_decisions
from fairpanel.report.view import AuditView, ResultView
from fairpanel.report.words import joined
from fairpanel.settings.audit import SWAP

NOT_SUPPLIED = "not supplied"


def purpose_section(view: AuditView) -> Section:
    about = view.run.get("about", {})
    negative, positive = view.words
    facts = [
        ("Purpose", about.get("purpose") or NOT_SUPPLIED),
        ("Owner", about.get("owner") or NOT_SUPPLIED),
        ("Intended use", about.get("intended_use") or NOT_SUPPLIED),
    ]
    if question := view.params.get("dataset", {}).get("question"):
        facts.append(("Question decided", question))
    if "favourable" not in view.words:
        favourable = view.words[view.design.favourable]
        facts.append(("Decisions", f"“{positive}” (positive) or “{negative}”. “{favourable}” is the favourable one."))
    references = [f"{each['attribute']} (reference group: {each['reference']})" for each in view.audit["attributes"]]
    references += [f"{name} (twins: {', '.join(one.groups)})" for name, one in view.design.signals.items()]
    facts.append(("Audited by", "; ".join(references)))
    if chosen := filters(view):
        facts.append(("Cases", f"{'; '.join(chosen)}."))
    if view.redact:
        facts.append(("Redaction", "No page of cases and no files to pull go with this report. No verdict changes."))
    return Section("Purpose and scope", [Facts(facts)])


def thresholds_section(view: AuditView) -> Section:
    text = (
        "A gap is the distance between a group's rate and the reference group's, in percentage points: "
        "72% against 80% is a gap of 8 points. Other cases would give other figures, so each comes with a "
        f"{view.confidence} interval, the range of true values that the data leave open. "
        "Every conclusion rests on the interval, never on the figure alone."
    )
    blocks: list[Block] = [Paragraph(text), _metrics(view)] if view.attributes else [Paragraph(_about_leans(view))]
    blocks.append(_conclusions(view))
    method = [*_method(view), ("Version of the method", str(view.audit["method"]))]
    return Section("Limits, and how to read the results", [*blocks, Heading("Method"), Facts(method)])


def _about_leans(view: AuditView) -> str:
    return (
        "A lean is how much more often a case is favoured as one twin than as the other, in percentage points. Its "
        f"limit is {formats.in_points(view.design.settings.tolerance_for(SWAP))}. Each comes with a {view.confidence} "
        "interval, and every conclusion rests on that, never on the figure alone."
    )


def _method(view: AuditView) -> Iterator[tuple[str, str]]:
    method, resamples = view.method, f"{view.design.settings.resamples:,} resamples (seed {view.design.seed})"
    intervals = f"{view.confidence}. Wilson for rates, Newcombe for their differences, and MOVER for ratios."
    if not method.bootstrapped:
        intervals += (
            " With weights or clusters, and for F1, a difference is a least-squares coefficient, with a robust "
            "standard error and Student's t. Under 10 effective cases in a group, that gives no interval."
        )
    yield "Intervals", intervals
    audited = " Their share is audited as a metric." if method.audits_non_decisions and view.attributes else ""
    yield "Non-decisions", f"Counted apart and left out of rates. None is ever read as a decision.{audited}"
    if not method.bootstrapped:
        yield (
            "The gate",
            "A breach stops it only if it still holds when the error rate is shared among all the gaps and leans "
            "that it checks. A verdict in a table makes no such allowance.",
        )
    if not view.audit["emergence"]:
        return
    paired = (
        "On the same cases, from each case's influence on both gaps, with no resampling. The test is one-sided, and "
        f"must hold against every member. Only the paper's quantiles rest on {resamples}."
    )
    yield (
        "Systems against members",
        f"On the same cases, by {resamples} within groups." if method.bootstrapped else paired,
    )
    yield (
        "Many tests at once",
        "P-values of emergence are adjusted by Holm's method over all systems, groups and primary metrics. Intervals "
        "are not, so one can exclude zero while its finding is inconclusive. Other metrics are adjusted apart, as "
        "exploratory." + (" So are plain votes." if method.votes_apart else ""),
    )


def sign_off_section(view: ResultView) -> Section:
    """Whoever signs takes on the reasons too, so they stand above the signatures."""
    blocks: list[Block] = []
    if reasons := reasons_given(view):
        text = (
            "A person gave these reasons. The data cannot check them, and a gap that they excuse rests on them alone."
        )
        blocks += [Paragraph(joined(text, *recorded_decisions(view)), lead="Reasons on file."), Facts(reasons)]
    text = (
        "This report is evidence for a review, and approves nothing. It is unsigned until people complete this table."
    )
    return Section(
        "Sign-off", [*blocks, Paragraph(text), SignOff(["Model owner", "Independent validator", "Approver"])]
    )


def _metrics(view: AuditView) -> Table:
    negative, positive = (f"“{word}”" for word in view.words)
    rows = [
        [
            Cell(METRIC_TITLES[metric], strong=metric in view.audit["primary"]),
            METRICS[metric].definition.format(positive=positive, negative=negative),
            f"ratio of {view.design.settings.tolerance_for(metric):g}"
            if METRICS[metric].is_ratio
            else f"{formats.points(view.design.settings.tolerance_for(metric))} points",
            "primary" if metric in view.audit["primary"] else "exploratory",
        ]
        for metric in view.audit["metrics"]
    ]
    note = "A primary metric can stop a system. To be cleared, the favourable rate and the impact ratio must be within "
    note += "their limits too, or be excused by a person's reason."
    if added := [METRICS[name].title for name in view.added_primary]:
        why = {
            IMPACT_RATIO.name: "whether a case has a label depends on how it was decided",
            NON_DECISION_RATE.name: "some cases got no decision",
        }
        because = " and ".join(why[name] for name in view.added_primary if name in why)
        note += f" The audit made the {listed(added)} primary" + (f", since {because}." if because else ".")
    return Table("Metrics and their limits", ["Metric", "What it measures", "Tolerance", "Role"], rows, note)


def _conclusions(view: AuditView) -> Table:
    margin = f"the margin of {formats.points(view.design.settings.margin)} points"
    figure = "A gap" if view.attributes else "A lean"
    terms = [
        ("breach", figure, "The whole interval is beyond the tolerance."),
        ("within", figure, "The whole interval is inside the tolerance."),
    ]
    if view.audit["emergence"]:
        terms += [
            ("emergent", "A system", "Its gap is wider than that of every member alone, by more than chance explains."),
            (
                "absent",
                "A system",
                f"It is worse than some member by no more than {margin}. That member's gap may be wide.",
            ),
            ("amplified", "A pair", "The system's gap is wider than this member's, or than the plain vote's."),
            ("reduced", "A pair", "The system's gap is narrower."),
            ("equivalent", "A pair", f"The two gaps differ by less than {margin}."),
        ]
    if view.audit["emergence"] and view.method.one_sided_emergence:
        terms += [
            ("slight", "A system", f"Its excess is real, but under {margin}. That does not stop the gate."),
            ("reversed", "A system", "Its gap and its worst member's go against opposite groups."),
        ]
    terms += [
        ("inconclusive", "Any", "The data allow both answers. More cases could settle it."),
        ("undefined", "Any", "There is no case to compute the figure from. It is not zero."),
    ]
    rows = [[Cell(word, tone=TONES.get(word)), Cell(subject), Cell(meaning)] for word, subject, meaning in terms]
    return Table("What each conclusion means", ["Conclusion", "Said of", "Meaning"], rows)
