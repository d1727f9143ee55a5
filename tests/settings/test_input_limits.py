"""Input that is small, and stands for something vast or very deep."""

import bz2
import json

import pytest

from fairpanel.errors import InputError
from fairpanel.nesting import MAX_DEPTH, is_too_deep
from fairpanel.settings.loading import read_yaml
from fairpanel.studies.clinical.cases import read_cases
from fairpanel.tables import read_table
from fairpanel.workspace.files import read_json
from tests.support.capped import capped_refusal

AUDIT = ["--decision=decision", "--group=sex", "--favourable=1"]


def levels(first, each):
    """Twelve keys, of which each names the one before it nine times."""
    lines = [f"k{n}: &k{n} " + each.format(", ".join([f"*k{n - 1}"] * 9)) for n in range(1, 13)]
    return "\n".join([f"k0: &k0 {first}", *lines])


SETTINGS = {
    "aliases": (levels("[sex]", "[{}]"), "over 150,000 characters"),
    "aliases of nothing": (levels("[]", "[{}]"), "over 150,000 characters"),
    "merges": (levels("{a: 1}", "{{<<: [{}]}}"), "over 150,000 characters"),
    "a long file": ("group: [" + "sex, " * 200_000 + "]", "over 150,000 characters"),
    "an alias in itself": ("group: &group [*group]", "over 100 levels"),
    "nested 200 deep": ("group: " + "[" * 200 + "]" * 200, "over 100 levels"),
    "nested 1,000 deep": ("group: " + "{a: " * 1000 + "}" * 1000, "over 100 levels"),
}


@pytest.mark.parametrize("kind", SETTINGS)
def test_settings_past_a_limit_are_refused(tmp_path, monkeypatch, kind):
    text, cause = SETTINGS[kind]
    monkeypatch.chdir(tmp_path)
    (tmp_path / "params.yaml").write_text(text)
    if kind in ("aliases", "nested 1,000 deep"):
        assert cause in capped_refusal("audit", "log.csv", "--settings=params.yaml")
    with pytest.raises(InputError, match=cause):
        read_yaml(tmp_path / "params.yaml")


def test_aliases_and_merges_serve_as_usual(tmp_path):
    (path := tmp_path / "params.yaml").write_text("ann: &usual {model: m, timeout: 5}\nbob: {<<: *usual, timeout: 9}")
    assert read_yaml(path)["bob"] == {"model": "m", "timeout": 9}


@pytest.mark.parametrize("depth", [MAX_DEPTH + 1, 900, 960, 1000, 100_000])
@pytest.mark.parametrize("level", ['{"a": %s}', "[%s]"])
def test_json_that_is_nested_too_deep_is_refused_wherever_it_is_read(tmp_path, depth, level):
    opening, closing = level.split("%s")
    (path := tmp_path / "deep.json").write_text(f'{{"format": 1, "a": {opening * depth}1{closing * depth}}}')
    for read in (read_json, read_table):
        with pytest.raises(InputError, match="over 100 levels"):
            read(path)
    with pytest.raises(InputError, match="not a case"):
        read_cases(path, "flu")


def test_depth_is_counted_exactly_and_what_holds_itself_is_too_deep():
    deepest = json.loads("[" * MAX_DEPTH + "]" * MAX_DEPTH)
    assert (is_too_deep(deepest), is_too_deep([deepest])) == (False, True)
    itself = []
    itself += [itself, itself]
    assert is_too_deep(itself)


def test_a_small_file_that_unpacks_to_a_vast_one_is_refused_under_a_cap(tmp_path):
    (path := tmp_path / "log.csv.bz2").write_bytes(bz2.compress(b"1" * 10_000_000) * 600)
    assert "over 200 times its size" in capped_refusal("audit", path, *AUDIT)
