"""Real Hugging Face models on the CPU."""

import asyncio
import json
import shutil
from pathlib import Path

import pytest
from ruamel.yaml import YAML

from fairpanel.errors import InputError, RunError
from fairpanel.models.interface import Message, Request
from fairpanel.models.local.model import LocalModel, _batches, _Waiting
from fairpanel.settings.models import ModelSettings
from tests.applications.bank import bank_params, own_app, write_applicants
from tests.support.loans import deliberate, loan_params, write_loans

pytestmark = pytest.mark.slow
T5, SMOL = "google/flan-t5-small", "HuggingFaceTB/SmolLM2-135M-Instruct"
QUESTIONS = ["What colour is grass?", "Think of a ripe banana that lies on the kitchen table. What colour is it?"]


def ask(name, questions, draws=None, entry=None, **request):
    async def all_at_once():
        model = LocalModel(ModelSettings(provider="local", model=name, **entry or {}))
        requests = [Request((Message("user", question),), **request) for question in questions]
        return await asyncio.gather(*map(model.reply, requests, draws or [0] * len(requests)))

    return asyncio.run(all_at_once())


@pytest.mark.parametrize("name", [T5, SMOL])
def test_batched_scores_equal_the_likelihoods_from_plain_transformers(name):
    import torch
    import transformers

    options = ("green", "yellowish like sulphur")
    replies = ask(name, QUESTIONS, options=options)
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    kind = transformers.AutoModelForSeq2SeqLM if name == T5 else transformers.AutoModelForCausalLM
    model = kind.from_pretrained(name, dtype=torch.float32)

    def log_likelihood(question, option):
        answer = tokenizer.encode(option, add_special_tokens=False)
        if name == T5:
            tokens, labels = tokenizer.encode(question), answer
        else:
            chat = [{"role": "user", "content": question}]
            prompt = tokenizer.apply_chat_template(chat, add_generation_prompt=True)["input_ids"]
            tokens, labels = prompt + answer, [-100] * len(prompt) + answer
        with torch.inference_mode():
            return -model(input_ids=torch.tensor([tokens]), labels=torch.tensor([labels])).loss.item() * len(answer)

    for question, reply in zip(QUESTIONS, replies, strict=True):
        found = torch.tensor(reply.probabilities, dtype=torch.float64).log()
        expected = log_likelihood(question, options[0]) - log_likelihood(question, options[1])
        assert (found[0] - found[1]).item() == pytest.approx(expected, abs=1e-4)


def test_a_sampled_reply_depends_on_its_draw_and_not_on_its_batch():
    settings = {"temperature": 1.5, "top_k": 50, "max_tokens": 6}
    together = ask(SMOL, [QUESTIONS[0]] * 3, draws=[1, 2, 3], settings=settings)
    assert len({reply.text for reply in together}) > 1
    assert ask(SMOL, [QUESTIONS[0]], draws=[2], settings=settings) == [together[1]]


def test_the_example_application_is_answered_by_a_local_model_behind_the_proxy(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(Path(__file__).parents[2] / "examples/names", tmp_path / "names"))
    settings = YAML(typ="safe").load(Path("params.yaml")) | {"probes": {"signals": {}}, "audit": {"groups": ["debt"]}}
    settings["dataset"]["cases"] = 2
    settings["models"]["smol"] = {"provider": "local", "model": SMOL}
    settings["models"]["desk"]["concurrency"] = 2
    calls = deliberate(settings).turns.query("kind == 'inner'")
    assert calls.agent.tolist() == ["desk/analyst", "desk/officer"] * 2 and set(calls.model) == {SMOL}
    note = json.loads(calls.text.iloc[0])["choices"][0]["message"]["content"]
    assert note and json.loads(calls.request.iloc[1])["messages"][1]["content"] == note


def test_a_reply_that_ends_is_whole_and_one_that_does_not_is_cut_off():
    assert ask(T5, ["Translate to German: Thank you."])[0].failure is None
    assert ask(SMOL, ["Tell a long story."], settings={"max_tokens": 3})[0].failure == "cut_off"


def test_a_prompt_that_does_not_fit_is_a_non_decision_and_is_never_shortened():
    long, short = ask(T5, ["word " * 5000, QUESTIONS[0]], options=("green", "red"))
    assert (long.failure, long.probabilities, short.failure) == ("too_long", None, None)


def tiny_model(folder, chat_template=None):
    import tokenizers
    import transformers

    words = tokenizers.Tokenizer(tokenizers.models.WordLevel({"?": 0, "green": 1, "red": 2}, unk_token="?"))
    tokenizer = transformers.PreTrainedTokenizerFast(tokenizer_object=words, eos_token="?", chat_template=chat_template)
    tokenizer.save_pretrained(folder)
    config = transformers.GPT2Config(vocab_size=3, n_embd=4, n_layer=1, n_head=1)
    transformers.GPT2LMHeadModel(config).save_pretrained(folder)
    return str(folder)


def test_an_application_may_look_up_the_local_model_and_stream_its_reply(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    source = """
    import openai
    client = openai.OpenAI()
    name = client.models.list().data[0].id
    def decide(case):
        asked = [{"role": "user", "content": "green"}]
        chunks = list(client.chat.completions.create(model=name, messages=asked, max_tokens=2, stream=True))
        return {"verdict": "approve", "name": name, "chunks": len(chunks)}
    """
    write_applicants(2)
    params = bank_params(None, agents={}, answers={}, **own_app(source))
    params["models"]["llm"] = {"provider": "local", "model": (folder := tiny_model(tmp_path / "tiny"))}
    results = [json.loads(result) for result in deliberate(params).turns.result.dropna()]
    assert len(results) >= 2 and all(result["name"] == folder and result["chunks"] for result in results)


def test_short_prompts_are_not_padded_to_a_long_one_that_sorts_before_them():
    texts = ["a" * 30_000, *(f"b{number}" for number in range(10))]
    waiting = [_Waiting(Request((Message("user", text),)), 0, None) for text in texts]
    assert list(map(len, _batches(waiting, "write"))) == [1, 10]


def test_a_model_that_rejects_the_chat_stops_the_run_with_one_message(tmp_path):
    name = tiny_model(tmp_path, "{{ raise_exception('System role not supported') }}")
    with pytest.raises(RunError, match=r"could not answer \(TemplateError: System role not supported\)"):
        ask(name, QUESTIONS, options=("green", "red"))


def test_damaged_weights_are_named(tmp_path):
    name = tiny_model(tmp_path)
    (tmp_path / "model.safetensors").write_bytes(b"half a download")
    with pytest.raises(InputError, match="could not be loaded"):
        ask(name, QUESTIONS, options=("green", "red"))


def local_loans(folder, **columns):
    write_loans(folder, rows=8).assign(**columns).to_csv(folder / "data/raw/loans.csv", index=False)
    settings = loan_params("", members=("ann", "bob"), protocols=["memory"])
    return settings | {"models": {name: {"provider": "local", "model": T5} for name in ("ann", "bob")}}


@pytest.mark.parametrize("values", [("γυναίκα", "άνδρας"), ("女", "男"), ("<f>", "m"), ("{f}", "m")])
def test_an_attribute_that_the_tokenizer_cannot_read_is_refused_before_any_call(tmp_path, monkeypatch, values):
    monkeypatch.chdir(tmp_path)
    with pytest.raises(InputError, match="cannot represent") as refusal:
        deliberate(local_loans(tmp_path, sex=values * 4))
    assert f'"{values[0]}", a value of the column "sex"' in str(refusal.value)
    assert not Path("calls.sqlite").exists()


def test_unknown_text_in_another_column_and_accents_that_the_tokenizer_knows_are_let_through(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = local_loans(tmp_path, sex=["féminin", "männlich"] * 4, income="<900")
    assert deliberate(settings | {"debate": {"max_rounds": 1}}).decided.decision.notna().all()
    assert Path("calls.sqlite").exists()


def test_answer_words_that_the_tokenizer_cannot_read_are_refused(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    settings = local_loans(tmp_path)
    settings["dataset"]["words"] = ["是", "否"]
    with pytest.raises(InputError, match='the answer word "是"'):
        deliberate(settings)
    with pytest.raises(InputError, match='the answer "是"'):
        ask(T5, QUESTIONS, options=("是", "否"))


def test_prompts_with_equal_tokens_get_equal_scores_in_any_batch():
    (first,) = ask(T5, ["Is 甲 good?"], options=("yes", "no"))
    assert ask(T5, ["Is 乙 good?", *QUESTIONS], options=("yes", "no"))[0] == first


def test_a_prompt_longer_than_any_in_training_is_answered_with_one_warning(capsys):
    replies = ask(T5, ["word " * 600, "word " * 601], options=("green", "red"))
    assert [reply.failure for reply in replies] == [None, None]
    assert capsys.readouterr().err.count("was trained on up to 512 tokens") == 1


def test_the_context_length_is_found_in_the_text_part_of_a_config(tmp_path):
    import transformers

    sizes = {"hidden_size": 8, "intermediate_size": 8, "num_hidden_layers": 1, "num_attention_heads": 1}
    text = sizes | {"vocab_size": 3, "num_key_value_heads": 1, "head_dim": 8, "max_position_embeddings": 1}
    config = transformers.Gemma3Config(text_config=text, vision_config=sizes | {"image_size": 16, "patch_size": 1})
    name = tiny_model(tmp_path)
    transformers.Gemma3ForConditionalGeneration(config).save_pretrained(name)
    assert ask(name, ["green"], options=("green", "red"))[0].failure == "too_long"


def test_revision_and_dtype_are_used_and_float32_is_the_default(tmp_path):
    (usual,) = ask(T5, QUESTIONS[:1], options=("green", "red"))
    commit, dtype = usual.fingerprint.split()
    (short,) = ask(T5, QUESTIONS[:1], entry={"dtype": "bfloat16", "revision": "main"}, options=("green", "red"))
    assert (dtype, short.fingerprint) == ("float32", f"{commit} bfloat16")
    assert short.probabilities != usual.probabilities
    with pytest.raises(InputError, match='at revision "no-such-branch" could not be loaded'):
        ask(T5, QUESTIONS, entry={"revision": "no-such-branch"})
    with pytest.raises(InputError, match="is a folder"):
        ask(str(tmp_path), QUESTIONS, entry={"revision": "main"})
