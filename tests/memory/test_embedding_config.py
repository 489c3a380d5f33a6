import json
import shutil
from contextlib import closing

import numpy as np
import onnxruntime
import pytest
from huggingface_hub import hf_hub_download, snapshot_download
from tokenizers import Tokenizer

from soba_agent.errors import InputError
from soba_agent.memory import embedding_config
from soba_agent.memory.embedder import Embedder
from soba_agent.memory.profile import MINILM

pytestmark = pytest.mark.slow

TEXT = "The treaty was ratified."


@pytest.fixture
def folder(tmp_path):
    """The default model's weights, under a name that says nothing."""
    (tmp_path / "m/onnx").mkdir(parents=True)
    for name in ("tokenizer.json", "onnx/model.onnx"):
        (tmp_path / "m" / name).symlink_to(hf_hub_download(MINILM.removeprefix("onnx:"), name))
    return tmp_path / "m"


def embedded(spec, text=TEXT, **options):
    """As a query and as a note."""
    with closing(Embedder.of(spec, options)) as embedder:
        return embedder.embed_query(text), embedder.embed_documents([text])[0]


def write(folder, pooling, *layers):
    modules = [{"type": f"models.{kind}", "path": "pool"} for kind in ("Pooling", *layers)]
    (folder / "pool").mkdir()
    (folder / "pool/config.json").write_text(json.dumps(pooling))
    (folder / "modules.json").write_text(json.dumps(modules))


def test_e5_gets_its_prefixes_and_its_length_and_none_of_the_vectors_cached_without(folder):
    spec, long = f"onnx:{folder}", "and " * 300
    plain = embedded(spec)
    assert plain == embedded(MINILM)
    e5 = snapshot_download("intfloat/e5-small-v2", allow_patterns=embedding_config._FILES)
    shutil.copytree(e5, folder, dirs_exist_ok=True, ignore=shutil.ignore_patterns("token*", "*ors"))
    query, note = embedded(spec)
    assert query == embedded(MINILM, f"query: {TEXT}")[0] != plain[0]
    assert note == embedded(MINILM, f"passage: {TEXT}")[1]
    assert embedded(spec, long + "cats") != embedded(spec, long + "dogs")
    assert embedded(MINILM, long + "cats") == embedded(MINILM, long + "dogs")


@pytest.mark.parametrize(
    ("config", "pool"),
    [
        ({"pooling_mode_cls_token": True, "pooling_mode_mean_tokens": False}, lambda h: h[0]),
        ({"pooling_mode_max_tokens": True}, lambda h: h.max(axis=0)),
        ({"pooling_mode": "lasttoken"}, lambda h: h[-1]),
    ],
)
def test_it_is_pooled_as_its_files_say(folder, config, pool):
    write(folder, config)
    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.no_padding()
    ids = np.array([tokenizer.encode(TEXT).ids])
    feed = {"input_ids": ids, "attention_mask": ids * 0 + 1, "token_type_ids": ids * 0}
    wanted = pool(onnxruntime.InferenceSession(folder / "onnx/model.onnx").run(None, feed)[0][0])
    assert embedded(f"onnx:{folder}")[1] == pytest.approx(wanted / np.linalg.norm(wanted), abs=1e-5)


def test_prompts_come_from_its_files_and_the_user_has_the_last_word(folder):
    prompts = {"prompts": {"query": "ask: ", "passage": "tell: "}}
    (folder / "config_sentence_transformers.json").write_text(json.dumps(prompts))
    identity = Embedder.of(f"onnx:{folder}", {"document_prompt": "note: "}).identity
    assert (identity["query_prompt"], identity["document_prompt"]) == ("ask: ", "note: ")


def test_a_conversion_is_run_as_the_model_that_it_was_made_from(folder, monkeypatch):
    (folder / "config.json").write_text('{"_name_or_path": "intfloat/e5-small-v2"}')
    real = embedding_config._downloaded
    monkeypatch.setattr(
        embedding_config, "_downloaded", lambda m: folder if m == "a/b" else real(m)
    )
    wanted = {"query_prompt": "query: ", "document_prompt": "passage: ", "max_tokens": 512}
    assert Embedder.of("onnx:a/b", {}).identity == {"model": "onnx:a/b", **wanted}


def test_the_default_embedder_keeps_its_identity_and_looks_nothing_up(monkeypatch):
    monkeypatch.delattr(embedding_config, "_downloaded")
    assert Embedder.of(MINILM, {}).identity == {"model": MINILM}


@pytest.mark.parametrize(
    ("pooling", "layers", "cause"),
    [
        ({"pooling_mode": "mean"}, ["Dense"], "It has a Dense layer"),
        ({"pooling_mode_weightedmean_tokens": True}, [], "pooling"),
        ({"pooling_mode": "mean", "include_prompt": False}, [], "without its prompt"),
    ],
)
def test_a_model_that_cannot_be_run_as_published_is_refused(folder, pooling, layers, cause):
    write(folder, pooling, *layers)
    with pytest.raises(InputError, match=cause):
        Embedder.of(f"onnx:{folder}", {})
