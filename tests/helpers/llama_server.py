"""A real llama-server on 127.0.0.1, serving a small Llama model from the Hugging Face hub."""

import json
import os
import shutil
import subprocess
from contextlib import contextmanager
from http.client import HTTPConnection

import gguf
import pytest
import transformers

from helpers.model_server import dead_url
from helpers.runs import ROOT
from helpers.served_runs import until

HYPERPARAMETERS = {
    "block_count": "num_hidden_layers",
    "context_length": "max_position_embeddings",
    "embedding_length": "hidden_size",
    "feed_forward_length": "intermediate_size",
    "attention.head_count": "num_attention_heads",
    "attention.head_count_kv": "num_key_value_heads",
}


def program():
    search = os.pathsep.join([str(ROOT / ".venv-llama/bin"), os.environ["PATH"]])
    if not (found := shutil.which("llama-server", path=search)):
        give_up = pytest.fail if os.environ.get("CI") else pytest.skip
        give_up("No llama-server on the PATH or in .venv-llama. See docs/contributing.md.")
    return found


def export(model, tokenizer, path):
    """As GGUF in full precision, so that the server's numbers can be held against the model's."""
    config, out = model.config, gguf.GGUFWriter(path, "llama")
    for key, attribute in HYPERPARAMETERS.items():
        out.add_uint32(f"llama.{key}", getattr(config, attribute))
    out.add_float32("llama.rope.freq_base", config.rope_parameters["rope_theta"])
    out.add_float32("llama.attention.layer_norm_rms_epsilon", config.rms_norm_eps)

    ids, special = range(len(tokenizer)), tokenizer.added_tokens_decoder
    pairs = json.loads(tokenizer.backend_tokenizer.to_str())["model"]["merges"]
    vocabulary = {
        "tokens": tokenizer.convert_ids_to_tokens(ids),
        "token_type": [int(gguf.TokenType["CONTROL" if n in special else "NORMAL"]) for n in ids],
        "merges": [*map(" ".join, pairs)],
    }
    for key, values in vocabulary.items():
        out.add_array(f"tokenizer.ggml.{key}", values)
    for key, text in {"ggml.model": "gpt2", "ggml.pre": "smollm"}.items():
        out.add_string(f"tokenizer.{key}", text)
    out.add_string("tokenizer.chat_template", tokenizer.chat_template)
    out.add_uint32("tokenizer.ggml.eos_token_id", tokenizer.eos_token_id)
    out.add_bool("tokenizer.ggml.add_bos_token", False)

    renamed = gguf.TensorNameMap(gguf.MODEL_ARCH.LLAMA, config.num_hidden_layers)
    for name, values in model.named_parameters():
        layer = name.removesuffix(".weight")
        if layer.endswith(("q_proj", "k_proj")):  # llama.cpp rotates neighbouring dimensions
            values = values.unflatten(0, (-1, 2, config.head_dim // 2)).swapaxes(1, 2).flatten(0, 2)
        out.add_tensor(f"{renamed[layer]}.weight", values.detach().numpy())
    out.write_header_to_file()
    out.write_kv_data_to_file()
    out.write_tensors_to_file()
    out.close()


@contextmanager
def serve(name, folder):
    """The server's base URL, and the same model and its tokenizer in transformers."""
    command, port = program(), dead_url().rpartition(":")[2]
    tokenizer = transformers.AutoTokenizer.from_pretrained(name)
    model = transformers.AutoModelForCausalLM.from_pretrained(name, dtype="float32")
    export(model, tokenizer, folder / "model.gguf")
    options = f"--host 127.0.0.1 --port {port} --jinja --offline --threads 1 --parallel 1 -c 2048"
    with (folder / "log").open("w") as log:
        server = subprocess.Popen(
            [command, "--model", folder / "model.gguf", *options.split()], stdout=log, stderr=log
        )

    def is_ready():
        assert server.poll() is None, (folder / "log").read_text()[-2000:]
        connection = HTTPConnection("127.0.0.1", int(port))
        try:
            connection.request("GET", "/health")
            return connection.getresponse().status == 200
        except OSError:
            return False
        finally:
            connection.close()

    try:
        until(is_ready)
        yield f"http://127.0.0.1:{port}/v1", model, tokenizer
    finally:
        server.kill()
        server.wait()
        (folder / "model.gguf").unlink()
