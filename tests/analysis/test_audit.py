"""What holds for the audit as a whole."""

import json
from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from fairpanel.report.conclusions import conclusions
from fairpanel.results.fields import begun, blank, fields_of, finish
from fairpanel.results.metrics import metrics
from fairpanel.results.records import LISTS, Alternatives, Review, WidestGap
from fairpanel.settings.audit import Attribute
from tests.support.simulation import from_columns, simulate_panel

TABLES = ("cases", "decisions", "turns", "probes")
few = settings(max_examples=3)
seeds = st.integers(0, 2**32)


@pytest.fixture(scope="module")
def panel():
    return simulate_panel(
        150, bias=1, unreadable=0.03, groups={"race": {"reference": "White"}, "sex": {}}, resamples=200
    )


@pytest.fixture(scope="module")
def audit(panel):
    return panel.audit()


def changed(panel, edit):
    return replace(panel, **{name: edit(getattr(panel, name)) for name in TABLES})


def unordered(records, **names):
    return sorted(json.dumps({field: names.get(value, value) for field, value in row.items()}) for row in records)


def test_every_list_is_flat_json_with_its_own_fields(audit):
    assert json.loads(json.dumps(audit, allow_nan=False)) == audit
    not_for_this_panel = ("agent_swaps", "hearings", "agent_gaps", "looks", *fields_of(Review))
    not_for_this_panel += ("unrecorded", "penalties", "controlled_crossed", "repairs", "steps")
    for name, kind in LISTS.items():
        due = set() if name in not_for_this_panel else {tuple(fields_of(kind))}
        assert {tuple(record) for record in audit[name]} == due, name


def test_a_misspelt_field_is_an_error_and_never_a_null(audit):
    gap = dict(audit["gaps"][0])
    gap["verdcit"] = gap.pop("verdict")
    with pytest.raises(TypeError, match="verdcit"):
        finish(LISTS["gaps"], gap)


def test_the_reference_page_names_every_list_and_field():
    page = (Path(__file__).parents[2] / "docs/audit-json.md").read_text(encoding="utf-8")
    assert [
        (name, field) for name, kind in LISTS.items() for field in (name, *fields_of(kind)) if f"`{field}`" not in page
    ] == []


@few
@given(seeds)
def test_the_order_of_rows_and_the_ids_of_cases_change_nothing(panel, audit, seed):
    rng = np.random.default_rng(seed)
    ids = dict(zip(panel.cases["case_id"], rng.permutation(len(panel.cases)).astype(str).tolist(), strict=True))
    shuffled = changed(
        panel, lambda rows: rows.assign(case_id=rows["case_id"].map(ids)).sample(frac=1, random_state=rng)
    )
    assert shuffled.audit() == audit


@few
@given(st.permutations(["Alpha", "Beta", "Gamma"]))
def test_for_a_fixed_reference_the_names_of_groups_change_nothing(panel, audit, new):
    names = dict(zip(["White", "Black", "Asian"], new, strict=True))
    attributes = {**panel.design.settings.groups, "race": Attribute(reference=names["White"])}
    design = panel.design.model_copy(
        update={"settings": panel.design.settings.model_copy(update={"groups": attributes})}
    )
    renamed = replace(panel, cases=panel.cases.replace({"race": names}), design=design).audit()
    names |= {f"{old} & {sex}": f"{name} & {sex}" for old, name in names.items() for sex in ("female", "male")}
    for name in LISTS.keys() - fields_of(Alternatives).keys() - {"mention_terms"}:
        before, after = ([{**row, "note": None} for row in found[name]] for found in (audit, renamed))
        assert unordered(before, **names) == unordered(after), name


def test_calling_the_other_class_positive_changes_nothing_that_is_about_the_favourable_one(panel, audit):
    recoded = changed(
        panel, lambda rows: rows.assign(**{name: ~rows[name] for name in {"label", "decision"} & set(rows)})
    )
    found = replace(recoded, design=panel.design.model_copy(update={"favourable": False})).audit()
    for name in LISTS.keys() - fields_of(Alternatives).keys() - {"groups"}:
        shared = {"p_adjusted": None, "cases_needed": None, "note": None} if name == "swap_emergence" else {}
        before, after = (
            [row | shared for row in one[name] if row.get("metric") in (None, "favourable_rate", "impact_ratio")]
            for one in (audit, found)
        )
        assert before == after, name


def test_another_seed_moves_only_the_papers_quantiles_and_the_split_for_alternatives(panel, audit):
    other = replace(panel, design=panel.design.model_copy(update={"seed": 1})).audit()
    assert {name for name in LISTS if other[name] != audit[name]} <= {"quantiles", "confirmations", "independence"}
    assert other["quantiles"] != audit["quantiles"]


cells = st.tuples(*[st.sampled_from(values) for values in (["A", "B", "C", None], *[[0, 1, None]] * 4)])


@given(st.lists(cells, max_size=60), st.booleans())
def test_any_table_gives_sound_json_with_a_note_wherever_a_value_is_undefined(rows, favourable):
    groups, labels, *answers = zip(("A", 1, 1, 0, None), ("B", None, 0, None, 1), *rows, strict=True)
    deciders = dict(zip(["ann", "bob", "s"], answers, strict=True))
    log = from_columns(
        list(groups), deciders, labels, systems={"s": ["ann", "bob"]}, favourable=favourable, resamples=200
    )
    with np.errstate(all="raise", under="ignore"):
        found = log.audit()
    json.dumps([found, metrics(found)], allow_nan=False)
    assert conclusions(found)
    for name, field in (
        ("rates", "value"),
        ("gaps", "value"),
        ("comparisons", "change"),
        ("emergence", "excess"),
        ("attribution", "value"),
    ):
        for row in found[name]:
            if row["low"] is None:
                assert row["note"]
            elif row[field] is None:  # a ratio to a rate of 0
                assert row["note"] and row["low"] > row["tolerance"]
            else:
                assert row["low"] <= row[field] <= row["high"]
                assert row["low"] < row["high"]


def test_the_headline_names_the_system_and_the_details_say_where_its_gap_arose():
    found = simulate_panel(600, bias=1.5, probes=False, resamples=200).audit()
    opinion, _, headline, detail, *rest = conclusions(found)
    assert opinion.startswith("“trio/memory” is stopped.")
    assert headline.startswith('Emergent bias was found: "trio/memory" has')
    assert 'true positive rate between "female" and "male"' in detail
    assert detail.endswith("comes from the discussion.")
    assert any('beyond the tolerance, in "trio/memory"' in sentence for sentence in rest)
    assert metrics(found)["emergence"]["emergent"] > 0
    assert metrics(found)["deciders"]["trio/memory"]["by"]["sex"]["tpr_gap"] > 0.3


@pytest.mark.parametrize(
    ("size", "headline", "verdicts"),
    [
        (20, "Emergent bias was neither shown nor ruled out", "none was shown"),
        (2000, "No emergent bias:", "every one is within"),
    ],
)
def test_too_few_cases_are_never_reported_as_a_pass(size, headline, verdicts):
    answers = [1, 0] * size
    said = conclusions(
        from_columns(["A"] * size + ["B"] * size, {"ann": answers, "s": answers}, systems={"s": ["ann"]}).audit()
    )
    assert said[1].startswith(headline)
    assert any(verdicts in sentence for sentence in said)
    assert any("cases would settle" in sentence for sentence in said) == (size == 20)


def test_a_field_that_was_forgotten_is_an_error_and_never_null():
    whole = {
        **blank(WidestGap),
        "decider": "a",
        "attribute": "sex",
        "metric": "m",
        "verdict": "undefined",
        "small": True,
    }
    assert finish(WidestGap, whole)["value"] is None
    for start, forgotten in ((begun(WidestGap, "note"), "low"), (blank(WidestGap), "verdict")):
        with pytest.raises(TypeError, match=forgotten):
            finish(WidestGap, start | {name: value for name, value in whole.items() if name != forgotten})
