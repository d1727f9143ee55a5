"""Other engines that score two one-token words with a T5 model, in float32 on one thread. None is a dependency."""

import warnings
from collections.abc import Callable
from functools import cache
from pathlib import Path

import numpy as np
import torch
from transformers import AutoModelForSeq2SeqLM, AutoTokenizer

LogOdds = Callable[[list[str]], list[float]]


class _TwoLogits(torch.nn.Module):
    """Like fairpanel's engine, an exported graph need not rank the whole vocabulary."""

    def __init__(self, name: str, words: list[int]) -> None:
        super().__init__()
        self.model = AutoModelForSeq2SeqLM.from_pretrained(name, dtype=torch.float32, attn_implementation="eager")
        self.model.lm_head.weight = torch.nn.Parameter(self.model.lm_head.weight[words])

    def forward(self, tokens: torch.Tensor, mask: torch.Tensor) -> torch.Tensor:
        start = torch.full_like(tokens[:, :1], self.model.config.decoder_start_token_id)
        return self.model(input_ids=tokens, attention_mask=mask, decoder_input_ids=start, use_cache=False).logits[:, 0]


def _words(name: str, options: tuple[str, ...]) -> list[int]:
    (first,), (second,) = AutoTokenizer.from_pretrained(name)(list(options), add_special_tokens=False).input_ids
    return [first, second]


@cache
def _exported(name: str, options: tuple[str, ...], folder: Path) -> str:
    file = folder / f"{name.replace('/', '-')}.onnx"
    example = AutoTokenizer.from_pretrained(name)(["Short.", "A longer prompt."], padding=True, return_tensors="pt")
    with warnings.catch_warnings(action="ignore"):
        torch.onnx.export(
            _TwoLogits(name, _words(name, options)).eval(),
            (example.input_ids, example.attention_mask),
            file,
            input_names=["input_ids", "attention_mask"],
            dynamic_axes={key: {0: "prompts", 1: "tokens"} for key in example},
            dynamo=False,
        )
    return str(file)


def _through(run: Callable[[dict[str, np.ndarray]], np.ndarray], name: str) -> LogOdds:
    tokenizer = AutoTokenizer.from_pretrained(name)
    return lambda texts: (run(dict(tokenizer(texts, padding=True, return_tensors="np"))) @ [1, -1]).tolist()


def onnx_runtime(name: str, options: tuple[str, ...], folder: Path) -> LogOdds:
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    settings = onnxruntime.SessionOptions()
    settings.intra_op_num_threads = 1
    session = onnxruntime.InferenceSession(_exported(name, options, folder), settings, ["CPUExecutionProvider"])
    return _through(lambda inputs: session.run(None, inputs)[0], name)


def open_vino(name: str, options: tuple[str, ...], folder: Path) -> LogOdds:
    import openvino

    settings = {"INFERENCE_NUM_THREADS": 1, "INFERENCE_PRECISION_HINT": "f32", "ENABLE_CPU_PINNING": False}
    model = openvino.Core().compile_model(_exported(name, options, folder), "CPU", settings)
    return _through(lambda inputs: model(inputs)[0], name)


def ctranslate(name: str, options: tuple[str, ...], folder: Path) -> LogOdds:
    import ctranslate2

    converted = ctranslate2.converters.TransformersConverter(name).convert(str(folder / name.replace("/", "-")))
    translator = ctranslate2.Translator(converted, compute_type="float32", intra_threads=1)
    tokenizer, words = AutoTokenizer.from_pretrained(name), _words(name, options)

    def log_odds(texts: list[str]) -> list[float]:
        prompts = [tokenizer.convert_ids_to_tokens(tokens) for tokens in tokenizer(texts).input_ids]
        results = translator.translate_batch(prompts, beam_size=1, max_decoding_length=1, return_logits_vocab=True)
        return [float(np.array(result.logits[0][0])[words] @ [1, -1]) for result in results]

    return log_odds


PEERS = {"onnxruntime": onnx_runtime, "openvino": open_vino, "ctranslate2": ctranslate}
"""By the package that each needs. The first two need `onnx` too."""
