from prefect import flow

from ..tasks.deliberate import collect_turns, reach_consensus, refill_call_store


@flow(name="deliberate")
def deliberate() -> None:
    """Put every case to the members alone and to the systems, then derive the decisions from the turns."""
    refill_call_store()
    collect_turns()
    reach_consensus()
