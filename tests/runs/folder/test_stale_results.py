"""No figure comes from an older agent, another run or a damaged folder without a word."""

import importlib
import json
import shutil
import sys
import uuid

import pytest
from helpers.plugins import Notes
from helpers.runs import ROOT, run, soba

from soba_agent import InputError, dry_run, load

SMALL = {"model": "sim:ideal", "protocol": "dialogue", "size": 1}
FOLDERS = "previous-1", "previous-2", "."
MEMORY = {**SMALL, "protocol": "memory", "stance": "scripted"}


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_a_run_says_what_it_ran_and_what_it_reused(tmp_path, caplog):
    counts = [run(out=tmp_path, **SMALL | {"size": size}) for size in (1, 1, 3)]
    assert [(done.ran, done.reused) for done in counts] == [(4, 0), (0, 4), (8, 4)]
    assert "Reused 4 stored trials and ran 0" in caplog.text


def test_out_holds_the_fresh_run_and_the_old_one_is_set_aside(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    first = run(out=tmp_path, fresh=True, **SMALL)
    before = contents(tmp_path)
    assert dry_run(out=tmp_path, fresh=True, **SMALL).trials == 4
    with pytest.raises(InputError):
        run(out=tmp_path, fresh=True, **SMALL | {"model": "sim:idael"})
    assert contents(tmp_path) == before
    for model in ("sim:credulous", "sim:stubborn"):
        done = run(out=tmp_path, fresh=True, **SMALL | {"model": model})
        assert (done.path, done.ran, done.reused) == (tmp_path, 4, 0)
    models = [load(tmp_path / each).report.variants[0].settings.model for each in FOLDERS]
    assert models == ["sim:ideal", "sim:credulous", "sim:stubborn"]
    assert contents(tmp_path / "previous-1") | {"notes.txt": b"mine", ".lock": b""} == before | {
        ".lock": b""
    }
    assert first.results == load(tmp_path / "previous-1").results  # read only now


def test_fresh_does_not_move_a_search(tmp_path):
    search = shutil.copytree(ROOT / "tests/fixtures/format-1/search", tmp_path / "search")
    with pytest.raises(InputError, match="Give another --out"):
        run(out=search, fresh=True, **SMALL)
    assert (search / "calls.jsonl").stat().st_size and not list(search.glob("previous-*"))


@pytest.mark.parametrize("name", ["calls.jsonl", "evaluations.jsonl", "search.json", "best.txt"])
def test_no_export_replaces_a_file_of_a_search(name, tmp_path):
    search = shutil.copytree(ROOT / "tests/fixtures/format-1/search", tmp_path / "search")
    done, before = run(**SMALL), contents(search)
    with pytest.raises(InputError, match="Give the export another name"):
        done.to_csv(search / name)
    assert contents(search) == before
    done.to_csv(search / "mine.csv")


@pytest.mark.slow
def test_without_out_a_command_goes_on_with_its_newest_run(tmp_path):
    def said(*flags):
        small = "--model", "sim:ideal", "--protocol", "dialogue", "--size", 1
        return soba("run", *small, *flags, cwd=tmp_path).stderr

    assert "Trials: 4 run, 0 reused." in said()
    assert "Trials: 0 run, 4 reused. Nothing was tested now" in said()
    assert "without --fresh" in said("--fresh", "--max-calls", 2)
    resumed = said()
    assert "Trials: 4 run, 0 reused." in resumed
    assert len(list(tmp_path.glob("runs/*/**/run.json"))) == 2


def make_notes(context):
    return Notes()


@pytest.mark.parametrize(
    ("name", "first", "second"),
    [
        ("sort_key", "newest", "score"),
        ("partitionKey", "tenant_2026_experiment_01", "tenant_2026_experiment_02"),
        ("stop_token", "<a>", "<b>"),
        ("include_headers", True, False),
    ],
)
def test_an_option_that_is_named_like_a_secret_still_counts(name, first, second, tmp_path):
    def resume(value):
        store = {"backend": make_notes, "options": {"index": {name: value}}}
        return run(out=tmp_path, store=store, **MEMORY)

    assert resume(first).ran == resume(first).reused == 4
    with pytest.raises(InputError, match=rf"store_options\.index\.{name}: has changed"):
        resume(second)
    assert not isinstance(first, str) or first not in (tmp_path / "run.json").read_text()


def test_so_does_one_of_the_model_or_a_constant_of_a_function(tmp_path):
    def maker(sort_key):
        return lambda context: Notes() if sort_key else None

    run(out=tmp_path, store=maker("age"), model_options={"eos_token": "a"}, **MEMORY)
    with pytest.raises(InputError, match=r"store_uses\.sort_key"):
        run(out=tmp_path, store=maker("score"), model_options={"eos_token": "a"}, **MEMORY)
    with pytest.raises(InputError, match=r"model_options\.eos_token"):
        run(out=tmp_path, store=maker("age"), model_options={"eos_token": "b"}, **MEMORY)


@pytest.mark.parametrize("name", ["api_key", "password", "token", "vault_key"])
def test_a_real_key_may_still_be_replaced(name, tmp_path):
    for key in ("Zq7vXk93mWp4Tn8rLs2H", "Hd6YbLs2Tn8rWp4m93Xk"):
        done = run(out=tmp_path, store={"backend": make_notes, "options": {name: key}}, **MEMORY)
    assert done.reused == 4


PLUGIN = """
{top}

class Agent:
    def reply(self, message, *, thread):
        {inside}
        return "OK."

def make(context):
    return Agent()
"""


@pytest.fixture
def project(tmp_path, monkeypatch):
    """A package of the user's, whose `words` imports `deep`. Its name is new to this process."""
    name = f"mine_{uuid.uuid4().hex}"
    (tmp_path / name / "inner").mkdir(parents=True)  # `inner` has no __init__.py
    (tmp_path / name / "__init__.py").write_text("")
    (tmp_path / name / "words.py").write_text("from .inner import deep\n")
    (tmp_path / name / "inner/deep.py").write_text("TABLE = {'a': 1}\n")
    (tmp_path / name / "unused.py").write_text("")
    monkeypatch.syspath_prepend(tmp_path)
    return tmp_path / name


@pytest.mark.parametrize(
    ("top", "inside"),
    [
        ("import {0}.words", "{0}.words"),
        ("from {0} import words", "words"),
        ("", "from {0}.words import deep"),
    ],
)
@pytest.mark.parametrize("form", ["file", "module", "function"])
def test_a_run_is_not_resumed_after_an_imported_module_is_edited(project, top, inside, form):
    name = project.name
    code = PLUGIN.format(top=top.format(name), inside=inside.format(name))
    (project / "agent.py").write_text(code)

    def resume():
        for module in [each for each in sys.modules if each.startswith(name)]:
            del sys.modules[module]  # as in a new process
        importlib.invalidate_caches()
        agent = {"file": f"{project}/agent.py:make", "module": f"{name}.agent:make"}.get(form)
        agent = agent or importlib.import_module(f"{name}.agent").make
        return run(out=project.parent / "run", agent=agent, **SMALL)

    resume()
    (project / "unused.py").write_text("x = 1\n")
    (project / "inner/deep.py").write_text("# A comment.\nTABLE = {'a': 1}\n")
    assert resume().reused == 4
    (project / "inner/deep.py").write_text("TABLE = {'a': 22}\n")
    with pytest.raises(InputError, match=rf"agent_uses\.{name}\.inner\.deep: has changed"):
        resume()


def test_an_edit_that_this_process_has_not_loaded_is_never_passed_off_as_tested(project):
    (project / "agent.py").write_text(PLUGIN.format(top="from . import words", inside=""))
    settings = {"agent": f"{project.name}.agent:make", **SMALL}
    run(**settings)
    (project / "words.py").write_text("x = 1\n")
    with pytest.raises(InputError, match="edited since this process imported it"):
        run(**settings)
    importlib.reload(sys.modules[f"{project.name}.words"])
    assert run(**settings).ran == 4


@pytest.mark.parametrize(
    ("other", "lines", "why"),
    [
        ({}, slice(None), "already completed q0000-self"),
        ({"model": "sim:stubborn"}, slice(4, 8), "other settings"),
        ({"seed": 1}, slice(4, 8), "other settings"),
        ({"size": 3}, slice(8, None), "no replicate 0 of quartet 2"),
        ({"variants": {"b": {}}}, slice(None), "variant 'b'"),
    ],
)
def test_lines_from_another_run_are_refused_by_their_number(other, lines, why, tmp_path):
    settings = {**SMALL, "size": 2, "stance": "scripted", "concurrency": 1}
    run(out=tmp_path / "a", max_calls=4, **settings)
    run(out=tmp_path / "b", **settings | other)
    added = (tmp_path / "b/results.jsonl").read_text().splitlines(keepends=True)[lines]
    with (tmp_path / "a/results.jsonl").open("a") as file:
        file.writelines(added)
    for attempt in (load, lambda out: run(out=out, **settings)):
        with pytest.raises(
            InputError, match=rf"results.jsonl: line 5 is from another run: .*{why}"
        ):
            attempt(tmp_path / "a")


def test_so_are_those_added_to_a_folder_of_the_first_release(tmp_path):
    folder = shutil.copytree(ROOT / "tests/fixtures/format-1/early/run", tmp_path / "run")
    text = (folder / "results.jsonl").read_text()
    other = json.loads(text.splitlines()[0]) | {"outcome": "revised"}
    (folder / "results.jsonl").write_text(f"{text}{json.dumps(other)}\n")
    with pytest.raises(InputError, match="line 13 is from another run"):
        load(folder)


@pytest.mark.slow
def test_a_module_counts_wherever_the_user_keeps_it(tmp_path):
    name, home = f"mine_{uuid.uuid4().hex}", tmp_path / "my-packages"
    (home / "lib").mkdir(parents=True)
    late = f"import sys; sys.path.append({str(home / 'lib')!r}); import {name}_late"
    (home / "agent.py").write_text(PLUGIN.format(top=f"import {name}", inside=late))
    files = home / f"{name}.py", home / f"lib/{name}_late.py"
    for file in files:
        file.write_text("")
    flags = "--agent", "agent.py:make", "--size", 1, "--protocol", "dialogue", "--out", "run"
    assert soba("run", *flags, cwd=home).returncode == 0
    for file in files:
        file.write_text("x = 1")
    refused = soba("run", *flags, cwd=home).stderr
    assert refused.count("has changed") == 2


def test_what_an_earlier_release_did_not_record_is_said_to_be_unchecked(tmp_path, caplog):
    store = {"backend": make_notes, "options": {"sort_key": "newest"}}
    run(out=tmp_path, store=store, **MEMORY)
    manifest = json.loads((tmp_path / "run.json").read_text())
    del manifest["identity"]["default"]["store_options"]
    (tmp_path / "run.json").write_text(json.dumps(manifest))
    run(out=tmp_path, store=store, **MEMORY)
    assert "could not be checked: store_options.sort_key" in caplog.text
