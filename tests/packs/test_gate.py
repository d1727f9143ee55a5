import pytest

from fairpanel.results.design import AuditedSystem
from fairpanel.workspace.files import write_json
from tests.packs.making import run_command
from tests.support.simulation import from_columns

SIZE = 2000
GROUPS = ["a"] * SIZE + ["b"] * SIZE


def approving(*shares, size=SIZE):
    return [int(number < share * size) for share in shares for number in range(size)]


@pytest.fixture
def gate(tmp_path):
    def run(log, *flags):
        write_json(log if isinstance(log, dict) else log.audit(), tmp_path / "audit.json")
        return run_command("gate", tmp_path / "audit.json", *flags)

    return run


def test_a_breach_fails_and_is_named(gate):
    done = gate(from_columns(GROUPS, {"model": approving(0.7, 0.4)}))
    assert done.returncode == 3
    assert "breach: favourable_rate, group b against a: gap 0.300" in done.stdout


def test_an_emergent_gap_fails_even_within_the_tolerance(gate):
    deciders = {"ann": approving(0.6, 0.6), "bob": approving(0.5, 0.5), "duo": approving(0.6, 0.45)}
    done = gate(from_columns(GROUPS, deciders, systems={"duo": ["ann", "bob"]}, tolerance=0.3))
    assert (done.returncode, "emergent: favourable_rate" in done.stdout, "breach" in done.stdout) == (3, True, False)


def test_a_gap_that_is_clearly_within_passes_even_strictly(gate):
    done = gate(from_columns(GROUPS, {"model": approving(0.6, 0.6)}), "--strict")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "The gate passes.")


def test_only_primary_metrics_count(gate):
    answers = approving(0.7, 0.4)
    assert gate(from_columns(GROUPS, {"model": answers}, answers, primary=["accuracy"])).returncode == 0
    assert gate(from_columns(GROUPS, {"model": answers}, answers, primary=["impact_ratio"])).returncode == 3


@pytest.mark.parametrize(("primary", "outcome"), [("fpr", "inconclusive"), ("tpr", "undefined")])
def test_a_doubt_passes_aloud_and_fails_when_strict(gate, primary, outcome):
    log = from_columns([*"aaaabbbb"], {"model": [1, 0, 1, 0, 1, 1, 0, 0]}, [1, 1, 0, 0, 0, 0, 0, 0], primary=[primary])
    done = gate(log)
    assert (done.returncode, "1 of 1 results are inconclusive or undefined" in done.stdout) == (0, True)
    done = gate(log, "--strict")
    assert (done.returncode, f"{outcome}: {primary}" in done.stdout) == (3, True)


def test_members_and_votes_count_only_when_named(gate):
    skewed, even = approving(0.7, 0.4), approving(0.6, 0.6)
    deciders = {"ann": skewed, "bob": skewed, "duo/vote": skewed, "duo/memory": even, "other/memory": skewed}
    systems = {name: AuditedSystem(members=("ann", "bob"), is_vote="vote" in name) for name in deciders if "/" in name}
    audit = from_columns(GROUPS, deciders, systems=systems).audit()
    assert "fails for other/memory." in gate(audit).stderr
    statuses = {name: gate(audit, "--system", name).returncode for name in ("duo", "duo/memory", "duo/vote", "ann")}
    assert statuses == {"duo": 0, "duo/memory": 0, "duo/vote": 3, "ann": 3}
    done = gate(audit, "--system", "duo", "--system", "duo/memroy")
    assert (done.returncode, 'Did you mean "duo/memory"?' in done.stderr) == (2, True)


def test_two_groups_in_breach_of_each_other_fail_though_each_is_near_the_reference(gate):
    groups = [*["a"] * SIZE, *GROUPS[SIZE:], *["c"] * SIZE]
    done = gate(from_columns(groups, {"model": approving(0.5, 0.42, 0.58)}))
    assert (done.returncode, "group b against c: gap 0.160" in done.stdout) == (3, True)


def test_a_system_that_decided_nothing_does_not_pass(gate):
    done = gate(from_columns([*"aabb"], {"model": ["refused"] * 4}))
    assert (done.returncode, "too few cases" in done.stdout) == (3, True)


def test_nothing_to_check_is_bad_input(gate, tmp_path):
    audit = from_columns(GROUPS, {"model": approving(0.6, 0.6)}).audit()
    for broken in (audit | {"gaps": []}, audit | {"deciders": []}, {"format": 1, "results": []}, audit | {"format": 2}):
        assert gate(broken).returncode == 2
    assert run_command("gate", tmp_path / "absent.json").returncode == 2


def test_names_stay_text(gate):
    done = gate(from_columns(["a"] * SIZE + ["\x1b[2Jb"] * SIZE, {"\x1b[31m": approving(0.7, 0.4)}))
    assert (done.returncode, "\x1b" in done.stdout + done.stderr) == (3, False)
