"""llama.cpp's server on a Llama model's own weights, in float16 and on one thread. It needs the package `gguf`."""

import json
import subprocess
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import httpx2
import psutil
from safetensors import safe_open

Write = Callable[[list[list[int]]], tuple[list[str], float]]
"""From the tokens of prompts to their replies, and the CPU seconds that those took."""


def write_gguf(folder: Path, file: Path) -> None:
    import gguf

    config, vocabulary = (json.loads((folder / name).read_text()) for name in ("config.json", "tokenizer.json"))
    writer = gguf.GGUFWriter(file, "llama")
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    tokens = sorted(vocabulary["model"]["vocab"], key=vocabulary["model"]["vocab"].get)
    special = {token["id"] for token in vocabulary["added_tokens"]}
    writer.add_token_list(tokens)
    writer.add_token_types([gguf.TokenType["CONTROL" if at in special else "NORMAL"] for at in range(len(tokens))])
    writer.add_token_merges(vocabulary["model"]["merges"])
    writer.add_eos_token_id(config["eos_token_id"])
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    half_a_head = config["hidden_size"] // config["num_attention_heads"] // 2
    with safe_open(folder / "model.safetensors", "pt") as stored:
        for name in stored.keys():  # noqa: SIM118
            weights = stored.get_tensor(name)
            if name.endswith(("q_proj.weight", "k_proj.weight")):  # It rotates neighbours, and transformers halves.
                weights = weights.unflatten(0, (-1, 2, half_a_head)).transpose(1, 2).flatten(0, 2)
            weights = weights.half() if weights.ndim == 2 else weights.float()
            writer.add_tensor(names.get_name(name, try_suffixes=[".weight"]), weights.numpy())
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()


@contextmanager
def llama_server(program: Path, file: Path, slots: int, most: int) -> Iterator[Write]:
    socket = file.with_suffix(".sock")
    command = [program, "-m", file, "--host", socket, "-t", "1", "-np", str(slots), "-c", str(512 * slots)]
    client = httpx2.Client(transport=httpx2.HTTPTransport(uds=str(socket)), base_url="http://llama", timeout=None)

    def ask(prompt: list[int]) -> str:
        asked: dict[str, Any] = {"prompt": prompt, "n_predict": most, "temperature": 0}
        return str(client.post("/completion", json=asked).raise_for_status().json()["content"])

    def write(prompts: list[list[int]]) -> tuple[list[str], float]:
        before = sum(server.cpu_times()[:2])
        with ThreadPoolExecutor(slots) as pool:
            return list(pool.map(ask, prompts)), sum(server.cpu_times()[:2]) - before

    with psutil.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL) as server, client:
        try:
            while not (socket.exists() and client.get("/health").is_success):
                if server.poll() is not None:
                    raise SystemExit(f"{program} could not load {file}.")
                time.sleep(0.5)
            yield write
        finally:
            server.terminate()
