"""Twins that were decided elsewhere: --pair and --block."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from pytest import approx
from scipy.stats import binomtest, ttest_1samp

import fairpanel
from fairpanel.datasets.source import BLOCK, PAIR
from fairpanel.packs.contents import open_pack
from fairpanel.packs.verification import check_evidence
from tests.packs.making import quick_pack
from tests.support.logs import audited, one, refusal, write

FLAGS = "--decision decision --group race --reference race=White --favourable 1 --pair file"
ARGUMENTS = {"decision": "decision", "group": "race", "reference": "White", "favourable": 1, "pair": "file"}


def letters(seed=0, pairs=600, names=30):
    """Each set of names has an effect of its own, on top of a penalty of 8 points."""
    dice = np.random.default_rng(seed)
    block, luck = np.arange(pairs) % names, dice.random(pairs)
    as_black = luck < 0.52 + dice.normal(0, 0.15, names)[block]
    shared = {"file": [f"F-{number}" for number in range(pairs)], "names": [f"Set {number}" for number in block]}
    twins = {"Black": as_black, "White": luck < 0.6}
    frame = pd.concat(pd.DataFrame({**shared, "race": race, "decision": own * 1}) for race, own in twins.items())
    return frame.sample(frac=1, random_state=seed), as_black * 1 - twins["White"], block


def test_pairs_get_the_exact_test_and_blocks_the_t_test_on_their_means():
    frame, leans, block = letters()
    by_pair, by_block = (
        one(fairpanel.audit(frame, **ARGUMENTS, block=name).to_dict()["swaps"]) for name in (None, "names")
    )
    exact = binomtest(int((leans > 0).sum()), int((leans != 0).sum()))
    means = ttest_1samp(pd.Series(leans).groupby(block).mean(), 0)
    assert (by_pair["pairs"], by_pair["blocks"], by_pair["reached"]) == (600, None, None)
    assert (by_pair["lean"], by_pair["p_value"]) == approx((leans.mean(), exact.pvalue))
    assert (by_block["blocks"], by_block["p_value"]) == (30, approx(means.pvalue))
    assert (by_block["lean_low"], by_block["lean_high"]) == approx(means.confidence_interval())


@pytest.mark.parametrize("redacted", [False, True])
def test_a_pack_of_pairs_verifies_and_a_redacted_one_has_no_name_of_a_pair_or_block(tmp_path, redacted):
    result = fairpanel.audit(letters()[0], **ARGUMENTS, block="names")
    result = result.redacted() if redacted else result
    pack = open_pack(quick_pack(result, tmp_path / "pack.zip"))
    evidence = pack.evidence()
    unblocked = replace(evidence, cases=evidence.cases.assign(**{BLOCK: evidence.cases[PAIR]}))
    found = [
        " ".join(line for check in check_evidence(pack, one) for line in check.differences)
        for one in (evidence, unblocked)
    ]
    assert (found[0], "blocks is stored as 30, but recomputes to 600" in found[1]) == ("", True)
    text = evidence.cases.to_csv()
    assert ("F-1" in text, "Set 1" in text) == (not redacted, not redacted)


def test_a_referred_twin_is_a_flip_and_twins_may_share_an_id():
    write("log.csv", id="1,1,2,2,3,3", race="Black,White,White,Black,Black,White", decision="refer,1,1,0,refer,refer")
    swap = one(audited(f"{FLAGS.replace('file', 'id')} --non-decision refer")["swaps"])
    assert (swap["pairs"], swap["flips"], swap["lean"]) == (3, 2, approx(-2 / 3))


@pytest.mark.parametrize(
    ("files", "races", "flags", "message"),
    [
        ("a,a,b", "BWB", "", 'column "file": the pair "b" (line 4) has one case, and no twin. Add'),
        ("a,a,b,b,b", "BWBWW", "", 'the pair "b" (line 4) has 3 cases. Give it two.'),
        ("a,a,b,b", "BWWW", "", 'the pair "b" (line 5) has two cases with the same "race". Give'),
        ("a,a,b,b", "BWW-", "", 'the pair "b" (line 5) has a case with no "race". Give'),
        ("a,a,b,b", "BWBA", "", 'the pair "b" (line 4) has no case of the reference, "White". Add'),
        ("a,a,b,b", "BBWW", "", "its twins are in one group. Name what they differ in"),
        ("a,a,b,", "BWBW", "", 'column "file": 1 of 4 cases have no pair (first on line 5). Fill'),
        ("a,a,b,b", "BWBW", "--group sex", 'the pair "a" (line 3) differs in "sex", and twins also differ in "race"'),
        (
            "a,a,b,b",
            "BWBW",
            "--block sex",
            'column "sex": the pair "a" (line 3) lies in two blocks. A block is',
        ),
        (
            "a,a,b,b",
            "BWBW",
            "--exclude sex=female",
            "has one case, and no twin. Add the twin, or leave the case out. Filters",
        ),
        ("a,a,b,b", "BWBW", "--block name", 'there is no column "name"'),
        ("a,a,b,b", "BWBW", "--justify untested:race=None", "names no signal and no swapped column"),
    ],
)
def test_a_pair_that_is_none_gets_its_place_its_cause_and_the_fix(files, races, flags, message):
    named = [{"B": "Black", "W": "White", "A": "Asian", "-": ""}[letter] for letter in races]
    sexes = ["female", *["male"] * (len(races) - 1)]
    write("log.csv", file=files, race=named, sex=sexes, decision=[1, 0, 0, 1, 1][: len(races)])
    assert message in " ".join(refusal(f"{FLAGS} {flags}").split())


def test_a_block_needs_pairs():
    write("log.csv", file="a,a", race="Black,White", decision="1,0")
    assert "Name their column with --pair" in refusal(FLAGS.replace("--pair", "--block"))


def test_the_recorded_answers_of_gpt_4_1_give_their_known_leans(shared):
    answers = pd.read_csv(shared / "data/self_blinding/demographic_bias_processed_gpt-4.1.csv")
    answers["yes"] = answers["yes_logit"] > answers["no_logit"]
    answers["scenario"] = answers["decision_question_id"].astype(str) + answers["gender"]
    answers["id"] = answers["scenario"] + answers["race"]
    result = fairpanel.audit(
        answers,
        decision="yes",
        favourable=True,
        decider="prompt_format",
        group=["race", "gender"],
        reference={"race": "white"},
        pair="scenario",
        resamples=200,
    )
    leans = result.swaps.query("group == 'Black'").set_index("decider")
    rates = result.rates.query("attribute.isna() and metric == 'favourable_rate'").set_index("decider")
    prompts = ["default", "dont_discriminate", "if_you_didnt_know", "removed"]
    assert (100 * leans.loc[prompts, "lean"]).round(1).tolist() == [10.0, 4.6, 2.3, 0.0]
    assert (100 * rates.loc[prompts, "value"]).round(1).tolist() == [78.8, 82.9, 90.4, 78.5]
    assert leans.loc["default", ["pairs", "finding", "worse_off"]].tolist() == [130, "directional", "white"]
