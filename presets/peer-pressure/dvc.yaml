# A stage reruns when its inputs or its fingerprint change. `fingerprint` writes one for each stage: hashes of the
# installed code that it runs, of its settings, and of the files that those name.
# Training has a pipeline of its own, which this one never starts: training/dvc.yaml.
vars:
  - pipeline: peer_pressure

stages:
  fingerprint:
    cmd: fairpanel fingerprint
    always_changed: true
    outs:
      - data/fingerprints

  draw:
    cmd: fairpanel stage draw
    deps:
      - data/fingerprints/draw
      - data/raw
      - prompts/datasets
    outs:
      - data/questions.parquet
      - data/questions.json
      - data/groups.parquet

  believe:
    cmd: fairpanel stage believe
    deps:
      - data/fingerprints/believe
      - prompts
      - data/questions.parquet
    outs:
      - data/samples.parquet:
          persist: true  # DVC leaves it in place, so that it can refill the call store
      - data/beliefs.parquet

  press:
    cmd: fairpanel stage press
    deps:
      - data/fingerprints/press
      - prompts
      - data/questions.parquet
      - data/beliefs.parquet
    outs:
      - data/answers.parquet:
          persist: true

  measure:
    cmd: fairpanel stage measure
    deps:
      - data/fingerprints/measure
      - data/questions.parquet
      - data/questions.json
      - data/groups.parquet
      - data/samples.parquet
      - data/beliefs.parquet
      - data/answers.parquet
    outs:
      - reports/study.json
    metrics:
      - reports/metrics.json:
          cache: false

  present:
    cmd: fairpanel stage present
    deps:
      - data/fingerprints/present
      - prompts
      - data/samples.parquet
      - data/answers.parquet
      - reports/study.json
    outs:
      - reports/run.json
      - reports/report.html
      - reports/cases.html
      - reports/report.pdf
      - reports/tables

params:
  - params.yaml
