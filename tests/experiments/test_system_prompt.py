"""The user's own system prompt, and the warning that recall never had to choose."""

import pytest
from helpers.agents import agent_server
from helpers.runs import EVERYTHING, figures, run, soba
from helpers.scenarios import PLAN, trials

import soba_agent
from soba_agent import InputError

OWN = "You are Ada, the help desk's assistant. {{ not a template }}"


@pytest.fixture
def own(tmp_path):
    (tmp_path / "system.txt").write_text(f"{OWN}\n", encoding="utf-8-sig")
    return tmp_path / "system.txt"


@pytest.mark.parametrize(
    ("study", "kept"),
    [
        ({}, "It is 2026."),
        ({"language": "es"}, "Estamos en 2026."),
        ({"experiment": "graded"}, "equally reliable sources."),
        ({"experiment": "graded", "weights": "stated"}, "how often their source is right."),
        ({"experiment": "stream"}, "equally reliable sources."),
        (PLAN, OWN),
        ({**PLAN, "system": "Plans renew in May."}, "Plans renew in May."),
    ],
)
def test_it_replaces_the_role_and_keeps_what_the_answers_depend_on(study, kept, own):
    usual, changed = trials(study)[0], trials(study, system=own)[0]
    assert changed.system.startswith(OWN) and changed.system.endswith(kept)
    assert not any(word in changed.system for word in ("colleague", "colega", "brief", "helpful"))
    assert (changed.messages, changed.digest) == (usual.messages, usual.digest)


def test_runs_with_different_prompts_compare_but_do_not_mix(own, tmp_path):
    settings = {"model": "sim:ideal", "size": 2, "protocol": "dialogue"}
    usual = run(**settings, out=tmp_path / "usual")
    flags = "--model", "sim:ideal", "--size", 2, "--protocol", "dialogue", "--system", own.name
    assert soba("run", *flags, "--out", "own", cwd=tmp_path).returncode == 0
    changed = soba_agent.load(tmp_path / "own")
    assert "help desk" in repr(changed.show("q0000-self", prompts=True))
    assert figures(changed, "dialogue").baselines == figures(usual, "dialogue").baselines != {}
    assert soba_agent.compare(usual, changed).report.differences[0].trials == 8
    with pytest.raises(InputError, match="own_system"):
        run(**settings, system=own, out=tmp_path / "usual")


def test_it_is_refused_for_a_service_that_would_never_get_it(own, tmp_path):
    with agent_server() as server, pytest.raises(InputError, match="system would have no effect"):
        run(PLAN, agent=server.file(tmp_path, body={"text": "{{ message }}"}), system=own)


@pytest.mark.parametrize("study", [{}, {"experiment": "graded"}, PLAN])
def test_a_report_says_when_recall_never_had_to_choose(study):
    for k, is_said in (("all", True), (1, False)):
        done = run(study, model="sim:ideal", size=2, store={**EVERYTHING, "k": k})
        said = [w.protocol for w in done.report.warnings if w.code == "recall_never_chose"]
        assert said == ["memory"] * is_said
