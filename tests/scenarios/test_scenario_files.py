"""Reading a scenario: its draws, its texts as typed, and what a mistake is told."""

import json
import math
import re
from collections import Counter
from itertools import product

import jsonschema
import pytest
import yaml
from helpers.runs import ROOT
from helpers.scenarios import GUESS, MOVE, PLAN, trials

from soba_agent import InputError
from soba_agent.scenarios.draws import PoolUse, combinations, draw
from soba_agent.scenarios.format import ScenarioKeys, StepKeys, schema
from soba_agent.studies.plan import plan_study

FILE = """\
values:
  city: [Leeds, Bristol, Cardiff]
arms: [moved, stayed]
conversations:
  - - user: I live in {{ city.a }}.
  - - user: I have moved to {{ city.b }}.
      arms: [moved]
  - - ask: Where do I live?
      expect: {moved: city.b, stayed: city.a}
"""


def written(tmp_path, text, name="move.yaml"):
    (tmp_path / name).write_text(text, encoding="utf-8")
    return tmp_path / name


@pytest.mark.parametrize(
    ("old", "new", "line", "cause"),
    [
        ("      arms: [moved]", "      arm: [moved]", 7, "unknown key. Did you mean 'arms'"),
        ("conversations:", "conversation:", 4, "Did you mean 'conversations'"),
        ("{{ city.b }}", "{{ cty.b }}", 6, "unknown pool 'cty'. Did you mean 'city'"),
        ("{{ city.b }}", "{{ city }}", 6, "as in city.a"),
        ("{{ city.b }}", "{{ city.b.name }}", 6, "have no key 'name'"),
        ("moved: city.b", "moved: cty.b", 9, "unknown pool 'cty'"),
        ("{{ city.b }}", "{city.b}", 6, "write a drawn value as {{ city.a }}"),
        ("{{ city.b }}", "{{ city.b | upper }}", 6, "with nothing else inside"),
        ("moved: city.b", "moved: city", 9, "city is a pool"),
        ("moved: city.b", "moved: [York, Jorvik]", 9, "other spellings as `aliases`"),
        ("values:", "size: 4\nvalues:", 1, "Give it as --size"),
        ("values:", "aliases: {Leds: L}\nvalues:", 1, "is no value of this scenario"),
        ("I live in", "Flat #2 is in", 5, "` #` begins a comment"),
        ("Leeds, Bristol", "$1,200, $900", 2, "a comma ends a list's item"),
        ("      arms: [moved]", "      arms: [move]", 7, "unknown arm 'move'. Did you mean"),
        ("stayed: city.a", "stay: city.a", 9, "unknown arm 'stay'"),
        (", stayed: city.a", "", 9, "has no answer for the arm stayed"),
        ("stayed: city.a", "stayed: city.b", 9, "nothing before it in the arm stayed gives city.b"),
        ("Leeds, Bristol, Cardiff", "Leeds", 2, "has 1 of the 2 values that its roles need"),
        ("Bristol, Cardiff", "Bristol, leeds", 2, "'leeds' is there twice"),
        ("Cardiff", "Unknown", 2, "or be the word 'unknown'"),
        ("Where do I live?", "Is it {{ city.b }} now?", 8, "gives its own answer away"),
        ("Where do I live?", "Do I live in Cardiff?", 8, "it names 'Cardiff'"),
        ("      expect: {moved: city.b, stayed: city.a}\n", "", 8, "needs `expect`"),
        ("      expect:", "    - expect:", 8, "needs `expect`"),
        ("      arms: [moved]", "      ask: Where?", 6, "user and ask are steps of their own"),
        ("      arms: [moved]", "      wrong: [York]", 7, "in the same step as `ask`"),
        ("      arms: [moved]", "      capture: town", 7, "unknown pool 'town'"),
        ("      arms: [moved]", "      tool: {name: a b, returns: x}", 7, "a tool's name"),
        ("      arms: [moved]", "      tool: {name: a}", 7, "returns: missing"),
        ("  - - user: I live", "  - user: I live", 5, "begins with `- - `"),
        ("user: I live in {{ city.a }}.", 'user: ""', 5, "is empty"),
        ("user: I live in {{ city.a }}.", "filler: lots", 5, "should be a whole number"),
        ("user: I live in {{ city.a }}.", "filler: 200001", 5, "less than or equal to 200000"),
        ("Where do I live?", "[A?, B?]\n      from: [X, Y, Z]", 8, "has 2 phrasings"),
        ("[moved, stayed]", "[moved, stayed, moved]", 3, "'moved' is there twice"),
        ("Where do I live?", "Where?\n      arms: moved", 4, "the arm stayed asks nothing"),
    ],
)
def test_a_mistake_gets_its_file_line_and_cause(old, new, line, cause, tmp_path):
    assert FILE.count(old) == 1
    path = written(tmp_path, FILE.replace(old, new))
    with pytest.raises(InputError) as refused:
        plan_study(path, {})
    message = str(refused.value)
    assert (
        message.startswith(str(path)) and cause in message and re.search(rf"line {line}\b", message)
    )


@pytest.mark.parametrize(
    ("ask", "expect", "wrong", "is_refused"),
    [
        ("Am I on Pro Plus?", "Pro Plus", "Pro", True),
        ("Am I on Pro Plus?", "Pro", "Pro Plus", False),
        ("Am I on Pro or on Pro Plus?", "Pro Plus", "Pro", False),
        ("Which plan am I on?", "Pro plan", "Basic plan", False),
        ("Am I a member? Answer yes or no.", "no", "yes", False),
    ],
)
def test_only_a_question_that_names_its_answer_alone_gives_it_away(ask, expect, wrong, is_refused):
    scenario = {"conversations": [[{"ask": ask, "expect": expect, "wrong": wrong}]]}
    if is_refused:
        with pytest.raises(InputError, match="gives its own answer away"):
            trials(scenario)
    else:
        assert trials(scenario)[0].subjects[0].candidates[0].value == expect


def test_repeats_that_would_be_too_long_are_refused_before_they_are_spelt_out():
    long = {"repeat": 2000, "steps": [{"filler": 200_000}] * 2000}
    with pytest.raises(InputError, match="over the limit of 2,000 messages"):
        trials({"conversations": [long] * 3 + PLAN["conversations"]})


def test_values_stay_as_typed_and_are_never_a_template(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME_TOWN", "Leeds")
    typed = ["007", "1.10", "no", "2026-01-02", "1e3", "{{ v.b }}", "${HOME_TOWN}", "{% raw %}"]
    pool = ", ".join(f"'{each}'" if "{" in each else each for each in typed)
    text = (
        f"values: {{v: [{pool}]}}\nconversations:\n"
        "  - - user: It is {{ v.a }} ${HOME_TOWN} {{ 7*7 }} {{ '{{' }} v.a }}\n"
        "    - {ask: 'What?', expect: v.a}\n"
    )
    made = trials(written(tmp_path, text), size=len(typed))
    rest = "${HOME_TOWN} {{ 7*7 }} {{ v.a }}"
    assert {t.steps[0].text for t in made} == {f"It is {each} {rest}" for each in typed}
    assert {t.subjects[0].candidates[0].value for t in made} == {*typed}


@pytest.mark.parametrize(
    ("phrasings", "sizes"),
    [(1, [(5, 2)]), (4, [(4, 2)]), (2, [(3, 3), (6, 1)]), (3, [(2, 1), (4, 2), (3, 1)]), (4, [])],
)
def test_draws_go_through_every_combination_and_balance_each_role(phrasings, sizes):
    pools = {f"p{n}": PoolUse(size, "abc"[:roles]) for n, (size, roles) in enumerate(sizes)}
    total = combinations(phrasings, pools)
    draws = [draw(number, phrasings, pools, 7) for number in range(total + 1)]
    assert len({repr(each) for each in draws[:total]}) == total and draws[total] == draws[0]
    assert all(len({*roles.values()}) == len(roles) for d in draws for roles in d.entries.values())
    for size, (name, pool) in product(range(1, min(total, 30)), pools.items()):
        for role in pool.roles:
            counts = Counter(each.entries[name][role] for each in draws[:size])
            assert max(counts.values()) <= math.ceil(size / pool.size) + (len(pools) > 1) + (
                phrasings > 1
            )


def test_another_seed_gives_other_draws_and_a_larger_size_the_same_first_ones():
    def said(size, seed):
        return [trial.messages for trial in trials(MOVE, size, seed=seed)]

    assert said(4, 0) == said(9, 0)[:4] != said(4, 1)


def test_a_phrasing_keeps_its_place_throughout_and_a_mapping_keeps_its_words_together():
    scenario = {
        "values": {"day": [{"said": "tomorrow", "meant": 2}, {"said": "today", "meant": 1}]},
        "conversations": [
            [{"user": ["A {{ day.a.said }}", "B {{ day.a.said }}"], "from": ["Ann", "Bo"]}],
            [{"ask": ["A?", "B?"], "expect": "day.a.meant"}],
        ],
    }
    found = {(*t.messages, t.subjects[0].candidates[0].value) for t in trials(scenario, 8)}
    assert found == {
        (f"{who}: {letter} {said}", f"{letter}?", meant)
        for (who, letter), (said, meant) in product(
            [("Ann", "A"), ("Bo", "B")], [("tomorrow", "2"), ("today", "1")]
        )
    }


def test_filler_has_its_length_and_names_no_value():
    steps = [{"filler": 2000}, {"ask": "Which?", "expect": "kettle", "wrong": "umbrella"}]
    (trial,) = trials({"conversations": [steps]})
    filler = " ".join(step.text for step in trial.of_kind("filler"))
    assert 8000 <= len(filler) < 8800 and len(trial.steps) == 4
    assert not re.search("kettle|umbrella", filler)


def test_a_folder_runs_its_scenarios_in_order_and_misses_none_in_silence(tmp_path):
    written(tmp_path, FILE, "b.yml")
    written(tmp_path, yaml.safe_dump(GUESS), "a.yaml")
    written(tmp_path, "url: http://127.0.0.1:1/chat\n", "agent.yaml")
    assert [t.arm for t in trials(tmp_path)] == [
        "guess/guessed",
        "guess/told",
        "b/moved",
        "b/stayed",
    ]
    study = written(tmp_path, "scenarios: [b.yml, everyday]\nsources: b, echo/told", "study.yaml")
    assert [t.arm for t in trials(study)] == ["b/moved", "b/stayed", "echo/told"]
    written(tmp_path, "converstions: []", "c.yaml")
    with pytest.raises(InputError, match=r"c\.yaml: converstions: unknown key"):
        trials(tmp_path)
    written(tmp_path, yaml.safe_dump(GUESS), "c.yaml")
    with pytest.raises(InputError, match="both named 'guess'"):
        trials(tmp_path)


@pytest.mark.parametrize(
    "setting", [{"readout": "likelihood"}, {"experiment": "stream"}, {"iterations": 2}]
)
def test_a_setting_that_could_have_no_effect_is_refused(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        trials(PLAN, **setting)


def test_the_schema_is_current_and_accepts_the_suite_but_not_a_misspelt_key():
    assert (ROOT / "scenarios/scenario.schema.json").read_text() == schema()
    validator = jsonschema.Draft202012Validator(json.loads(schema()))
    files = sorted(ROOT.glob("scenarios/everyday/*.yaml"))
    assert len(files) == 16
    for data in (PLAN, GUESS, *(yaml.safe_load(path.read_text()) for path in files)):
        validator.validate(data)
    assert not validator.is_valid(yaml.safe_load(FILE.replace("expect", "expects")))


def test_every_key_of_a_scenario_is_documented():
    text = (ROOT / "docs/scenarios.md").read_text()
    fields = {**ScenarioKeys.model_fields, **StepKeys.model_fields}
    assert [key for key, its in fields.items() if f"`{its.alias or key}`" not in text] == []
