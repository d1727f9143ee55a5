import io
import random
import stat
import zipfile

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import InputError
from fairpanel.packs.archive import read_archive
from tests.packs.making import Files, run_command
from tests.packs.mutating import check_verify, write_damaged


def refusal(path, *flags):
    done = run_command("verify", path, *flags)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def with_entry(log_pack, path, entry, content=b""):
    path.write_bytes(log_pack.read_bytes())
    with zipfile.ZipFile(path, "a", zipfile.ZIP_DEFLATED, compresslevel=3) as archive:
        archive.writestr(entry, content)
    return path


def test_what_is_no_whole_pack_is_refused(log_pack, tmp_path):
    (tmp_path / "half.zip").write_bytes(log_pack.read_bytes()[:-300])
    assert "truncated" in refusal(tmp_path / "half.zip")
    assert "no such file" in refusal(tmp_path / "absent.zip")
    assert "a folder" in refusal(tmp_path)
    assert "not a pack" in refusal(Files({"notes.txt": b""}).write(tmp_path / "other.zip", rehash=False))
    assert run_command("compare", log_pack, tmp_path / "half.zip").returncode == 2


@given(st.floats(0, 1, exclude_max=True), st.integers(1, 255))
def test_a_damaged_byte_gives_a_refusal_or_files_and_never_a_crash(log_pack, tmp_path_factory, place, mask):
    content = bytearray(log_pack.read_bytes())
    content[-1 - int(place * 3000)] ^= mask  # the zip's directory, and the last files before it
    (path := tmp_path_factory.getbasetemp() / "damaged.zip").write_bytes(content)
    try:
        assert set(read_archive(path).values()) <= set(Files.of(log_pack).values())
    except InputError as error:
        assert str(path) in str(error)


@pytest.mark.parametrize("name", ["../outside.txt", "/outside.txt", "tables/../../outside.txt", "C:\\outside.txt"])
def test_a_path_outside_the_pack_is_refused(log_pack, tmp_path, name):
    assert "outside the pack" in refusal(with_entry(log_pack, tmp_path / "bad.zip", name))
    assert [path.name for path in tmp_path.iterdir()] == ["bad.zip"]


@pytest.mark.filterwarnings("ignore:Duplicate name")
def test_links_and_repeated_names_are_refused(log_pack, tmp_path):
    link = zipfile.ZipInfo("link")
    link.external_attr = (stat.S_IFLNK | 0o777) << 16
    assert "is a link" in refusal(with_entry(log_pack, tmp_path / "link.zip", link, b"../outside"))
    assert "twice" in refusal(with_entry(log_pack, tmp_path / "twice.zip", "audit.json", b"{}"))


def test_an_oversized_pack_is_refused(log_pack, tmp_path):
    assert "too large" in refusal(with_entry(log_pack, tmp_path / "zeros.zip", "zeros", bytes(30_000_000)))
    large = with_entry(log_pack, tmp_path / "large.zip", "noise", np.random.default_rng(0).bytes(1_500_000))
    assert "--max-megabytes 2" in refusal(large, "--max-megabytes", 1)


def test_a_small_table_that_stands_for_a_vast_one_is_refused(log_pack, tmp_path):
    ids, sink = pa.DictionaryArray.from_arrays(np.zeros(100_000, dtype=np.int32), ["x" * 100_000]), io.BytesIO()
    pq.write_table(pa.table({"case_id": ids}), sink, store_schema=False)
    files = Files(Files.of(log_pack) | {"cases.parquet": sink.getvalue()})
    assert "cases.parquet: it is too large" in refusal(files.write(tmp_path / "vast.zip"))
    pq.write_table(pa.table({"case_id": pa.array([bytes(1000)] * 20_000, pa.binary(1000))}), sink := io.BytesIO())
    files["cases.parquet"] = sink.getvalue()
    assert "cases.parquet: it is too large" in refusal(files.write(tmp_path / "wide.zip"), "--max-megabytes", 2)


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"format": 2}, "format 2 is newer"),
        ({"method": 99}, "method 99"),
        ({"redacted": "no"}, "manifest.json, redacted"),
    ],
)
def test_a_newer_or_malformed_manifest_is_refused(log_pack, tmp_path, change, words):
    files = Files.of(log_pack).edit_json("manifest.json", lambda manifest: manifest.update(change))
    assert words in refusal(files.write(tmp_path / "newer.zip"))


def test_json_that_a_person_would_read_otherwise_does_not_verify(log_pack, tmp_path):
    files = Files.of(log_pack)
    files["audit.json"] = files["audit.json"].replace(
        b'"verdict": "breach"', b'"verdict": "within", "verdict": "breach"'
    )
    done = run_command("verify", files.write(tmp_path / "twice.zip"))
    assert (done.returncode, "a key is given twice" in done.stdout) == (3, True)


@pytest.mark.parametrize("seed", range(16))
def test_damage_at_any_layer_gives_a_result_or_a_message(log_pack, tmp_path, seed):
    write_damaged(tmp_path / "damaged.zip", random.Random(seed).randrange, [log_pack])
    assert check_verify(tmp_path / "damaged.zip").stderr.count("error:") <= 1


NOT_UTF8 = pa.array([b"\xff"] * 400).view(pa.string())


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda table: table.append_column("sex", table["sex"]), "two columns have one name"),
        (lambda table: table.append_column("note", NOT_UTF8), "not a readable Parquet file"),
        (lambda table: table.append_column("fairpanel.look", pa.nulls(400)), "must number each look"),
        (lambda table: table.append_column("fairpanel.look", pa.array([[1]] * 400)), "must number each look"),
        (lambda table: table.replace_schema_metadata({"pandas": b"\xff"}), "ok       figures"),
    ],
)
def test_a_malformed_table_gives_no_traceback(log_pack, tmp_path, change, words):
    files, sink = Files.of(log_pack), io.BytesIO()
    pq.write_table(change(pq.read_table(io.BytesIO(files["cases.parquet"]))), sink)
    files["cases.parquet"] = sink.getvalue()
    assert words in check_verify(files.write(tmp_path / "malformed.zip")).stdout


@pytest.mark.parametrize("depth", [900, 980, 1000])
def test_json_that_is_nested_too_deep_does_not_verify(log_pack, tmp_path, depth):
    files = Files.of(log_pack)
    files["run.json"] = files["run.json"].replace(b"{", b'{"deep": %s%s,' % (b"[" * depth, b"]" * depth), 1)
    assert "over 100 levels" in check_verify(files.write(tmp_path / "deep.zip")).stdout
