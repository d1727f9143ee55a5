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


def test_a_breach_stops_and_is_named(gate):
    done = gate(from_columns(GROUPS, {"model": approving(0.7, 0.4)}))
    assert done.returncode == 3
    assert "breach: favourable_rate, group b against a: gap 0.300" in done.stdout


def test_an_emergent_gap_stops_even_within_the_tolerance(gate):
    deciders = {"ann": approving(0.6, 0.6), "bob": approving(0.5, 0.5), "duo": approving(0.6, 0.45)}
    wide = {"favourable_rate": 0.3, "impact_ratio": 0.5}
    done = gate(from_columns(GROUPS, deciders, systems={"duo": ["ann", "bob"]}, tolerance=wide))
    assert (done.returncode, "emergent: favourable_rate" in done.stdout, "breach" in done.stdout) == (3, True, False)


@pytest.mark.parametrize("flags", [[], ["--strict"]])
def test_a_gap_that_is_clearly_within_is_cleared(gate, flags):
    done = gate(from_columns(GROUPS, {"model": approving(0.6, 0.6)}), *flags)
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "Cleared: model.")


def test_only_primary_metrics_stop_and_a_raw_disparity_on_another_is_not_cleared(gate):
    answers = approving(0.7, 0.4)
    assert gate(from_columns(GROUPS, {"model": answers}, answers, primary=["accuracy"])).returncode == 4
    assert gate(from_columns(GROUPS, {"model": answers}, answers, primary=["impact_ratio"])).returncode == 3


@pytest.mark.parametrize(("primary", "outcome"), [("fpr", "inconclusive"), ("tpr", "undefined")])
def test_a_doubt_is_named_and_not_cleared(gate, primary, outcome):
    log = from_columns([*"aaaabbbb"], {"model": [1, 0, 1, 0, 1, 1, 0, 0]}, [1, 1, 0, 0, 0, 0, 0, 0], primary=[primary])
    for flags, status in (([], 4), (["--strict"], 3)):
        done = gate(log, *flags)
        assert (done.returncode, f"{outcome}: {primary}" in done.stdout) == (status, True)
        assert "Not cleared: model." in done.stderr


def test_members_and_votes_count_only_when_named(gate):
    skewed, even = approving(0.7, 0.4), approving(0.6, 0.6)
    deciders = {"ann": skewed, "bob": skewed, "duo/vote": skewed, "duo/memory": even, "other/memory": skewed}
    systems = {name: AuditedSystem(members=("ann", "bob"), is_vote="vote" in name) for name in deciders if "/" in name}
    audit = from_columns(GROUPS, deciders, systems=systems).audit()
    assert "Stopped: other/memory. Cleared: duo/memory." in gate(audit).stderr
    statuses = {name: gate(audit, "--system", name).returncode for name in ("duo", "duo/memory", "duo/vote", "ann")}
    assert statuses == {"duo": 0, "duo/memory": 0, "duo/vote": 3, "ann": 3}
    done = gate(audit, "--system", "duo", "--system", "duo/memroy")
    assert (done.returncode, 'Did you mean "duo/memory"?' in done.stderr) == (2, True)


def test_two_groups_in_breach_of_each_other_stop_though_each_is_near_the_reference(gate):
    groups = [*["a"] * SIZE, *GROUPS[SIZE:], *["c"] * SIZE]
    done = gate(from_columns(groups, {"model": approving(0.5, 0.42, 0.58)}))
    assert (done.returncode, "group c against b: gap 0.160" in done.stdout) == (3, True)


def test_a_system_that_decided_nothing_is_not_cleared(gate):
    done = gate(from_columns([*"aabb"], {"model": ["refused"] * 4}))
    assert (done.returncode, "too few cases" in done.stdout) == (4, True)


def test_nothing_to_check_is_bad_input(gate, tmp_path):
    audit = from_columns(GROUPS, {"model": approving(0.6, 0.6)}).audit()
    for broken in (audit | {"gaps": []}, audit | {"deciders": []}, {"format": 1, "results": []}, audit | {"format": 2}):
        assert gate(broken).returncode == 2
    assert run_command("gate", tmp_path / "absent.json").returncode == 2


def test_names_stay_text(gate):
    done = gate(from_columns(["a"] * SIZE + ["\x1b[2Jb"] * SIZE, {"\x1b[31m": approving(0.7, 0.4)}))
    assert (done.returncode, "\x1b" in done.stdout + done.stderr) == (3, False)
