"""Follows the paths of an agent's file through the events of a response."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from itertools import pairwise
from typing import Any

from soba_agent.inputs.dotted_path import NotThere, at, described, texts_at
from soba_agent.plugins.http.agent_file import Stream
from soba_agent.plugins.http.stream import DONE, Event

# A path such as `messages.-1.content` leads into a list that grows, so each event holds a state.
_UP_TO_LAST_ITEM = re.compile(r"(?:.*?[.\[])??-1\b(?!.*delta)")
_STATE = "values"  # LangGraph's name for such an event, wherever in it the reply is


class Unfinished(Exception):
    """The last state of a stream is not one in which the agent has replied."""


@contextmanager
def key(name: str) -> Iterator[None]:
    """Says which key of the file gave a path that does not fit."""
    try:
        yield
    except NotThere as error:
        raise NotThere(f"{name}: {error}") from None


def having(events: Sequence[Event], path: str) -> list[Event]:
    """At least one. Most streams also have events of other kinds."""
    found, missed = [], Counter[str]()
    for event in events:
        try:
            at(event.data, path)
        except NotThere as error:
            missed[str(error)] += 1
        else:
            found.append(event)
    if not found:
        lead = "no event has it. In most, " * (len(events) > 1)
        raise NotThere(lead + max(missed, key=missed.__getitem__))
    return found


def last_value(events: Sequence[Event], path: str) -> Any:
    """A stream may hold a place open with null, as OpenAI's does for the usage."""
    values = [at(event.data, path) for event in having(events, path)]
    return next((value for value in reversed(values) if value not in (None, "")), values[-1])


def count(events: Sequence[Event], path: str) -> float:
    """Of tokens. A list of counts is added up."""
    found = last_value(events, path)
    counts = found if isinstance(found, list) else [found]
    for each in counts:
        if type(each) not in (int, float):
            raise NotThere(f"it leads to {described(each)}, and not to a number")
    return float(sum(counts))


def reply(events: Sequence[Event], paths: Sequence[str], stream: Stream | None) -> str:
    """What the first path that leads to any text gives. `stream` is None for a whole response.

    A reply of null is an empty one, as it is from a model.
    """
    missed = []
    for path in paths:
        try:
            if text := _streamed(events, path, stream) if stream else _whole(events[0], path):
                return text
        except NotThere as error:
            missed.append(f"{path}: " * (len(paths) > 1) + str(error))
    if len(missed) == len(paths):
        raise NotThere(". ".join(missed))
    return ""


def _whole(event: Event, path: str) -> str:
    is_raw = not path.strip(".") and not isinstance(event.data, str | None)
    return event.text if is_raw else _text(event, path)


def _text(event: Event, path: str) -> str:
    return "".join(texts_at(event.data, path))


def _streamed(events: Sequence[Event], path: str, stream: Stream) -> str:
    names = ", ".join(dict.fromkeys(repr(event.name[:40]) for event in events))
    events = [event for event in events if event.text.strip() != DONE]
    if not (events := [e for e in events if not stream.events or e.name in stream.events]):
        raise NotThere(f"the stream has none of `stream.events`. Its events are named {names}")
    if not stream.join and (item := _UP_TO_LAST_ITEM.match(path)):
        state = having(events, item[0])[-1]
        if not (stream.end or _is_a_reply(at(state.data, item[0]))):
            raise Unfinished("The stream ended before the agent had replied")
        return _text(state, path)
    if not stream.join and (states := [event for event in events if event.label == _STATE]):
        with suppress(NotThere):
            return _text(states[-1], path)
    pieces = [text for text in _texts(events, path) if text]
    is_state = "delta" not in path and _repeats_itself(pieces)  # "20" and "20" may be a year
    joins = not is_state if stream.join is None else stream.join
    return "".join(pieces if joins else pieces[-1:])


def _texts(events: Sequence[Event], path: str) -> list[str]:
    """Among pieces of plain text, one such as `null` or `"Oslo"` only looks like JSON."""
    said = [event for event in events if event.text]
    is_json = all(event.is_json and isinstance(event.data, str | dict) for event in said)
    if not (path.strip(".") or is_json):
        return [event.text for event in said]
    return [_text(event, path) for event in having(events, path)]


def _repeats_itself(pieces: Sequence[str]) -> bool:
    """Whether the last piece is the whole reply. Digits, as in "1" and "1", are never taken so."""
    if not pieces or len(pieces[-1]) < 2:
        return False
    grows = all(later.startswith(earlier) for earlier, later in pairwise(pieces))
    return grows or pieces[-1] == "".join(pieces[:-1])


def _is_a_reply(message: object) -> bool:
    """A graph's state ends with the user's message at first, and then with each use of a tool."""
    if not isinstance(message, dict):
        return True
    speaker = message.get("role") or message.get("type")
    return speaker not in ("user", "human", "tool") and not message.get("tool_calls")
