"""A person's reasons: how they are given, refused, filed and printed."""

import html
import json
import zipfile
from pathlib import Path

import docx
import pytest
from pypdf import PdfReader

from fairpanel.errors import InputError
from fairpanel.settings.audit import AuditSettings
from fairpanel.settings.loading import check_settings
from tests.gate.books import generate
from tests.support.kept import FIXTURES
from tests.support.logs import fairpanel, refusal

FLAGS = "--decision approved --favourable 1 --group region --control score --resamples 200"
REASON = "=SUM(A1) <script>alert(1)</script> #text(red)[*x*] {{ 7*7 }}, a=b"


@pytest.fixture
def log(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    generate(0, cases=8000, poorer=1.0).frame.to_csv("log.csv", index=False)


@pytest.mark.parametrize("entry", ["score=", "score= . ", "score", "income=Pay", "unrecorded:sex=Why"])
def test_a_reason_that_is_empty_or_excuses_nothing_is_refused_with_the_names_that_it_could_have(log, entry):
    assert "one of: score, label, unrecorded:region, unrecorded:score." in refusal(f"{FLAGS} --justify '{entry}'")


def test_a_reason_for_labels_that_are_not_there_is_refused(log):
    assert "no case has a label" in refusal(f"{FLAGS} --justify label=Repayment")


def test_an_empty_reason_in_params_is_refused():
    with pytest.raises(InputError, match='the reason for "score" is empty'):
        check_settings({"groups": ["sex"], "controls": ["score"], "justify": {"score": None}}, AuditSettings, "params")


def test_the_gate_names_the_reason_that_it_lacks_and_strict_turns_4_into_3(log):
    Path("audit.json").write_text(fairpanel(f"audit log.csv {FLAGS} --json").out)
    done = fairpanel("gate audit.json")
    assert (done.status, fairpanel("gate audit.json --strict").status) == (4, 3)
    assert "--justify 'score=TEXT'" in " ".join(done.out.split())


def test_a_reason_is_filed_in_the_pack_and_stands_as_text_above_the_signatures_in_every_form(log):
    assert fairpanel(f"audit log.csv {FLAGS} --justify 'score={REASON}' --out audit").status == 0
    assert fairpanel("gate audit").status == 0
    page = Path("audit/report.html").read_text()
    word = " ".join(node.text or "" for node in docx.Document("audit/summary.docx").element.iter("{*}t"))
    pdf = " ".join(" ".join(one.extract_text() for one in PdfReader("audit/report.pdf").pages).split())
    assert "<script>alert" not in page
    for text in (html.unescape(page), word, pdf):
        assert REASON in text[text.index("Reasons on file") : text.rindex("Independent validator")]
    assert fairpanel("pack audit.zip --from audit").status == fairpanel("verify audit.zip").status == 0
    assert json.loads(zipfile.ZipFile("audit.zip").read("audit.json"))["design"]["settings"]["justify"] == {
        "score": REASON
    }
    again = json.loads(fairpanel("audit log.csv --settings audit/settings.yaml --json").out)
    assert again["design"]["settings"]["justify"] == {"score": REASON}


@pytest.mark.parametrize("pack", ["application-mended", "amounts"])
def test_an_audit_of_an_earlier_method_can_be_stopped_but_is_never_cleared(log, pack):
    Path("audit.json").write_bytes(zipfile.ZipFile(FIXTURES / f"packs/2f2fa61/{pack}.zip").read("audit.json"))
    done = fairpanel("gate audit.json")
    assert (done.status, "Audit the same decisions again" in done.out) == (
        (3, False) if pack == "amounts" else (4, True)
    )
