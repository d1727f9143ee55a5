import numpy as np
import pandas as pd
import pytest

from fairpanel.fairness.quantiles import describe_changes, quantiles


@pytest.mark.parametrize(("dataset", "table"), [("adult", "table3_adult.csv"), ("german", "table4_german.csv")])
def test_the_papers_tables_of_gaps_give_its_recomputed_table_of_quantiles(shared, dataset, table):
    gaps = pd.read_csv(shared / "reference" / table)
    pairs = gaps[gaps["kind"] == "system"].merge(gaps[gaps["kind"] == "member"], on="system", suffixes=("", "_member"))
    expected = pd.read_csv(shared / "reference" / "table2_recomputed.csv").query("dataset == @dataset")
    assert len(expected) == 6
    for row in expected.to_dict("records"):
        found = describe_changes(
            *(pairs[f"delta_{row['metric']}{side}"].to_numpy() for side in ("", "_member"))
        )._asdict()
        assert found.pop("p99_over_abs_median") == pytest.approx(row["p99_over_abs_median"], abs=0.0501)
        assert found == pytest.approx({name: row[name] for name in found}, abs=0.000501)


def test_a_member_with_no_gap_is_counted_and_left_out():
    found = describe_changes(np.array([0.3, 0.0, 0.2]), np.array([0.0, 0.1, 0.1]))
    assert (found.pairs, found.zero_baseline_pairs, found.median, found.max) == (2, 1, 0, 1)


def test_quantiles_are_numpys_with_undefined_values_left_out():
    rng = np.random.default_rng(0)
    values = np.where(rng.random((30, 20)) < 0.3, np.nan, rng.normal(size=(30, 20)))
    assert quantiles(values, [0.5, 0.99]) == pytest.approx(np.nanquantile(values, [0.5, 0.99], axis=0))
