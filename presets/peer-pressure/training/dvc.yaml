# Needs the "train" extra. Every recipe: dvc repro training/dvc.yaml. One: dvc repro training/dvc.yaml:train@sft
vars:
  - recipes.yaml:base,recipes

stages:
  examples:
    wdir: ..
    cmd: fairpanel stage examples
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
      cmd: fairpanel stage train ${key}
      deps:
        - data/fingerprints/train
        - data/training/examples/${key}.parquet
      params:
        - models.${base}.model
        - training/recipes.yaml:
            - recipes.${key}
      outs:
        - models/${key}
