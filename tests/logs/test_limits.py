"""The bank's own limits reach the audit from the command line."""

from tests.support.logs import audited, fairpanel, one, write

FLAGS = "--decision decision --group group --favourable 1 --reference group=a --resamples 200"


def write_log(approved_in_a, approved_in_b):
    """Of 4,000 cases in each group."""
    decisions = [int(row < approved) for approved in (approved_in_a, approved_in_b) for row in range(4000)]
    write("log.csv", group=["a"] * 4000 + ["b"] * 4000, decision=decisions)


def test_the_impact_ratio_is_held_to_the_limit_that_is_named():
    write_log(3200, 2720)

    def verdict(flags):
        return one(audited(f"{FLAGS} {flags}")["gaps"], metric="impact_ratio", group="b")["verdict"]

    assert verdict("--tolerance 0.05") == "within"
    assert verdict("--tolerance 0.05 --tolerance impact_ratio=0.9 --tolerance swap=0.02") == "breach"


def test_a_gap_against_the_reference_stops_the_gate_unless_only_adverse_gaps_count():
    write_log(1600, 3200)
    assert fairpanel(f"audit log.csv {FLAGS} --out both").status == 0
    assert fairpanel(f"audit log.csv {FLAGS} --adverse-only --out adverse").status == 0
    assert fairpanel("gate both/audit.json").status == 3
    assert fairpanel("gate adverse/audit.json").status == 0
