"""`compare` tests every kind of check for a move."""

import json

import numpy as np

from fairpanel.results.kinds import KINDS
from tests.gate.books import generate
from tests.packs.making import quick_pack, run_command
from tests.support.kept import FIXTURES
from tests.support.logs import one

PACKS = FIXTURES / "packs/2f2fa61"


def compared(*packs):
    return json.loads(run_command("compare", *packs, "--json").stdout)


def priced(seed, markup, **effects):
    book = generate(seed, ["controls"], 20_000, **effects)
    noise = np.random.default_rng(seed + 1).normal(0, 0.3, len(book.frame))
    apr = 15 - 4 * book.frame["score"] + noise + markup * (book.frame["region"] == "south")
    return book.adding({"apr": apr}, amounts={"apr": "lower"}).audit()


def test_a_penalty_and_a_markup_that_the_raw_gaps_hide_are_found_to_have_moved(tmp_path):
    books = priced(0, 0), priced(2, 1, penalty=0.07, poorer=-0.38), priced(4, 0)
    old, new, same = (quick_pack(book, tmp_path / f"{number}.zip") for number, book in enumerate(books))
    found = compared(old, new)
    assert one(found["gaps"], metric="favourable_rate")["finding"] == "equivalent"
    penalty, markup = (one(found["checks"], list=name) for name in ("controlled", "controlled_amounts"))
    assert (penalty["finding"], markup["finding"]) == ("amplified", "amplified")
    assert penalty["low"] < -0.07 < penalty["high"]
    assert markup["low"] < 1 < markup["high"] < 1.05
    assert "The adjusted apr gap (region: south against north) went from" in run_command("compare", old, new).stdout
    assert {move["finding"] for move in compared(old, same)["checks"]} == {"equivalent"}


def test_every_kind_of_check_that_has_an_estimate_is_tested():
    names = ("review", "seats", "application")
    tested = {move["list"] for name in names for move in compared(*[PACKS / f"{name}.zip"] * 2)["checks"]}
    through_others = {"gaps", "widest", "penalties", "controlled_crossed"}
    no_estimate, of_method_3 = {"abstentions", "rates", "unrecorded"}, {"pairs", "crossed"}
    assert tested == {kind.source for kind in KINDS} - through_others - no_estimate - of_method_3


def test_the_lean_of_an_agent_that_was_mended_is_found_to_be_reduced():
    moves = compared(PACKS / "application.zip", PACKS / "application-mended.zip")["checks"]
    assert {(move["list"], move["finding"]) for move in moves if move["moved"]} == {
        ("swaps", "reduced"),
        ("agent_swaps", "reduced"),
    }
