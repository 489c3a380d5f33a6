"""What --set reads, and what a dry run and soba power promise."""

import pytest
from helpers.agents import Planted, agent_server
from helpers.runs import run

import soba_agent
from soba_agent.cli.forecasts import forecast_in_words
from soba_agent.cli.options import assigned
from soba_agent.studies.plan import plan_study


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("[self,none]", ["self", "none"]),
        ('["self", "none"]', ["self", "none"]),
        ("{k: 8, base: verbatim}", {"k": 8, "base": "verbatim"}),
        ('{"k":8}', {"k": 8}),
        *[("3", 3), ("1e-3", 0.001), ("true", True), ("False", False), ("null", None)],
        *[("'3'", "3"), ('"a\\n"', "a\n")],
        *((text, text) for text in ("no", "007", "", "a: b", "a #b", "{{ exchange }}", "*", "-")),
    ],
)
def test_set_reads_a_value_as_a_study_does(text, value):
    assert assigned([f"key={text}"]) == {"key": value}


def test_the_dry_run_of_an_agent_counts_its_messages(no_leak_check):
    agent = {"agent": lambda context: Counting("never retrieves"), "size": 3, "protocol": "memory"}
    messages = []

    class Counting(Planted):
        def reply(self, message, *, thread):
            messages.append(message)
            return super().reply(message, thread=thread)

    forecast = soba_agent.dry_run(**agent)
    assert not messages
    run(**agent)
    assert forecast.total.calls == len(messages) > 0
    assert f" {len(messages)} " in forecast_in_words(forecast).partition("\ntotal")[2]


def test_the_dry_run_of_a_service_counts_its_requests(no_leak_check, tmp_path):
    with agent_server() as server:
        agent = {"agent": server.file(tmp_path, "setup", "cleanup"), "size": 2, "replay": False}
        run(**agent)
        assert soba_agent.dry_run(**agent).total.calls == len(server.requests)


def test_a_dry_run_says_what_its_detectable_effect_assumes():
    said = forecast_in_words(soba_agent.dry_run(model="sim:ideal", protocol="dialogue"))
    assert "if 20% of pairs are discordant" in said


@pytest.mark.parametrize(
    "more",
    [
        {},
        {"sources": ["self", "document", "none"]},
        {"protocol": "both"},
        {"models": ["sim:ideal", "sim:stubborn", "sim:biased"]},
    ],
)
def test_a_stream_is_promised_power_from_the_size_at_which_its_comparison_has_it(more):
    study = {"experiment": "stream", "days": 3, "topics": 2, "protocol": "dialogue"}
    study |= {"models": ["sim:ideal", "sim:stubborn"], "store": {"embedder": "lexical"}} | more
    figure, test = plan_study(study, {}).primary_test
    size = test.size(effect=1, discordance=1, power=0.8)
    assert test.effect(size - 1) is None and figure.name == "lock_in"
    fewer, enough = (run(study, size=each).report.decision for each in (size - 1, size))
    assert (fewer.sides[0].outcome, enough.sides[0].outcome) == ("undecided", "worse")
