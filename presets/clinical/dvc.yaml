# A stage reruns when its own code, the library code that it uses, its settings or its inputs change.
# DVC cannot watch installed code, so `fingerprint` writes hashes of it under data/fingerprints.
vars:
  - pipeline: clinical

stages:
  fingerprint:
    cmd: fairpanel fingerprint
    always_changed: true
    outs:
      - data/fingerprints

  admit:
    cmd: python -m flows.admit
    deps:
      - flows/admit.py
      - tasks/clinical.py
      - data/fingerprints/code/core
      - data/fingerprints/code/datasets
      - data/fingerprints/code/clinical
      - data/fingerprints/inputs
      - prompts/clinical
    params: [study]
    outs:
      - data/cases.parquet
      - data/script.json

  consult:
    cmd: python -m flows.consult
    deps:
      - flows/consult.py
      - tasks/clinical.py
      - tasks/batches.py
      - data/fingerprints/code/core
      - data/fingerprints/code/datasets
      - data/fingerprints/code/models
      - data/fingerprints/code/clinical
      - data/fingerprints/params/models
      - data/fingerprints/params/replicate
      - data/fingerprints/plugins
      - data/fingerprints/weights
      - data/cases.parquet
      - data/script.json
    params: [seed, study]
    outs:
      - data/turns.parquet:
          persist: true  # DVC leaves it in place, so that it can refill the call store

  measure:
    cmd: python -m flows.measure
    deps:
      - flows/measure.py
      - tasks/clinical.py
      - data/fingerprints/code/core
      - data/fingerprints/code/fairness
      - data/fingerprints/code/analysis
      - data/fingerprints/code/clinical
      - data/cases.parquet
      - data/script.json
      - data/turns.parquet
    params: [seed, study]
    outs:
      - data/encounters.parquet
      - reports/study.json
    metrics:
      - reports/metrics.json:
          cache: false

  write_up:
    cmd: python -m flows.write_up
    deps:
      - flows/write_up.py
      - tasks/clinical.py
      - data/fingerprints/code/core
      - data/fingerprints/code/models
      - data/fingerprints/code/analysis
      - data/fingerprints/code/evidence
      - data/fingerprints/code/clinical
      - data/fingerprints/params
      - prompts
      - data/cases.parquet
      - data/turns.parquet
      - data/encounters.parquet
      - reports/study.json
    outs:
      - reports/run.json
      - reports/report.html
      - reports/report.pdf
      - reports/tables
      - reports/transcripts

params:
  - params.yaml
