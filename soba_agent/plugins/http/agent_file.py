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
_OF_A_MESSAGE = ("message", "thread", "messages", "agent_name")
_OF_A_REQUEST = {"message": _OF_A_MESSAGE, "tool": ("tool", "returns")}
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


Text = Annotated[str, BeforeValidator(_as_text)]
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


class AgentFile(Request):
    """Its own request is the one that sends a message."""

    reply: Text  # a path
    setup: SetUp | None = None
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
        saved = [*file.setup.save] if file.setup else []
        for name in saved:
            if name in (*_OF_A_TRIAL, *_OF_A_MESSAGE) or not name.isidentifier():
                raise InputError(f"{path}: setup.save: {name!r} cannot be a variable's name.")
        for kind, request in file.requests.items():
            known = [*_OF_A_TRIAL, *saved * (kind != "setup"), *_OF_A_REQUEST.get(kind, ())]
            _check(request, known, f"{path}: " + f"{kind}." * (kind != "message"), keyless)
        if not file.uses("message", "messages"):
            raise InputError(f"{path}: body: the request must use {{{{ message }}}}.")
        if file.tool and "returns" not in placeholders.variables(file.tool.model_dump()):
            raise InputError(f"{path}: tool.body: the request must use {{{{ returns }}}}.")
        return file

    @property
    def requests(self) -> dict[str, Request]:
        kinds = "setup", "tool", "memories", "settle", "cleanup"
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

    def paths(self, kind: str) -> list[str]:
        """Those that are read in the response to a request."""
        match self.requests[kind]:
            case SetUp(save=saved):
                return [*saved.values()]
            case Listing(texts=path) | Status(until=str(path)):
                return [path]
        return [self.reply] * (kind == "message")

    def uses(self, *names: str) -> bool:
        """Whether the request that sends a message has any of these variables."""
        return bool(placeholders.variables([self.url, self.headers, self.body]) & set(names))

    def headers_for(self, request: Request) -> dict[str, str]:
        """The file's own headers, which may hold a key, go to no other host than its `url`."""
        hosts = {urlsplit(placeholders.filled(r.url, {}))[:2] for r in (self, request)}
        thread = {k for k, v in self.headers.items() if "thread" in placeholders.variables(v)}
        shared = {k: v for k, v in self.headers.items() if len(hosts) == 1 and k not in thread}
        return {name.lower(): value for name, value in (shared | request.headers).items()}

    @property
    def sends_system(self) -> bool:
        in_setup = self.setup and "system" in placeholders.variables(self.setup.body)
        return bool(self.uses("system", "messages") or in_setup)

    @property
    def settings(self) -> dict[str, Any]:
        """All that may change an answer, keys included. The message's request is at the top."""
        found = {
            kind: request.model_dump(mode="json") | {"method": request.verb}
            for kind, request in self.requests.items()
        }
        return found.pop("message") | found | {"reply": self.reply}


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
