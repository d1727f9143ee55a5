# A stage reruns when its own code, the library code that it uses, its settings or its inputs change.
# DVC can watch neither installed code nor a params key that is left at its default, so `fingerprint`
# writes hashes of those under data/fingerprints.
stages:
  fingerprint:
    cmd: fairpanel fingerprint
    always_changed: true
    outs:
      - data/fingerprints

  prepare:
    cmd: python -m flows.prepare
    deps:
      - flows/prepare.py
      - tasks/prepare.py
      - data/fingerprints/code/core
      - data/fingerprints/code/datasets
      - data/fingerprints/inputs
      - data/fingerprints/plan
      - data/raw
    params: [seed, dataset, audit.groups]
    outs:
      - data/cases.parquet
      - data/shots.parquet
      - data/calibration.parquet
      - data/dataset.json

  serialize:
    cmd: python -m flows.serialize
    deps:
      - flows/serialize.py
      - tasks/serialize.py
      - data/fingerprints/code/core
      - data/fingerprints/code/datasets
      - data/fingerprints/code/panel
      - data/fingerprints/params/probes
      - prompts
      - data/cases.parquet
      - data/shots.parquet
      - data/calibration.parquet
      - data/dataset.json
    params: [dataset, models, systems]
    outs:
      - data/prompts.parquet
      - data/wording.json

  deliberate:
    cmd: python -m flows.deliberate
    deps:
      - flows/deliberate.py
      - tasks/deliberate.py
      - tasks/batches.py
      - tasks/looks.py
      - data/fingerprints/code/core
      - data/fingerprints/code/models
      - data/fingerprints/code/panel
      - data/fingerprints/code/looks
      - data/fingerprints/params/debate
      - data/fingerprints/params/probes
      - data/fingerprints/params/replicate
      - data/fingerprints/plugins
      - data/fingerprints/weights
      - data/prompts.parquet
      - data/wording.json
      - data/cases.parquet
      - data/calibration.parquet
      - data/dataset.json
    params: [seed, models, systems]
    outs:
      - data/turns.parquet:
          persist: true  # DVC leaves it in place, so that it can refill the call store
      - data/lineup.json
      - data/decisions.parquet
      - data/probes.parquet

  evaluate:
    cmd: python -m flows.evaluate
    deps:
      - flows/evaluate.py
      - tasks/evaluate.py
      - data/fingerprints/code/core
      - data/fingerprints/code/datasets
      - data/fingerprints/code/panel
      - data/fingerprints/code/fairness
      - data/fingerprints/code/analysis
      - data/cases.parquet
      - data/shots.parquet
      - data/calibration.parquet
      - data/dataset.json
      - data/turns.parquet
      - data/lineup.json
      - data/decisions.parquet
      - data/probes.parquet
    params: [audit]
    outs:
      - reports/audit.json
      - reports/adequacy.json
    metrics:
      - reports/metrics.json:
          cache: false
    plots:
      - reports/plots/gaps.csv:
          cache: false
          template: bar_horizontal
          x: gap
          y: comparison
          title: Gaps on the primary metrics

  report:
    cmd: python -m flows.report
    deps:
      - flows/report.py
      - tasks/report.py
      - data/fingerprints/code/core
      - data/fingerprints/code/datasets
      - data/fingerprints/code/models
      - data/fingerprints/code/panel
      - data/fingerprints/code/fairness
      - data/fingerprints/code/analysis
      - data/fingerprints/code/evidence
      - data/fingerprints/params
      - data/fingerprints/published
      - prompts
      - data/cases.parquet
      - data/calibration.parquet
      - data/dataset.json
      - data/turns.parquet
      - data/lineup.json
      - data/decisions.parquet
      - data/probes.parquet
      - reports/audit.json
      - reports/adequacy.json
    outs:
      - reports/run.json
      - reports/report.html
      - reports/report.pdf
      - reports/summary.docx
      - reports/tables

params:
  - params.yaml
