"""What a trained model's folder says about its training, and the guard against testing it on that."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from fairpanel.errors import InputError
from fairpanel.studies.peer_pressure.questions import Question
from fairpanel.studies.peer_pressure.settings import Params
from fairpanel.workspace import paths
from fairpanel.workspace.files import read_json

TRAINING_RECORD = "training.json"


def check_trained(params: Params) -> None:
    """A folder that training has yet to write would be looked for on Hugging Face."""
    for agent, model in _local_models(params).items():
        if Path(model).parent == Path("models") and not paths.user_file(model).is_dir():
            raise InputError(
                f"params.yaml, models.{agent}: there is no folder {model}. Train it with `dvc repro "
                "training/dvc.yaml`, or fetch it with `dvc pull`."
            )


def check_untrained_on(params: Params, questions: Sequence[Question]) -> None:
    """Training leaves out the study's questions, but those can change after it."""
    for agent, record in _records(params).items():
        seen = set(record["digests"])
        if both := [question.question_id for question in questions if question.digest in seen]:
            raise InputError(
                f"params.yaml, models.{agent}: it was trained on {len(both):,} of the study's questions (the first is "
                f'"{both[0]}"). Train it again with `dvc repro training/dvc.yaml`, or test it on other questions.'
            )


def describe_training(params: Params) -> list[dict[str, Any]]:
    """A record for each of the study's models that fairpanel trained."""
    return [
        {"agent": agent}
        | {key: record[key] for key in ("base", "recipe", "examples", "device", "weights_moved")}
        | {"steps": len(record["steps"]), "share_without_signal": _share_without_signal(record["steps"])}
        for agent, record in _records(params).items()
    ]


def _share_without_signal(steps: Sequence[dict[str, Any]]) -> float | None:
    """Of GRPO's questions, those on which every rollout earned the same, so that nothing could be learned."""
    shares = [step["frac_reward_zero_std"] for step in steps if step.get("frac_reward_zero_std") is not None]
    return sum(shares) / len(shares) if shares else None


def _records(params: Params) -> dict[str, dict[str, Any]]:
    files = {agent: paths.user_file(model) / TRAINING_RECORD for agent, model in _local_models(params).items()}
    return {agent: read_json(path) for agent, path in files.items() if path.is_file()}


def _local_models(params: Params) -> dict[str, str]:
    return {agent: params.models[agent].model for agent in params.agents() if params.models[agent].provider == "local"}
