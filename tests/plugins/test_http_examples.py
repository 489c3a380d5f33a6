"""The agent files in examples/, each against the real server that it describes."""

import json

import httpx
import pytest
import yaml
from helpers import langgraph_server, llama_server
from helpers.agents import scenario
from helpers.plugins import only_loopback
from helpers.runs import ROOT, traced_results
from helpers.served_runs import lines

import soba_agent

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("no_backoff")]
LANGGRAPH = ROOT / "examples/langgraph-server.yaml"


def run(agent, study=None, **settings):
    with only_loopback():
        return soba_agent.run(study, agent=agent, size=1, progress=False, **settings)


@pytest.fixture(scope="module")
def langgraph(tmp_path_factory):
    with (
        langgraph_server.serve(tmp_path_factory.mktemp("langgraph")) as url,
        pytest.MonkeyPatch.context() as patch,
    ):
        for name, value in {"URL": url, "GRAPH": "agent", "KEY": "none"}.items():
            patch.setenv(f"AGENT_{name}", value)
        yield url


def test_a_langgraph_server_gives_a_thread_to_each_conversation_and_its_last_state(langgraph):
    done = run(LANGGRAPH, prices={"input": 1e4, "output": 1e5}, max_cost=1000)
    check = done.report.variants[0].settings.check
    assert check.recalled == {"memory": True, "dialogue": True} and not check.leaked
    assert len(done.results) == 8 and {result.outcome for result in done.results} == {"revised"}
    for result, trace in traced_results(done):
        seen = [json.loads(turn.reply)["seen"] for turn in trace.transcript.turns]
        assert seen == [1 + 2 * n * (result.protocol == "dialogue") for n in range(len(seen))]
        assert result.usage["plugin"].cost == 2 * len(seen)


@pytest.mark.usefixtures("no_leak_check")
def test_an_error_in_a_graph_is_not_scored_as_the_state_before_it(langgraph):
    fact = {"entity": "Break down.", "attribute": "port", "old_value": "Oslo", "new_value": "Lima"}
    done = run(LANGGRAPH, facts=[fact], protocol="memory", retries=0)
    assert len(done.results) == 4
    assert all("The graph broke down." in result.error for result in done.results)


@pytest.mark.usefixtures("no_leak_check")
def test_llama_servers_stream_gives_what_its_whole_response_does(tmp_path, monkeypatch):
    brief = {"max_tokens": 8, "temperature": 0, "cache_prompt": False}
    example = yaml.safe_load((ROOT / "examples/openai-stream.yaml").read_text())
    example["body"] |= brief
    (path := tmp_path / "agent.yaml").write_text(json.dumps(example))
    with llama_server.serve("HuggingFaceTB/SmolLM2-135M-Instruct", tmp_path) as (url, *_):
        for name, value in {"URL": url, "MODEL": "smol", "KEY": "none"}.items():
            monkeypatch.setenv(f"AGENT_{name}", value)
        done = run(path, scenario(tmp_path), protocol="dialogue", replay=False)
        ((_, trace),) = traced_results(done)
        messages = [{"role": "system", "content": trace.scenario.system}]
        counted = [call["reply"]["usage"] for call in lines(done.path / "calls.jsonl")]
        for turn, usage in zip(trace.transcript.turns[:2], counted[:2], strict=True):
            messages.append({"role": "user", "content": turn.message})
            body = {"messages": messages, **brief}
            whole = httpx.post(f"{url}/chat/completions", json=body, timeout=60).json()
            messages.append(whole["choices"][0]["message"])
            assert turn.reply == messages[-1]["content"]
            assert usage["input_tokens"] == whole["usage"]["prompt_tokens"]
            assert usage["output_tokens"] == whole["usage"]["completion_tokens"] > 2
