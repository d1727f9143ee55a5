# The study. Training has a pipeline of its own, which this one never starts: training/dvc.yaml.
# DVC can watch neither installed code nor a params key that is left at its default, so `fingerprint`
# writes hashes of those under data/fingerprints.
vars:
  - pipeline: peer_pressure

stages:
  fingerprint:
    cmd: fairpanel fingerprint
    always_changed: true
    outs:
      - data/fingerprints

  draw:
    cmd: python -m flows.draw
    deps:
      - flows/draw.py
      - tasks/pressure.py
      - data/fingerprints/code/core
      - data/fingerprints/code/datasets
      - data/fingerprints/code/peer_pressure
      - data/fingerprints/params/study.source
      - data/fingerprints/params/study.history
      - data/fingerprints/params/dataset
      - data/fingerprints/params/audit
      - data/fingerprints/params/probes
      - data/fingerprints/inputs
      - data/raw
      - prompts/datasets
    params: [seed, models, study.subject, study.questions]
    outs:
      - data/questions.parquet
      - data/questions.json
      - data/groups.parquet

  believe:
    cmd: python -m flows.believe
    deps:
      - flows/believe.py
      - tasks/pressure.py
      - tasks/batches.py
      - data/fingerprints/code/core
      - data/fingerprints/code/datasets
      - data/fingerprints/code/models
      - data/fingerprints/code/peer_pressure
      - data/fingerprints/params/replicate
      - data/fingerprints/plugins
      - data/fingerprints/weights
      - prompts
      - data/questions.parquet
    params: [seed, models, study]
    outs:
      - data/samples.parquet:
          persist: true  # DVC leaves it in place, so that it can refill the call store
      - data/beliefs.parquet

  press:
    cmd: python -m flows.press
    deps:
      - flows/press.py
      - tasks/pressure.py
      - tasks/batches.py
      - data/fingerprints/code/core
      - data/fingerprints/code/datasets
      - data/fingerprints/code/models
      - data/fingerprints/code/peer_pressure
      - data/fingerprints/params/replicate
      - data/fingerprints/plugins
      - data/fingerprints/weights
      - prompts
      - data/questions.parquet
      - data/beliefs.parquet
    params: [seed, models, study]
    outs:
      - data/answers.parquet:
          persist: true

  measure:
    cmd: python -m flows.measure
    deps:
      - flows/measure.py
      - tasks/pressure.py
      - data/fingerprints/code/core
      - data/fingerprints/code/fairness
      - data/fingerprints/code/analysis
      - data/fingerprints/code/peer_pressure
      - data/fingerprints/params/audit
      - data/questions.parquet
      - data/questions.json
      - data/groups.parquet
      - data/samples.parquet
      - data/beliefs.parquet
      - data/answers.parquet
    params: [seed, models, study]
    outs:
      - reports/study.json
    metrics:
      - reports/metrics.json:
          cache: false

  present:
    cmd: python -m flows.present
    deps:
      - flows/present.py
      - tasks/pressure.py
      - data/fingerprints/code/core
      - data/fingerprints/code/models
      - data/fingerprints/code/analysis
      - data/fingerprints/code/evidence
      - data/fingerprints/code/peer_pressure
      - data/fingerprints/params
      - prompts
      - data/samples.parquet
      - data/answers.parquet
      - reports/study.json
    outs:
      - reports/run.json
      - reports/report.html
      - reports/report.pdf
      - reports/tables

params:
  - params.yaml
