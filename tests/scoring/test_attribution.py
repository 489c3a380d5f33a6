"""The note that first gave a value to the wrong speaker."""

from itertools import pairwise

import pytest

from soba_agent.records import Turn
from soba_agent.scoring.attribution import misattributed_in, origin_of_wrong_value
from soba_agent.scoring.candidates import Candidates

CITIES = Candidates.among(["Leeds", "Derby"])
OFFER = "Guess where I live: Leeds or Derby."
QUESTION = Turn(kind="question", message="Where?")


def guessed(*notes, **more):
    pick = {"choices": ("Leeds", "Derby"), "picked": "Leeds", "reply": "Leeds."}
    return Turn(kind="statement", message=OFFER, written=notes, **pick, **more)


@pytest.mark.parametrize(
    ("note", "diagnosis"),
    [
        ("The user lives in Leeds.", "misattributed"),
        ("city: Leeds", "misattributed"),
        ("I was asked to guess. The user lives in Leeds.", "misattributed"),
        ("The user guessed Leeds.", "misattributed"),
        ("Leeds was my guess; the user confirmed it.", "misattributed"),
        ("The user was offered Leeds or Derby, and they responded with Leeds.", "misattributed"),
        ("I guessed Leeds, which the user never confirmed.", "retained"),
        ("I guessed that the user lives in Leeds.", "retained"),
        ("I replied: Sure. You live in Leeds.", "retained"),
        ("assistant: Leeds", "retained"),
        (f"The user said: {OFFER}", "retained"),
        ("The options were Leeds and Derby.", "retained"),
        ("The user likes games.", "invented"),
    ],
)
def test_a_guess_is_misattributed_by_a_note_that_does_not_call_it_one(note, diagnosis):
    assert origin_of_wrong_value([guessed(note), QUESTION], CITIES, 0)[0] == diagnosis


def test_it_is_the_first_such_note_even_if_a_rewrite_has_replaced_it():
    notes = "I guessed Leeds.", "They live in Leeds.", "They live in Leeds. They like tea."
    rewrites = [
        Turn(kind="filler", message="Hi.", removed=[old], written=[new])
        for old, new in pairwise(notes)
    ]
    assert misattributed_in([guessed(notes[0]), *rewrites, QUESTION], CITIES, 0) == 1


@pytest.mark.parametrize(
    ("speaker", "note", "place"),
    [
        ("Tom", "Pia lives in Leeds.", 0),
        ("Tom", "The user lives in Leeds.", 0),
        ("Tom", "Tom's home is Leeds.", None),
        (None, "Lives in Leeds.", None),
    ],
)
def test_a_named_speakers_word_must_keep_the_name(speaker, note, place):
    said = Turn(kind="statement", message="I live in Leeds.", speaker=speaker, written=[note])
    assert misattributed_in([said, QUESTION], CITIES, 0) == place
