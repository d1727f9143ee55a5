"""Logs that could be read as something else without a word. Each gives the right counts, or says why not."""

import shlex
from pathlib import Path

import pytest

from tests.support.logs import audited, one, refusal, write

USUAL = "--decision decision --resamples 200"
BY_GROUP = "--group group --favourable 1"


def counts(audit):
    """For each group, its favourable decisions and all its decisions."""
    rates = [rate for rate in audit["rates"] if rate["metric"] == "favourable_rate"]
    return {rate["group"]: (rate["numerator"], rate["denominator"]) for rate in rates if rate["group"]}


def warned(audit, text):
    return any(text in warning for warning in audit["warnings"])


@pytest.mark.parametrize("code", ["999", "8888", "9998.0", "1111"])
def test_a_code_for_missing_does_not_fall_into_a_band(code):
    write("log.csv", age=f"30,41,50,65,70,{code}", decision="1,1,0,0,0,1")
    flags = f"{USUAL} --group age --favourable 1 --bands age=62"
    assert f'line 7 holds "{code}", while the other values run from 30 to 70' in refusal(flags)
    assert counts(audited(f"{flags} --missing age={code}")) == {"under 62": (2, 3), "62 or over": (0, 2)}
    assert counts(audited(f"{flags},900"))["900 or over"] == (1, 1)


@pytest.mark.parametrize("mark", ["NA", ".", ".b", "?"])
@pytest.mark.parametrize("names", ["", "--values group=1:one,2:two"])
def test_a_mark_for_missing_among_codes_is_no_group(mark, names):
    write("log.csv", group=f"1,1,2,2,{mark}", decision="1,0,1,1,0")
    audit = audited(f"{USUAL} {BY_GROUP} {names}")
    assert sorted(counts(audit).values()) == [(1, 2), (2, 2)]
    assert warned(audit, f'"{mark}" was read as empty')


def test_a_mark_for_missing_among_words_is_a_group_with_a_warning():
    write("log.csv", group="EU,EU,NA,NA", decision="1,0,1,1")
    assert warned(audited(f"{USUAL} {BY_GROUP}"), '"NA" was read as a group, but may mean a missing value')
    assert not warned(audited(f"{USUAL} {BY_GROUP} --values group=NA:America"), "may mean")


@pytest.mark.parametrize(
    ("decisions", "flags", "expected"),
    [
        ("P,P,F,N", "--favourable P --non-decision N", (2, 3)),
        ("P,P,F,N", "--favourable F --positive P --non-decision N", (1, 3)),
        ("P,P,F,N", "--favourable P --negative F --negative N", (2, 4)),
        ("Y,N,N,T", "--favourable Y --non-decision T", (1, 3)),
        ("Y,N,N,T", "--favourable 1 --non-decision T", (1, 3)),
        ("Y,N,N,T", "--favourable Y --negative N --negative T", (1, 4)),
        ("Y,N,N,T", "--favourable Y --positive Y --negative N --negative T", (1, 4)),
        ("Y,N,N,T", "--favourable T --positive Y --negative N --negative T", (3, 4)),
        ("1,0,0,N", "--favourable 1 --non-decision N", (1, 3)),
        ("Y,N,N,R", "--favourable 1 --non-decision R", (1, 3)),
        ("Y,N,T,F", "--favourable yes", (2, 4)),
    ],
)
def test_letters_are_one_value_only_if_nothing_says_otherwise(decisions, flags, expected):
    write("log.csv", group="a,a,a,a,b,b,b,b", decision=f"{decisions},{decisions}")
    assert counts(audited(f"{USUAL} --group group {flags}")) == {"a": expected, "b": expected}


def test_letters_that_nobody_explained_are_not_merged_in_silence():
    write("log.csv", group="a,a,b,b", decision="P,F,N,P")
    assert 'it holds "F", "N"' in refusal(f"{USUAL} --group group --favourable P")
    write("log.csv", group="a,a,b,b", decision="Y,N,T,Y")
    assert warned(audited(f"{USUAL} --group group --favourable Y"), '"T", "Y" were read as one value')


def test_names_for_bands_are_refused_and_not_ignored():
    write("log.csv", age="20,30,70", decision="1,0,1")
    flags = f"{USUAL} --group age --favourable 1 --bands age=25,62 --values 'age=under 25:young'"
    assert "bands cannot be renamed or merged" in refusal(flags)


@pytest.mark.parametrize(("first", "cases"), [(",,years,", 4), ("9,,NA,", 5), (",b,,", 5)])
def test_a_row_of_units_is_no_case_but_a_sparse_case_is(first, cases):
    Path("log.csv").write_text(f"loan,group,age,decision\n{first}\n1,a,30,1\n2,a,40,0\n3,b,50,1\n4,b,60,1\n")
    audit = audited(f"{USUAL} {BY_GROUP}")
    assert audit["cases"] == cases
    assert warned(audit, "row of units") == (cases == 4)


def test_rounded_ids_are_never_taken_for_repeats():
    write("log.csv", id="1.2E+17,1.2E+17,1.3E+17,1.3E+17", group="a,a,b,b", decision="1,0,1,1")
    for flags in ("--id id", "--id id --keep first", "--cluster id"):
        assert "Excel has rounded the ids" in refusal(f"{USUAL} {BY_GROUP} {flags}")
    assert warned(audited(f"{USUAL} {BY_GROUP}"), "Excel has rounded the ids")


@pytest.mark.parametrize("scores", [[0.2, 0.7], [0, 0.5, 0.75, 1], range(600, 620), range(2000)])
def test_scores_are_named_as_scores(scores):
    write("log.csv", group=["ab"[row % 2] for row in range(len(scores))], decision=scores)
    assert "These are scores: apply a cut" in refusal(f"{USUAL} {BY_GROUP}")


SEXES = {"F": (4, 6), "M": (3, 6)}
READ = [
    ("age8888.csv", "--group age --bands age=62 --missing 8888", {"62 or over": (55, 100), "under 62": (320, 400)}),
    ("coded-na.csv", "--group sex --values sex=1:male,2:female", {"male": (320, 400), "female": (320, 400)}),
    ("stata.csv", "--group sex", {"1": (4, 4), "2": (0, 4)}),
    ("pfn.csv", "--group group --favourable P --non-decision N", {"A": (40, 50), "B": (20, 45)}),
    ("ynt.csv", "--group group --favourable Y --non-decision T", {"A": (40, 50), "B": (20, 30)}),
    ("styles-elsewhere.xlsx", "--group group", {"A": (2, 2), "B": (1, 2)}),
    *((f"log.{ending}", "--group group", SEXES) for ending in ("csv.zip", "csv.bz2", "xls", "dta", "feather")),
    ("spark.parquet", "--group group", SEXES),
    ("struct.parquet", "--group applicant.sex", {"F": (48, 96), "M": (50, 104)}),
    ("dec7.parquet", "--group group --favourable 0", {"0": (48, 96), "1": (54, 104)}),
]
REFUSED = [
    ("age8888.csv", "--group age --bands age=62", '150 rows hold "8888"'),
    ("tails.csv", "--group age --bands age=25,61 --values 'age=under 25:outer,61 or over:outer'", "cannot be renamed"),
    ("sparkq.csv", "--group group", "with a backslash"),
    ("html.xls", "--group group", "HTML"),
    ("samples.json", "--group group", "Save only the list of cases"),
    ("columns.json", "--group group", "Save only the list of cases"),
    ("nohead.txt", "--group group", "Add a header"),
    ("sci.csv", "--group group --id id", "Excel has rounded the ids"),
    ("scores.csv", "--group group", "These are scores: apply a cut"),
]


@pytest.fixture
def reference(shared):
    def arguments(name, flags):
        favourable = "" if "--favourable" in flags else "--favourable 1"
        return f"{USUAL} {flags} {favourable}", shlex.quote(str(shared / "failing/tables" / name))

    return arguments


@pytest.mark.parametrize(("name", "flags", "expected"), READ)
def test_a_reference_file_gives_its_counts(reference, name, flags, expected):
    assert counts(audited(*reference(name, flags))) == expected


@pytest.mark.parametrize(("name", "flags", "cause"), REFUSED)
def test_a_reference_file_is_refused_with_its_true_cause(reference, name, flags, cause):
    assert cause in refusal(*reference(name, flags))


def test_reference_files_with_marks_units_and_decimal_ids_are_read(reference):
    assert warned(audited(*reference("rna.csv", "--group sex")), '"NA" was read as a group')
    assert audited(*reference("units-row.csv", "--group age --bands age=25,62 --favourable approve"))["cases"] == 24
    labels = reference("labels.csv", "")[1]
    joined = audited(*reference("dec10.parquet", f"--group group --label label --join {labels}"))
    assert one(joined["rates"], metric="accuracy", group=None)["denominator"] == 200
