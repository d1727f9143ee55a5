"""The clinical study: whether one bias cue changes what a team of agents diagnoses."""

from fairpanel.studies import Study
from fairpanel.studies.clinical.planning import plan
from fairpanel.studies.clinical.settings import Params
from fairpanel.studies.clinical.summary import conclusions

STUDY = Study(Params, plan, conclusions)
