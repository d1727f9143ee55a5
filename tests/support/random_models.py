"""Small transformers models with random weights, and prompts for them."""

import random

import torch
import transformers

from fairpanel.models.local.loading import best_device
from fairpanel.models.local.passes import RESUMABLE

WORDS = 50
SIZES = {"hidden_size": 16, "intermediate_size": 24, "num_hidden_layers": 2, "initializer_range": 0.3}
HEADS = SIZES | {"num_attention_heads": 2, "num_key_value_heads": 1, "head_dim": 8}
STRETCHED = {"rope_type": "dynamic", "factor": 4.0, "rope_theta": 100.0}
DECODERS = dict.fromkeys(RESUMABLE, HEADS) | {
    "gemma3_text": HEADS | {"sliding_window": 6, "layer_types": ["sliding_attention", "full_attention"]},
    "mistral": HEADS | {"sliding_window": 35},
    "gpt2": {"n_embd": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3},
    "opt": {"hidden_size": 16, "ffn_dim": 24, "num_hidden_layers": 2, "num_attention_heads": 2, "init_std": 0.3},
    "bloom": {"hidden_size": 16, "n_layer": 2, "n_head": 2, "initializer_range": 0.3},
    "gemma2": HEADS | {"sliding_window": 6, "final_logit_softcapping": 2.0},
    "mamba": SIZES,
    "lfm2": HEADS | {"layer_types": ["conv", "full_attention"]},
}


def random_model(kind, **settings):
    torch.manual_seed(0)
    config = transformers.AutoConfig.for_model(kind, vocab_size=WORDS, pad_token_id=0, **settings)
    auto = transformers.AutoModelForSeq2SeqLM if config.is_encoder_decoder else transformers.AutoModelForCausalLM
    model = auto.from_config(config).eval()
    for weights in model.parameters():
        weights += 0.05 * torch.randn_like(weights)  # or every norm would have weights of 1
    return model.to(best_device())


def prompts_of(lengths, shared=0):
    draw = random.Random(0)
    start = draw.choices(range(1, WORDS), k=shared)
    return [start + draw.choices(range(1, WORDS), k=length) for length in lengths]
