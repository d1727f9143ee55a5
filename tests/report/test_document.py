import csv
import io
import re
from xml.etree import ElementTree

import docx
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st
from pypdf import PdfReader

from fairpanel.document import formats
from fairpanel.document.blocks import (
    Anchor,
    Bullets,
    Callout,
    Cell,
    Details,
    Document,
    Facts,
    Finding,
    Heading,
    Link,
    Paper,
    Paragraph,
    Passage,
    Section,
    SignOff,
    Table,
    Transcript,
)
from fairpanel.document.csv_tables import render_csv, write_tables
from fairpanel.document.forest import ForestRow, forest_plot
from fairpanel.document.html import render_page
from fairpanel.document.pdf import render_pdf
from fairpanel.document.word import render_word
from tests.support.reports import word_text

MARKUP = ["<b>bold</b>", "</script><i>", '#panic("x")', "*star* _x_ $y$", "{{ 7 * 7 }}", "@ref \\ ]"]


def everywhere(text):
    blocks = [
        Heading(text),
        Paragraph(text, lead=text),
        Bullets([text]),
        Callout(text, [text, text], "alert"),
        Facts([(text, text)]),
        Table(text, [text], [[Cell(text, text, "clear")]], text),
        SignOff([text]),
    ]
    others = [Details(text, [Transcript(text, [Passage(text, text, text)])])]
    paper = Paper([Section(text, blocks)], [Finding(text, text)], [])
    return Document(text, text, [Section(text, blocks + others)], paper=paper)


def pdf_text(document):
    return "\n".join(page.extract_text() for page in PdfReader(io.BytesIO(render_pdf(document))).pages)


def read_csv(text):
    return list(csv.reader(io.StringIO(text.removeprefix("\ufeff"))))


@pytest.mark.parametrize("text", MARKUP)
def test_markup_is_printed_as_it_is_in_the_pdf(text):
    assert pdf_text(everywhere(text)).count(text) >= 20


@pytest.mark.parametrize("text", MARKUP)
def test_markup_adds_no_element_to_the_page(text):
    def elements(document):
        return re.findall(r"</?\w+", render_page(document))

    assert elements(everywhere(text)) == elements(everywhere("plain"))


@pytest.mark.parametrize("text", ["</w:t></w:r><w:r><w:t>x", '{ DDEAUTO cmd "/c calc" }', "&amp; <![CDATA["])
def test_markup_and_field_codes_stay_text_in_the_word_file(text):
    def elements(content):
        return [element.tag for element in docx.Document(io.BytesIO(content)).element.iter()]

    content = render_word(everywhere(text))
    assert word_text(io.BytesIO(content)).count(text) == 20
    assert elements(content) == elements(render_word(everywhere("plain")))


def test_the_word_file_has_real_headings_and_numbered_findings_with_room_for_an_answer():
    table = Table("Rates", ["Group", "Rate"], [["a", "1%"]], anchor=Anchor("rates"))
    sections = [Section("Body", [Table("Other", ["a"], [["b"]]), table])]
    findings = [Finding("First", "Text.", [Link(Anchor("rates"))]), Finding("Second", "More.")]
    paper = Paper([Section("Opening", [table])], findings, [])
    file = docx.Document(io.BytesIO(render_word(Document("t", "s", sections, paper=paper))))
    styled = [(paragraph.style.name, paragraph.text) for paragraph in file.paragraphs]
    assert {("Heading 1", "Opening"), ("Caption", "Table 2. Rates"), ("Normal", "Text. (report:\u00a0Table 2)")} < {
        *styled
    }
    assert [text for style, text in styled if style == "Heading 2"] == ["Finding 1. First", "Finding 2. Second"]
    answer = [["Severity", "Owner", "Due date", "Response"], [""] * 4]
    cells = [[[cell.text for cell in row.cells] for row in each.rows] for each in file.tables]
    assert cells == [[["Group", "Rate"], ["a", "1%"]], answer, answer]


def test_in_the_word_file_the_signatures_stay_with_what_they_sign():
    sections = [Section("Sign-off", [Paragraph("I agree."), SignOff(["Owner"])])]
    file = docx.Document(io.BytesIO(render_word(Document("t", "s", sections, paper=Paper([], [], sections)))))
    assert [one.paragraph_format.keep_with_next for one in file.paragraphs if one.text == "I agree."] == [True]


def test_escape_and_direction_codes_are_spelled_out():
    document = everywhere("a\x1b[31mb\u202ec")
    for shown in (render_page(document), pdf_text(document), word_text(io.BytesIO(render_word(document)))):
        assert r"a\x1b[31mb\u202ec" in shown
        assert "\x1b" not in shown


def test_the_pdf_draws_the_scripts_it_has_and_tells_other_characters_apart():
    text = pdf_text(Document("t", "s", [Section("s", [Paragraph("женщина γυναίκα 男 女")])]))
    assert "женщина γυναίκα [U+7537] [U+5973]" in text


@settings(max_examples=15)
@example("\ufffe\uffff\x00\ud800\r\t")
@given(st.text(st.characters(), max_size=40))
def test_any_text_gives_every_form(text):
    document = everywhere(text)
    assert render_page(document).encode().endswith(b"</html>")
    assert render_pdf(document).startswith(b"%PDF")
    assert "Finding 1." in word_text(io.BytesIO(render_word(document)))


def test_a_table_longer_than_a_page_loses_no_row_and_repeats_its_header():
    table = Table("Long", ["Name", "Amount"], [[f"row{n}x", str(n)] for n in range(200)])
    text = pdf_text(Document("t", "s", [Section("s", [table])]))
    assert len(set(re.findall(r"row\d+x", text))) == 200
    assert text.count("Amount") >= 4


def test_a_folded_table_goes_to_the_appendix_under_the_same_number_as_in_the_page():
    hidden, folded, shown = (Table(title, ["a"], [["b"]]) for title in ("Hidden", "Folded", "Shown"))
    blocks = [Details("one", [hidden], printed=False), Details("two", [folded]), shown]
    document = Document("t", "s", [Section("s", blocks)])
    page, pdf = render_page(document), pdf_text(document)
    assert "<span>Table A2</span> Folded" in page
    assert "<span>Table 1</span> Shown" in page
    assert re.search(r"Appendix, page 2\s*two.*Table 1\s*Shown.*APPENDICES.*Table A2\s*Folded", pdf, re.DOTALL)
    assert "Hidden" not in pdf


def test_a_row_of_the_wrong_length_is_refused():
    with pytest.raises(ValueError, match="needs 2 cells"):
        Table("t", ["a", "b"], [["only one"]])


def test_a_plot_keeps_labels_as_text_and_says_what_is_undefined():
    rows = [ForestRow(r"$\nosuch{$ <b>", 0.1, 0.0, 0.2, "a"), ForestRow("男\x1b", None, kind="a")]
    figure = forest_plot({"Title": rows}, axis="x", caption="c", alt="a")
    texts = {node.text for node in ElementTree.fromstring(figure.svg).iter("{http://www.w3.org/2000/svg}text")}
    assert {r"$\nosuch{$ <b>", r"男\x1b", "undefined"} <= texts


@pytest.mark.parametrize("cell", ["=1+1", "+1", "-1", "@SUM(A1)", " =1", "\t=1", "\n=1"])
def test_a_csv_cell_is_never_a_formula(cell):
    assert read_csv(render_csv([{cell: cell}])) == [[f"'{cell}"], [f"'{cell}"]]


def test_csv_keeps_numbers_whole_and_leaves_undefined_empty():
    text = render_csv([{"group": 'a,"b"', "value": -0.123456789012}, {"group": "NA", "value": None}])
    assert read_csv(text) == [["group", "value"], ['a,"b"', "-0.123456789012"], ["NA", ""]]


def test_an_empty_list_removes_the_table_of_an_earlier_run(tmp_path):
    write_tables({"swaps": [{"a": 1}], "gaps": [{"a": 1}]}, tmp_path)
    write_tables({"swaps": [], "gaps": [{"a": 2}]}, tmp_path)
    assert [path.name for path in tmp_path.iterdir()] == ["gaps.csv"]


@pytest.mark.parametrize("write", [formats.number, formats.points, formats.percent, formats.p_value])
@pytest.mark.parametrize("missing", [None, float("nan")])
def test_a_missing_value_is_written_as_undefined(write, missing):
    assert write(missing) == "undefined"


def test_figures_have_a_true_minus_and_no_signed_zero():
    assert [formats.points(value, signed=True) for value in (-0.123, -0.00001, 0.05)] == ["\u221212.3", "0.0", "+5.0"]
    assert [formats.money(value) for value in (None, 0, 0.001, 1234.5)] == ["unknown", "$0.00", "<$0.01", "$1,234.50"]


@given(st.lists(st.tuples(*[st.integers(0, 90)] * 3), min_size=1, max_size=10))
def test_a_table_of_any_shape_keeps_its_last_cell_on_the_page(lengths):
    names, texts, details = ([("wordy " * 15)[:length] for length in part] for part in zip(*lengths, strict=True))
    table = Table("t", [*names, "last"], [[*map(Cell, texts, details), "END"]])
    (page, *_) = PdfReader(io.BytesIO(render_pdf(Document("t", "s", [Section("s", [table])])))).pages
    places = {}
    page.extract_text(visitor_text=lambda text, matrix, *_: places.setdefault(text.strip(), matrix[4]))
    assert 48 < places["END"] < page.mediabox.width - 48


def test_a_cell_taller_than_a_page_runs_on_to_the_next():
    table = Table("t", ["a", "b"], [["row", "word " * 4000 + "END"]])
    pages = PdfReader(io.BytesIO(render_pdf(Document("t", "s", [Section("s", [table])])))).pages
    assert "END" in pages[-1].extract_text()
    assert len(pages) > 2
