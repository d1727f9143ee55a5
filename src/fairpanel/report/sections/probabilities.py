"""Groups that are known only by their probabilities: what that assumes, and how much the method matters."""

from operator import itemgetter

from fairpanel.document import formats
from fairpanel.document.blocks import Bullets, Paragraph, Section
from fairpanel.phrases import listed
from fairpanel.report.exhibits import cells
from fairpanel.report.exhibits.tabulate import Columns, folded, listing, metric_title
from fairpanel.report.view import AuditView
from fairpanel.results.check import Check
from fairpanel.results.kinds import GAPS
from fairpanel.results.records import Gap

_ASSUMPTIONS = (
    "The probabilities are calibrated for these applicants: of those given 0.3, about three in ten are in the group. "
    "Probabilities that are too sure of themselves make every gap look smaller. So does a control that tells more of "
    "the group than they do, or an amount that one group gets far less often.",
    "Whatever they rest on, such as surname and place, affects the outcome only through the group and the controls. "
    "If place matters in itself, a gap can be wrong in either direction by far more than its interval.",
)


def probabilities_section(view: AuditView) -> Section | None:
    place = itemgetter("decider", "attribute", "group", "metric")
    if not (means := {place(mean): mean["difference"] for mean in view.audit["weighted_means"]}):
        return None
    gaps = [gap for gap in view.checks.of(GAPS) if place(gap.record) in means]
    columns: Columns[Check[Gap]] = {
        **cells.places(gaps),
        "Metric": metric_title,
        "Estimate": cells.difference,
        "By weighted means": lambda gap: formats.points(means[place(gap.record)], signed=True),
    }
    note = (
        f"The group minus its reference, in percentage points, with the {view.confidence} interval and the verdict. "
        "Weighted means count each case towards every group by its probability. That mixes the groups and understates "
        "a gap, so no verdict rests on them."
    )
    text = (
        f"No case's {listed(list(view.design.settings.probabilities))} is recorded. Each rate comes from a fit on the "
        "probabilities of the groups, and each count is the number to be expected. A case is listed under its "
        "likeliest group, which may be wrong for any one person. The gaps rest on two things that these data "
        "cannot check:"
    )
    table = listing("The estimate beside probability-weighted means", gaps, columns, "weighted_means", note)
    return Section("Groups by probability", [Paragraph(text), Bullets(_ASSUMPTIONS), folded(table)])
