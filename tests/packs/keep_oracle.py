"""Record what a release makes of every kept audit: python -m tests.packs.keep_oracle FOLDER

Run it with the release's code, after its packs and workspaces are kept. The folder is named as theirs are, and is never
made again. It gets one file of gzipped JSON for each audit and for each comparison.

- audits/ has the `source`, its `metrics`, and under `gates` each use of the gate. Those are the default deciders and
  then each decider by name, without and with `--adverse-only`.
- comparisons/ has the `arguments` of `fairpanel compare`, and its whole `output` with `--json`.
"""

import gzip
import json
import sys
import tempfile
from pathlib import Path

from fairpanel.results.metrics import metrics
from tests.packs.test_oracle import compare, gate, kept_audits, read_audit


def comparisons(release):
    """The arguments of each comparison, by its name."""
    first, second, own = "packs", "packs/method-2", f"packs/{release}"
    review, moved = f"{own}/review.zip", f"{own}/review-moved.zip"
    return {
        "log-across-methods": [f"{first}/log.zip", f"{second}/log.zip"],
        "panel-across-methods": [f"{first}/panel.zip", f"{second}/panel.zip"],
        "panel-redacted": [f"{second}/panel.zip", f"{second}/panel-redacted.zip"],
        "log-to-review": [f"{second}/log.zip", f"{second}/review.zip"],
        "review-moved": [review, moved],
        "review-renamed": [review, moved, "--decider", "biased=turned", "--decider", "turned=biased"],
        "application-mended": [f"{own}/application.zip", f"{own}/application-mended.zip"],
        "first-panel-to-seats": [f"{first}/panel.zip", f"{own}/seats.zip"],
        "looks-to-seats": [f"{own}/looks.zip", f"{own}/seats.zip"],
    }


def describe(source):
    audit = read_audit(source)
    choices = [[], *([one["decider"]] for one in audit["deciders"])]
    with tempfile.TemporaryDirectory() as scratch:
        path = Path(scratch, "audit.json")
        path.write_text(json.dumps(audit))
        gates = [gate(audit, path, names, adverse_only) for adverse_only in (False, True) for names in choices]
    return {"source": source, "metrics": metrics(audit), "gates": gates}


def write(found, folder, name):
    folder.mkdir(exist_ok=True)
    text = json.dumps(found, separators=(",", ":"), allow_nan=False)
    (folder / f"{name}.json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))


def main(folder):
    folder.mkdir(parents=True)
    for source in kept_audits():
        write(describe(source), folder / "audits", source.removesuffix(".zip").replace("/", "-"))
    for name, arguments in comparisons(folder.name).items():
        write({"arguments": arguments, "output": compare(arguments)}, folder / "comparisons", name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
