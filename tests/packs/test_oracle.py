"""Today's code rules on every kept audit, and compares kept packs, as a release did.

tests/fixtures/oracle holds what the release gave, as `tests.packs.keep_oracle` recorded it. Only records are compared,
so a sentence may change and a record may gain a field. An audit of a method before 3 keeps its rulings, but is never
cleared, so its statuses follow from those rulings.
"""

import gzip
import json
import zipfile
from contextlib import chdir

import pytest

from fairpanel.results.gate import judge
from fairpanel.results.kinds import Checks
from fairpanel.results.metrics import metrics
from fairpanel.results.shapes import as_audit
from tests.packs.making import run_command
from tests.support.kept import FIXTURES


def rulings_on(stored, names, adverse_only):
    """For each gated decider: whether it is measured, and its rulings as [outcome, word, list, the record's key]."""
    return [
        {
            "decider": opinion.system,
            "is_measured": opinion.is_measured,
            "rulings": [[one.outcome, one.word, one.check.kind.source, key_of(one.check)] for one in opinion.rulings],
        }
        for opinion in judge(Checks(as_audit(stored)), names, adverse_only=adverse_only)
    ]


ORACLE = FIXTURES / "oracle"
KEY_FIELDS = (
    *("decider", "system", "agent", "attribute", "column", "group", "reference"),
    *("metric", "amount", "controlled", "by", "segment"),
)
SENTENCES = ("warnings", "note")
BAD_INPUT, STOPPED, NOT_CLEARED = 2, 3, 4


def read_audit(source):
    """The audit.json of a kept pack or workspace, by its path under tests/fixtures. None for one that has none."""
    with zipfile.ZipFile(FIXTURES / source) as archive:
        names = {"audit.json", "reports/audit.json"}.intersection(archive.namelist())
        return json.loads(archive.read(names.pop())) if names else None


def kept_audits():
    sources = (path.relative_to(FIXTURES).as_posix() for path in sorted(FIXTURES.rglob("*.zip")))
    return [source for source in sources if read_audit(source)]


def key_of(check):
    """The fields that say which record it is, and its step if that is a lower one. A silent seat is a named tuple."""
    fields = check.record if isinstance(check.record, dict) else check.record._asdict()
    step = {"step": check.subject.step} if check.subject.step else {}
    return {name: fields[name] for name in KEY_FIELDS if name in fields} | step


def gate(audit, path, names, adverse_only):
    """What one use of the gate gives on the audit at `path`. A gate that refuses its input rules on no decider."""
    flags = [word for name in names for word in ("--system", name)] + (["--adverse-only"] if adverse_only else [])
    status = run_command("gate", path, *flags).returncode
    return {
        "names": names,
        "adverse_only": adverse_only,
        "status": status,
        "strict_status": run_command("gate", path, *flags, "--strict").returncode,
        "deciders": [] if status == BAD_INPUT else rulings_on(audit, names, adverse_only),
    }


def screens_last(use):
    """The release gave its screens together, and today each stands among the rulings on its own list."""
    for decider in use["deciders"]:
        decider["rulings"].sort(key=lambda ruling: ruling[2] if ruling[1] == "screen" else "")
    return use


def is_stopped(decider):
    return any(outcome == "stop" for outcome, *_ in decider["rulings"])


def never_cleared(use):
    """A release's use of the gate with today's statuses. It gave 0 for a doubt, and 3 for an unmeasured system."""
    if use["status"] == BAD_INPUT:
        return use
    status = STOPPED if any(map(is_stopped, use["deciders"])) else NOT_CLEARED
    return use | {"status": status, "strict_status": STOPPED}


def compare(arguments):
    """The output of `compare --json`, for packs named by their paths under tests/fixtures."""
    with chdir(FIXTURES):
        done = run_command("compare", *arguments, "--json")
    assert done.returncode == 0, done.stderr
    return json.loads(done.stdout)


def assert_holds(today, released, place):
    """Today's JSON has every record and field of the release's, apart from its sentences."""
    if isinstance(released, dict):
        for name in (name for name in released if name not in SENTENCES):
            assert name in today, f"{place}.{name}"
            assert_holds(today[name], released[name], f"{place}.{name}")
    elif isinstance(released, list):
        assert len(today) == len(released), place
        for number, pair in enumerate(zip(today, released, strict=True)):
            assert_holds(*pair, f"{place}[{number}]")
    else:
        assert today == (pytest.approx(released, abs=1e-9) if isinstance(released, float) else released), place


def load(path):
    return json.loads(gzip.decompress(path.read_bytes()))


def each_file(kind):
    files = sorted(ORACLE.glob(f"*/{kind}/*.json.gz"))
    return pytest.mark.parametrize("file", files, ids=[file.relative_to(ORACLE).as_posix() for file in files])


@each_file("audits")
def test_the_gate_gives_the_released_rulings_and_clears_no_earlier_audit(file, tmp_path):
    released = load(file)
    audit, path = read_audit(released["source"]), tmp_path / "audit.json"
    path.write_text(json.dumps(audit))
    for use in released["gates"]:
        today = gate(audit, path, use["names"], use["adverse_only"])
        if audit["method"] < 3:
            assert screens_last(today) == screens_last(never_cleared(use))
        else:
            assert today == use


@each_file("audits")
def test_the_metrics_are_the_released_ones(file):
    """Before method 3, they counted emergence in raw rates alone."""
    released = load(file)
    audit = read_audit(released["source"])
    if audit["method"] < 3:
        audit |= dict.fromkeys(["swap_emergence", "controlled_emergence", "amount_emergence"], ())
    assert_holds(metrics(audit), released["metrics"], "metrics")


@each_file("comparisons")
def test_compare_gives_the_released_records(file):
    released = load(file)
    assert_holds(compare(released["arguments"]), released["output"], "output")


def test_every_kept_audit_has_an_oracle():
    assert {load(file)["source"] for file in ORACLE.glob("*/audits/*.json.gz")} == set(kept_audits())


def test_the_oracle_holds_a_stop_from_every_gated_list_and_every_word_of_the_gate():
    seen = {
        tuple(ruling[:3])
        for file in ORACLE.glob("*/audits/*.json.gz")
        for use in load(file)["gates"]
        for decider in use["deciders"]
        for ruling in decider["rulings"]
    }
    assert {source for outcome, _, source in seen if outcome == "stop"} >= {
        *("gaps", "widest", "controlled", "segments", "controlled_segments"),
        *("amounts", "controlled_amounts", "segment_amounts", "controlled_segment_amounts"),
        *("emergence", "controlled_emergence", "amount_emergence", "swap_emergence"),
        *("swaps", "agent_swaps", "abstentions"),
    }
    words = {
        "stop": {"breach", "emergent", "silent seat"},
        "doubt": {
            *("inconclusive", "undefined", "unconfirmed breach", "explained breach", "screen"),
            *("unconfirmed excess", "reversed", "silent seat"),
        },
        "clear": {"within", "absent", "emergent", "cleared", "never_saw"},
    }
    assert {ruling[:2] for ruling in seen} >= {(outcome, word) for outcome in words for word in words[outcome]}
