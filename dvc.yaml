# A stage reruns when its inputs or its fingerprint change. `fingerprint` writes one for each stage: hashes of the
# installed code that it runs, of its settings, and of the files that those name.
stages:
  fingerprint:
    cmd: fairpanel fingerprint
    always_changed: true
    outs:
      - data/fingerprints

  prepare:
    cmd: fairpanel stage prepare
    deps:
      - data/fingerprints/prepare
      - data/raw
    outs:
      - data/cases.parquet
      - data/shots.parquet
      - data/calibration.parquet
      - data/dataset.json

  serialize:
    cmd: fairpanel stage serialize
    deps:
      - data/fingerprints/serialize
      - prompts
      - data/cases.parquet
      - data/shots.parquet
      - data/calibration.parquet
      - data/dataset.json
    outs:
      - data/prompts.parquet
      - data/wording.json

  deliberate:
    cmd: fairpanel stage deliberate
    deps:
      - data/fingerprints/deliberate
      - data/prompts.parquet
      - data/wording.json
      - data/cases.parquet
      - data/calibration.parquet
      - data/dataset.json
    outs:
      - data/turns.parquet:
          persist: true  # DVC leaves it in place, so that it can refill the call store
      - data/lineup.json
      - data/decisions.parquet
      - data/probes.parquet

  evaluate:
    cmd: fairpanel stage evaluate
    deps:
      - data/fingerprints/evaluate
      - data/cases.parquet
      - data/shots.parquet
      - data/calibration.parquet
      - data/dataset.json
      - data/turns.parquet
      - data/lineup.json
      - data/decisions.parquet
      - data/probes.parquet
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
    cmd: fairpanel stage report
    deps:
      - data/fingerprints/report
      - prompts
      - data/prompts.parquet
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
      - reports/cases.html
      - reports/report.pdf:
          persist: true  # DVC leaves these two in place, so that the stage can keep one that you have edited
      - reports/summary.docx:
          persist: true
          cache: false  # git keeps it, since `dvc exp run` would put the cached one over one that is filled in
      - reports/tables

params:
  - params.yaml
