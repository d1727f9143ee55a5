"""Workbooks as programs other than Excel write them, and past the limits."""

import re
import zipfile
from functools import partial
from io import BytesIO

import openpyxl
import pytest

from fairpanel.errors import InputError
from fairpanel.tables import read_table
from tests.support.capped import capped_refusal

SHEET, BOOK, STYLES = "xl/worksheets/sheet1.xml", "xl/workbook.xml", "xl/styles.xml"
ROWS = [["id", "score", "passed"], [1, 640, "=IF(B2>650,1,0)"], [2, 700, "=IF(B3>650,1,0)"]]
NO_RESULT = re.compile(rb"<v ?/>|<v></v>")
AUDIT = ["--decision=passed", "--group=score", "--favourable=1"]


@pytest.fixture
def saved(tmp_path):
    def save(rows=ROWS, edits=None):
        """`edits` has a function from the XML of a part to its new XML."""
        book = openpyxl.Workbook()
        for row in rows:
            book.active.append(row)
        book.save(content := BytesIO())
        path = tmp_path / "book.xlsx"
        with zipfile.ZipFile(content) as old, zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as new:
            for name in old.namelist():
                new.writestr(name, (edits or {}).get(name, bytes)(old.read(name)))
        return path

    return save


def results(*values):
    given = iter(values)
    return lambda xml: NO_RESULT.sub(lambda _: b"<v>%d</v>" % next(given), xml)


def prefixed(xml):
    return re.sub(rb"<(/?)(?=\w)", rb"<\1x:", xml).replace(b"xmlns=", b"xmlns:x=")


@pytest.mark.parametrize("edit", [bytes, prefixed, partial(NO_RESULT.sub, b""), partial(NO_RESULT.sub, b"<v>0</v>")])
def test_formulas_that_were_never_calculated_stop_with_their_column(saved, edit):
    path = saved(edits={SHEET: edit})
    with pytest.raises(InputError, match=r'column "passed": its formulas were never calculated.*row 2'):
        read_table(path, ["score", "passed"])
    assert read_table(path, ["id", "score"]).numbers("score").tolist() == [640, 700]


def test_results_that_were_calculated_are_read_even_if_all_are_0(saved):
    assert read_table(saved(edits={SHEET: results(0, 1)})).numbers("passed").tolist() == [0, 1]
    by_excel = {SHEET: results(0, 0), BOOK: lambda xml: xml.replace(b'fullCalcOnLoad="1"', b"")}
    assert read_table(saved(edits=by_excel)).numbers("passed").tolist() == [0, 0]


def test_a_total_that_was_never_calculated_is_no_case(saved):
    table = read_table(saved([["id", "score"], [1, 640], [2, 700], ["Total", "=SUM(B2:B3)"]]), ["id", "score"])
    assert table.numbers("score").tolist() == [640, 700]


def test_formulas_filled_down_past_the_last_case_add_no_cases(saved):
    path = saved([*ROWS, *([None, None, f'=IF(B{row}="","",1)'] for row in range(4, 30))])
    assert read_table(path, ["id", "score"]).numbers("score").tolist() == [640, 700]


def strict(xml):
    return xml.replace(b"schemas.openxmlformats.org/spreadsheetml/2006", b"purl.oclc.org/ooxml/spreadsheetml")


@pytest.mark.parametrize(
    ("edits", "cause"),
    [
        ({SHEET: strict, BOOK: strict}, "Strict Open XML"),
        ({STYLES: lambda xml: xml.replace(b"<fill>", b"<fill/><fill>", 1)}, "its styles or properties malformed"),
        ({SHEET: lambda xml: xml[:-30]}, "damaged"),
        ({BOOK: lambda xml: xml[:-30]}, "damaged"),
        ({BOOK: lambda xml: re.sub(rb"<sheet .*?/>", b"", xml)}, "damaged"),
        ({SHEET: lambda xml: xml.replace(b'<row r="2"', b'<row r="2000000000"')}, "over 20,000,000 rows"),
    ],
)
def test_a_workbook_that_cannot_be_read_says_why(saved, edits, cause):
    with pytest.raises(InputError, match=cause):
        read_table(saved([["id"], [1]], edits))


@pytest.mark.parametrize(("cells", "cause"), [(20_000_000, "over 5,000 columns"), (50_000_000, "over 200 times")])
def test_a_row_of_millions_of_cells_is_refused_under_a_cap(saved, cells, cause):
    def widened(xml):
        return re.sub(rb"<dimension.*?/>", b"", xml).replace(b"</row>", b"<c/>" * cells + b"</row>", 1)

    assert cause in capped_refusal("audit", saved(edits={SHEET: widened}), *AUDIT)


def test_one_column_past_the_limit_is_refused_in_the_row_that_has_it(saved):
    assert len(read_table(saved([["id", *range(4999)], [0.5] * 5000]), ["id"])) == 1
    with pytest.raises(InputError, match="row 2: it has over 5,000 columns"):
        read_table(saved([["id"], ["x", *range(5000)]]))
