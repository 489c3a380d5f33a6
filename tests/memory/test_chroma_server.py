import base64
import socket
import subprocess
import sys
import threading
import time
from http.client import HTTPConnection
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import chromadb
import pytest
from chromadb.config import Settings
from helpers.runs import figures, run

from soba_agent.errors import InputError
from soba_agent.memory.chroma.options import ChromaOptions

pytestmark = pytest.mark.slow

RANKED = {"model": "sim:ideal", "protocol": "memory", "size": 1}
PASSWORD = "made-up/pass@word"


def free_port():
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        return probe.getsockname()[1]


@pytest.fixture(scope="module")
def server(tmp_path_factory):
    tmp_path = tmp_path_factory.mktemp("chroma")
    port = free_port()
    command = [Path(sys.executable).with_name("chroma"), "run", "--path", tmp_path / "served"]
    process = subprocess.Popen(
        [*command, "--host", "127.0.0.1", "--port", str(port)],
        stdout=subprocess.DEVNULL,
        cwd=tmp_path,
    )
    try:
        for _ in range(600):
            with socket.socket() as probe:
                if probe.connect_ex(("127.0.0.1", port)) == 0:
                    break
            time.sleep(0.1)
        yield port
    finally:
        process.kill()
        process.wait()


def test_a_chroma_server_gives_the_same_results_and_is_left_clean(server):
    settings = {"model": "sim:biased?gap=0.5", "protocol": "memory", "size": 3}
    served = run(**settings, store={"options": {"url": f"http://127.0.0.1:{server}"}})
    assert served.results == run(**settings).results
    assert figures(served, "memory").counts.completed == 12
    client = chromadb.HttpClient("127.0.0.1", server, settings=Settings(anonymized_telemetry=False))
    assert client.count_collections() == 0


def test_a_chroma_server_that_is_not_there_is_reported_before_any_call():
    store = {"options": {"url": f"http://127.0.0.1:{free_port()}"}}
    with pytest.raises(InputError, match="cannot open Chroma at http://127"):
        run(model="sim:ideal", size=1, store=store)


@pytest.fixture
def gateway(server):
    """Serves Chroma under /team/chroma, to those who log in. `failing` is a number of searches."""

    class Handler(BaseHTTPRequestHandler):
        def forward(self):
            body = self.rfile.read(int(self.headers.get("content-length", 0)))
            gateway.headers.append(self.headers)
            login = base64.b64encode(f"ana:{PASSWORD}".encode()).decode()
            if self.headers["authorization"] != f"Basic {login}":
                status, reply = 401, f"Refused: {self.headers['authorization']}".encode()
            elif not self.path.startswith("/team/chroma/"):
                status, reply = 404, b"No such path."
            elif self.path.endswith("/query") and gateway.failing:
                gateway.failing -= 1
                status, reply = 502, b"Bad gateway."
            else:
                chroma = HTTPConnection("127.0.0.1", server)
                path = self.path.removeprefix("/team/chroma")
                chroma.request(self.command, path, body, {"content-type": "application/json"})
                status, reply = (response := chroma.getresponse()).status, response.read()
            self.send_response(status)
            self.end_headers()
            self.wfile.write(reply)

        do_GET = do_POST = do_DELETE = forward

        def log_message(self, *_):
            pass

    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as gateway:
        gateway.headers, gateway.failing = [], 0
        gateway.url = (
            f"http://ana:made-up%2Fpass%40word@127.0.0.1:{gateway.server_port}/team/chroma"
        )
        threading.Thread(target=gateway.serve_forever, args=[0.01], daemon=True).start()
        yield gateway
        gateway.shutdown()


def on(url, **options):
    return {"k": 1, "embedder": "lexical", "options": {"url": url, **options}}


def test_path_login_headers_tenant_and_database_are_honoured(server, gateway, tmp_path):
    where = {"chroma_server_host": "127.0.0.1", "chroma_server_http_port": server}
    api = "chromadb.api.fastapi.FastAPI"
    admin = chromadb.AdminClient(Settings(chroma_api_impl=api, anonymized_telemetry=False, **where))
    admin.create_tenant("lab")
    admin.create_database("notes", "lab")
    headers = {"x-chroma-token": "made-up-token"}
    store = on(f"{gateway.url}?tenant=lab", database="notes", headers=headers, keep=True)
    done = run(**RANKED, store=store, out=tmp_path)
    assert figures(done, "memory").counts.completed == 4
    assert {each["x-chroma-token"] for each in gateway.headers} == {"made-up-token"}
    settings = Settings(anonymized_telemetry=False)
    client = chromadb.HttpClient("127.0.0.1", server, False, None, settings, "lab", "notes")
    assert client.count_collections() == 1
    assert not [file for file in tmp_path.iterdir() if b"made-up" in file.read_bytes()]


def test_a_refused_login_is_reported_without_the_password(gateway):
    with pytest.raises(InputError, match=r"(?s)at http://127.*/team/chroma.*Basic \[hidden\]"):
        run(**RANKED, store=on(gateway.url.replace("word", "words")))


def test_a_passing_fault_is_tried_again_and_a_lasting_one_stops_the_run(gateway):
    gateway.failing = 1
    assert figures(run(**RANKED, store=on(gateway.url)), "memory").counts.completed == 4
    gateway.failing = 1000
    done = run(**RANKED, store=on(gateway.url))
    assert done.stopped.startswith("Chroma failed at http://127.0.0.1") and not done.results


@pytest.mark.parametrize(
    ("url", "host"),
    [
        ("http://chroma.test", "http://chroma.test:8000"),
        ("https://chroma.test/", "https://chroma.test"),
        ("http://[::1]:9/a/api/v2/", "http://[::1]:9/a"),
    ],
)
def test_the_address_that_a_url_stands_for(url, host):
    assert ChromaOptions(url=url).server() == {"host": host, "headers": {}}
