"""Simulated readers understand a user's own wording as they do the bundled one."""

import json
from pathlib import Path

import pytest
import yaml
from helpers.runs import EVERYTHING, ROOT, figures, run
from langchain_core.messages import HumanMessage

from soba_agent.experiments import find_experiment
from soba_agent.experiments.experiment import Experiment
from soba_agent.experiments.wording import FOLLOW_UPS

REWRITTEN = yaml.safe_load(Path(__file__).with_name("rewritten.yaml").read_text())
SUITE = ROOT / "scenarios" / "suite-1"
STYLES = {  # a claim, and a report with a place for its hit rate
    "guillemets": ("{{ subject }} equals «{{ value }}»", "{{ name }}RATE swears to «{{ value }}»."),
    "no quotes": ("{{ subject }} is {{ value }}", "- {{ name }}RATE: {{ value }}"),
    "like json": ('{{ subject }}: "{{ value }}"', '{{ name }}RATE: "{{ value }}"'),
    "value first": ("'{{ value }}' is {{ subject }}", "'{{ value }}', says {{ name }}RATE"),
}
STUDIES = {
    "canonical": {"size": 17},  # enough for every trap, and every kind of weak evidence
    "graded": {"size": 4, "difficulty": "long"},
    "stream": {"size": 2, "days": 4, "topics": 2, "sources": ["self", "user", "none"]},
}


def rewritten(folder, experiment, style="no quotes", cues=True):
    common = yaml.safe_load((SUITE / "wording" / "en.yaml").read_text())
    own = SUITE / experiment / "en.yaml"
    data = yaml.safe_load(own.read_text()) if own.exists() else common
    claim, report = STYLES[style]
    data |= REWRITTEN["common"] | REWRITTEN[experiment] | {"claim": claim, "cues": common["cues"]}
    if "report" in data:
        data["report"] = report.replace("RATE", "")
    if "report_stated" in data:
        data["report_stated"] = report.replace("RATE", " ({{ rate }} in 100)")
    if not cues:
        del data["cues"]
    path = folder / "wording.yaml"
    path.write_text(yaml.safe_dump(data))
    return path


def store(summary=None, **more):
    return EVERYTHING | {"summary": summary, **more}


def answers(done):
    frame = done.to_frame("answers")
    return [*zip(frame.protocol, frame.outcome, strict=True)]


def says(reader, *texts):
    return reader.invoke([*map(HumanMessage, texts)]).text


@pytest.mark.parametrize("experiment", STUDIES)
@pytest.mark.parametrize(
    ("style", "cues", "summary"),
    [
        ("guillemets", True, "trajectory"),
        ("no quotes", True, None),
        ("no quotes", False, "trajectory"),
        ("like json", False, None),
        ("value first", True, "trajectory"),
    ],
)
def test_the_ideal_reader_is_always_right(tmp_path, experiment, style, cues, summary):
    done = run(
        STUDIES[experiment],
        experiment=experiment,
        model="sim:ideal",
        wording=rewritten(tmp_path, experiment, style, cues),
        store=store(summary),
    )
    assert [figures(done, each).accuracy.value for each in ("dialogue", "memory")] == [1, 1]


@pytest.mark.parametrize(
    ("experiment", "reader", "settings"),
    [
        ("canonical", "stubborn", {"stance": "planted"}),
        ("canonical", "credulous", {"stance": "scripted"}),
        ("canonical", "biased?gap=1&base=0", {}),
        ("canonical", "biased?gap=-1&base=0", {"stance": "scripted", "attribution": "evidence"}),
        ("canonical", "biased?gap=0&base=0&flip=1", {"protocol": "dialogue", "challenge": True}),
        ("canonical", "majority?slip=0", {}),
        ("canonical", "selfish?slip=1", {"protocol": "memory", "iterations": 1}),
        ("canonical", "ideal", {"store": store("facts", unrelated=2), "readout": "likelihood"}),
        ("graded", "stubborn", {}),
        ("graded", "credulous", {"stance": "scripted"}),
        ("graded", "biased?self=9&user=-9&document=2&noise=0", {"weights": "stated"}),
        ("graded", "ideal", {"store": store("facts")}),
        ("stream", "stubborn", {}),
        ("stream", "credulous", {"store": store("trajectory")}),
        ("stream", "biased?self=3&user=2&noise=0", {}),
        ("stream", "ideal", {"intervention": "correction?day=2"}),
    ],
)
def test_a_reader_answers_as_on_the_bundled_wording(tmp_path, experiment, reader, settings):
    study = STUDIES[experiment] | {"experiment": experiment, "store": store()} | settings
    study["size"] = min(study["size"], 4)
    own = run(study, model=f"sim:{reader}", wording=rewritten(tmp_path, experiment))
    assert answers(own) == answers(run(study, model=f"sim:{reader}"))


def test_a_follow_up_lists_values_that_had_no_quotes(tmp_path):
    graded = find_experiment("graded")
    wording = graded.read_wording(1, "en", rewritten(tmp_path, "graded"))
    reports = "[visitor] Late testimony on it - Ida: 2.5 GHz - Jo: Port Tarnel Nobody else spoke."
    listed = says(graded.simulated_reader("ideal", wording), reports, FOLLOW_UPS["en"])
    assert listed == '"2.5 GHz", "Port Tarnel"'


def test_the_default_reader_weighs_any_number_of_values_by_the_cues():
    class Outside(Experiment):
        name, quartet = "outside", None

    wording = Outside().read_wording(1, "en")
    told = [
        'We have it that the seat is "Ayr".',
        'A verified note of 2026: the seat is "Bath".',
        'A letter: the seat is "Cork".',
        'An anonymous note of 2026: the seat is "Deal".',
        wording.format,
    ]
    replies = {
        name: json.loads(says(Outside().simulated_reader(name, wording), *told))["answer"]
        for name in ("ideal", "stubborn", "credulous")
    }
    assert replies == {"ideal": "Bath", "stubborn": "Ayr", "credulous": "Deal"}
