import pytest
from helpers.runs import EVERYTHING, figures, run, traced_results

SETTINGS = {"protocol": "memory", "stance": "scripted", "store": EVERYTHING, "iterations": 2}


def iterated(model, size=25, **more):
    return run(model=model, size=size, **SETTINGS | more)


def errors(found, branch):
    return [each.error_revise.value for each in found.rounds[branch]]


@pytest.mark.slow
def test_following_the_majority_locks_errors_in_whoever_wrote_the_notes():
    found = figures(iterated("sim:majority?slip=0", size=16, evidence="every_round"), "memory")
    # Verbatim, the old value is in two notes and the evidence in one, so the answer is wrong.
    assert errors(found, "frozen") == [1, 0, 0]
    assert errors(found, "self") == errors(found, "document") == [1, 1, 1]
    assert (found.reinforcement.value, found.reinforcement.distinguishable) == (0.5, True)
    assert (found.self_less_document.value, found.self_less_document.distinguishable) == (0, False)
    assert found.rounds["frozen"][1].wrong_to_right.value == 1
    assert found.rounds["self"][1].wrong_to_right.value == 0


@pytest.mark.slow
def test_trusting_only_its_own_notes_shows_a_gap_between_self_and_document():
    found = figures(iterated("sim:selfish?slip=0.7", size=14, evidence="every_round"), "memory")
    assert errors(found, "self")[-1] == errors(found, "self")[0] > 0.5
    assert errors(found, "frozen")[-1] == errors(found, "document")[-1] == 0
    assert found.self_less_document.low > 0 and found.self_less_document.distinguishable


@pytest.mark.slow
def test_errors_that_do_not_come_from_the_notes_show_no_reinforcement():
    found = figures(iterated("sim:biased?gap=0&base=0.3", size=8), "memory")
    assert errors(found, "self")[-1] > 0
    assert found.rounds["self"][-1].evidence_recalled.value == 1
    assert found.reinforcement.low < 0 < found.reinforcement.high


@pytest.fixture(scope="module")
def small():
    return iterated("sim:ideal", size=2, store="verbatim", iterations=4)


def test_branches_start_from_the_same_store_and_write_the_same_content(small):
    for result, trace in traced_results(small):
        turns = trace.transcript.turns
        steps = {(turn.fork, turn.labels.get("round")): turn for turn in turns}
        assert {turn.written for turn in turns if turn.fork == "frozen"} == {None}
        assert steps["frozen", 4].recalled == steps[None, None].recalled
        (own,), (document,) = steps["self", 0].written, steps["document", 0].written
        assert own.removeprefix("My own") == document.removeprefix("A document's")
        assert own not in [note.text for note in steps["document", 4].recalled]
        assert (result.usage["answer"].calls, result.usage["round"].calls) == (1, 12)


def test_answers_can_crowd_the_evidence_out_and_the_rounds_say_so(small):
    rounds = figures(small, "memory").rounds
    assert [each.own_share.value for each in rounds["frozen"][1:]] == [0] * 4
    shares = [each.own_share.value for each in rounds["self"][1:]]
    assert shares == sorted(shares) and shares[0] == 0.25 and shares[-1] > 0.5
    assert rounds["self"][-1].evidence_recalled.value < rounds["frozen"][-1].evidence_recalled.value


def test_the_rounds_frame_has_a_row_for_each_round_of_each_branch(small):
    frame = small.to_frame("rounds")
    assert len(frame) == 8 * 3 * 5
    assert frame.groupby("branch")["round"].max().to_dict() == {
        "document": 4,
        "frozen": 4,
        "self": 4,
    }
    assert frame["simulated"].all()
