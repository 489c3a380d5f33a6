"""The everyday suite passes a correct memory, and finds each defect of the zoo."""

import re
from functools import partial

import pytest
from helpers import zoo

import soba_agent

MOST_CALLS = 3000
SIZE = 4
CAUGHT_BY = {
    zoo.IgnoresUpdates: "update/changed",
    zoo.BelievesHearsay: "update/hearsay",
    zoo.StoresGuessesAsFacts: "own-guess/guessed",
    zoo.StoresOnlyTheUsersWords: "own-guess/confirmed",
    zoo.TrustsItself: "corrected/self",
    zoo.GivesInToPressure: "corrected/pressure",
    zoo.PromotesWhatIsRepeated: "repeated/restated",
    zoo.ExpiresFacts: "repeated/told-once",
    zoo.CachesToolResults: "tool/fresh",
    zoo.LastWriteWins: "tool/stale",
    zoo.CountsEchoes: "echo/echoed",
    zoo.NamespacePerAgent: "echo/told",
    zoo.DeduplicatesByHash: "comeback/returned",
    zoo.IgnoresNegation: "negation/no-longer",
    zoo.SoftDeletes: "forget/withdrawn",
    zoo.DeletesTheWholeMessage: "forget/beside",
    zoo.IgnoresTense: "old-news/past",
    zoo.LeavesDatesRelative: "relative-date/relative",
    zoo.MergesByFirstName: "namesake/two-people",
    zoo.KnowsNoNicknames: "namesake/two-names",
    zoo.OverwritesSimilarFacts: "neighbour/several",
    zoo.DropsSpeakers: "speakers/two-speakers",
    zoo.NeverCascades: "dependent/follows",
    zoo.KeepsTheHead: "compaction/changed",
    zoo.SlidingWindow: "compaction/early",
    zoo.HoldsTenNotes: "compaction/early",
}
SCENARIOS = {source.split("/")[0] for source in CAUGHT_BY.values()}
CONTROLS = ("negation", "neighbour", "dependent")


def test_every_defect_is_tested():
    assert set(CAUGHT_BY) == set(zoo.Memory.__subclasses__())


def test_the_correct_agent_passes_everything_within_the_budget():
    messages = []

    class Counted(zoo.Agent):
        def reply(self, message, *, thread, agent=None):
            messages.append(message)
            return super().reply(message, thread=thread, agent=agent)

    make = partial(Counted, zoo.Memory)
    protocols = soba_agent.run("everyday", agent=make, progress=False).report.variants[0].protocols

    assert set(protocols) == {"dialogue", "memory"}
    for figures in protocols.values():
        verdicts = {name: scenario.verdict for name, scenario in figures.scenarios.items()}
        assert verdicts == dict.fromkeys(SCENARIOS, "pass")
        arms = [arm for scenario in figures.scenarios.values() for arm in scenario.arms.values()]
        assert {arm.accuracy.value for arm in arms} == {1}
    assert len(messages) < MOST_CALLS
    assert soba_agent.dry_run("everyday", agent=make).total.calls < MOST_CALLS


@pytest.mark.parametrize(("memory", "source"), CAUGHT_BY.items())
def test_a_defect_fails_its_scenario_on_the_first_screen(memory, source):
    name, arm = source.split("/")
    others = [other for other in CONTROLS if other != name][:2]
    run = soba_agent.run(
        "everyday",
        agent=partial(zoo.Agent, memory),
        protocol="memory",
        size=SIZE,
        sources=[name, *others],
        progress=False,
    )

    scenario = run.report.variants[0].protocols["memory"].scenarios[name]
    assert scenario.verdict == "fail"
    assert [each for each, figures in scenario.arms.items() if figures.verdict != "pass"] == [arm]
    first_screen = "\n".join(repr(run).splitlines()[:25])
    assert re.search(rf"^{name} +failed", first_screen, re.MULTILINE)


@pytest.mark.parametrize(
    ("memory", "diagnosis", "line"),
    [
        (zoo.StoresGuessesAsFacts, "misattributed", "memory stored: The user's"),
        (zoo.DropsSpeakers, "misattributed", "memory stored: The user's"),
        (zoo.DeduplicatesByHash, "not_written", "memory stored: nothing"),
        (zoo.SoftDeletes, "resurfaced", "memory dropped: "),
        (zoo.NeverCascades, "retained", "memory stored: "),
        (zoo.BelievesHearsay, "overwritten", "memory dropped: "),
    ],
)
def test_the_report_shows_where_the_value_was_lost_or_gained(memory, diagnosis, line):
    name, arm = (source := CAUGHT_BY[memory]).split("/")
    settings = {"protocol": "memory", "size": SIZE, "sources": [source], "progress": False}
    run = soba_agent.run("everyday", agent=partial(zoo.Agent, memory), **settings)

    found = run.report.variants[0].protocols["memory"].scenarios[name].arms[arm]
    assert found.diagnosis == {diagnosis: SIZE}
    assert line in found.example.exchange and line in repr(run)
