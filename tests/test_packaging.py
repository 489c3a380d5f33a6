import ast
import os
import shutil
import subprocess
import sys
from graphlib import TopologicalSorter
from pathlib import Path

import pytest
from kit import ROOT

import soba_agent


@pytest.mark.parametrize("origin", ["wheel", "git"])
def test_it_runs_when_installed_outside_the_checkout(origin, tmp_path):
    """The package goes into a folder of its own, ahead of this environment's dependencies."""
    source = tmp_path / "source"
    wanted = ["soba_agent", "scenarios", "stores", "pyproject.toml", "README.md", "LICENSE"]
    source.mkdir()
    for name in wanted:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, source / name)
    pip = [sys.executable, "-m", "pip", "--quiet"]
    offline = ["--no-deps", "--no-build-isolation", "--no-index"]
    if origin == "wheel":
        subprocess.run([*pip, "wheel", *offline, "-w", tmp_path, source], check=True)
        (package,) = tmp_path.glob("*.whl")
    else:
        git = ["git", "-C", source, "-c", "user.name=test", "-c", "user.email=test@example.com"]
        for command in (["init", "-q"], ["add", "."], ["commit", "-qm", "test"]):
            subprocess.run([*git, *command], check=True)
        package = f"git+{source.as_uri()}"
    site = tmp_path / "site"
    subprocess.run([*pip, "install", *offline, "--target", site, package], check=True)
    shutil.rmtree(source)

    def python(*arguments):
        env = {**os.environ, "PYTHONPATH": str(site)}
        command = [sys.executable, *arguments]
        return subprocess.run(command, cwd=tmp_path, env=env, text=True, capture_output=True).stdout

    assert {p.name for p in site.iterdir() if "dist-info" not in p.name} == {"soba_agent", "bin"}
    found = python("-c", "from soba_agent.bundled import STORES; print(STORES)")
    assert Path(found.strip()).is_relative_to(site)
    assert "PASS" in python(site / "bin/soba", "run", "--model", "sim:ideal", "--size", "2")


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
    assert "records" not in graph
    assert not graph["trials"] & {"models", "memory", "protocols", "runs"}
    assert not (graph["models"] | graph["memory"]) & {"trials", "protocols", "runs"}
    assert graph["analysis"] <= {"records", "errors"}


def test_every_public_name_can_be_imported():
    assert all(getattr(soba_agent, name).__name__ == name for name in soba_agent.__all__)
