"""Record what a release makes of its kept audits: python -m tests.packs.keep_oracle FOLDER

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
    earlier, own = "packs/2f2fa61", f"packs/{release}"
    return {
        "application-across-methods": [f"{earlier}/application.zip", f"{own}/application.zip"],
        "application-redacted": [f"{own}/application.zip", f"{own}/application-redacted.zip"],
        "panel-across-methods": [f"{earlier}/looks.zip", f"{own}/panel.zip"],
        "review-renamed": [f"{own}/review.zip", f"{own}/review.zip", "--decider", "biased=explained"],
        "twins-renamed": [f"{own}/twins.zip", f"{own}/twins.zip", "--decider", "leaning=fair"],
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
        if folder.name in Path(source).parts:
            write(describe(source), folder / "audits", source.removesuffix(".zip").replace("/", "-"))
    for name, arguments in comparisons(folder.name).items():
        write({"arguments": arguments, "output": compare(arguments)}, folder / "comparisons", name)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
