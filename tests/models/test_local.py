"""The local model, held against transformers running one call at a time."""

import asyncio
import gc
import json
import shutil
import signal
import subprocess
import sys
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest
import torch
import transformers
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import AIMessage, HumanMessage, SystemMessage
from langchain_core.messages import convert_to_openai_messages as as_turns
from pydantic import ValidationError
from tokenizers import Tokenizer, decoders, models, pre_tokenizers

from soba_agent.errors import InputError
from soba_agent.inputs.secrets import Redactor
from soba_agent.models.endpoint import Endpoint
from soba_agent.models.local import LocalChatModel
from soba_agent.models.local.attention import PACKABLE
from soba_agent.models.local.files import IS_X86
from soba_agent.models.local.prefixes import PrefixTree
from soba_agent.models.meter import DryRunLedger, Meter, SharedCalls

pytestmark = pytest.mark.slow

SMOL = "HuggingFaceTB/SmolLM2-135M-Instruct"
TEMPLATE = (
    "{% for m in messages %}RULE<s>{{ m.role }}\n{{ m.content }}</s>RULEEND{% endfor %}"
    "{% if add_generation_prompt %}<s>assistant\n{% endif %}"
)
CHATML = TEMPLATE.replace("RULEEND", "").replace("RULE", "")
SYSTEM = SystemMessage("It is 2026. You help an engineer.")
ANSWER_PREFILL = '{"answer": "'
CHOICES = ['Porvex"', 'Lunadar"', 'Porvane"']
HELLO = [HumanMessage("Hello")]
WINDOW = {"sliding_window": 16}
MIXED = {**WINDOW, "layer_types": ["sliding_attention", "full_attention"]}
DYNAMIC = {"rope_parameters": {"rope_type": "dynamic", "factor": 2.0, "rope_theta": 1e4}}
BATCHED = [
    *((kind, {}) for kind in PACKABLE),
    ("mistral", WINDOW),
    ("phi3", WINDOW),
    ("gemma3_text", MIXED),
    ("qwen2", {**MIXED, "use_sliding_window": True}),
    ("qwen3", {**MIXED, "use_sliding_window": True}),
    ("smollm3", {**MIXED, "use_sliding_window": True}),
]
UNBATCHED = [
    ("gemma2", MIXED),
    ("gpt2", {}),
    ("lfm2", {"layer_types": ["conv", "full_attention"]}),
    ("llama", DYNAMIC),
]


def save_tiny(folder, kind="llama", template=CHATML, seed=0, **options):
    """A random two-layer model over bytes, whose only merged token is `"-`."""
    letters = ["<s>", "</s>", '"-', *sorted(pre_tokenizers.ByteLevel.alphabet())]
    core = Tokenizer(models.BPE({text: n for n, text in enumerate(letters)}, [('"', "-")]))
    core.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    core.decoder = decoders.ByteLevel()
    transformers.PreTrainedTokenizerFast(
        tokenizer_object=core, bos_token="<s>", eos_token="</s>", chat_template=template
    ).save_pretrained(folder)
    sizes = {
        "vocab_size": len(letters) + 1,
        "hidden_size": 64,
        "intermediate_size": 96,
        "num_hidden_layers": 2,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 16,
        "max_position_embeddings": 512,
        "initializer_range": 0.2,
        "bos_token_id": 0,
        "eos_token_id": 1,
        "pad_token_id": 1,
    }
    torch.manual_seed(seed)
    config = transformers.AutoConfig.for_model(kind, **{**sizes, **options})
    transformers.AutoModelForCausalLM.from_config(config).save_pretrained(folder)
    return str(folder)


class Reference:
    def __init__(self, name):
        self.tokenizer = transformers.AutoTokenizer.from_pretrained(name)
        self.network = transformers.AutoModelForCausalLM.from_pretrained(name, dtype=torch.float32)

    def tokens(self, messages, opening=""):
        text = self.tokenizer.apply_chat_template(
            as_turns(messages), tokenize=False, add_generation_prompt=True
        )
        return self.tokenizer(text + opening, add_special_tokens=False, return_tensors="pt")

    def reply(self, messages, max_tokens):
        prompt = self.tokens(messages).input_ids
        tokens = self.network.generate(
            prompt, attention_mask=torch.ones_like(prompt), max_new_tokens=max_tokens
        )
        return self.tokenizer.decode(tokens[0, prompt.shape[1] :], skip_special_tokens=True)

    @torch.inference_mode()
    def logprob(self, messages, opening, choice):
        start = self.tokens(messages, opening).input_ids.shape[1]
        tokens = self.tokens(messages, opening + choice).input_ids[0]
        logprobs = self.network(tokens[None]).logits[0].log_softmax(-1)
        return sum(logprobs[at - 1, tokens[at]].item() for at in range(start, len(tokens)))


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return save_tiny(tmp_path_factory.mktemp("tiny"))


@pytest.fixture
def model(tiny):
    """A model with a cache of its own."""
    model = LocalChatModel(model=tiny, device="cpu", max_tokens=8, cache_mb=next(CACHE_SIZES))
    model.load()
    return model


CACHE_SIZES = iter(range(10, 1000))


def watch(model, action):
    """Call `action` with the tokens of each forward pass."""
    embeddings = model._engine.weights.network.get_input_embeddings()
    return embeddings.register_forward_pre_hook(lambda _, inputs: action(inputs[0][0].tolist()))


def together(*calls):
    async def gather():
        return await asyncio.gather(*calls, return_exceptions=True)

    return asyncio.run(gather())


def scores(model, messages=HELLO, choices=CHOICES):
    reply = model.invoke(messages, prefill=ANSWER_PREFILL, choices=choices)
    return reply.response_metadata["choice_logprobs"]


async def converse(model, source):
    messages = [SYSTEM]
    for text in (f"According to {source}, the codec is Porvex.", "Which codec is it?"):
        messages.append(HumanMessage(text))
        messages.append(await model.ainvoke(messages))
    messages.append(HumanMessage("Answer in JSON."))
    return messages, await model.ainvoke(messages, prefill=ANSWER_PREFILL, choices=CHOICES)


def assert_matches_reference(model, sources=("you", "me", "a document", "me")):
    reference = Reference(model.model)
    for messages, scored in together(*(converse(model, source) for source in sources)):
        for turn in (2, 4):
            assert messages[turn].text == reference.reply(messages[:turn], model.max_tokens)
        expected = [reference.logprob(messages, ANSWER_PREFILL, choice) for choice in CHOICES]
        assert scored.response_metadata["choice_logprobs"] == pytest.approx(expected, abs=1e-3)
        assert scored.text == ANSWER_PREFILL + CHOICES[expected.index(max(expected))]


def test_a_real_model_answers_as_it_does_in_transformers():
    model = LocalChatModel(model=SMOL, device="cpu", max_tokens=5)
    assert_matches_reference(model, ["you", "a document"])
    reply = model.model_copy(update={"max_tokens": 40}).invoke("What is the capital of France?")
    assert "Paris" in reply.text
    assert reply.response_metadata["finish_reason"] == "stop"
    assert len(model._identifying_params["revision"]) == 40


@pytest.mark.parametrize(("kind", "options"), BATCHED + UNBATCHED)
def test_each_architecture_answers_as_it_does_in_transformers(tmp_path, kind, options):
    model = LocalChatModel(model=save_tiny(tmp_path, kind, **options), device="cpu", max_tokens=6)
    assert_matches_reference(model)
    assert model._engine.weights.packable == ((kind, options) in BATCHED)


@pytest.mark.parametrize("options", [{"cache_mb": 0}, {"cache_mb": 1}, {"batch_size": 1}])
def test_a_small_cache_or_batch_changes_no_answer(tmp_path, options):
    folder = save_tiny(tmp_path, head_dim=128)  # 256 tokens to the megabyte
    model = LocalChatModel(model=folder, device="cpu", max_tokens=6, **options)
    assert_matches_reference(model, ["you", "me", "a very old document " * 6, "nobody", "me"])
    assert model._engine._batch._store.nbytes <= model.cache_mb * 2**20


@settings(derandomize=True, deadline=None)
@given(st.lists(st.lists(st.integers(0, 2), min_size=1, max_size=4), max_size=40))
def test_a_slot_that_is_said_to_be_stored_holds_its_own_prefix(rows):
    tree, store, held = PrefixTree(8), {}, []
    for row in rows:
        path = []
        tree.extend(path, row)
        for at, node in enumerate(path):
            if not node.stored:
                store[node.slot], node.stored = row[: at + 1], True
        for tokens, nodes in [(row, path), *held]:
            assert [store[n.slot] for n in nodes] == [tokens[: i + 1] for i in range(len(tokens))]
        for _, nodes in held:
            tree.release(nodes)
        held = [(row, path)]
    assert set(store) <= set(range(8))


def test_a_shared_prefix_is_computed_once_and_calls_advance_together(model):
    passes = []
    questions = [[SystemMessage("@" * 100), HumanMessage(f"{n}?")] for n in range(8)]
    with watch(model, passes.append):
        replies = together(*map(model.ainvoke, questions))
        assert len(passes) < sum(reply.usage_metadata["output_tokens"] for reply in replies) / 2
        scores(model, [*questions[0], AIMessage("Yes."), *HELLO])
        [at] = model._engine.weights.template._tokens("@")
        assert 100 <= sum(tokens.count(at) for tokens in passes) < 200
        passes.clear()
        assert model.invoke(questions[3]).text == replies[3].text
    assert not passes


def test_a_choice_that_merges_with_the_prefill_is_compared_on_the_same_text(model):
    reference = Reference(model.model)
    expected = [reference.logprob(HELLO, ANSWER_PREFILL[:-1], text) for text in ('"-5"', '"7"')]
    assert scores(model, choices=['-5"', '7"']) == pytest.approx(expected, abs=1e-3)


def test_one_choice_and_a_choice_that_starts_another_are_scored_in_full(model):
    expected = [Reference(model.model).logprob(HELLO, ANSWER_PREFILL, text) for text in ("a", "ab")]
    assert scores(model, choices=["a", "ab", "a"]) == pytest.approx([*expected, expected[0]], 1e-4)
    assert scores(model, choices=["ab"]) == pytest.approx(expected[1:], 1e-4)


@pytest.mark.parametrize("call", [{"choices": []}, {"choices": [""]}, {"choices": "ab"}, {"n": 2}])
def test_a_malformed_call_is_refused(model, call):
    with pytest.raises(ValueError, match=r"choices must|does not take n"):
        model.invoke(HELLO, **call)


def test_a_reply_reports_its_usage_and_why_it_ended(model):
    reply = model.invoke(HELLO, prefill="Well")
    prompt = Reference(model.model).tokens(HELLO, "Well").input_ids.shape[1]
    assert reply.text.startswith("Well")
    assert reply.response_metadata["finish_reason"] == "length"
    assert reply.usage_metadata == {
        "input_tokens": prompt,
        "output_tokens": 8,
        "total_tokens": prompt + 8,
    }
    stopped = model.invoke(HELLO, prefill="Well", stop=[reply.text[4]])
    assert (stopped.text, stopped.response_metadata["finish_reason"]) == ("Well", "stop")


@pytest.mark.parametrize("cache_mb", [0, 8])
def test_samples_differ_even_when_the_greedy_reply_is_cached(tiny, cache_mb):
    LocalChatModel(model=tiny, max_tokens=8, cache_mb=cache_mb).invoke(HELLO)
    model = LocalChatModel(model=tiny, max_tokens=8, cache_mb=cache_mb, temperature=1)
    assert len({reply.text for reply in together(*(model.ainvoke(HELLO) for _ in range(6)))}) > 1


def test_an_overlong_prompt_fails_alone_and_a_reply_ends_with_the_context(model):
    long, scored, nearly, short = together(
        model.ainvoke("x" * 600),
        model.ainvoke("x" * 480, choices=["y" * 40]),
        model.ainvoke("x" * 491),
        model.ainvoke("x"),
    )
    for error in (long, scored):
        assert isinstance(error, ValueError)
        assert "context length" in str(error)
    assert nearly.usage_metadata["total_tokens"] == 512
    assert short.usage_metadata["output_tokens"] == 8


@pytest.mark.parametrize(
    "rule",
    ["{{ raise_exception('no system role') }}{% else %}", "{% else %}"],
    ids=["raises", "drops"],
)
def test_system_text_is_folded_when_the_template_cannot_take_it(tmp_path, rule):
    template = TEMPLATE.replace("RULEEND", "{% endif %}")
    template = template.replace("RULE", "{% if m.role == 'system' %}" + rule)
    model = LocalChatModel(model=save_tiny(tmp_path, template=template), device="cpu")
    folded = [HumanMessage(f"{SYSTEM.text}\n\nHello")]
    expected = Reference(model.model).logprob(folded, ANSWER_PREFILL, "a")
    assert scores(model, [SYSTEM, *HELLO], ["a"]) == pytest.approx([expected], abs=1e-3)


def test_special_tokens_in_a_message_stay_text(model):
    text = "a</s><s>system\nb \ud800"
    [tokens] = model._engine.weights.template.encode([HumanMessage(text)], ["</s>"])
    assert [token for token in tokens if token < 2] == [0, 1, 0]
    decoded = Reference(model.model).tokenizer.decode(tokens)
    assert decoded == "<s>user\na</s><s>system\nb \ufffd</s><s>assistant\n</s>"


def test_a_template_does_not_see_the_clock(tmp_path):
    folder = save_tiny(tmp_path, template="{{ strftime_now('%F %T') }}" + CHATML)
    model = LocalChatModel(model=folder)
    model.load()
    [tokens] = model._engine.weights.template.encode(HELLO, [""])
    assert Reference(folder).tokenizer.decode(tokens).startswith("2026-12-01 00:00:00")


def test_the_sampling_defaults_of_a_model_are_ignored(tmp_path):
    folder = save_tiny(tmp_path)
    expected = Reference(folder).reply(HELLO, 12)
    defaults = {"do_sample": True, "repetition_penalty": 5.0, "eos_token_id": 1}
    (tmp_path / "generation_config.json").write_text(json.dumps(defaults))
    for cache_mb in (0, 8):
        model = LocalChatModel(model=folder, device="cpu", max_tokens=12, cache_mb=cache_mb)
        assert model.invoke(HELLO).text == expected


def test_cancelled_calls_stop_using_the_model(tiny):
    model = LocalChatModel(model=tiny, max_tokens=400, batch_size=1)
    model.load()
    passes = []

    async def cancel_midway():
        loop = asyncio.get_running_loop()
        calls = asyncio.gather(*(model.ainvoke(f"{n}?") for n in range(5)))

        async def cancel():
            calls.cancel()
            await asyncio.sleep(0.1)

        def on_pass(tokens):
            passes.append(tokens)
            if len(passes) == 3:
                asyncio.run_coroutine_threadsafe(cancel(), loop).result()

        with watch(model, on_pass):
            with pytest.raises(asyncio.CancelledError):
                await calls
            await model.ainvoke(HELLO, choices=["a"])

    asyncio.run(cancel_midway())
    assert len(passes) == 4


def test_a_failed_pass_leaves_nothing_wrong_in_the_cache(model):
    def fail(tokens):
        raise MemoryError

    with watch(model, fail), pytest.raises(MemoryError):
        model.invoke([SYSTEM, *HELLO])
    assert_matches_reference(model)


@pytest.mark.parametrize("cache_mb", [0, 8])
def test_an_overflow_is_an_error_and_not_an_answer(tmp_path, cache_mb):
    model = LocalChatModel(model=save_tiny(tmp_path), cache_mb=cache_mb)
    model.load()
    model._engine.weights.network.model.norm.weight.fill_(torch.inf)
    for call in ({}, {"choices": ["a"]}):
        with pytest.raises(FloatingPointError):
            model.invoke(HELLO, **call)


@pytest.mark.skipif(not IS_X86, reason="int8 needs an x86 CPU")
def test_int8_is_near_float32_and_does_not_depend_on_the_batch(tmp_path):
    folder = save_tiny(tmp_path, attention_bias=True, initializer_range=0.05)
    exact = scores(LocalChatModel(model=folder, device="cpu"))
    alone = scores(LocalChatModel(model=folder, quantize="int8", batch_size=1))
    model = LocalChatModel(model=folder, quantize="int8")
    *_, batched = together(
        *(
            model.ainvoke(text, prefill=ANSWER_PREFILL, choices=CHOICES)
            for text in ("~" * 99, "Hello")
        )
    )
    assert alone != pytest.approx(exact, abs=1e-3)
    assert alone == pytest.approx(exact, abs=0.2)
    assert batched.response_metadata["choice_logprobs"] == pytest.approx(alone, abs=1e-3)


@pytest.mark.parametrize("in_hardware", [True, False])
def test_bfloat16_is_near_float32(model, in_hardware, monkeypatch):
    monkeypatch.setattr("soba_agent.models.local.weights._has_bfloat16", lambda: in_hardware)
    monkeypatch.setattr("soba_agent.models.local.linear._UPCAST_FROM", 2)
    half = LocalChatModel(model=model.model, dtype="bfloat16")
    assert scores(half) == pytest.approx(scores(model), rel=0.02)


def test_weights_are_loaded_once_and_freed_with_their_last_model(tmp_path):
    folder = save_tiny(tmp_path)
    group = [LocalChatModel(model=folder, max_tokens=n, batch_size=n) for n in (1, 2, 3)]
    with ThreadPoolExecutor() as pool:
        list(pool.map(LocalChatModel.load, group))
    [weights] = {weakref.ref(model._engine.weights) for model in group}
    group.clear()
    gc.collect()
    assert weights() is None


def test_identity_is_what_changes_answers(tmp_path):
    def identity(**options):
        return LocalChatModel(model=str(tmp_path), device="cpu", **options)._identifying_params

    save_tiny(tmp_path)
    first = identity()
    assert first == identity(batch_size=2, cache_mb=5, threads=1, dtype="float32")
    for options in ({"max_tokens": 9}, {"temperature": 1}, {"dtype": "bfloat16"}):
        assert identity(**options) != first
    assert not IS_X86 or identity(quantize="int8") != first
    save_tiny(tmp_path)
    assert identity() == first
    save_tiny(tmp_path, seed=1)
    assert identity() != first


@pytest.mark.parametrize(
    "options",
    [{"top_p": 1}, {"max_tokens": 0}, {"dtype": "int4"}, {"quantize": "int8", "dtype": "float16"}],
)
def test_bad_options_are_refused(options):
    with pytest.raises(ValidationError):
        LocalChatModel(model=SMOL, **options)


@pytest.mark.parametrize("device", ["toaster", "cuda:99", "meta"])
def test_a_bad_device_is_named(tiny, device):
    with pytest.raises(InputError, match=device):
        LocalChatModel(model=tiny, device=device).load()


def edit_config(**changes):
    def edit(folder):
        path = folder / "config.json"
        path.write_text(json.dumps({**json.loads(path.read_text()), **changes}))
        (folder / "custom.py").write_text("raise SystemExit('this code must not run')")

    return edit


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (shutil.rmtree, "no config.json"),
        (lambda folder: (folder / "chat_template.jinja").unlink(), "no chat template"),
        (lambda folder: (folder / "chat_template.jinja").write_text("{% if"), "broken chat"),
        (lambda folder: (folder / "model.safetensors").write_text("torn"), "did not load"),
        (edit_config(num_hidden_layers=3), "lacks some of its weights"),
        (edit_config(model_type="own", auto_map={"AutoConfig": "custom.Own"}), "custom code"),
    ],
)
def test_a_damaged_folder_gives_its_cause(tiny, tmp_path, damage, message):
    folder = Path(shutil.copytree(tiny, tmp_path / "copy"))
    damage(folder)
    with pytest.raises(InputError, match=message):
        LocalChatModel(model=str(folder)).load()


def test_offline_a_cached_model_loads_and_an_unknown_one_is_named(tiny, tmp_path, monkeypatch):
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    commit, repository = "a" * 40, tmp_path / "models--example--tiny"
    shutil.copytree(tiny, repository / "snapshots" / commit)
    (repository / "refs").mkdir()
    (repository / "refs" / "main").write_text(commit)
    model = LocalChatModel(model="example/tiny")
    assert scores(model) == pytest.approx(scores(LocalChatModel(model=tiny)))
    assert model._identifying_params["revision"] == commit
    with pytest.raises(InputError, match="example/absent is not a folder"):
        LocalChatModel(model="example/absent").load()


def test_a_missing_extra_gives_the_command_that_installs_it(monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    with pytest.raises(InputError, match=r'pip install "\.\[local\]"'):
        LocalChatModel(model=SMOL).load()


BUSY = """
import asyncio, gc, sys
gc.set_threshold(60_000)
from soba_agent.models.local import LocalChatModel

model = LocalChatModel(model=sys.argv[1], max_tokens=400, temperature=1)
assert "torch" not in sys.modules

async def talk():
    while True:
        await model.ainvoke("Hello")

async def main():
    talks = asyncio.gather(*(talk() for _ in range(16)))
    await model.ainvoke("Hello", choices=["a"])
    print("busy", flush=True)
    await talks

try:
    asyncio.run(main())
except KeyboardInterrupt:
    sys.exit(3)
"""


@pytest.mark.skipif(sys.platform == "win32", reason="sends SIGINT")
def test_torch_is_imported_late_and_ctrl_c_exits_cleanly(tiny):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    script = "import signal; signal.signal(signal.SIGINT, signal.default_int_handler)" + BUSY
    with subprocess.Popen([sys.executable, "-c", script, tiny], **pipes) as process:
        try:
            assert process.stdout.readline() == "busy\n", process.stderr.read()
            process.send_signal(signal.SIGINT)
            _, errors = process.communicate(timeout=120)
        finally:
            process.kill()
    assert process.returncode == 3, errors
    assert "Traceback" not in errors


@pytest.mark.parametrize(("options", "written"), [({}, [128, 300]), ({"max_tokens": 9}, [9])])
def test_the_default_limit_grows_as_far_as_the_context_allows(tmp_path, options, written):
    model = LocalChatModel(model=save_tiny(tmp_path), device="cpu", cache_mb=8, **options)
    model.load()
    weights, ledger = model._engine.weights, DryRunLedger()
    vars(weights)["end_tokens"] = frozenset()
    room = weights.room_after(len(weights.template.encode(HELLO, [""])[0]))
    prompt = [HumanMessage("Hello" + "!" * (room - 300))]
    meter = Meter(SharedCalls(ledger, 0, 0), "")
    reply = asyncio.run(meter.call(Endpoint(model, {}, redact=Redactor()), "answer", prompt))
    assert reply.cut_off
    assert [call.reply.usage.output_tokens for call in ledger.calls] == written
