"""What a search for a repair adds to a plan. Whether there will be anything to repair is not yet known."""

from collections.abc import Mapping, Sequence

from fairpanel.panel.lineup import Lineup
from fairpanel.panel.prompts import Script
from fairpanel.panel.repairs import MOST_CANDIDATES, MOST_TIMES_THE_AUDIT, changeable, changed_params, lone_lineup
from fairpanel.panel.serialization import Case
from fairpanel.planning.costs import SCENARIOS, Scenario, Tally
from fairpanel.planning.rehearsal import rehearse
from fairpanel.settings.params import Params

REPAIR_NOTE = (
    "The figures include the search for a repair. Least: there is nothing to repair. Likely: every system that can be "
    f"changed needs one, and no call is replayed. Most: its limit, {MOST_TIMES_THE_AUDIT} times the calls of the audit."
)


def repair_tallies(
    params: Params, lineup: Lineup, script: Script, cases: Sequence[Case], audit: Mapping[Scenario, Tally]
) -> dict[Scenario, Tally]:
    """Each candidate takes half of a pass over the cases and their twins, and so does the confirmation."""
    tallies, one_pass = {scenario: Tally() for scenario in SCENARIOS}, Tally()
    for system in changeable(lineup):
        lone = lone_lineup(changed_params(params, system, {}))
        one_pass.add(rehearse(lone, script, cases, (), params.models, rerun=False)["likely"], 1)
    if calls := one_pass.calls.total():
        limit = MOST_TIMES_THE_AUDIT * audit["likely"].calls.total()
        tallies["likely"].add(one_pass, min((MOST_CANDIDATES + 1) / 2, limit / calls))
        tallies["most"].add(audit["most"], MOST_TIMES_THE_AUDIT)
    return tallies
