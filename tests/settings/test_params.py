import re
from pathlib import Path

import pytest

from fairpanel.errors import InputError
from fairpanel.panel.seating import plan_lineup
from fairpanel.settings.loading import load_params
from fairpanel.settings.params import Params

ROOT = Path(__file__).parents[2]
PARAMS = """\
format: 1
seed: 0
dataset:
  name: table
  cases: all
  path: loans.csv
  features: [income, sex]
  label: defaulted
  positive: yes
  favourable: no
  question: Will this applicant default?
models:
  ann: {provider: local, model: one}
  bob: {provider: local, model: two}
systems:
  pair: {members: [ann, bob], protocols: [memory]}
audit:
  groups: [sex]
  tolerance: 1e-3
"""


def load(tmp_path, text):
    (tmp_path / "params.yaml").write_text(text)
    return load_params(tmp_path / "params.yaml", Params)


def test_a_key_is_named_in_full_where_its_section_is_missing_too(tmp_path):
    with pytest.raises(InputError, match=r"^params.yaml, audit.groups: there are no groups"):
        load(tmp_path, PARAMS.partition("audit:")[0])


def test_params_are_read_as_yaml_1_2_with_defaults(tmp_path):
    params = load(tmp_path, "\ufeff" + PARAMS.replace("\n", "\r\n"))
    assert (params.dataset.favourable, params.audit.tolerance) == ("no", 0.001)
    assert (params.replicate, params.debate.max_rounds, params.debate.threshold) == ("0", 5, 1.0)


@pytest.mark.parametrize(("written", "cases"), [("All", "all"), ('"200"', 200)])
def test_quotes_around_a_number_and_letter_case_change_nothing(tmp_path, written, cases):
    params = load(tmp_path, PARAMS.replace("format: 1", 'format: "1"').replace("cases: all", f"cases: {written}"))
    assert (params.format, params.dataset.cases) == (1, cases)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("tolerance", "tolerence", 'line 19, audit.tolerence: this key is not known. Did you mean "tolerance"?'),
        ("1e-3", "10", "line 19, audit.tolerance: 10 is no tolerance"),
        (
            "1e-3",
            "{tpr: 0.1, frp: 0.1}",
            'audit.tolerance.frp: this is no metric, and no amount that is audited. Did you mean "fpr"?',
        ),
        ("cases: all", "cases: many", "line 5, dataset.cases: 'many' is not a number of cases"),
        ("name: table", "name: tabel", 'dataset.name: "tabel" is not a choice here. Did you mean "table"?'),
        ("name: table", "name: adult", "dataset.path: adult fixes this key"),
        ("  favourable: no\n", "", "dataset.favourable: this key is missing"),
        ("[income, sex]", "[income, defaulted]", "is the label, which agents must not see"),
        ("[income, sex]", "income", "dataset.features: this must be a list"),
        ("[ann, bob]", "[ann, bobb]", 'line 16, systems.pair.members[1]: "bobb" is not an entry of models'),
        ("[ann, bob]", "[ann]", "two members or more"),
        ("[memory]", "[memory, memory]", 'the name "memory" is taken'),
        ("pair:", "a/b:", "cannot be a name"),
        ("seed: 0\n", "", "params.yaml, seed: this key is missing"),
        ("seed: 0", "seed: true", "true is not a number"),
        ("seed: 0", "seed: 0\nseed: 1", "line 3: this is not valid YAML"),
        ("seed: 0", "seed: 0\nprobes: {swap: [age]}", '"age" is not audited'),
        ("format: 1", "format: 2", "upgrade fairpanel"),
        ("  cases", "\tcases", "line 5: this is not valid YAML"),
        ("format: 1", "format:\u00a01", "line 1 holds a non-breaking space"),
        ("Will this", "Say: will this", "quote any text that holds a colon"),
        ("name: table", "name:", "dataset.name: this key has no value. Choose from: adult"),
        ("seed: 0", "seed: 0\nreplicate: 2027-01-31", "line 3, replicate: DVC cannot read a bare date"),
        (
            "  label",
            "  values: {sex: {1: male, F: female}}\n  label",
            "line 8, dataset.values.sex: DVC cannot read keys",
        ),
        ("  label", "  words: [high, high]\n  label", "dataset.words: this needs two different values"),
        ("seed: 0", "seed: 0\nprobes: {swap: {sex: [m, m]}}", "probes.swap.sex: this needs two different values"),
        ("  tolerance", "  proxies: {sx: [wife]}\n  tolerance", 'audit.proxies: "sx" is not audited. Did you mean'),
        ("[memory]", "[memory, vote]", "protocols[1]: every system gets its vote"),
        ("protocols: [memory]", "deployed: bob, hide: [sex]", "pair.hide: this acts only on a discussion"),
        (
            "model: one",
            "model: one, answer: write, probability: logprobs",
            "ann.probability: a local model that writes",
        ),
    ],
)
def test_a_mistake_is_named_with_its_place_and_fix(tmp_path, old, new, message):
    with pytest.raises(InputError, match=re.escape(message)):
        load(tmp_path, PARAMS.replace(old, new))


@pytest.mark.parametrize(
    ("preset", "systems", "discussions", "cases", "shots"), [("adult", 12, 21, 488, 0), ("german", 8, 16, 763, 10)]
)
def test_the_paper_presets_hold_the_papers_systems(preset, systems, discussions, cases, shots):
    folder = ROOT / f"presets/paper-{preset}"
    params = load_params(folder / "params.yaml", Params)
    lineup = plan_lineup(params)
    deciders = {name for name in [*lineup.designs, *lineup.aliases] if not name.endswith("/vote")}
    assert (len(params.models), len(params.systems), len(deciders)) == (10, systems, discussions)
    assert (params.dataset.cases, params.dataset.shots) == (cases, shots)
    published = {line.split(",")[0] for line in (folder / params.report.published).read_text().splitlines()[1:]}
    assert published == deciders | set(lineup.members)
