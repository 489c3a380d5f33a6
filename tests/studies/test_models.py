"""Several models in one study."""

import json

import pytest
from helpers.commands import in_a_new_python
from helpers.runs import soba

import soba_agent
from soba_agent.errors import InputError
from soba_agent.studies.plan import plan_study

TWO = ["sim:ideal", "sim:stubborn"]


def models(study, **flags):
    return {v.name: v.settings.model for v in plan_study(study, flags).variants}


def test_each_variant_runs_on_each_model():
    study = {"models": TWO, "variants": {"en": {}, "es": {"language": "es"}}}
    assert models(study) == {f"{model}, {name}": model for model in TWO for name in ("en", "es")}
    assert models({"models": {"good": TWO[0], "bad": TWO[1]}}) == {"good": TWO[0], "bad": TWO[1]}


def test_a_flag_of_either_kind_replaces_the_models_of_a_study():
    assert models({"models": TWO}, model="sim:credulous") == {"default": "sim:credulous"}
    assert models({"model": "sim:credulous"}, models=TWO) == dict(zip(TWO, TWO, strict=True))


@pytest.mark.parametrize(
    ("study", "words"),
    [
        ({"models": []}, "at least one"),
        ({"models": "sim:ideal"}, "should be a list"),
        ({"models": TWO, "model": "sim:ideal"}, "either this or model"),
        ({"models": ["sim:ideal", "sim:ideal"]}, "sim:ideal"),
        ({"models": TWO, "variants": {"a": {"model": "sim:ideal"}}}, "no variant may set its own"),
        ({"models": TWO, "sweep": {"model": TWO}}, "one setting"),
        ({"models": ["openai:a", "anthropic:b"], "base_url": "http://127.0.0.1:1"}, "providers"),
        ({"models": ["openai:a", "anthropic:b"], "model_options": {"api_key": "k"}}, "providers"),
    ],
)
def test_models_that_cannot_be_run_together_are_refused(study, words):
    with pytest.raises(InputError, match=words):
        plan_study(study, {})


@pytest.mark.slow
def test_one_command_runs_several_models_and_another_ranks_them(tmp_path):
    command = "run", "--model", TWO[1], "--model", TWO[0], "--size", 25, "--protocol", "dialogue"
    assert in_a_new_python(*command, cwd=tmp_path).returncode == 0
    assert "Trials: 0 run, 200 reused" in soba(*command, cwd=tmp_path).stderr
    (folder,) = tmp_path.glob("runs/*")
    ranking = json.loads(soba("compare", folder, "--json").stdout)["ranking"]
    assert [(each["label"], each["rank"]) for each in ranking] == [(TWO[0], 1), (TWO[1], 2)]
    assert set(soba_agent.load(folder).to_frame()["model"]) == set(TWO)
