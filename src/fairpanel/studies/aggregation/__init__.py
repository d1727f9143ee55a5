"""The aggregation study: whether weighting beats the plain mean when agents share part of their error."""

from fairpanel.studies import Study
from fairpanel.studies.aggregation.findings import conclusions, plan
from fairpanel.studies.aggregation.report import write_report
from fairpanel.studies.aggregation.settings import Params
from fairpanel.studies.aggregation.simulation import RUNS, simulate
from fairpanel.studies.aggregation.summary import metrics, summarise

STUDY = Study(Params, plan, conclusions)

__all__ = ["RUNS", "Params", "metrics", "simulate", "summarise", "write_report"]
