# A stage reruns when its inputs or its fingerprint change. `fingerprint` writes one for each stage: hashes of the
# installed code that it runs, of its settings, and of the files that those name.
vars:
  - pipeline: clinical

stages:
  fingerprint:
    cmd: fairpanel fingerprint
    always_changed: true
    outs:
      - data/fingerprints

  admit:
    cmd: fairpanel stage admit
    deps:
      - data/fingerprints/admit
      - prompts/clinical
    outs:
      - data/cases.parquet
      - data/script.json

  consult:
    cmd: fairpanel stage consult
    deps:
      - data/fingerprints/consult
      - data/cases.parquet
      - data/script.json
    outs:
      - data/turns.parquet:
          persist: true  # DVC leaves it in place, so that it can refill the call store

  measure:
    cmd: fairpanel stage measure
    deps:
      - data/fingerprints/measure
      - data/cases.parquet
      - data/script.json
      - data/turns.parquet
    outs:
      - data/encounters.parquet
      - reports/study.json
    metrics:
      - reports/metrics.json:
          cache: false

  write_up:
    cmd: fairpanel stage write_up
    deps:
      - data/fingerprints/write_up
      - prompts
      - data/cases.parquet
      - data/turns.parquet
      - data/encounters.parquet
      - reports/study.json
    outs:
      - reports/run.json
      - reports/report.html
      - reports/cases.html
      - reports/report.pdf
      - reports/tables
      - reports/transcripts

params:
  - params.yaml
