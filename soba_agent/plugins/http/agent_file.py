"""The keys of an agent's YAML file, read and checked before any request is sent."""

import json
import re
from pathlib import Path
from typing import Annotated, Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BeforeValidator, Field

from soba_agent.errors import InputError
from soba_agent.inputs import placeholders, read_yaml, validated
from soba_agent.inputs.validation import is_address
from soba_agent.records import Input, Settle

_OF_A_TRIAL = ("user", "system")
_OF_A_THREAD = ("thread", "agent_name")
_OF_A_MESSAGE = ("message", "messages", *_OF_A_THREAD)
_OF_A_REQUEST = {
    "thread": _OF_A_THREAD,
    "message": (*_OF_A_MESSAGE, "message_id"),
    "tool": ("tool", "returns"),
}
ONLY_AGENT = "assistant"  # as `{{ agent_name }}`, where a scenario names none
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


def is_agent_file(given: object) -> bool:
    return isinstance(given, str | Path) and str(given).lower().endswith((".yaml", ".yml"))


def _upper(value: object) -> object:
    return value.upper() if isinstance(value, str) else value


def _as_text(value: object) -> object:
    return json.dumps(value) if isinstance(value, int | float) else value


def _as_json(value: object) -> object:
    """A body may be pasted in as JSON text."""
    if not isinstance(value, str):
        return value
    try:
        return json.loads(value)
    except (ValueError, RecursionError) as error:
        raise ValueError(
            f"should be a mapping, or JSON with each {{{{ variable }}}} in quotes ({error})"
        ) from None


def _as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else [value]


Text = Annotated[str, BeforeValidator(_as_text)]
Texts = Annotated[list[Text], Field(min_length=1)]
Method = Annotated[Literal["GET", "POST", "PUT", "PATCH", "DELETE"], BeforeValidator(_upper)]


class Request(Input):
    url: str
    method: Method | None = None  # POST with a body, and otherwise GET
    headers: dict[str, Text] = Field(default_factory=dict)
    body: Annotated[Any, BeforeValidator(_as_json)] = None

    @property
    def verb(self) -> str:
        return self.method or ("GET" if self.body is None else "POST")


class SetUp(Request):
    method: Method | None = "POST"
    save: dict[str, Text] = Field(default_factory=dict)  # variables, by their paths in the response


class Listing(Request):
    texts: Text  # a path


class Status(Request):
    until: Text | None = None  # a path. None: the response itself comes once all is written
    equals: Any = True


class CleanUp(Request):
    method: Method | None = "DELETE"


class Stream(Input):
    events: Annotated[Texts, BeforeValidator(_as_list)] | None = None  # those that hold the reply
    end: Text | None = None  # what marks a whole stream. None: its format's usual mark
    join: bool | None = None  # None: unless the events repeat the reply so far


class TokenPaths(Input):
    input: Text
    output: Text


class AgentFile(Request):
    """Its own request is the one that sends a message."""

    reply: Text | Texts  # a path, or several to try in order
    stream: Stream = Stream()
    usage: TokenPaths | None = None
    save: dict[str, Text] = Field(default_factory=dict)  # for the thread's later messages
    cookies: Literal["trial", "thread"] = "trial"  # how far one that a reply sets is sent
    setup: SetUp | None = None
    thread: SetUp | None = None  # opens a conversation
    tool: Request | None = None  # tells the service what a tool is to return
    memories: Listing | None = None
    settle: Settle | Status | None = None
    cleanup: CleanUp | None = None

    @classmethod
    def read(cls, path: Path, keyless: bool) -> Self:
        """With `keyless`, an environment variable may be missing."""
        if (data := read_yaml(path)) is None:
            raise InputError(f"{path}: the file is empty. It needs `url`, `body` and `reply`.")
        file = validated(cls, data, str(path))
        for kind, request in file.requests.items():
            where = f"{path}: {prefix(kind)}"
            for name in file.saves(kind):
                taken = *_OF_A_TRIAL, *_OF_A_MESSAGE, *_OF_A_REQUEST.get(kind, ())
                if name in taken or not name.isidentifier():
                    raise InputError(f"{where}save: {name!r} cannot be a variable's name.")
                if kind != "setup" and not file.uses(name):
                    raise InputError(f"{where}save: the message never sends {{{{ {name} }}}}.")
            _check(request, file._variables(kind), where, keyless)
        if not file.uses("message", "messages"):
            raise InputError(f"{path}: body: the request must use {{{{ message }}}}.")
        if file.tool and "returns" not in placeholders.variables(file.tool.model_dump()):
            raise InputError(f"{path}: tool.body: the request must use {{{{ returns }}}}.")
        return file

    @property
    def requests(self) -> dict[str, Request]:
        kinds = "setup", "thread", "tool", "memories", "settle", "cleanup"
        others = {kind: getattr(self, kind) for kind in kinds}
        own = Request(url=self.url, method=self.method, headers=self.headers)
        return {
            "message": own.model_copy(update={"body": self.body}),
            **{kind: each for kind, each in others.items() if isinstance(each, Request)},
        }

    @property
    def wait(self) -> float:
        """The fixed time that `settle` gives."""
        return self.settle if isinstance(self.settle, float | int) else 0

    def saves(self, kind: str) -> dict[str, str]:
        """The variables that the response to a request gives, with their paths."""
        request = self if kind == "message" else getattr(self, kind)
        return request.save if isinstance(request, SetUp | AgentFile) else {}

    def paths(self, kind: str) -> list[str]:
        """Those that are read in the response to a request."""
        match self.requests[kind]:
            case Listing(texts=path) | Status(until=str(path)):
                return [path]
        return _as_list(self.reply) if kind == "message" else [*self.saves(kind).values()]

    def uses(self, *names: str) -> bool:
        """Whether the request that sends a message has any of these variables."""
        return bool(placeholders.variables([self.url, self.headers, self.body]) & set(names))

    def headers_for(self, request: Request) -> dict[str, str]:
        """The file's own headers, which may hold a key, go to no other host than its `url`."""
        hosts = {urlsplit(placeholders.filled(r.url, {}))[:2] for r in (self, request)}
        shared = self.headers if len(hosts) == 1 else {}
        return {name.lower(): value for name, value in (shared | request.headers).items()}

    @property
    def sends_system(self) -> bool:
        before = [request.body for request in (self.setup, self.thread) if request]
        return self.uses("system", "messages") or "system" in placeholders.variables(before)

    @property
    def tells_threads_apart(self) -> bool:
        in_other_ways = self.thread or self.save or self.cookies == "thread"
        return bool(self.uses("thread", "messages") or in_other_ways)

    @property
    def settings(self) -> dict[str, Any]:
        """All that may change an answer, keys included. The message's request is at the top."""
        found: dict[str, Any] = {
            kind: request.model_dump(mode="json") | {"method": request.verb}
            for kind, request in self.requests.items()
        }
        found |= self.model_dump(include={"stream", "save"}, exclude_defaults=True)
        if self.cookies == "thread":  # under the name `cookies`, the word would be hidden as a key
            found["jar_per_thread"] = True
        return {**found.pop("message"), **found, "reply": self.reply}

    def _variables(self, kind: str) -> list[str]:
        """Those that a request can use."""
        savers = {"setup": (), "message": ("setup", "thread", "message")}.get(kind, ("setup",))
        saved = [name for saver in savers for name in self.saves(saver)]
        return [*_OF_A_TRIAL, *saved, *_OF_A_REQUEST.get(kind, ())]


def prefix(kind: str) -> str:
    """Of the keys that describe a request."""
    return f"{kind}." * (kind != "message")


def _check(request: Request, known: list[str], where: str, keyless: bool) -> None:
    one_line = [name for name in known if name not in ("message", "messages", "system", "returns")]
    allowed = {"url": [n for n in known if n != "messages"], "headers": one_line, "body": known}
    for key, names in allowed.items():
        placeholders.check_variables(getattr(request, key), names, where + key)
        if not keyless:
            placeholders.check_environment(getattr(request, key), where + key)
    for text in placeholders.templates(request.body):
        if "messages" in text.names and not text.lone_name:
            raise InputError(f"{where}body: {{{{ messages }}}} is a list, so it must stand alone.")
    for name, value in request.headers.items():
        text = placeholders.filled(value, {})
        if not (_HEADER_NAME.fullmatch(name) and text.isascii() and text.isprintable()):
            raise InputError(f"{where}headers: {name!r} holds a character that no header may hold.")
    address = placeholders.filled(request.url, {})
    is_fixed = is_address(address) and address.isprintable() and "{" not in urlsplit(address).netloc
    if not (is_fixed or (keyless and "${" in address)):
        raise InputError(
            f"{where}url: should be an address such as http://127.0.0.1:8000/chat, with any "
            "{{ variable }} after the host."
        )
