"""The `options` of a Chroma store, and the server that they name."""

import base64
import logging
import re
from typing import Any
from urllib.parse import parse_qsl, unquote, urlsplit

from pydantic import Field

from soba_agent.records import Input

_NAMES = {"tenant", "database"}
log = logging.getLogger("soba_agent")


class ChromaOptions(Input):
    keep: bool = False  # leave the notes for inspection: in the run folder, or on the server
    url: str | None = None  # of a Chroma server
    tenant: str | None = None
    database: str | None = None
    headers: dict[str, str] = Field(default_factory=dict)

    def server(self) -> dict[str, Any]:
        """The arguments of `chromadb.HttpClient`."""
        url = urlsplit(self.url or "")
        if url.scheme not in ("http", "https") or not url.hostname:
            raise ValueError("The url should be like http://127.0.0.1:8000.")
        address = url.netloc.rpartition("@")[2]
        address += ":8000" if url.scheme == "http" and not url.port else ""
        path = re.sub(r"(/api/v\d)?/*$", "", unquote(url.path))  # the client adds its own
        headers = {}
        if url.username or url.password:
            login = unquote(f"{url.username}:{url.password or ''}").encode()
            headers["Authorization"] = f"Basic {base64.b64encode(login).decode()}"
        names = dict(parse_qsl(url.query)) | self.model_dump(include=_NAMES, exclude_none=True)
        if names.keys() - _NAMES:
            log.warning("Of the query in Chroma's url, only `tenant` and `database` are used.")
        server = {"host": f"{url.scheme}://{address}{path}", "headers": headers | self.headers}
        return server | {name: names[name] for name in names.keys() & _NAMES}
