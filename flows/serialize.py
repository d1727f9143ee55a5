from prefect import flow

from ..tasks.serialize import render_cases, settle_wording


@flow(name="serialize")
def serialize() -> None:
    """Turn rows and prompt files into the text that agents will read."""
    settle_wording()
    render_cases()
