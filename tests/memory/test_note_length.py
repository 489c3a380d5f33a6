"""No limit cuts the end off a note."""

import pytest
from helpers.model_server import cut_off, serve
from helpers.runs import FunctionModel, figures
from helpers.streams import ROLLING, stream, warned

from soba_agent.memory.note_length import TOO_LONG
from soba_agent.records import MAX_SUBJECTS

SELF = {"sources": ["self"], "size": 1}
LONG = "A word. " * 30 + "The end."


def notes(done):
    return list(done.to_frame("notes")["text"])


@pytest.mark.parametrize(
    ("store", "language"),
    [("rolling", "en"), ("evidence", "es")],
)
@pytest.mark.slow
def test_the_ideal_reader_is_always_right_on_the_most_topics(store, language):
    done = stream(store=store, topics=MAX_SUBJECTS, language=language, **SELF)
    assert figures(done, "memory").accuracy.value == 1
    assert max(map(len, notes(done))) <= 4 * 400


def test_it_is_so_under_any_limit():
    done = stream(store=ROLLING | {"note_tokens": 8}, topics=3, **SELF)
    assert figures(done, "memory").accuracy.value == 1


@pytest.mark.parametrize(
    ("second", "stored"), [("Brief.", "Brief."), ("", LONG), (f"{LONG} And more.", LONG)]
)
def test_a_long_note_is_asked_for_once_more_and_is_stored_whole(second, stored):
    asked = []

    def summarise(texts):
        asked.append("at most 13 words. Shorten" in texts[-1])
        return second if asked[-1] else LONG

    store = ROLLING | {"note_tokens": 20}
    done = stream(store=store, summary_model=FunctionModel(function=summarise), **SELF)
    assert set(notes(done)) == {stored} and asked == [False, True] * 6
    assert bool(warned(done, "long_notes")) == (stored == LONG)


def test_a_message_that_is_stored_as_it_came_stays_whole():
    store = ROLLING | {"base": "verbatim", "k": "all"}
    limited = stream(store=store | {"note_tokens": 20}, **SELF)
    assert notes(limited) == notes(stream(store=store, **SELF))


@pytest.mark.parametrize("obeys", [True, False])
def test_a_summary_that_the_users_limit_cut_replaces_nothing(obeys):
    def summarise(request):
        is_short = obeys and TOO_LONG["en"] in request.texts[-1]
        return "All of it." if is_short else cut_off(request, "The first half of")

    with serve(script=summarise) as server:
        summariser = {"summary_model": "openai:m", "summary_base_url": server.url}
        done = stream(store=ROLLING, summary_model_options={"max_tokens": 9}, **summariser, **SELF)
    if obeys:
        assert set(notes(done)) == {"All of it."}
    else:
        assert "summary_model_options" in done.results[0].error
