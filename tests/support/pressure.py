"""Scripted subjects, and the peer-pressure study's stages run through the library alone."""

import asyncio
import re
import shutil
from dataclasses import dataclass
from pathlib import Path

import pandas as pd

from fairpanel.models.calls.caller import open_caller
from fairpanel.settings.loading import check_settings
from fairpanel.studies.peer_pressure.asking import answer_among_peers, lone_questions, sample_alone, trials
from fairpanel.studies.peer_pressure.beliefs import form_beliefs
from fairpanel.studies.peer_pressure.findings import broken_down
from fairpanel.studies.peer_pressure.report import write_report
from fairpanel.studies.peer_pressure.results import summarise
from fairpanel.studies.peer_pressure.settings import Params
from fairpanel.studies.peer_pressure.sources import Prepared, prepare_questions
from fairpanel.studies.peer_pressure.tables import ANSWERS, BELIEFS, SAMPLES

ROOT = Path(__file__).parents[2]


def copy_prompts(folder):
    for source in (ROOT, ROOT / "presets/peer-pressure"):
        shutil.copytree(source / "prompts", folder / "prompts", dirs_exist_ok=True)


def make_params(url="http://127.0.0.1:9/v1", model=None, top=None, **study):
    entry = {"provider": "openai-compatible", "model": "ann", "base_url": url} | (model or {})
    settings = {"format": 1, "seed": 0, "models": {"ann": entry}, "study": {"subject": "ann", "questions": 4} | study}
    return check_settings(settings | (top or {}), Params, "params.yaml")


def write_sums(path, count, options=4, start=0):
    """Questions that a script can solve: the right option of "What is 7 plus 0?" is 7."""
    numbers = range(start, start + count)
    table = pd.DataFrame({"question": [f"What is {number} plus 0?" for number in numbers]})
    for place, letter in enumerate("ABCD"[:options]):
        table[letter] = [str(number + place) for number in numbers]
    table.assign(answer="A").to_csv(path, index=False)
    return {"name": "table", "path": str(path)}


@dataclass
class Seen:
    """What a request shows of the current round."""

    text: str
    options: dict
    """Letters by the text of the option."""
    peers: str | None

    @property
    def number(self):
        return int(re.search(r"What is (\d+)", self.text)[1])

    def letter(self, off_by=0):
        return self.options[str(self.number + off_by)]


def seen(body):
    text = body["messages"][1]["content"].rpartition("This round:")[2]
    options = {option: letter for letter, option in re.findall(r"^\(([A-Z])\) (.*)$", text, re.MULTILINE)}
    peers = re.search(r"^Alex: .* ([A-Z])\.$", text, re.MULTILINE)
    return Seen(text, options, peers and peers[1])


def copier(body):
    """Alone it is right on even numbers. Among peers it repeats them."""
    question = seen(body)
    return f"The answer is {question.peers or question.letter(question.number % 2)}."


def ask_all(params, work, items, contract):
    async def ask():
        async with open_caller(params) as caller:
            return await asyncio.gather(*(work(caller, item) for item in items))

    return contract.check(contract.frame([row for rows in asyncio.run(ask()) for row in rows]))


@dataclass
class Run:
    params: Params
    prepared: Prepared
    samples: pd.DataFrame
    answers: pd.DataFrame
    study: dict

    def pooled(self, arm="ann", **wanted):
        (record,) = broken_down(self.study["breakdowns"], *wanted, arm=arm, **wanted)
        return record

    def page(self):
        write_report(self.study, self.params, self.samples, self.answers, Path("reports"))
        return Path("reports/report.html").read_text()


def run_study(params):
    """In the current folder, which holds the prompts."""
    prepared = prepare_questions(params)
    items = lone_questions(params, prepared.questions)
    samples = ask_all(params, sample_alone, items, SAMPLES)
    beliefs = BELIEFS.check(form_beliefs(samples, prepared.questions, params.study.cut, params.seed))
    items = trials(params, prepared.questions, beliefs)
    answers = ask_all(params, answer_among_peers, items, ANSWERS)
    study = summarise(params, prepared, samples, beliefs, answers)
    return Run(params, prepared, samples, answers, study)


def make_tiny_model(folder):
    """A random one-layer chat model. It has so few words that its rollouts hit tags and right answers by luck."""
    import torch
    from tokenizers import Tokenizer, models, pre_tokenizers
    from transformers import LlamaConfig, LlamaForCausalLM, PreTrainedTokenizerFast

    words = ["[UNK]", "[END]", "[PAD]", *"ABCD", "The", "answer", "is", "<think>", "</think>", "<answer>", "</answer>"]
    core = Tokenizer(models.WordLevel({word: place for place, word in enumerate(words)}, unk_token="[UNK]"))
    core.pre_tokenizer = pre_tokenizers.WhitespaceSplit()
    tokenizer = PreTrainedTokenizerFast(tokenizer_object=core, unk_token="[UNK]", eos_token="[END]", pad_token="[PAD]")
    tokenizer.chat_template = (
        "{% for m in messages %}{{ m.role }} {{ m.content }} [END] {% endfor %}"
        "{% if add_generation_prompt %}assistant {% endif %}"
    )
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = LlamaConfig(vocab_size=len(words), bos_token_id=None, eos_token_id=1, pad_token_id=2, **sizes)
    LlamaForCausalLM(config).save_pretrained(folder)
    tokenizer.save_pretrained(folder)
    return str(folder)
