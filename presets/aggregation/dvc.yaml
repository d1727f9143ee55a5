# A stage reruns when its inputs or its fingerprint change. `fingerprint` writes one for each stage: hashes of the
# installed code that it runs, of its settings, and of the files that those name.
vars:
  - pipeline: aggregation

stages:
  fingerprint:
    cmd: fairpanel fingerprint
    always_changed: true
    outs:
      - data/fingerprints

  simulate:
    cmd: fairpanel stage simulate
    deps:
      - data/fingerprints/simulate
    outs:
      - data/runs.parquet

  summarise:
    cmd: fairpanel stage summarise
    deps:
      - data/fingerprints/summarise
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
