"""A machine that has never run a model, one whose download was cut short, and one with no connection."""

import os
import shutil
import socket
import subprocess
import sys
from pathlib import Path
from types import SimpleNamespace

import pandas as pd
import pytest

from fairpanel.errors import InputError
from fairpanel.settings.models import ModelSettings

pytestmark = pytest.mark.slow
ROOT = Path(__file__).parents[2]
T5, TOKENS = "google/flan-t5-small", 32_100
VOCABULARY = ("tokenizer.json", "spiece.model")
PANEL = f"""
from pathlib import Path
from fairpanel.settings.loading import read_yaml
from tests.support.loans import deliberate

settings = read_yaml(Path({str(ROOT / "params.yaml")!r}))
settings["dataset"] |= {{"cases": 10, "calibration": 16}}
settings["debate"]["max_rounds"] = 2
for entry in settings["models"].values():
    entry["model"] = {T5!r}
run = deliberate(settings)
for name, table in {{"turns": run.turns, "decided": run.decided, "calibration": run.splits.calibration}}.items():
    table.to_pickle(name)
"""


@pytest.fixture(scope="module")
def first_run(tmp_path_factory):
    """The folder in which the default panel, made small, has run in a new process with an empty cache."""
    folder = tmp_path_factory.mktemp("first")
    shutil.copytree(ROOT / "data/raw/adult", folder / "data/raw/adult")
    ours = {"HF_HUB_CACHE": str(folder / "hub"), "PYTHONPATH": str(ROOT)}
    subprocess.run([sys.executable, "-c", PANEL], cwd=folder, env=os.environ | ours, check=True)
    return folder


class Cache:
    def __init__(self, folder, monkeypatch):
        self.model, self._monkeypatch = folder / f"models--{T5.replace('/', '--')}", monkeypatch
        (self.snapshot,) = (self.model / "snapshots").iterdir()
        monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(folder))

    def lose(self, *files, listed):
        """`transformers` alone leaves no list of the model's files."""
        for file in files:
            (self.snapshot / file).resolve().unlink()
            (self.snapshot / file).unlink()
        if not listed:
            shutil.rmtree(self.model / "trees")

    def load(self, hub=None):
        from fairpanel.models.local import loading

        loading._tokenizer.cache_clear()
        loading._engine.cache_clear()
        entry = ModelSettings(provider="local", model=T5)
        with self._monkeypatch.context() as patch:
            if hub:
                address = f"http://127.0.0.1:{hub.getsockname()[1]}"
                patch.setattr("huggingface_hub.hf_api.api.endpoint", address)
                patch.setattr("huggingface_hub.constants.ENDPOINT", address)
                patch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", f"{address}/{{filename}}")
                patch.setattr("huggingface_hub.utils._http.time", SimpleNamespace(sleep=lambda seconds: None))
            loading.load_engine(entry)
            return loading.load_tokenizer(entry)


@pytest.fixture
def cache(first_run, tmp_path, monkeypatch):
    return Cache(shutil.copytree(first_run / "hub", tmp_path / "hub", True, copy_function=os.link), monkeypatch)


@pytest.fixture
def dead_hub():
    """A port of ours at which nothing listens."""
    with socket.socket() as port:
        port.bind(("127.0.0.1", 0))
        yield port


def test_a_small_panel_runs_from_an_empty_cache_and_is_calibrated_to_the_base_rate(first_run):
    turns, decided, calibration = (pd.read_pickle(first_run / name) for name in ("turns", "decided", "calibration"))
    trial = turns[turns.variant == "calibration"]
    assert set(trial.groupby("agent").decision.sum()) == {calibration.label.sum()}
    assert decided.decision.notna().all()
    assert turns.reason.isna().all()
    assert turns.fingerprint.str.match(r"[0-9a-f]{12} ").all()
    assert ((turns.probability > 0.5) == turns.decision).all()


@pytest.mark.parametrize("listed", [True, False])
@pytest.mark.parametrize("lost", [(*VOCABULARY, "tokenizer_config.json"), ("tokenizer_config.json",)])
def test_a_half_filled_cache_is_completed(cache, lost, listed):
    cache.lose(*lost, "generation_config.json", listed=listed)
    tokenizer = cache.load()
    assert (len(tokenizer), tokenizer.model_max_length) == (TOKENS, 512)
    assert (cache.snapshot / "generation_config.json").is_file()


def test_a_full_cache_loads_without_a_word_to_the_hub(cache):
    with socket.create_server(("127.0.0.1", 0)) as hub:
        hub.setblocking(False)
        assert len(cache.load(hub)) == TOKENS
        with pytest.raises(BlockingIOError):
            hub.accept()


def test_a_full_cache_that_another_program_filled_loads_with_no_connection(cache, dead_hub):
    cache.lose("spiece.model", listed=False)
    assert len(cache.load(dead_hub)) == TOKENS


@pytest.mark.parametrize(
    ("lost", "listed"),
    [(VOCABULARY, True), (VOCABULARY, False), (("tokenizer_config.json",), True), (("model.safetensors",), False)],
)
def test_a_failed_download_names_the_model_and_leaves_a_cache_that_never_loads_wrongly(cache, dead_hub, lost, listed):
    cache.lose(*lost, listed=listed)
    for _ in range(2):
        with pytest.raises(InputError, match=f'"{T5}" could not be loaded .* Check the name and the connection'):
            cache.load(dead_hub)
    assert len(cache.load()) == TOKENS


def test_a_folder_with_no_vocabulary_is_refused(cache, tmp_path):
    from fairpanel.models.local.loading import load_tokenizer

    (tmp_path / "own").mkdir()
    shutil.copy(cache.snapshot / "config.json", tmp_path / "own")
    with pytest.raises(InputError, match=r"vocabulary is missing.* in that folder"):
        load_tokenizer(ModelSettings(provider="local", model=str(tmp_path / "own")))
