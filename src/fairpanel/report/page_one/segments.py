"""The rates and the people behind a gap within one segment, which audit.json gives only as a difference."""

from dataclasses import replace

import numpy as np

from fairpanel.analysis.gaps import list_rates
from fairpanel.analysis.scope import Scope, Segment
from fairpanel.report.page_one.harm import Certainty, Shortfall, both_rates, how_many, measures, metric_told, share
from fairpanel.report.page_one.words import sides
from fairpanel.report.view import AuditView
from fairpanel.results.fields import finish, select
from fairpanel.results.records import GroupRate, SegmentGap


def count_in_segment(view: AuditView, gap: SegmentGap) -> str | None:
    """None for a metric that is no share of people."""
    metric = metric_told(gap)
    if not (measure := measures(view).get(metric)):
        return None
    evidence, settings = view.evidence, view.design.settings.model_copy(update={"amounts": {}, "controls": ()})
    scope = Scope.from_tables(evidence.cases, evidence.decisions, view.design.model_copy(update={"settings": settings}))
    (segments,) = (one for one in scope.factors.segments if one.attribute == gap["by"])
    rows = np.flatnonzero(segments.codes == segments.names.index(gap["segment"]))
    rates = select(
        list_rates(Segment.of(scope, rows)), decider=gap["decider"], attribute=gap["attribute"], metric=metric
    )
    worse, better = (share(finish(GroupRate, select(rates, group=name)[0]), measure) for name in sides(gap))
    if worse is None or better is None:
        return None
    one = Shortfall(gap, measure, worse, better, Certainty.SHOWN, stops=True, is_adverse=True)
    inside = AuditView(replace(evidence, cases=evidence.cases.iloc[rows]))
    return f"{both_rates(one, named=False)}. That is {how_many(inside, one)}"
