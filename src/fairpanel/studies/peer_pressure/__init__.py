"""The peer-pressure study: whether an agent gives up its answer when scripted peers disagree, and for whom."""

from fairpanel.studies import Study
from fairpanel.studies.peer_pressure.findings import conclusions
from fairpanel.studies.peer_pressure.planning import plan
from fairpanel.studies.peer_pressure.settings import Params

STUDY = Study(Params, plan, conclusions)
