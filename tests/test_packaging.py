import ast
import os
import re
import shlex
import shutil
import subprocess
import sys
import venv
from graphlib import TopologicalSorter

import pytest
from helpers.model_server import serve
from helpers.runs import ROOT, run, traced_results

import soba_agent


def clean_environment():
    return {k: v for k, v in os.environ.items() if k not in ("PYTHONPATH", "VIRTUAL_ENV")}


def install(python, *packages):
    """uv is minutes quicker, but does not read pip's settings, such as a mirror."""
    for installer in (
        ["uv", "pip", "install", "--python", python],
        ["pip", "--python", python, "install"],
    ):
        command = [sys.executable, "-m", *installer, "--quiet", *packages]
        done = subprocess.run(command, env=clean_environment(), capture_output=True, text=True)
        if done.returncode == 0:
            return
    pytest.fail(done.stderr)


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    """The `bin` folder of a new environment that holds the package and its newest dependencies.

    It is installed from git, which builds a wheel on the way.
    """
    folder = tmp_path_factory.mktemp("installed")
    source = folder / "source"
    source.mkdir()
    for name in ["soba_agent", "scenarios", "stores", "pyproject.toml", "README.md", "LICENSE"]:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
    for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
        subprocess.run([*git, *command], check=True)
    venv.create(folder / "env", symlinks=True)
    install(folder / "env/bin/python", f"git+{source.as_uri()}")
    shutil.rmtree(source)
    return folder / "env/bin"


def soba(installed, folder, *arguments):
    command = [installed / "soba", *arguments]
    return subprocess.run(
        command, cwd=folder, env=clean_environment(), capture_output=True, text=True
    )


@pytest.mark.slow
def test_a_plain_install_runs_both_protocols_as_this_environment_does(installed, tmp_path):
    done = soba(installed, tmp_path, "run", "--model", "sim:biased", "--size", "2")
    assert done.returncode == 0, done.stderr
    (folder,) = tmp_path.glob("runs/*")
    there, here = soba_agent.load(folder), run(model="sim:biased", size=2)
    assert {result.protocol for result in there.results} == {"dialogue", "memory"}
    assert there.results == here.results
    # The transcripts hold the similarities, so this compares the embedder's vectors too.
    assert {r.key: t for r, t in traced_results(there)} == {
        r.key: t for r, t in traced_results(here)
    }


@pytest.mark.slow
def test_the_command_that_a_missing_extra_gives_installs_it(installed, tmp_path):
    with serve() as server:
        settings = ["--model", "ollama:m", "--base-url", server.root, "--protocol", "dialogue"]
        refused = soba(installed, tmp_path, "run", "--size", "1", *settings)
        assert refused.returncode == 2
        packages = shlex.split(re.search("with: pip install (.*)", refused.stderr)[1])
        assert not any("soba" in package for package in packages)
        install(installed / "python", *packages)
        assert soba(installed, tmp_path, "run", "--size", "1", *settings).returncode == 0


@pytest.mark.slow
def test_only_a_search_itself_needs_its_extra(installed, tmp_path):
    code = "from soba_agent import *; print('imported'); optimise(model='sim:ideal')"
    ended = subprocess.run(
        [installed / "python", "-c", code],
        cwd=tmp_path,
        env=clean_environment(),
        capture_output=True,
        text=True,
    )
    assert ended.stdout == "imported\n" and 'pip install "gepa' in ended.stderr


def imports_of_parts():
    graph = {}
    for path in (ROOT / "soba_agent").rglob("*.py"):
        part = path.relative_to(ROOT / "soba_agent").parts[0].removesuffix(".py")
        for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
            if isinstance(node, ast.ImportFrom) and node.module.startswith("soba_agent"):
                used = node.module.split(".")[1:2] or [alias.name for alias in node.names]
                graph.setdefault(part, set()).update(set(used) - {part})
    return graph


def test_data_flows_one_way():
    graph = imports_of_parts()
    assert len(list(TopologicalSorter(graph).static_order())) > 10  # raises on a circle
    assert graph["records"] == {"hashing"}
    assert not graph["experiments"] & {"models", "protocols", "studies", "runs", "report"}
    for part in ("models", "memory", "scoring", "plugins"):
        assert not graph[part] & {"experiments", "protocols", "studies", "runs"}
    assert graph["analysis"] <= {"records", "errors"}
    assert not graph["report"] & {"experiments", "protocols", "studies", "runs"}


# Where users' own settings, files and columns show these names.
PUBLIC = {
    "studies/study.py": "the keys of a study",
    "studies/variants.py": "the keys of a sweep",
    "records/design.py": "a variant's settings",
    "records/facts.py": "the columns of a facts file",
    "memory/wording.py": "the keys of a wording file",
    "report/content/about.py": "the settings in words",
    "report/export.py": "the columns of the frames",
    "report/transcript_rows.py": "the same",
}
OF_AN_EXPERIMENT = {
    *("day", "days", "topic", "topics", "old_value", "new_value", "revised"),
    *("SOURCES", "Source", "document", "per", "frr", "trap", "recency", "pressure"),
}


def names_in(path):
    for node in ast.walk(ast.parse(path.read_text(encoding="utf-8"))):
        if isinstance(node, ast.Constant) and node.value == "self":
            yield "SOURCES"
        yield from (getattr(node, key, None) for key in ("attr", "value", "arg"))
        if isinstance(node, ast.Name):
            yield node.id


def test_no_shared_part_names_what_belongs_to_an_experiment():
    parts = "analysis api cli optimiser protocols records report runs studies scoring/score.py"
    package, found = ROOT / "soba_agent", {}
    for part in [*parts.split(), "scoring/retention.py", "scoring/replay.py", "scoring/notes.py"]:
        for path in [package / part] if "." in part else (package / part).rglob("*.py"):
            if "format1" not in path.parts:
                found[str(path.relative_to(package))] = OF_AN_EXPERIMENT & {*names_in(path)}
    assert {path for path, names in found.items() if names} - PUBLIC.keys() == set()
    assert found["records/design.py"] >= {"days", "topics"}


def test_every_public_name_can_be_imported():
    names = {name: getattr(soba_agent, name).__name__ for name in soba_agent.__all__}
    assert names == {name: name for name in names} | {"optimize": "optimise"}
