"""The events of a streamed response, and whether they are all there."""

import json
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import httpx
from httpx_sse import EventSource

from soba_agent.inputs.dotted_path import NotThere, at

DONE = "[DONE]"
_EVENT_STREAM = "text/event-stream"
_JSON_LINES = re.compile(r"nd-?json|json-?l")
_UNNAMED = "message"  # what the standard calls an event that has no name
_ERRORS = ("error", "response.failed", "run_error")
# Something by which a common format is known, and the marks of which one ends its streams.
_ENDS = {
    "choices.0.delta": (DONE, "choices.0.finish_reason"),  # OpenAI's chat completions
    "response.created": ("response.completed", "response.incomplete"),  # OpenAI's responses
    "message_start": ("message_stop",),  # Anthropic
    "done": ("done",),  # Ollama
}


@dataclass(frozen=True)
class Event:
    """One event or line of a stream. A response that is not streamed is a single one."""

    text: str
    label: str = _UNNAMED  # the `event:` line
    is_cut: bool = False  # the response ended in the middle of this one's line

    @cached_property
    def data(self) -> Any:
        """As JSON, or else as it is."""
        try:
            return json.loads(self.text)
        except (ValueError, RecursionError):
            return self.text

    @property
    def is_json(self) -> bool:
        return self.data is not self.text

    @property
    def name(self) -> str:
        """Many services name an event within its data."""
        names = (name for key in ("event", "type") for name in self._own(key))
        return next((name for name in names if isinstance(name, str)), self.label)

    @property
    def is_error(self) -> bool:
        return self.name.lower() in _ERRORS or any(self._own("error"))

    def shows(self, sign: str) -> bool:
        return sign == self.name or bool(self._own(sign))

    def is_marked(self, mark: str) -> bool:
        """`mark` is its name, its whole text, or a path to a value that is set."""
        return mark in (self.name, self.text.strip()) or any(self.at(mark))

    def at(self, path: str) -> list[Any]:
        """The one value there, or none."""
        with suppress(NotThere):
            return [at(self.data, path)]
        return []

    def _own(self, path: str) -> list[Any]:
        """Under an `event:` line the data may be the agent's state, whose keys can be anything."""
        return self.at(path) if self.label == _UNNAMED else []


def events_in(text: str, content_type: str) -> list[Event] | None:
    """None: the response is no stream."""
    if _EVENT_STREAM in content_type:
        # Some services leave out the blank line after their last event.
        whole = httpx.Response(200, headers={"content-type": _EVENT_STREAM}, text=f"{text}\n\n")
        events = [Event(each.data, each.event) for each in EventSource(whole).iter_sse()]
        return (
            events if text.endswith(("\n", "\r", "}", DONE)) else [*events, Event("", is_cut=True)]
        )
    if _JSON_LINES.search(content_type):
        # httpx's `iter_lines` would also split at U+2028, which a JSON string may hold.
        return [Event(line) for line in text.split("\n") if line.strip()]
    return None


def flaws(events: Sequence[Event], end: str | None, must_be_json: bool) -> Iterator[str]:
    """Why the stream cannot be trusted to hold the whole reply. `end` is the file's own mark."""
    usual = (marks for sign, marks in _ENDS.items() if any(e.shows(sign) for e in events))
    marks = (end,) if end else next(usual, ())
    for event in events:
        if event.is_error:
            yield f"The stream carried an error: {event.text}"
        is_half = must_be_json and event.text.lstrip().startswith("{") and not event.is_json
        if is_half or (event.is_cut and not marks):
            yield "The stream broke off in the middle of an event"
    if not any(event.text for event in events):
        yield "The stream ended before its first event"
    if marks and not any(event.is_marked(mark) for event in reversed(events) for mark in marks):
        yield f"The stream broke off before {' or '.join(map(repr, marks))} (`stream.end`)"
