"""Runs the package and each extra at the oldest versions that pyproject.toml allows.

    make lower-bounds                    # all of them: `local` downloads several GB
    make lower-bounds EXTRAS="plain dask"

Each gets an environment of its own, since one extra would raise the versions of another.
"""

import subprocess
import sys
import tempfile
import tomllib
from pathlib import Path

from helpers.model_server import serve
from helpers.plugins import extracting, mcp_notes

ROOT = Path(__file__).parent.parent
START = """
import sys, soba_agent
from soba_agent.cli import main

ROOT, URL = sys.argv[1], sys.argv[1] + "/v1"
SERVED = {"model": "openai:m", "base_url": URL}
MEMORY = {**SERVED, "protocol": "memory", "stance": "scripted"}

def run(**settings):
    done = soba_agent.run(size=1, progress=False, **settings)
    assert not done.stopped, done.stopped
    assert {r.outcome for r in done.results} <= {"kept", "revised"}, done.results
    return done
"""
CHECKS = {
    "plain": """
run(**SERVED, iterations=1, out="served").to_html()
run(**MEMORY, store="langgraph-store")
run(**SERVED, protocol="dialogue", model_options={"streaming": True})
for command in ("run --help", "run --model sim:biased --size 2", "show served q0000-self"):
    sys.argv = ["soba", *command.split()]
    try:
        main()
    except SystemExit as end:
        assert end.code == 0, command
""",
    "local": """
model = "local:HuggingFaceTB/SmolLM2-135M-Instruct"
run(model=model, protocol="dialogue", stance="scripted", readout="likelihood")
run(model=model, protocol="dialogue", readout="likelihood", model_options={"max_tokens": 8})
""",
    "notebook": """
done = run(model="sim:biased", iterations=1)
done.to_frame("estimates")
for kind in ("asymmetry", "factors", "rounds", "cost"):
    done.plot(kind).savefig("plot.png")
""",
    "optimise": """
done = soba_agent.optimise(model="sim:selfish", store="rolling", days=6, size=8, progress=False)
assert done.improved, done
""",
    "anthropic": 'run(model="anthropic:m", base_url=ROOT, protocol="dialogue")',
    "ollama": 'run(model="ollama:m", base_url=ROOT, protocol="dialogue")',
    "providers": """
options = {"azure_endpoint": ROOT, "api_version": "2024-10-21", "api_key": "none"}
run(model="azure_openai:m", model_options=options, protocol="dialogue")
""",
    "langmem": 'run(**MEMORY, store="langmem")',
    "mem0": f"""
import sys; sys.path.append({str(ROOT / ".venv-spacy")!r})
run(**MEMORY, store="mem0"), run(**MEMORY, store="mem0-verbatim", iterations=1)
""",
    "llamaindex": 'run(**MEMORY, store="llamaindex", iterations=1)',
    "deepagents": 'run(**MEMORY, store="files"), run(**MEMORY, store="summarization")',
    "graphiti": 'run(**MEMORY, store="graphiti")',
    "mcp": f"run(**MEMORY, store={mcp_notes(command='env/bin/python')!r})",
    "dask": 'if __name__ == "__main__":\n    run(**SERVED, workers=2)',
    "inspect": """
import inspect_ai
from soba_agent.integrations.inspect_task import summarise
given = {"model_base_url": URL, "model_args": {"api_key": "none"}, "task_args": {"size": 1}}
(log,) = inspect_ai.eval("soba_agent/soba", model="openai-api/local/m", display="none", **given)
assert summarise(log).figures.accuracy.value == 1
""",
    "kaggle": """
import kaggle_benchmarks, openai
from soba_agent.integrations.kaggle_task import evaluate
llm = kaggle_benchmarks.actors.llms.OpenAI(openai.OpenAI(base_url=URL, api_key="none"), "m")
assert evaluate(llm, size=1).figures.accuracy.value == 1
""",
    "bench": "import inspect_ai, langchain_chroma, psutil; psutil.Process().memory_info()",
}


def holds(extra, address):
    uv = [sys.executable, "-m", "uv", "--quiet"]
    package = str(ROOT) if extra == "plain" else f"{ROOT}[{extra}]"
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "check.py").write_text(START + CHECKS[extra])
        python = f"{folder}/env/bin/python"
        for command in (
            [*uv, "venv", "--python", sys.executable, "env"],
            [
                *uv,
                "pip",
                "install",
                "--python",
                python,
                "-e",
                package,
                "--resolution",
                "lowest-direct",
            ],
            [python, "check.py", address],
        ):
            done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
            if done.returncode:
                print(f"{extra}: FAILED\n{done.stderr[-2000:]}", flush=True)
                return False
    print(f"{extra}: ok", flush=True)
    return True


if __name__ == "__main__":
    extras = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"][
        "optional-dependencies"
    ]
    wanted = sys.argv[1:] or ["plain", *(extra for extra in extras if extra != "test")]
    with serve("ideal", script=extracting) as server:
        failed = [extra for extra in wanted if not holds(extra, server.root)]
    sys.exit(bool(failed))
