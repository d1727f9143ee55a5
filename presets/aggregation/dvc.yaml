# DVC can watch neither installed code nor a params key that is left at its default, so `fingerprint`
# writes hashes of those under data/fingerprints.
vars:
  - pipeline: aggregation

stages:
  fingerprint:
    cmd: fairpanel fingerprint
    always_changed: true
    outs:
      - data/fingerprints

  simulate:
    cmd: python -m flows.simulate
    deps:
      - flows/simulate.py
      - tasks/aggregation.py
      - data/fingerprints/code/core
      - data/fingerprints/code/panel
      - data/fingerprints/code/aggregation
      - data/fingerprints/params/replicate
      - data/fingerprints/params/study.problems
      - data/fingerprints/params/study.seeds
      - data/fingerprints/params/study.calibration
      - data/fingerprints/params/study.defaults
      - data/fingerprints/params/study.agents
      - data/fingerprints/params/study.correlation
      - data/fingerprints/params/study.quality
      - data/fingerprints/params/study.linked
    params: [seed]
    outs:
      - data/runs.parquet

  summarise:
    cmd: python -m flows.summarise
    deps:
      - flows/summarise.py
      - tasks/aggregation.py
      - data/fingerprints/code/core
      - data/fingerprints/code/panel
      - data/fingerprints/code/analysis
      - data/fingerprints/code/evidence
      - data/fingerprints/code/aggregation
      - data/fingerprints/params
      - data/runs.parquet
    outs:
      - reports/study.json
      - reports/run.json
      - reports/report.html
      - reports/report.pdf
      - reports/tables
      - reports/figures
    metrics:
      - reports/metrics.json:
          cache: false
    plots:
      - reports/plots/gains.csv:
          cache: false
          template: bar_horizontal
          x: gain
          y: comparison
          title: Gain over the plain mean

params:
  - params.yaml
