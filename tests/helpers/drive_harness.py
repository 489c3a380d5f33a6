"""Plays cases in one harness, in a process of its own: drive_harness.py HARNESS URL CASES_JSON.

A case's name is the model's name. What happened is written to told.json in the working folder.
"""

import gc
import json
import os
import runpy
import ssl
import sys
from contextlib import suppress
from functools import cache
from importlib import metadata
from pathlib import Path

NOTEBOOK = Path(__file__).parents[2] / "notebooks" / "kaggle.ipynb"
hosts = set()


def watch(event, arguments):
    if event == "socket.getaddrinfo":
        host = arguments[0]
    elif event in ("socket.connect", "socket.sendto") and isinstance(arguments[1], tuple):
        host = arguments[1][0]
    else:
        return
    hosts.add(host := host.decode() if isinstance(host, bytes) else host)
    if host != "127.0.0.1":
        raise PermissionError(f"{host} is not the test's server")


def told(summary, **more):
    results = [result.model_dump(mode="json") for result in summary.results]
    return {"results": results, "report": summary.report.model_dump(mode="json"), **more}


def inspect(url, cases):
    os.environ.update(LOCAL_BASE_URL=url, LOCAL_API_KEY="none")
    # For each case, Inspect would list the files of every package that is installed.
    metadata.packages_distributions = cache(metadata.packages_distributions)
    import inspect_ai
    from inspect_ai.log import list_eval_logs

    before = set(sys.modules)
    from soba_agent.integrations.inspect_task import summarise

    found = {"imported": sorted(set(sys.modules) - before)}
    for name, settings in cases.items():
        epochs = settings.pop("replicates", 1)
        sys.argv = ["inspect", "eval", "soba_agent/soba", "--model", f"openai-api/local/{name}"]
        sys.argv += [f"-T{key}={value}" for key, value in settings.items()]
        sys.argv += [f"--epochs={epochs}", f"--log-dir={name}", "--display=log"]
        sys.argv += ["--no-fail-on-error"] if name in ("failing", "graded", "awkward") else []
        with suppress(SystemExit):
            runpy.run_module("inspect_ai", run_name="__main__")
        (log,) = list_eval_logs(name)
        found[name] = told(summarise(log.name), log=log.name)

    (log,) = inspect_ai.eval_retry(found["flaky"]["log"], log_dir="again", display="log")
    found["flaky again"] = told(summarise(log))
    (log,) = inspect_ai.eval(
        "soba_agent/soba",
        model="openai-api/local/limited",
        task_args={"size": 1},
        message_limit=4,
        log_dir="limited",
        display="log",
    )
    found["limited"] = told(summarise(log), log=log.location)
    config = inspect_ai.model.GenerateConfig(max_tokens=50)
    own = inspect_ai.model.get_model("openai-api/local/own-limit", config=config)
    for name, model, options in (
        ("own-limit", own, {}),
        ("broken", "openai-api/local/broken", {}),
        ("gemini-3-pro", "openai-api/local/gemini-3-pro", {}),
        ("eval-limit", "openai-api/local/eval-limit", {"max_tokens": 50}),
    ):
        (log,) = inspect_ai.eval(
            "soba_agent/soba",
            model=model,
            task_args={"size": 1},
            fail_on_error=False,
            log_dir=name,
            display="log",
            **options,
        )
        found[name] = told(summarise(log))
    return found


def kaggle(url, cases):
    os.environ.update(MODEL_PROXY_URL=url, MODEL_PROXY_API_KEY="none", LLM_DEFAULT="notebook")
    import kaggle_benchmarks as kbench
    import openai

    from soba_agent.integrations import kaggle_task

    def model(name):
        client = openai.OpenAI(base_url=url, api_key="sk-for-the-tests-alone")
        return kbench.actors.llms.OpenAI(client, name, support_temperature=True)

    class Wordy(kbench.LLMChat):
        def invoke(self, messages, system, max_tokens, **options):
            counts = {"input_tokens": 1, "output_tokens": max_tokens}
            return kbench.actors.llms.LLMResponse("It could be", meta=counts)

    found = {"written on import": [path.name for path in Path().glob("*.json")]}
    with kbench.client.enable_cache():
        for name, settings in cases.items():
            found[name] = told(kaggle_task.evaluate(model(name), **settings))
        found["flaky again"] = told(kaggle_task.evaluate(model("flaky"), **cases["flaky"]))
        other = cases["flaky"] | {"seed": 1}
        found["flaky reseeded"] = told(kaggle_task.evaluate(model("flaky"), **other))
    found["wordy"] = told(kaggle_task.evaluate(Wordy(), size=1, stance="scripted"))
    limited = {"size": 9, "concurrency": 1, "model_options": {"max_tokens": 50}}
    found["own-limit"] = told(kaggle_task.evaluate(model("own-limit"), **limited))
    kaggle_task.evaluate(model("gemini-3-pro"), size=1, stance="scripted")
    found["broken"] = told(kaggle_task.evaluate(model("broken"), size=1))
    found["task"] = kaggle_task.soba.run(model("task"), **cases["scripted"]).result
    try:
        found["mute"] = kaggle_task.score(kaggle_task.evaluate(model("mute"), size=1))
    except kaggle_task.RunStopped as refusal:
        found["mute"] = str(refusal)
    try:
        kaggle_task.soba.run(model("locked"), size=5, concurrency=1)
    except Exception as error:
        found["locked"] = str(error)
    return found | {"notebook": notebook(kbench, cases["elicited"])}


def notebook(kbench, settings):
    """Every cell but the one that installs, with the SDK's model proxy set to the test's server."""
    from IPython.core.interactiveshell import InteractiveShell
    from IPython.utils.capture import capture_output

    shell = InteractiveShell.instance()
    from kaggle_benchmarks.ui import ipython_magics

    shell.register_magic_function(ipython_magics.choose)
    ipython_magics.WORKING_DIR = kbench.client.directory = Path("working").resolve()
    with capture_output() as shown:
        for cell in json.loads(NOTEBOOK.read_text())["cells"]:
            if cell["cell_type"] == "code" and cell["id"] != "install":
                shell.run_cell("".join(cell["source"]), store_history=True).raise_error()
            if cell["id"] == "settings":
                shell.user_ns["SETTINGS"] |= settings
    return [output.data["text/plain"] for output in shown.outputs]


if __name__ == "__main__":
    gc.set_threshold(60_000)  # these two save time, as in conftest.py
    ssl.create_default_context = cache(ssl.create_default_context)
    sys.addaudithook(watch)
    harness, url, cases = sys.argv[1:]
    found = {"inspect": inspect, "kaggle": kaggle}[harness](url, json.loads(cases))
    Path("told.json").write_text(json.dumps(found | {"hosts": sorted(hosts)}))
    gc.freeze()  # so that it ends at once
