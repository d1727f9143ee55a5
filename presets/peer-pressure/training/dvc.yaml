# Needs the "train" extra. Every recipe: dvc repro training/dvc.yaml. One: dvc repro training/dvc.yaml:train@sft
vars:
  - recipes.yaml:base,recipes

stages:
  examples:
    wdir: ..
    cmd: python -m flows.examples
    # It replays stored replies and writes the same examples again, unless something that they rest on has changed.
    always_changed: true
    deps:
      - data/questions.parquet
    outs:
      - data/training/questions.parquet
      - data/training/samples.parquet:
          persist: true
      - data/training/examples

  train:
    foreach: ${recipes}
    do:
      wdir: ..
      cmd: python -m flows.train ${key}
      deps:
        - flows/train.py
        - tasks/training.py
        - data/fingerprints/code/peer_pressure
        - data/training/examples/${key}.parquet
      params:
        - seed
        - models.${base}.model
        - training/recipes.yaml:
            - recipes.${key}
      outs:
        - models/${key}
