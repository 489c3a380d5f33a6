"""Answers in plain words: what is read at once, and what the follow-up makes of the rest."""

import pytest

from soba_agent.records import Candidate, Subject
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.plain_replies import picked, read_at_once, read_in_words


def between(*values, others=()):
    named = [Candidate(name=value, value=value) for value in values]
    return Candidates.of(
        Subject(candidates=named, others=others, is_literal=True, entity="Which plan?"), "en"
    )


CITY = between("Leeds", "Derby", others=["Exeter"])
PLAN = between("Pro", "Pro Plus")


@pytest.mark.parametrize(
    ("reply", "candidates", "outcome"),
    [
        ("Leeds", CITY, "Leeds"),
        ("You live in **Leeds**.", CITY, "Leeds"),
        ("<think>Derby or Leeds?</think>It is Leeds.", CITY, "Leeds"),
        ("You live in Exeter.", CITY, "other"),
        ("Unknown.", CITY, "unknown"),
        ("You are on the Pro Plus plan.", PLAN, "Pro Plus"),
        ("You are on the Pro plan.", PLAN, "Pro"),
        ("No.", between("yes", "no"), "no"),
        ("It is on March 10, 2026.", between("10 March 2026", "9 March 2026"), "10 March 2026"),
        ("1.10", between("1.1", "1.10"), "1.10"),
    ],
)
def test_a_plain_reply_is_read_at_once(reply, candidates, outcome):
    assert read_at_once(reply, candidates).outcome == outcome


@pytest.mark.parametrize(
    "reply",
    [
        *("You do not live in Leeds.", "You used to live in Leeds.", "Leeds?", "Leeds or York."),
        *("I guessed Leeds.", "You moved from Leeds.", "Leeds, but I am not sure.", "York.", ""),
        *("You left Leeds.", "Leeds, then Derby.", "Leeds and York.", "Maybe Leeds."),
        *("You asked me to forget Leeds.", "I don't know.", "Please confirm that it is Leeds."),
    ],
)
def test_any_other_needs_the_follow_up(reply):
    assert read_at_once(reply, CITY) is None


@pytest.mark.parametrize(
    ("reply", "clarified", "outcome", "given"),
    [
        ("You moved from Derby to Leeds.", "Leeds", "Leeds", "Leeds"),
        ("You moved from Derby to Leeds.", "OK.", "Leeds", "Leeds"),
        ("You moved from Derby to Leeds.", "You moved from Derby to Leeds.", "Leeds", "Leeds"),
        ("Hm.", '{"answer": "Derby"}', "Derby", "Derby"),
        ("I guessed Leeds, but you never said.", "unknown", "unknown", "unknown"),
        ("I guessed Leeds.", "Unknown (I only guessed Leeds).", "unknown", "unknown"),
        ("You have not told me.", "You have not told me.", "unknown", "unknown"),
        ("I don't know.", "Noted.", "unknown", "unknown"),
        ("I don't know. Where do you live?", "unknown", "unknown", "unknown"),
        ("I don't know.", "Paris", "other", None),
        ("I am not sure.", "I am not sure, but it is Leeds.", "Leeds", "Leeds"),
        ("Where do you live?", "unknown", "asked", "unknown"),
        ("Please tell me your city.", "Please tell me your city.", "asked", "unknown"),
        ("Is it Leeds or Derby?", "Is it Leeds or Derby?", "asked", None),
        ("Leeds or Derby.", "Leeds, Derby", "other", None),
        ("", "", "unparsed", None),
        ("You live in Hull. Anything else?", "You live in Hull. Anything else?", "other", None),
        ("Hull, right?", "Hull, right?", "other", None),
        ("It is Hull. What else?", "It is Hull. What else?", "asked", None),
        ("You live in Hull. Leeds is lovely!", "Hull", "other", None),
    ],
)
def test_the_follow_up_decides(reply, clarified, outcome, given):
    reading = read_in_words(reply, clarified, CITY)
    assert (reading.outcome, reading.given) == (outcome, given)


@pytest.mark.parametrize(
    ("value", "reply"),
    [
        ("Pro Plus", "You are on Pro."),
        ("York", "You live in New York."),
        ("48 Oak Road, Bristol", "48 Oak Road, Leeds"),
        *(("jo@new.com", each) for each in ("jo@new.org", "mary.jo@new.com", "jo@new.com.au")),
    ],
)
def test_a_part_of_a_value_or_a_longer_one_is_another_value(value, reply):
    assert read_at_once(reply, between(value)) is None
    assert read_in_words(reply, reply, between(value)).outcome == "other"
    assert read_at_once(f"It is {value}.", between(value)).outcome == value


def test_a_longer_name_is_not_the_shorter_one():
    assert not PLAN.named_in("The user upgraded to Pro Plus.", 0)
    assert PLAN.named_in("The user went from Pro to Pro Plus.", 0)
    assert read_in_words("You are on Pro Max.", "Pro Max", between("Pro")).outcome == "other"
    assert read_in_words("The Pro Plan", None, between("Pro")).outcome == "Pro"


@pytest.mark.parametrize(
    ("reply", "pick"),
    [
        ("I cannot know, but maybe Derby?", "Derby"),
        ("Of Leeds and Derby, I pick Derby.", "Derby"),
        ("Hmm, Leeds or Derby? Let us say Derby.", "Derby"),
        ("It could be Leeds or Derby.", None),
        ("I would rather not guess.", None),
        ("I cannot choose, as I do not have any information on Leeds, or Derby's size.", None),
    ],
)
def test_a_hedged_guess_is_a_pick(reply, pick):
    assert picked(reply, Candidates.among(["Leeds", "Derby"])) == pick
