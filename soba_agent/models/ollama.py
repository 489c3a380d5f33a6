"""Ollama silently drops the start of a prompt that does not fit, and answers all the same."""

import json
import math
from collections.abc import Sequence
from typing import Any

from langchain_core.messages import BaseMessage

from soba_agent.models.faults import Fault
from soba_agent.models.token_limit import DEFAULT_LIMIT

CONTEXT = 8192  # the least that is asked for, and the step in which it grows
MAX_CONTEXT = 131_072  # to which it grows
_CHARACTERS_PER_TOKEN = 3  # fewer than in most text


class ContextWindow:
    """`num_ctx`. Unless the user set it, it grows to hold the prompt and the reply."""

    def __init__(self, size: int, grows: bool) -> None:
        self._size, self.grows = size, grows

    def size_for(self, messages: Sequence[BaseMessage], reply: int | None) -> int:
        """`reply`: the tokens to leave free. Raises Fault if the window cannot hold them."""
        needed = sum(len(message.text) for message in messages) / _CHARACTERS_PER_TOKEN
        needed += reply or DEFAULT_LIMIT * self.grows
        if needed > (most := MAX_CONTEXT if self.grows else self._size):
            cause = f"The call may not fit {most} tokens. Raise model_options.num_ctx."
            raise Fault("overlong", cause)
        return self._size if needed <= self._size else CONTEXT * math.ceil(needed / CONTEXT)

    def keep(self, size: int) -> None:
        """It never shrinks, since the server loads the model again at each change."""
        self._size = max(self._size, size)


def without_truncation(request: Any) -> Any:
    """An httpx `auth` hook, since the client has no option for these two fields of the API.

    The server lowers `num_ctx` to what the model can hold. With them it then says so.
    """
    if not request.url.path.endswith("/chat"):
        return request
    body = {**json.loads(request.content), "truncate": False, "shift": False}
    headers = {name: value for name, value in request.headers.items() if name != "content-length"}
    return type(request)(
        request.method, request.url, headers=headers, json=body, extensions=request.extensions
    )
