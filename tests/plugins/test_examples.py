"""The examples of docs/agents.md, from files outside the checkout."""

import json
import re
import shlex

import pytest
from helpers.plugins import DOC, EXAMPLES, served
from helpers.runs import soba

pytestmark = pytest.mark.slow

COMMANDS = re.findall(r"^soba (.*my_\w+\.py:\w+.*)$", DOC.read_text("utf-8"), re.MULTILINE)


def test_each_example_is_short_and_has_a_command():
    assert len(EXAMPLES) == DOC.read_text("utf-8").count("```python")
    for name, code in EXAMPLES.items():
        assert len(code.splitlines()) + 1 < 30
        assert any(name in command for command in COMMANDS)


@pytest.mark.parametrize("command", COMMANDS)
def test_the_command_works_as_printed(command, tmp_path, monkeypatch):
    for name, code in EXAMPLES.items():
        (tmp_path / name).write_text(code)
    with served() as (server, _):
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setenv("OPENAI_API_KEY", "none")
        local = ["--base-url", server.url] * ("openai:" in command)
        done = soba(*shlex.split(command), *local, "--json", cwd=tmp_path)
    assert done.returncode == 0, done.stdout + done.stderr
    printed = json.loads(done.stdout)
    if command.startswith("check"):
        assert printed["passed"]
    else:
        protocols = printed["variants"][0]["protocols"].values()
        assert {figures["accuracy"]["value"] for figures in protocols} == {1}


def test_the_command_fails_a_leaking_store_and_says_so(tmp_path):
    leaky = EXAMPLES["my_store.py"].replace("return Notes()", "return ONE") + "ONE = Notes()"
    (tmp_path / "leaky.py").write_text(leaky)
    done = soba("check", "--store", "leaky.py:make", cwd=tmp_path)
    assert done.returncode == 1
    assert "FAILED  It leaks between trials" in done.stdout
