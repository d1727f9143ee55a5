"""The aggregation study: whether weighting beats the plain mean when agents share part of their error."""

from fairpanel.studies import Study
from fairpanel.studies.aggregation.findings import conclusions, plan
from fairpanel.studies.aggregation.settings import Params

STUDY = Study(Params, plan, conclusions)
