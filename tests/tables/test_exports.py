"""The formats that banks export, each written by its own library."""

import bz2
import gzip
import hashlib
import lzma
import sys
import tarfile
import zipfile
from datetime import date
from decimal import Decimal
from io import BytesIO
from pathlib import Path

import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pyreadstat
import pytest
import xlwt
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.errors import InputError
from fairpanel.report.provenance import describe_log
from fairpanel.tables import limits, read_table, records

FRAME = pd.DataFrame({"id": ["007", "07", "7"], "region": ["Zürich", "Bern", "Bern"], "income": [1200.5, None, 3]})
CSV = FRAME.to_csv(index=False).encode()
CELLS = {"id": ["007", "07", "7"], "region": ["Zürich", "Bern", "Bern"], "income": [1200.5, None, 3]}


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def cells(table, names=tuple(CELLS)):
    columns = {name: table.numbers(name) if name == "income" else table.text(name) for name in names}
    return {name: [None if pd.isna(cell) else cell for cell in column] for name, column in columns.items()}


def zipped(files):
    with zipfile.ZipFile(content := BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return content.getvalue()


def xlsx():
    FRAME.to_excel(content := BytesIO(), index=False)
    return content.getvalue()


def write_xls(path):
    book = xlwt.Workbook()
    book.add_sheet("About").write(0, 0, "A cover sheet")
    sheet = book.add_sheet("Loans")
    rows = [["Loans"], [*CELLS, "repaid"], [None, "Zürich", 1200.5, True], ["07", None, None, False], [7, None, 3]]
    for row, values in enumerate(rows):
        for column, value in enumerate(values):
            if value is not None:
                sheet.write(row, column, value)
    sheet.write(2, 0, 7, xlwt.easyxf(num_format_str="000"))
    sheet.write(4, 3, date(2025, 1, 31), xlwt.easyxf(num_format_str="YYYY-MM-DD"))
    sheet.write_merge(3, 4, 1, 1, "Bern")
    book.save(path)


def write_parts(path):
    path.mkdir()
    FRAME[:1].to_parquet(path / "part-0.parquet")
    FRAME[1:].astype({"income": "Int64"}).iloc[:, ::-1].to_parquet(path / "part-1.parquet")
    (path / "_SUCCESS").touch()
    (path / ".part-0.parquet.crc").write_text("no table")


WRITERS = {
    "zip": lambda path: path.write_bytes(zipped({"out/": "", "out/log.csv": CSV, "__MACOSX/._log.csv": "x"})),
    "zipped workbook": lambda path: path.write_bytes(zipped({"log.xlsx": xlsx()})),
    "xz": lambda path: path.write_bytes(lzma.compress(CSV)),
    "bz2": lambda path: path.write_bytes(bz2.compress(CSV)),
    "gzipped parquet": lambda path: path.write_bytes(gzip.compress(FRAME.to_parquet())),
    "parquet parts": write_parts,
    "feather": FRAME.to_feather,
    "xls": write_xls,
    "stata 114": lambda path: FRAME.to_stata(path, write_index=False),
    "stata 118": lambda path: FRAME.to_stata(path, write_index=False, version=118),
    "spss": lambda path: pyreadstat.write_sav(FRAME, path),
    "compressed spss": lambda path: pyreadstat.write_sav(FRAME, path, compress=True),
    "sas transport": lambda path: pyreadstat.write_xport(FRAME, path),
}


@pytest.mark.parametrize("kind", WRITERS)
def test_every_format_gives_the_same_cells_whatever_its_name(kind):
    WRITERS[kind](Path("log"))
    assert cells(read_table("log", list(CELLS))) == CELLS


@pytest.mark.parametrize("kind", sorted(WRITERS.keys() - {"parquet parts"}))
def test_a_file_that_is_cut_off_is_refused(kind):
    WRITERS[kind](path := Path("log"))
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(InputError, match=r"damaged|cannot be read"):
        read_table("log", list(CELLS))


@pytest.mark.parametrize("write", [pyreadstat.write_xport, pyreadstat.write_sav, pyreadstat.write_dta])
def test_a_statistical_file_that_lost_its_last_rows_is_refused(write):
    write(pd.DataFrame({"income": range(500)}), path := Path("log"))
    path.write_bytes(path.read_bytes()[:-1001])
    with pytest.raises(InputError, match=r"cut off|cannot be read"):
        read_table("log")


def test_single_precision_numbers_from_stata_keep_the_value_that_they_show():
    pd.DataFrame({"ratio": [0.7, 3]}, dtype="float32").to_stata("log.dta")
    assert read_table("log.dta").numbers("ratio").tolist() == [0.7, 3]


def test_an_old_workbook_shows_truths_and_dates():
    write_xls("log.xls")
    assert read_table("log.xls", sheet="loans").text("repaid").tolist() == ["true", "false", "2025-01-31"]


def test_a_workbook_whose_styles_lie_elsewhere_is_read():
    pd.DataFrame({"id": [1, 2]}, index=[5, 6]).style.map(lambda _: "color: red").to_excel(content := BytesIO())
    with zipfile.ZipFile(content) as book:
        moved = {name.replace("xl/styles", "styles"): book.read(name) for name in book.namelist()}
    Path("log.xlsx").write_bytes(zipped(moved))
    assert read_table("log.xlsx", ["id"]).text("id").tolist() == ["1", "2"]


def test_codes_are_read_as_their_labels_and_declared_missing_values_are_empty():
    frame = pd.DataFrame({"sex": [1, 2, 3, 9]})
    labels = {"sex": {1: "male", 2: "female", 9: "refused"}}
    pyreadstat.write_sav(frame, "log.sav", variable_value_labels=labels, missing_ranges={"sex": [9]})
    table = read_table("log.sav", ["sex"])
    assert cells(table, ["sex"]) == {"sex": ["male", "female", "3", None]}
    assert "read as the labels" in table.notes[0]


def test_a_format_whose_library_is_absent_names_the_extra(monkeypatch):
    pyreadstat.write_sav(FRAME, "log.sav")
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(InputError, match=r"SPSS.*\[formats\]"):
        read_table("log.sav")


def test_a_partitioned_folder_gives_its_keys_as_columns_of_text():
    FRAME.to_parquet("log", partition_cols=["id"])
    assert cells(read_table("log", list(CELLS))) == CELLS


@pytest.mark.parametrize(
    ("spoil", "message"),
    [
        (lambda: FRAME[["id", "region"]].to_parquet("log/part-2.parquet"), 'part-2.parquet lacks "income"'),
        (lambda: Path("log/notes.txt").write_text("Made on Monday"), "not hold the Parquet parts of one table"),
        (lambda: Path("log/_delta_log").mkdir(), "a Delta table"),
    ],
)
def test_a_folder_that_is_not_one_table_is_refused(spoil, message):
    write_parts(Path("log"))
    spoil()
    with pytest.raises(InputError, match=message):
        read_table("log", list(CELLS))


def test_a_folder_is_hashed_by_its_parts_alone():
    write_parts(folder := Path("log"))
    parts = sorted(folder.glob("part-*"))
    listing = "".join(f"{hashlib.sha256(part.read_bytes()).hexdigest()}  {part.name}\n" for part in parts)
    size = sum(part.stat().st_size for part in parts)
    described = {"name": "log", "sha256": hashlib.sha256(listing.encode()).hexdigest(), "bytes": size}
    assert describe_log([folder])["log"]["files"] == [described]


def test_an_archive_that_is_not_one_table_is_refused_with_its_cause():
    Path("two.zip").write_bytes(zipped({"a.csv": CSV, "b.csv": CSV}))
    with pytest.raises(InputError, match=r'2 files \("a.csv", "b.csv"\)'):
        read_table("two.zip")
    with tarfile.open("log.tar.gz", "w:gz") as archive:
        archive.add("two.zip")
    with pytest.raises(InputError, match="tar archive"):
        read_table("log.tar.gz")


def test_nested_fields_are_columns_and_decimals_lose_their_padding():
    applicants = [{"home": {"region": "Bern"}}, None, {"home": None}]
    ids = pa.array([Decimal(0), Decimal(10**30 + 1), Decimal("1.5")], pa.decimal128(38, 7))
    pq.write_table(pa.table({"applicant": applicants, "id": ids}), "log.parquet")
    expected = {"applicant.home.region": ["Bern", None, None], "id": ["0", str(10**30 + 1), "1.5"]}
    assert cells(read_table("log.parquet", list(expected)), expected) == expected


def test_a_compressed_array_past_the_limit_is_refused_before_it_is_parsed(monkeypatch):
    million = gzip.compress(b'{"a":1},\n' * 1_000_000)
    Path("log.json.gz").write_bytes(gzip.compress(b"[\n") + million * (limits.MAX_ROWS // 1_000_000 + 1))
    monkeypatch.delattr(records, "_DECODER")
    monkeypatch.setattr(limits, "MAX_GROWTH", 2000)
    with pytest.raises(InputError, match="over 20,000,000 rows"):
        read_table("log.json.gz")


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252", "utf-16"])
@pytest.mark.parametrize("padding", range(3))
def test_the_first_accent_may_come_late_and_characters_may_straddle_blocks(encoding, padding):
    late = "€" * 100_000
    Path("log.csv").write_text(f"id,text\n1,{'x' * (300_000 + padding)}\n2,{late}\n", encoding)
    assert read_table("log.csv").text("text")[1] == late


WORDS = st.sampled_from(["Zürich", "€5", "É", "½", "“a”", "<=50K", "\x1b[32mok", "1", "Køge", "£3"])


@given(st.lists(st.tuples(WORDS, WORDS), min_size=1, max_size=5), st.sampled_from(["utf-8", "cp1252", "utf-16"]))
def test_cells_that_are_not_prose_do_not_change_the_encoding(tmp_path_factory, rows, encoding):
    path = tmp_path_factory.mktemp("text") / "log.csv"
    path.write_text("group,decision\n" + "".join(f"{one},{other}\n" for one, other in rows), encoding)
    table = read_table(path, ["group", "decision"])
    assert list(zip(table.text("group"), table.text("decision"), strict=True)) == rows


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
@pytest.mark.parametrize("header", ["id,£,€,¥,city", "a,°C,½,b,city"])
def test_signs_in_the_first_names_do_not_change_the_encoding(header, encoding):
    Path("log.csv").write_text(f"{header}\n1,2,3,4,Zürich\n", encoding)
    assert list(read_table("log.csv").text("city")) == ["Zürich"]


def test_a_short_file_from_windows_is_not_taken_for_utf_16():
    Path("log.csv").write_bytes("a,sex\r\n\u2013,ñ\r\n".encode("cp1252"))
    assert list(read_table("log.csv").text("sex")) == ["ñ"]
