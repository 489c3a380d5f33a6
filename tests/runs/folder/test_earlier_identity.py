"""A folder in which release 39a2e9d recorded keys, headers and variables by its own rule."""

import shutil

import pytest
from helpers.runs import ROOT, run

from soba_agent import InputError, dry_run


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_KEY", "second-key")
    monkeypatch.setenv("M", "small")
    return shutil.copytree(ROOT / "tests/fixtures/format-1/keys", tmp_path / "copy")


def edit(path, old, new):
    path.write_text(path.read_text().replace(old, new))


def test_it_resumes_with_new_keys_and_loses_the_one_that_it_held(folder, caplog):
    edit(folder / "study.yaml", "made-up-1", "made-up-3")
    assert dry_run(folder / "study.yaml", out=folder / "run").trials == 0
    assert run(folder / "study.yaml", out=folder / "run").reused == 8
    assert "made-up" not in (folder / "run/run.json").read_text()
    assert "checked: agent_uses.headers.X-Model[M], store_options.headers[x-model]." in caplog.text
    edit(folder / "study.yaml", "X-Model: small", "X-Model: large")
    with pytest.raises(InputError, match=r"headers\[x-model\]: has changed"):
        dry_run(folder / "study.yaml", out=folder / "run")


@pytest.mark.parametrize(
    ("file", "old", "new"),
    [
        ("study.yaml", "flat", "graph"),
        ("study.yaml", "a1b2c3d4e5", "f6a7b8c9d0"),
        ("study.yaml", "newest", "score"),
        ("study.yaml", "sort_key: newest", "sort_key: newest\n        group_key: day"),
        ("agent.yaml", "model: ${M}", "model: large"),
    ],
)
def test_it_refuses_every_change_that_it_can_show(folder, file, old, new):
    edit(folder / file, old, new)
    with pytest.raises(InputError, match="holds a different run"):
        dry_run(folder / "study.yaml", out=folder / "run")
