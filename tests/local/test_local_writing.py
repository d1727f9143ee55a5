"""Each short cut in writing, held to transformers' own `generate` on one prompt, with small random models."""

import pytest
import torch

from fairpanel.models.local import writing
from fairpanel.models.local.passes import RESUMABLE
from fairpanel.models.local.products import halve_weights
from fairpanel.models.local.writing import can_write_end_to_end, write_end_to_end
from tests.support.random_models import DECODERS, HEADS, STRETCHED, prompts_of, random_model

STOPS, MOST = [3, 7, 11], 12


@pytest.fixture(autouse=True)
def no_gradients():
    with torch.inference_mode():
        yield


def likeliest(_, logits):
    return logits.argmax(dim=-1)


def plainly(model, prompt):
    asked = torch.tensor([prompt], device=model.device)
    return model.generate(asked, max_new_tokens=MOST, eos_token_id=STOPS, do_sample=False)[0, len(prompt) :].tolist()


@pytest.mark.parametrize("kind", [kind for kind in RESUMABLE if kind != "gemma2"])
def test_a_decoder_writes_as_in_transformers_whatever_its_prompts_share(kind, monkeypatch):
    monkeypatch.setattr(writing, "_TOKENS_IN_A_PASS", 20)
    model, prompts = random_model(kind, **DECODERS[kind]), [*prompts_of([9, 0, 14, 9], 30), *prompts_of([1, 5])]
    prompts += [prompts[0], prompts[2][:35]]
    written = write_end_to_end(model, prompts, MOST, STOPS, likeliest)
    assert written == [plainly(model, prompt) for prompt in prompts]
    assert len({tuple(reply) for reply in written}) > 3, "the prompts must matter"


@pytest.mark.parametrize(
    ("kind", "settings"),
    [("gemma2", DECODERS["gemma2"]), ("mamba", DECODERS["mamba"]), ("llama", HEADS | {"rope_parameters": STRETCHED})],
)
def test_a_model_that_attends_in_another_way_is_left_to_transformers(kind, settings):
    assert not can_write_end_to_end(random_model(kind, **settings).config)


def test_no_token_is_read_twice_and_none_after_a_reply_has_ended():
    model, read = random_model("llama", **HEADS), []
    model.get_input_embeddings().register_forward_pre_hook(lambda _, given: read.append(given[0].numel()))
    prompts = [[*prompts_of([100])[0], first, 1, 1] for first in range(1, 21)]
    written = write_end_to_end(model, prompts, MOST, [22], likeliest)
    assert len(set(map(len, written))) > 1
    assert sum(read) == 100 + 20 * 3 + sum(len(reply) - 1 for reply in written)


@pytest.mark.skipif(torch.backends.quantized.engine != "x86", reason="FBGEMM is for x86 processors")
def test_weights_are_halved_only_where_that_leaves_the_model_as_it_was():
    def layers_left(model):
        asked = torch.tensor(prompts_of([20]))
        before = model(asked).logits
        halve_weights(model)
        torch.testing.assert_close(model(asked).logits, before, atol=2e-5, rtol=0)
        return sum(type(layer) is torch.nn.Linear for layer in model.modules())

    assert layers_left(random_model("qwen2", **HEADS).cpu().bfloat16().float()) == 0
    assert layers_left(random_model("qwen2", **HEADS).cpu()) == 15
