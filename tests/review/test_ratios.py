"""What the gate makes of the ratio of refusals, which is large where they are rare."""

import numpy as np
import pytest

from tests.support.books import counted, review, row, rulings


@pytest.mark.parametrize("reference", ["male", None])
@pytest.mark.parametrize("denied", [400, 0])
def test_denials_of_12_against_4_percent_are_a_doubt_and_stop_where_the_ratio_is_primary(reference, denied):
    frame = counted({("female",): (9200 - denied, 10_000), ("male",): (10_000 - denied, 10_000)})
    result = review(frame, group="sex", reference=reference)
    ratio = row(result.gaps, metric="unfavourable_ratio")
    assert (ratio["group"], ratio["verdict"], ratio["worse_off"]) == ("female", "breach", "female")
    assert ratio["value"] == pytest.approx(3 if denied else np.nan, nan_ok=True)
    assert (rulings(result, "stop"), rulings(result, "doubt")) == (set(), {("gaps", "screen")})
    assert rulings(review(frame, group="sex", reference=reference, primary="unfavourable_ratio"), "stop")
    assert "female" in repr(result)


def test_the_bank_sets_its_own_limit_for_the_ratio_of_unfavourable_rates():
    frame = counted({("female",): (8800, 10_000), ("male",): (9600, 10_000)})
    assert rulings(review(frame, tolerance={"unfavourable_ratio": 4}), "doubt") == set()
