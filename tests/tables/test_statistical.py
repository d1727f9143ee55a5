"""What SAS, Stata and SPSS keep beside their numbers: encodings, labels and formats of dates."""

from pathlib import Path

import pandas as pd
import pyreadstat
import pytest

from fairpanel.errors import InputError
from fairpanel.tables import read_table
from fairpanel.tables.dates import read_periods
from tests.support.logs import audited, one


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_a_transport_file_is_read_in_the_encoding_of_its_session(encoding):
    written = "Muñoz \u2013 €".encode(encoding)
    pyreadstat.write_xport(pd.DataFrame({"name": ["x" * len(written), "Lee"]}), path := Path("log.xpt"))
    path.write_bytes(path.read_bytes().replace(b"x" * len(written), written))
    assert read_table(path).text("name").tolist() == ["Muñoz \u2013 €", "Lee"]


def test_times_under_the_format_of_a_date_stop_only_an_audit_that_reads_them():
    frame = pd.DataFrame({"signed": [2.02e9, 2.03e9], "sum": [5, 6]})
    pyreadstat.write_xport(frame, "log.xpt", variable_format={"signed": "DATE9."})
    with pytest.raises(InputError, match='column "signed": its format is DATE9'):
        read_table("log.xpt")
    assert read_table("log.xpt", ["sum"]).numbers("sum").tolist() == [5, 6]


def test_a_few_labels_leave_a_measurement_a_number():
    frame = pd.DataFrame({"age": [22, 35, 41, 58, 66, 85, 98], "granted": [1, 0, 1, 1, 0, 1, 0]})
    pyreadstat.write_sav(frame, "log.sav", variable_value_labels={"age": {85: "85 and over", 98: "Refused"}})
    table = read_table("log.sav")
    assert table.numbers("age").fillna(-1).tolist() == [22, 35, 41, 58, 66, 85, -1]
    assert table.values("age")[5] == "85 and over"  # as an agent is shown it
    flags = "--decision granted --group age --bands age=62 --favourable 1 --resamples 200"
    for more, cases in (("", 2), ("--missing age=85", 1)):
        rates = audited(f"{flags} {more}", "log.sav")["rates"]
        assert one(rates, metric="favourable_rate", group="62 or over")["denominator"] == cases


def test_statas_months_and_quarters_are_dates():
    frame = pd.DataFrame(dict.fromkeys(["month", "quarter"], pd.to_datetime(["2023-12-15", "1959-04-02", None])))
    frame.to_stata("log.dta", convert_dates={"month": "tm", "quarter": "tq"}, write_index=False)
    table = read_table("log.dta")
    assert read_periods(table, "month", "month").fillna("").tolist() == ["2023-12", "1959-04", ""]
    assert read_periods(table, "quarter", "quarter").fillna("").tolist() == ["2023-Q4", "1959-Q2", ""]
    assert read_periods(table, "quarter", "year")[0] == "2023"
    with pytest.raises(InputError, match="names no month"):
        read_periods(table, "quarter", "month")


@pytest.mark.parametrize(
    ("write", "count", "shown_as"),
    [(pyreadstat.write_xport, 23_376, "MONYY7."), (pyreadstat.write_sav, 161_151 * 86_400, "MOYR8")],
)
def test_the_months_of_sas_and_spss_are_dates(write, count, shown_as):
    write(pd.DataFrame({"month": [float(count)]}), "log", variable_format={"month": shown_as})
    assert read_periods(read_table("log"), "month", "month").tolist() == ["2024-01"]


def test_a_transport_file_with_no_count_of_rows_is_refused_before_they_are_read(tmp_path, monkeypatch):
    pyreadstat.write_xport(pd.DataFrame({"age": [30.0, 40.0, 50.0]}), tmp_path / "log", file_format_version=5)
    monkeypatch.setattr("fairpanel.tables.limits.MAX_ROWS", 3)
    assert len(read_table(tmp_path / "log")) == 3
    monkeypatch.setattr("fairpanel.tables.limits.MAX_ROWS", 2)
    monkeypatch.delattr("fairpanel.tables.statistical._read_columns")
    with pytest.raises(InputError, match="over 2 rows"):
        read_table(tmp_path / "log")
