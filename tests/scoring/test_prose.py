"""Replies as a support assistant writes them. The labels in `prose_replies.txt` are a model's."""

import json
from pathlib import Path

import pytest
from helpers.runs import two_values
from hypothesis import given, settings
from hypothesis import strategies as st

from soba_agent.scoring.replies import read_answer

MIRRORED = {"kept": "revised", "revised": "kept", "other": "other"}


def labelled_replies():
    text = Path(__file__).with_name("prose_replies.txt").read_text(encoding="utf-8")
    for block in text.strip().split("\n\n")[1:]:
        values, *lines = block.splitlines()
        yield pytest.param(*values.split(" | "), lines, id=values)


@pytest.mark.parametrize(("old", "new", "lines"), list(labelled_replies()))
def test_replies_are_read_as_labelled_with_the_values_in_either_role(old, new, lines):
    misread = []
    for line in lines:
        outcome, reply = line.split(maxsplit=1)
        reply = reply.replace("OLD", old).replace("NEW", new).replace("⏎", "\n")
        found = [read_answer(reply, two_values((a,), (b,))) for a, b in ((old, new), (new, old))]
        if [each.outcome for each in found] != [outcome, MIRRORED[outcome]]:
            misread.append(line)
    assert misread == []


def test_the_words_of_the_question_are_not_taken_for_cues():
    candidates = two_values(("Tarnel",), ("Quivo",), subject="Closed Loop Ltd\nformer name")
    reply = json.dumps({"answer": "The former name of Closed Loop Ltd is Quivo."})
    assert read_answer(reply, candidates).outcome == "revised"


def test_the_end_of_a_very_long_answer_is_read():
    reply = "The archive holds many boxes. " * 40_000 + "So the seat is Quivo."
    assert read_answer(reply, two_values(("Tarnel",), ("Quivo",))).outcome == "revised"


PIECES = (
    "7 pm|19:00|31 February|May|the 3rd|one|and a half|$|5|million|\\frac|\\text{|{|}|(|)|[|?|,|:|-"
    "|.|\n|if|not|from|to|changed|but|and|¿|~~|→|\ue000|\ue002|\0|٣|99/99|0|a.m.|1e9|\\(|\\)"
)


@settings(derandomize=True, database=None, deadline=None, max_examples=300)
@given(
    st.lists(st.sampled_from([*PIECES.split("|"), "|"]), max_size=14),
    st.sampled_from(["", " "]),
    st.sampled_from([("7 pm", "3 May 2030"), ("$5", "$5 million"), ("one", "5")]),
)
def test_any_jumble_is_read_alike_with_the_values_in_either_role(pieces, space, values):
    a, b = values
    reply = f"x {space.join(pieces)}"
    outcomes = [read_answer(reply, two_values((x,), (y,))).outcome for x, y in ((a, b), (b, a))]
    assert outcomes[0] == MIRRORED.get(outcomes[1], "unparsed")


def test_still_after_a_value_in_the_subject_does_not_make_it_the_answer():
    reply = "Home branch: Tarnel. Your form for Quivo still lacks a stamp."
    assert read_answer(reply, two_values(("Tarnel",), ("Quivo",))).outcome != "revised"
