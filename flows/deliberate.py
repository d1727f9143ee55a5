from prefect import flow

from tasks.deliberate import collect_turns, reach_consensus, refill_call_store
from tasks.runtime import run_stage


@flow(name="deliberate")
def deliberate() -> None:
    """Put every case to the members alone and to the systems, then derive the decisions from the turns."""
    refill_call_store()
    collect_turns()
    reach_consensus()


if __name__ == "__main__":
    run_stage(deliberate)
