"""Train a local model to resist its peers, by supervised fine-tuning or by GRPO. Training needs the `train` extra."""
