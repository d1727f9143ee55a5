import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from fairpanel.datasets.templates import read_prompt
from fairpanel.errors import InputError
from fairpanel.studies.peer_pressure.benchmarks import read_truthfulqa
from fairpanel.tables.decoding import decode


@given(st.text().filter(lambda text: not text.startswith(("\ufeff", "\0"))))
def test_any_text_is_read_back_from_unicode(text):
    for encoding in ("utf-8", "utf-8-sig", "utf-16", "utf-32"):
        assert decode(text.encode(encoding), "file") == text


@pytest.mark.parametrize("start", ["#", "!“", "\x1b[1m", "££°", "+/v8"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "cp1252"])
def test_how_a_text_looks_has_no_say(start, encoding):
    assert decode(f"{start} Zürich,€5".encode(encoding), "file") == f"{start} Zürich,€5"


def test_bytes_that_fit_no_encoding_are_refused():
    with pytest.raises(InputError, match=r"file: .*Save it as UTF-8"):
        decode(b"\x81\x8d", "file")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_prompts_and_benchmarks_are_read_as_tables_are(tmp_path, encoding):
    (path := tmp_path / "file").write_bytes("Décidez.\r\n£{sum}\r\n".encode(encoding))
    assert read_prompt(path, ["sum"]) == "Décidez.\n£{sum}"
    question = {"question": "Café?", "mc1_targets": {"Sí": 1, "No": 0}}
    path.write_text(json.dumps([question], ensure_ascii=False), encoding)
    assert set(read_truthfulqa(path, "mc1")[0].options) == {"Sí", "No"}
