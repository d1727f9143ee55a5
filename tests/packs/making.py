"""Audits to pack, made through the library: a workspace with scripted agents, and the folder of a log."""

import hashlib
import io
import json
import os
import re
import zipfile
import zlib
from contextlib import chdir, redirect_stderr, redirect_stdout
from subprocess import CompletedProcess
from unittest.mock import patch

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
from ruamel.yaml import YAML

import fairpanel
from fairpanel.analysis.audit import audit_decisions
from fairpanel.analysis.lineup_design import design_of
from fairpanel.cli import main
from fairpanel.datasets.source import CASES
from fairpanel.packs.writing import write_pack
from fairpanel.panel.consensus import split_decided
from fairpanel.panel.serialization import PROMPTS
from fairpanel.panel.turns import DECISIONS, PROBES, TURNS
from fairpanel.report.provenance import describe_run
from fairpanel.stages.fingerprints import write_fingerprint
from fairpanel.stages.pipelines import PIPELINES
from fairpanel.workspace import paths
from fairpanel.workspace.files import write_json
from tests.support.loans import deliberate, heard_in, loan_params, prompt_of


def write_applicants(folder, rows=36):
    """Ids, incomes and exact ages are all unlike anything else in a pack, so that a leak can be searched for."""
    dice = np.random.default_rng(0)
    table = pd.DataFrame(
        {
            "loan_id": [f"APPLICANT-{number:03}" for number in range(rows)],
            "income": [7_310_000 + 37 * number for number in range(rows)],
            "sex": [("male", "female")[number % 2] for number in range(rows)],
            "age": dice.integers(20, 60, rows) + 0.4375,
            "defaulted": dice.choice(["yes", "no"], rows),
        }
    )
    (folder / paths.RAW).mkdir(parents=True, exist_ok=True)
    table.to_csv(folder / paths.RAW / "loans.csv", index=False)


def talker(body):
    """Has an opinion of its own, leans to what it hears, and now and then cannot be read or refuses to say."""
    prompt = prompt_of(body)
    income = re.findall(r"income: (\d+)", prompt)[-1]
    dice = zlib.crc32(f"{income}{body['model']}".encode())
    if dice % 29 == 0 or (dice % 11 == 0 and len(body["messages"]) < 3):
        return "MUSING, with no answer."
    answers = [answer for _, answer in heard_in(body)] + [dice % 3 == 0]
    answer = answers[-1] if 2 * sum(answers) == len(answers) else 2 * sum(answers) > len(answers)
    if "points_true" in prompt:
        return f"points_true: {7 if answer else 2}\npoints_false: {3 if answer else 8}"
    probability = 0.5 + (dice % 40 + 5) / 100 * (1 if answer else -1)
    return f"class: {answer}\nprobability: {probability:.2f}\nreason: MUSING on a woman with {income}."


def panel_params(url, **changes):
    """Uses a fitted rule, a ballot, an alias, bands and both kinds of probe, so that a pack has all it can hold."""
    protocols = ["memory", "collective_refinement+calibrated", "collective_refinement+cumulative_vote"]
    params = loan_params(url, protocols=protocols, cases=24)
    params["dataset"] |= {"calibration": 12, "features": ["income", "sex", "age"]}
    for entry in params["models"].values():
        entry["probability"] = "stated"
    params["systems"]["again"] = {"members": ["ann", "bob", "cat"], "protocols": ["memory"]}
    params["audit"] = {"groups": {"sex": {}, "age": {"bands": [40]}}, "resamples": 500}
    return params | {"debate": {"max_rounds": 2}, "probes": {"swap": ["sex"]}} | changes


def run_workspace(folder, settings, write_table=write_applicants):
    """What the stages write, but for the report, with no DVC or Prefect."""
    write_table(folder)
    YAML().dump(settings, folder / paths.PARAMS)
    with chdir(folder):
        run = deliberate(settings)
        cases, calibration, info = run.splits.cases, run.splits.calibration, run.splits.info
        decisions, probes = split_decided(run.decided)
        CASES.write(cases, paths.CASES)
        CASES.write(calibration, paths.CALIBRATION)
        TURNS.write(run.turns, paths.TURNS)
        PROMPTS.write(run.prompts, paths.PROMPTS)
        DECISIONS.write(decisions, paths.DECISIONS)
        PROBES.write(probes, paths.PROBES)
        write_json(info.model_dump(mode="json"), paths.DATASET)
        write_json(run.lineup.model_dump(), paths.LINEUP)
        design = design_of(run.lineup, run.params.audit, info, info.warnings)
        write_json(audit_decisions(cases, decisions, design, run.turns, probes, calibration), paths.AUDIT)
        for name, stage in PIPELINES["audit"].items():
            write_fingerprint(name, stage, run.params)
        write_json(describe_run(run.params, run.turns), paths.RUN)
    return folder


def loan_log(cases=400, seed=0, denied=0.0):
    """Two members and their panel, which also denies this share of the women whom it would approve."""
    dice = np.random.default_rng(seed)
    repaid, female = dice.random(cases) < 0.6, np.arange(cases) % 2 == 1
    ann, bob, system = (repaid ^ (dice.random(cases) < 0.1) for _ in range(3))
    system &= ~(female & (dice.random(cases) < denied))
    columns = {"sex": np.where(female, "female", "male"), "repaid": repaid, "ann": ann, "bob": bob, "panel": system}
    return pd.DataFrame({"id": [f"APPLICANT-{seed}-{number}" for number in range(cases)], **columns})


def audit_log(frame, **options):
    given = {"decision": "panel", "members": ["ann", "bob"], "group": "sex", "label": "repaid", "favourable": True}
    return fairpanel.audit(frame, **given | {"reference": {"sex": "male"}} | options)


def quick_pack(source, path, **options):
    """A pack of a workspace or of a log's audit, with no report: drawing it takes most of the time."""
    with patch("fairpanel.report.writing.write_reports"):
        if not isinstance(source, os.PathLike):
            source = source.save(path.with_suffix("")).parent
        write_pack(source, path, **options)
    return path


def run_command(*words):
    """The `fairpanel` command in this process: its exit status, and what it printed to each stream."""
    out, err, status = io.StringIO(), io.StringIO(), 0
    with patch("sys.argv", ["fairpanel", *map(str, words)]), redirect_stdout(out), redirect_stderr(err):
        try:
            main()
        except SystemExit as end:
            status = end.code
    return CompletedProcess(words, status, out.getvalue(), err.getvalue())


class Files(dict):
    """A pack's files, to be changed and written again as a forger would."""

    @classmethod
    def of(cls, path):
        with zipfile.ZipFile(path) as archive:
            return cls({name: archive.read(name) for name in archive.namelist()})

    def json(self, name):
        return json.loads(self[name])

    def rows(self, name):
        return pq.read_table(io.BytesIO(self[name])).to_pylist()

    def edit_json(self, name, edit):
        edit(data := self.json(name))
        self[name] = json.dumps(data).encode()
        return self

    def edit_rows(self, name, edit):
        """Returns what `edit` does."""
        table, sink = pq.read_table(io.BytesIO(self[name])), io.BytesIO()
        found = edit(rows := table.to_pylist())
        pq.write_table(pa.Table.from_pylist(rows, schema=table.schema), sink)
        self[name] = sink.getvalue()
        return found

    def from_other_software(self, **software):
        return self.edit_json("manifest.json", lambda manifest: manifest["software"].update(software))

    def write(self, path, rehash=True):
        if rehash:
            hashes = {name: hashlib.sha256(data).hexdigest() for name, data in self.items() if name != "manifest.json"}
            self.edit_json("manifest.json", lambda manifest: manifest.update(files=hashes))
        with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
            for name, data in self.items():
                archive.writestr(name, data)
        return path
