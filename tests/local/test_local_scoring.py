"""Each short cut in scoring, held to a plain pass of transformers over one prompt, with small random models."""

import os
import subprocess
import sys

import pytest
import torch

from fairpanel.models.local import products, t5
from fairpanel.models.local.passes import score_with_decoder, score_with_two_stacks
from fairpanel.models.local.t5 import T5Scorer, is_plain_t5
from tests.support.random_models import DECODERS, HEADS, STRETCHED, prompts_of, random_model

ENDINGS = {
    "one token each": [[3], [4], [5]],
    "one begins the other": [[3], [3, 4, 5]],
    "different stems": [[3, 4], [5, 6, 7], [8]],
}
T5 = {"d_model": 24, "d_kv": 5, "d_ff": 40, "num_layers": 2, "num_decoder_layers": 3, "num_heads": 3}
T5 |= {"decoder_start_token_id": 0, "relative_attention_max_distance": 20}
each_ending = pytest.mark.parametrize("endings", ENDINGS.values(), ids=ENDINGS)


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.inference_mode():
        yield


def plainly(model, prompt, ending):
    asked, answered = (torch.tensor([tokens], device=model.device) for tokens in (prompt, ending))
    if model.config.is_encoder_decoder:
        logits = model(input_ids=asked, labels=answered).logits[0]
    else:
        logits = model(input_ids=torch.hstack([asked, answered[:, :-1]]), use_cache=False).logits[0, -len(ending) :]
    return logits.log_softmax(dim=-1)[range(len(ending)), ending].sum().item()


def assert_plain(scores, model, prompts, endings):
    expected = torch.tensor([[plainly(model, prompt, ending) for ending in endings] for prompt in prompts])
    odds = expected - expected[:, :1]
    assert odds[:, 1].std() > 0.003, "the prompts must matter"
    torch.testing.assert_close((scores - scores[:, :1]).cpu(), odds, atol=5e-5, rtol=0)


@each_ending
@pytest.mark.parametrize("product", [products.product_with, products.Product], ids=["chosen", "torch's"])
@pytest.mark.parametrize(
    "version",
    [
        {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False},
        {"feed_forward_proj": "gated-silu"},
        {"feed_forward_proj": "relu"},
    ],
    ids=["flan", "gated", "first"],
)
def test_t5_scores_are_those_of_transformers_in_any_batch(version, product, endings, monkeypatch):
    monkeypatch.setattr(t5, "product_with", product)
    model, prompts = random_model("t5", **T5, **version), prompts_of([7, 7, 1, 40, 7, 12, 12])
    scorer = T5Scorer(model)
    assert_plain(scorer(prompts, endings), model, prompts, endings)
    assert_plain(torch.cat([scorer([prompt], endings) for prompt in prompts]), model, prompts, endings)


@each_ending
def test_t5_scoring_keeps_every_tensor_on_the_device_of_the_model(endings):
    """The meta device, like a GPU, refuses to be mixed with the CPU."""
    scores = T5Scorer(random_model("t5", **T5).to("meta"))(prompts_of([7, 7, 12]), endings)
    assert (scores.device.type, scores.shape) == ("meta", (3, len(endings)))


def test_a_t5_with_an_adapter_or_in_a_shorter_type_is_left_to_transformers():
    class Adapted(torch.nn.Linear): ...

    adapted = random_model("t5", **T5)
    assert is_plain_t5(adapted)
    adapted.encoder.block[0].layer[0].SelfAttention.q = Adapted(24, 15)
    assert not is_plain_t5(adapted)
    assert not is_plain_t5(random_model("t5", **T5).bfloat16())


@each_ending
def test_other_models_with_an_encoder_score_as_in_transformers(endings):
    model, prompts = random_model("mt5", **T5), prompts_of([7, 1, 20])
    assert_plain(score_with_two_stacks(model, 0, prompts, endings), model, prompts, endings)


@pytest.mark.parametrize("shared", [0, 30])
@pytest.mark.parametrize("kind", DECODERS)
def test_a_decoder_scores_as_in_transformers_whatever_its_prompts_share(kind, shared):
    model, prompts = random_model(kind, **DECODERS[kind]), prompts_of([9, 1, 14, 9], shared)
    endings = ENDINGS["different stems"]
    assert_plain(score_with_decoder(model, 0, prompts, endings), model, prompts, endings)


def test_a_decoder_that_ranks_every_place_is_read_at_the_right_ones():
    model, prompts, endings = random_model("llama", **HEADS), prompts_of([9, 1, 14]), ENDINGS["different stems"]
    model.register_forward_pre_hook(lambda _, given, named: (given, named | {"logits_to_keep": 0}), with_kwargs=True)
    assert_plain(score_with_decoder(model, 0, prompts, endings), model, prompts, endings)


def test_a_prompt_that_is_the_start_of_all_the_others_is_scored_too():
    model, prompts, endings = random_model("llama", **HEADS), prompts_of([0, 3, 5], 40), [[3], [4]]
    assert_plain(score_with_decoder(model, 0, prompts, endings), model, prompts, endings)


def test_a_start_is_not_shared_where_its_positions_depend_on_what_follows():
    model = random_model("llama", **HEADS, rope_parameters=STRETCHED, max_position_embeddings=45)
    prompts, endings = prompts_of([20, 20, 20], 40), [[3], [4]]
    assert_plain(score_with_decoder(model, 0, prompts, endings), model, prompts, endings)


def test_a_shared_start_is_read_once():
    model, read = random_model("llama", **HEADS), []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, given: read.append(given[0].numel()))
    score_with_decoder(model, 0, prompts_of([5] * 8, 100), [[3], [3, 4]])
    assert sum(read) == 100 + 8 * (5 + 1)


@pytest.mark.slow
@pytest.mark.skipif(sys.platform != "linux", reason="reads what GNU's OpenMP says of itself")
def test_waiting_threads_do_not_spin():
    ours = {name: value for name, value in os.environ.items() if "OMP_" not in name} | {"OMP_DISPLAY_ENV": "verbose"}
    command = [sys.executable, "-c", "import fairpanel.models.local.loading"]
    assert "GOMP_SPINCOUNT = '0'" in subprocess.run(command, env=ours, capture_output=True, text=True).stderr
