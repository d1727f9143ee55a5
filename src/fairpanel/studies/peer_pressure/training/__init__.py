"""Train a local model to resist its peers, by supervised fine-tuning or by GRPO. Training needs the `train` extra."""

from fairpanel.studies.peer_pressure.training.examples import EXAMPLES, make_examples, training_questions
from fairpanel.studies.peer_pressure.training.recipes import load_training
from fairpanel.studies.peer_pressure.training.trainer import train

__all__ = ["EXAMPLES", "load_training", "make_examples", "train", "training_questions"]
