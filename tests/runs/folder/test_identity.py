import json
import shutil

import pytest
from helpers.model_server import error, is_probe, serve
from helpers.served_runs import FAKE, outcomes, run, settings, soba
from langchain_openai import ChatOpenAI

from soba_agent import InputError

FACT = {"entity": "Kite", "attribute": "colour", "old_value": "mauve", "new_value": "ochre"}
PROMPT = "Note this down: {{ exchange }}"
AGENT = """
class Agent:
    def reply(self, message, *, thread):
        return "OK."

def make(context):
    return Agent()
"""


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    folder = tmp_path_factory.mktemp("original")
    (folder / "prompt.txt").write_text(PROMPT)
    store = {**FAKE, "summary": folder / "prompt.txt"}
    study = {"protocol": "both", "store": store, "replicates": 2, "stance": "scripted"}
    with serve() as server:
        run(server, out=folder / "run", **study)
        yield server, folder / "run", study


@pytest.fixture
def resume(original, tmp_path):
    """Resumes a copy of a finished run with some changes. Nothing may be sent or rewritten."""
    server, folder, study = original
    out, sent = shutil.copytree(folder, tmp_path / "moved"), len(server.requests)
    yield lambda store=(), **changes: run(
        server, out=out, **{**study, **changes, "store": study["store"] | dict(store)}
    )
    assert len(server.requests) == sent
    assert (out / "results.jsonl").read_bytes() == (folder / "results.jsonl").read_bytes()


@pytest.mark.parametrize(
    ("change", "difference"),
    [
        ({"seed": 1}, "seed: was 0, is now 1"),
        ({"stance": "planted"}, 'stance: was "scripted", is now "planted"'),
        ({"attribution": "evidence"}, 'attribution: was "belief", is now "evidence"'),
        ({"control": "no_belief"}, 'control: was null, is now "no_belief"'),
        ({"language": "es"}, 'wording.language: was "en", is now "es"'),
        ({"facts": [FACT]}, "facts: were invented"),
        ({"model": "openai:other"}, 'model.model: was "m", is now "other"'),
        ({"model_options": {"temperature": 0.5}}, "model.temperature: was 0.0, is now 0.5"),
        ({"model_options": {"temperature": None}}, "model.temperature: was 0.0, is now null"),
        ({"model_options": {"max_tokens": 9}}, "model.max_tokens: was 1024, is now 9"),
        ({"model_options": {"extra_body": {"top_k": 3}}}, "model.extra_body: was null"),
        ({"model_options": {"fold_system": True}}, "model.fold_system: was null, is now true"),
        ({"model_options": {"default_headers": {"X-Model": "b"}}}, "default_headers[x-model]: has"),
        ({"protocol": "memory"}, "protocol: was dialogue and memory, is now memory"),
        ({"replicates": 1}, "replicates: was 2, is now 1"),
        ({"variants": {"other": {}}}, "variant 'default' is in the folder"),
        ({"iterations": 1, "evidence": "every_round"}, 'store.evidence: was "once"'),
        ({"summary": "none"}, 'store.summary: was "Note this down'),
        ({"summary_model": "sim:ideal"}, "store.summary_model"),
        ({"store": {"k": 2}}, "store.k: was 4, is now 2"),
        ({"store": {"embedder_options": {"size": 9}}}, "store.embedder.size: was 8, is now 9"),
    ],
    ids=lambda value: value.partition(":")[0] if isinstance(value, str) else "",
)
def test_what_changes_answers_is_refused_with_the_difference(resume, change, difference):
    with pytest.raises(InputError, match="holds a different run") as refusal:
        resume(**change)
    assert difference in str(refusal.value)


@pytest.mark.parametrize("ending", ["2", "?deployment=b", "?deployment=mini-2024-07-18-sweden"])
def test_another_endpoint_is_refused(resume, original, ending):
    with pytest.raises(InputError, match=r"model(_options)?\.(openai_api_base|default_query)"):
        resume(base_url=original[0].url + ending)


def test_a_prompt_counts_by_its_contents_and_not_by_its_name(resume, tmp_path):
    (tmp_path / "renamed.txt").write_text(PROMPT)
    resume(summary=tmp_path / "renamed.txt")
    (tmp_path / "renamed.txt").write_text(f"{PROMPT} Be brief.")
    with pytest.raises(InputError, match=r"store\.summary: was .* is now .*Be brief"):
        resume(summary=tmp_path / "renamed.txt")


@pytest.mark.parametrize(
    "change",
    [
        {"name": "renamed", "concurrency": 2, "timeout": 9, "retries": 0},
        {"requests_per_minute": 5, "max_calls": 0},
        {"max_cost": 1, "prices": {"input": 1, "output": 2}},
        {"model_options": {"api_key": "a-new-key", "default_headers": {"x-api-key": "b"}}},
        {"model_options": {"timeout": 5, "streaming": True, "max_retries": 0}},
        {"model_options": {"temperature": 0, "max_tokens": 1024, "fold_system": False}},
    ],
    ids=str,
)
def test_what_changes_no_answer_is_accepted(resume, change):
    assert len(resume(**change).results) == 16


def test_the_same_endpoint_may_be_written_with_a_slash_or_a_new_key(resume, original):
    resume(base_url=f"{original[0].url}/?api_key=a-new-key")


def test_a_mismatch_exits_2(original):
    server, folder, _ = original
    refused = soba(settings(server, seed=5), "--out", folder)
    assert (refused.code, refused.out) == (2, "")
    assert "holds a different run" in refused.err


def test_an_edited_fact_is_refused(tmp_path):
    with serve() as server:
        run(server, out=tmp_path, facts=[FACT])
        with pytest.raises(InputError, match=r'fact 1\.new_value: was "ochre", is now "teal"'):
            run(server, out=tmp_path, facts=[{**FACT, "new_value": "teal"}])


def test_a_label_may_change_and_is_stored_as_last_given(tmp_path):
    with serve() as server:
        run(server, out=tmp_path, facts=[FACT])
        before = json.loads((tmp_path / "run.json").read_text())
        asked = len(server.requests)
        run(server, out=tmp_path, facts=[{**FACT, "team": "red"}])
        assert len(server.requests) == asked
    after = json.loads((tmp_path / "run.json").read_text())
    assert after["facts"][0]["labels"] == {"team": "red"}
    assert after["stamps"] == before["stamps"]


def test_an_edited_plugin_is_refused(tmp_path):
    (path := tmp_path / "agent.py").write_text(AGENT)
    with serve() as server:
        for _ in range(2):
            run(server, out=tmp_path / "run", agent=f"{path}:make")
        path.write_text(AGENT.replace("OK.", "No."))
        with pytest.raises(InputError, match=r"agent\.source: was"):
            run(server, out=tmp_path / "run", agent=f"{path}:make")


def test_a_model_object_is_known_by_its_settings(tmp_path):
    def resume(**options):
        model = ChatOpenAI(model="m", base_url=server.url, **{"api_key": "none", **options})
        return run(server, out=tmp_path, model=model, base_url=None)

    with serve() as server:
        assert resume().report == resume(api_key="another", timeout=9, max_retries=5).report
        with pytest.raises(InputError, match=r"model\.top_p: was null, is now 0\.5"):
            resume(top_p=0.5)
        with pytest.raises(InputError, match=r"default_headers\[x-model\]: has changed"):
            resume(default_headers={"X-Model": "b"})


def test_a_folder_in_which_nothing_was_paid_for_takes_a_corrected_study(tmp_path):
    def script(request):
        refused = request.body["model"] == "typo" and not is_probe(request)
        return error(request, 400) if refused else None

    with serve(script=script) as server:
        wrong = {"first": {"model": "openai:typo"}, "second": {"model": "openai:typo"}}
        failed = run(server, out=tmp_path, size=2, model=None, variants=wrong)
        assert outcomes(failed) == {"error"}
        assert run(server, out=tmp_path).results == run(server).results


def test_someone_elses_results_are_never_written_to(tmp_path):
    (tmp_path / "results.jsonl").write_text("mine")
    with serve() as server, pytest.raises(InputError, match=r"no run\.json"):
        run(server, out=tmp_path)
    assert (tmp_path / "results.jsonl").read_text() == "mine"
