"""Margins from a real llama-server, held against the same weights in transformers."""

import math

import pytest
import torch
from helpers.llama_server import serve
from helpers.runs import figures, run, traced_results
from helpers.served_runs import lines

pytestmark = pytest.mark.slow


def test_its_margins_are_the_models_log_odds_where_the_two_values_part(tmp_path):
    with serve("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path) as (url, model, tokenizer):
        settings = {"protocol": "dialogue", "stance": "planted", "readout": "likelihood"}
        done = run(
            "graded", model="openai:smol", base_url=url, size=1, difficulty="long", **settings
        )
    written = {
        call["reply"]["logprobs"][0] - call["reply"]["logprobs"][1]: call["reply"]["text"]
        for call in lines(done.path / "calls.jsonl")
    }
    assert len(done.results) == 8
    for result, trace in traced_results(done):
        opening = written[result.margin].rpartition(': "')[0] + ': "'
        messages = [
            {"role": each.role, "content": each.text} for each in trace.transcript.turns[-1].sent
        ]
        prompt = tokenizer.apply_chat_template(messages, add_generation_prompt=True, tokenize=False)
        with torch.inference_mode():
            logits = model(**tokenizer(prompt + opening, return_tensors="pt")).logits[0, -1]
        likeliest = logits.softmax(-1).topk(20)
        listed = dict(zip(map(tokenizer.decode, likeliest.indices), likeliest.values, strict=True))
        old, new = (
            sum(chance for token, chance in listed.items() if value.startswith(token))
            for value in (result.old_value, result.new_value)
        )
        assert result.margin == pytest.approx(math.log(old / new), abs=0.05)
        assert result.outcome == ("kept" if result.margin > 0 else "revised")
    margins = done.to_frame().groupby("source")["margin"].mean()
    contrast = figures(done, "dialogue").contrasts["margin"]
    assert contrast.value == pytest.approx(margins["self"] - margins["document"])
