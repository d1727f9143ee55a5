import bz2
import codecs
import gzip
import json
import lzma
import tracemalloc
from unittest.mock import patch

import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from pyarrow import feather

from fairpanel.errors import InputError
from fairpanel.tables import limits, read_table, reading

HEADER = ["id", "region", "income"]
ROWS = [["007", "Zürich", "1200.5"], ["07", "NA", ""], ["7", "Zürich", "-3"]]
CLEAN = "id,region,income\n007,Zürich,1200.5\n07,NA,\n7,Zürich,-3\n"
EXPECTED = (["007", "07", "7"], ["Zürich", "NA", "Zürich"], [1200.5, None, -3.0])
RECORDS = [dict(zip(HEADER, row, strict=True)) for row in zip(*EXPECTED, strict=True)]
JSON_LINES = "".join(json.dumps(record) + "\n" for record in RECORDS)


def contents(table):
    columns = table.ids("id"), table.values("region"), table.values("income")
    return tuple([None if pd.isna(cell) else cell for cell in column] for column in columns)


@pytest.fixture
def saved(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


def workbook(path, *sheets, edit=lambda sheet: None):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets):
        sheet = book.create_sheet(f"Sheet {number + 1}")
        for row in rows:
            sheet.append(row)
    edit(sheet)
    book.save(path)
    return path


SAVED_AS = {
    "clean": CLEAN,
    "byte-order mark": codecs.BOM_UTF8 + CLEAN.replace("id", '"id"', 1).encode(),
    "utf-16": CLEAN.replace(",", "\t").encode("utf-16"),
    "utf-16, big-endian": f"\ufeff{CLEAN}".encode("utf-16-be"),
    "utf-32": CLEAN.encode("utf-32"),
    "windows-1252": CLEAN.encode("cp1252"),
    "decomposed accents": CLEAN.replace("ü", "u\u0308", 1),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last newline": CLEAN.rstrip(),
    "semicolons and decimal commas": CLEAN.replace(",", ";").replace("1200.5", "1.200,5"),
    "declared separator": "sep=;\n" + CLEAN.replace(",", ";"),
    "pipes": CLEAN.replace(",", "|"),
    "thousands": CLEAN.replace("1200.5", '"1,200.5"'),
    "title rows": "Loans, by region,\nExported\n,,\n" + CLEAN,
    "empty rows": "\n\n" + CLEAN.replace("\n07", "\n\n,,\n  \n07") + ",,\n\n",
    "repeated header": CLEAN.replace("\n07", '\n\ufeff"ID",Region,income\n07'),
    "footer": CLEAN + "Total,,1197.5\n\nMade on Monday\n",
    "spaces and case": CLEAN.replace("id,region", " ID , Region ").replace("7,Zürich,-", " 7 ,\u00a0zürich ,-"),
    "empty columns": "".join(f",{line},,\n" for line in CLEAN.splitlines()),
    "separator after each row": CLEAN.replace("\n", ",\n").replace("income,", "income"),
    "empty last cells left out": CLEAN.replace("NA,", "NA"),
    "null words": CLEAN.replace("NA,", "NA,NULL"),
    "ids guarded against spreadsheets": CLEAN.replace("007", '="007"'),
    "gzip": gzip.compress(CLEAN.encode()),
    "json lines": JSON_LINES,
    "json lines in utf-16, with empty lines": JSON_LINES.replace("\n", "\r\n\r\n").encode("utf-16"),
    "json keys in another case": JSON_LINES.replace('"region"', '"Region "', 1),
    "json lines with a comment": "// exported\n" + JSON_LINES,
    "full stop and colour codes": CLEAN.replace("7,Zürich,-", "7,\x1b[32mZürich.\x1b[0m,-"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "json array": json.dumps(RECORDS, indent=1),
}


@pytest.mark.parametrize("columns", [None, HEADER])
@pytest.mark.parametrize("way", SAVED_AS)
def test_a_file_reads_as_the_clean_one_however_it_was_saved(saved, way, columns):
    assert contents(read_table(saved(SAVED_AS[way]), columns)) == EXPECTED


REFUSED = {
    "an arrow stream": (pa.schema({"id": pa.string()}).serialize().to_pybytes(), "an Arrow stream"),
    "empty": ("\n", "it is empty"),
    "header alone": ("id,region,income\n", "no rows"),
    "unquoted separator": (CLEAN.replace("NA", "North, America") + "8,x,1\n", "line 3: it has 4 cells"),
    "open quote": (CLEAN.replace("NA", '"NA'), "line 3: a quote opens"),
    "open quote on the last line": (CLEAN.replace("-3\n", '"-3'), "line 4: a quote opens"),
    "two stray quotes": (CLEAN.replace("NA", '"NA').replace("Zürich,-", 'Zürich",-'), "line 3: a quote opens"),
    "unquoted line break": (CLEAN.replace("NA", "North\nAmerica"), "line 3: .*a line break may have split"),
    "cut off": (CLEAN.removesuffix("ich,-3\n"), "line 4: the last line has fewer cells"),
    "header in another order": (CLEAN + "region,id,income\nx,8,1\n", "line 5: the header is repeated in another"),
    "repeated name": ("id,region,income,region\n1,a,2,b\n", '2 columns could be "region"'),
    "misspelt name": (CLEAN.replace("region", "regoin"), 'Did you mean "regoin"'),
    "repeated id": (CLEAN.replace("\n07", "\n007"), r'2 rows hold "007" \(first on line 2\)'),
    "no id": (CLEAN.replace("\n07", "\n"), r"empty in 1 of 3 rows \(first on line 3\)"),
    "binary": (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "not the text of a table|not UTF-8"),
    "utf-16 without a mark": (CLEAN.replace("ü", "u").encode("utf-16-le"), "UTF-16 with no byte-order mark"),
    "broken xls": (b"\xd0\xcf\x11\xe0" + bytes(60), "password-protected, damaged or no workbook"),
    "broken parquet": (b"PAR1 and no more", "Parquet file is damaged"),
    "broken workbook": (b"PK\x03\x04 and no more", "workbook is damaged"),
    "broken gzip": (gzip.compress(CLEAN.encode())[:-12], "damaged or cut off"),
    "broken json": (JSON_LINES[:-9], "line 3: this is not valid JSON"),
    "json key twice": (JSON_LINES.replace('"07"', '"07", "id": "8"'), 'line 2.*"id" is given twice'),
    "json that is no object": (JSON_LINES + "[1]\n", "line 4: this is no object"),
    "two encodings": (CLEAN.encode().replace("ü".encode(), b"\xfc", 1), 'line 4 holds "ZÃ¼rich".*different encodings'),
    "quotes after backslashes": (CLEAN.replace("NA", r'"a \"b, c\""'), "line 3: it has 4 cells.*with a backslash"),
    "web page": ("<html><table><tr><td>id</td></tr></table></html>", "an HTML or XML page"),
    "no header": (CLEAN.partition("\n")[2], "line 1: it holds .*looks like a case.*Add a header"),
    "cases inside an object": (json.dumps({"version": 2, "cases": RECORDS}), "cases nested inside"),
    "cases inside an indented object": (json.dumps({"cases": RECORDS}, indent=1), "object over several lines"),
    "an object for each column": (pd.DataFrame(RECORDS).to_json(), 'nested inside.*orient="records"'),
    "ids rounded by a spreadsheet": (CLEAN + "4.5E+17,a,1\n4.5E+17,b,2\n", "Excel has rounded the ids"),
    "too many columns": ("," * limits.MAX_COLUMNS + "x\n1\n", "over 5,000 columns"),
}


@pytest.mark.parametrize("way", REFUSED)
def test_a_doubtful_file_is_refused_with_its_cause(saved, way):
    content, message = REFUSED[way]
    with pytest.raises(InputError, match=message):
        contents(read_table(saved(content), HEADER))


def test_a_missing_file_and_a_folder_are_named(tmp_path):
    for path in (tmp_path / "absent.csv", tmp_path):
        with pytest.raises(InputError, match=f"{path.name}.*Check the path"):
            read_table(path)


def test_a_file_past_the_size_limit_is_refused_unread(tmp_path):
    with (tmp_path / "huge.csv").open("wb") as file:
        file.truncate(limits.MAX_BYTES + 1)
    with pytest.raises(InputError, match="over 4 GB"):
        read_table(tmp_path / "huge.csv")


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        CLEAN.rstrip(),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace("\n", "\r\n"),
        JSON_LINES,
        json.dumps(RECORDS),
        pd.DataFrame(RECORDS).to_parquet(),
    ],
    ids=["csv", "unended", "cr", "crlf", "lines", "array", "parquet"],
)
def test_one_row_past_the_limit_is_refused_before_any_is_parsed(saved, monkeypatch, content):
    monkeypatch.setattr(limits, "MAX_ROWS", 3)
    assert len(read_table(saved(content))) == 3
    monkeypatch.setattr(limits, "MAX_ROWS", 2)
    for reader in ("text.read_delimited", "text.read_records", "arrow.from_arrow"):
        monkeypatch.delattr(f"fairpanel.tables.{reader}")
    with pytest.raises(InputError, match="over 2 rows"):
        read_table(saved(content))


def test_a_whole_json_array_may_be_longer_than_any_other_line(saved, monkeypatch):
    monkeypatch.setattr("fairpanel.tables.text.MAX_LINE", 30)
    monkeypatch.setattr("fairpanel.tables.text.MAX_ARRAY_LINE", 300)
    assert contents(read_table(saved(json.dumps(RECORDS)))) == EXPECTED
    with pytest.raises(InputError, match="over 300 characters on one line"):
        read_table(saved(json.dumps(RECORDS * 3)))
    with pytest.raises(InputError, match="over 30 characters"):
        read_table(saved(JSON_LINES))


def test_the_keys_of_json_that_go_unread_are_not_kept(saved):
    path = saved((json.dumps({f"c{place}": "some text" for place in range(100)}) + "\n") * 1000)
    tracemalloc.start()
    table = read_table(path, ["c0"])
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (len(table), len(table.header)) == (1000, 100)
    assert peak < path.stat().st_size


def test_a_folder_whose_parts_also_hold_the_column_that_names_them_is_read(tmp_path):
    for region, part in pd.DataFrame(RECORDS).groupby("region"):
        (folder := tmp_path / f"region={region}").mkdir()
        part.to_parquet(folder / "0.parquet", index=False)
    assert read_table(tmp_path).text("region").tolist() == ["NA", "Zürich", "Zürich"]


def test_lists_of_text_are_read_as_polars_writes_them(tmp_path):
    feather.write_feather(pa.table({"heard": pa.array([["ann"]], pa.large_list(pa.string_view()))}), tmp_path / "log")
    assert read_table(tmp_path / "log").text("heard").tolist() == ['["ann"]']


def test_what_was_skipped_is_noted(saved):
    table = read_table(saved("Loans\n" + CLEAN + "id,region,income\n8,x,1\nTotal,,9\n"))
    assert [note.partition("table.csv")[2][:34] for note in sorted(table.notes)] == [
        ", line 6: the header is repeated. ",
        ", line 8: this was read as a total",
        ": the header is on line 2. What is",
    ]


def test_a_last_row_with_one_filled_cell_is_a_case_if_others_hold_its_text(saved):
    assert len(read_table(saved("city,decision\nNew York,1\nBoston,0\nNew York,\n"))) == 3


def test_line_numbers_count_the_lines_inside_cells(saved):
    table = read_table(saved('id,reason\n1,"one\n\nand, two"\n\n2,short\n'))
    assert table.text("reason").tolist() == ["one\n\nand, two", "short"]
    assert table.where(1) == "line 6"


def test_json_keeps_long_ids_and_reaches_nested_keys(saved):
    table = read_table(saved('{"id": 12345678901234567891, "a": {"b": true}}\n{"id": 2, "late": "x"}\n'))
    assert table.text("id").tolist() == ["12345678901234567891", "2"]
    assert table.text("a.b").fillna("").tolist() == ["true", ""]
    assert table.text("late").fillna("").tolist() == ["", "x"]


def test_parquet_types_become_the_same_text(saved):
    frame = pd.DataFrame(RECORDS).astype({"region": "category"})
    frame["big"] = pd.array([2**62 + 1, None, 3], dtype="Int64")
    table = read_table(saved(frame.set_index("id").to_parquet(), "named.csv"))
    assert contents(table) == EXPECTED
    assert table.text("big")[0] == str(2**62 + 1)


def test_the_sheet_with_the_wanted_columns_is_read_under_its_title(tmp_path):
    rows = [["Loans"], [], HEADER, *zip(*EXPECTED, strict=True)]
    path = workbook(tmp_path / "a.xlsx", [["About"], ["A cover sheet"]], rows)
    assert contents(read_table(path, HEADER)) == EXPECTED


def test_two_fitting_sheets_need_a_choice(tmp_path):
    path = workbook(tmp_path / "a.xlsx", [HEADER, ROWS[0]], [HEADER, *ROWS])
    with pytest.raises(InputError, match='"Sheet 1", "Sheet 2" could each be'):
        read_table(path, HEADER)
    assert contents(read_table(path, HEADER, sheet="sheet 2")) == EXPECTED


def test_a_sheet_reads_as_it_looks(tmp_path):
    def dress(sheet):
        sheet.merge_cells("B2:B3")
        sheet["A2"].number_format = "000"

    table = read_table(workbook(tmp_path / "a.xlsx", [HEADER, [7, "EU", 1.0], [7, None, 2.5]], edit=dress))
    assert contents(table) == (["007", "7"], ["EU", "EU"], [1, 2.5])


CELLS = st.text(st.sampled_from("ab é€,;\t|\"'\n=1."), max_size=8).map(lambda text: f"x{text}x")


@given(
    st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
)
def test_any_text_survives_any_separator_and_encoding(tmp_path_factory, rows, separator, encoding):
    frame = pd.DataFrame(rows, columns=["first", "second"])
    path = tmp_path_factory.mktemp("text") / "table.csv"
    frame.to_csv(path, sep=separator, encoding=encoding, index_label="id")
    table = read_table(path, frame.columns.tolist())
    assert list(zip(table.text("first"), table.text("second"), strict=True)) == rows


@pytest.mark.parametrize("pack", [gzip.compress, lambda data: bz2.compress(data, 1), lzma.compress])
def test_a_packed_file_past_the_size_limit_is_refused_from_its_start(saved, monkeypatch, pack):
    file = saved(pack(b"id\n" + b"".join(b"%d\n" % (number * 7919 % 1_000_003) for number in range(450_000))))
    monkeypatch.setattr(limits, "_PACKED_SAMPLE", 200_000)
    monkeypatch.setattr(limits, "MAX_BYTES", 2_200_000)
    with pytest.raises(InputError, match=r"to judge by its first [0-2] MB, it unpacks to over"):
        read_table(file)
    monkeypatch.setattr(limits, "MAX_BYTES", 3_300_000)
    assert len(read_table(file)) == 450_000


@given(st.lists(st.tuples(CELLS, CELLS), min_size=1, max_size=8), st.integers(1, 40))
def test_a_line_break_in_a_cell_is_counted_as_no_case_wherever_a_block_ends(tmp_path_factory, rows, block):
    path, counted = tmp_path_factory.mktemp("text") / "table.csv", []
    pd.DataFrame(rows, columns=["first", "second"]).to_csv(path, index_label="id")
    with patch.object(reading, "_BLOCK", block):
        read_table(path, ["first", "second"], check_rows=counted.append)
    assert counted == [len(rows)]


@pytest.mark.parametrize(
    ("start", "row", "end"),
    [(b"id\n", b"%d\n", b"0"), (b"[\n", b'{\n"id": %d\n},\n', b'{"id": 0}]')],
    ids=["csv", "array"],
)
def test_a_packed_file_is_unpacked_no_further_than_the_limit_on_rows(saved, monkeypatch, start, row, end):
    packed = gzip.compress(start + b"".join(row % number for number in range(199_999)) + end)
    monkeypatch.setattr(limits, "MAX_ROWS", 200_000)
    assert len(read_table(saved(packed))) == 200_000
    monkeypatch.setattr(limits, "MAX_ROWS", 50_000)
    with pytest.raises(InputError, match="over 50,000 rows"):
        read_table(saved(packed[:-1000]))


def test_a_sorted_packed_file_is_not_judged_by_its_empty_start(saved, monkeypatch):
    denied = (b"deny," + b" " * 100 + b"\n") * 10_000
    approved = b"".join(b"approve,%d\n" % (number * 7919 % 1_000_003) for number in range(100_000))
    for name, scaled in {"MAX_BYTES": 20_000_000, "_ANY_GROWTH": 500_000, "_PACKED_SAMPLE": 100_000}.items():
        monkeypatch.setattr(limits, name, scaled)
    assert len(read_table(saved(gzip.compress(b"decision,amount\n" + denied + approved, 1)))) == 110_000
