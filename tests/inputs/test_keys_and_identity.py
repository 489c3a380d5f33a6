"""One rule for every setting: a key is hidden and may change, and nothing else may change."""

import base64
import html
import json
import sys
from urllib.parse import quote, quote_plus

import pytest
from helpers import echo_server
from helpers.agents import agent_server
from helpers.model_server import serve
from helpers.plugins import Notes
from helpers.runs import run
from helpers.served_runs import FAKE, soba

from soba_agent import InputError
from soba_agent.hashing import digest
from soba_agent.inputs.secrets import Redactor, public, withheld

pytestmark = pytest.mark.usefixtures("no_leak_check")


def basic(password):
    return base64.b64encode(f"me:{password}".encode()).decode()


def given(template, value, monkeypatch):
    """`@` stands for the value, and a variable's definition follows a `|`."""
    settings, _, variable = template.replace("@@", basic(value)).replace("@", value).partition("|")
    if variable:
        monkeypatch.setenv(*variable.split("=", 1))
    return json.loads(settings.replace("(at)", "@"))


def identity(settings):
    return public(settings), withheld(settings)


@pytest.mark.parametrize(
    "template",
    [
        '{"args": ["--api-key", "@"]}',
        '{"args": ["--token=@"]}',
        '{"args": ["-e", "KEY=@"]}',
        '{"args": ["--env=DB_PASSWORD=@"]}',
        '{"args": ["--header", "Authorization: Bearer @"]}',
        '{"args": ["-H", "Cookie: theme=dark; sid=@"]}',
        '{"args": ["-u", "me:@"]}',
        '{"args": ["--url=postgres://me:@(at)127.0.0.1/db"]}',
        '{"args": ["http://127.0.0.1/mcp?key=@"]}',
        '{"args": ["--config", "{\\"apiKey\\": \\"@\\"}"]}',
        '{"args": ["-c", "TOKEN=@ python server.py"]}',
        '{"args": ["sk-live-@"]}',
        '{"start": "server --secret @ --quiet"}',
        '{"dsn": "Server=a;Password=@;Database=b"}',
        '{"url": "http://127.0.0.1/{{ user }}?access_token=@"}',
        '{"env": {"PGPASSWORD": "@"}}',
        '{"auth": {"tenant": "a", "password": "@"}}',
        '{"headers": {"Authorization": "Basic @@"}}',
        '{"args": ["--api-key", "${V}"]}|V=@',
        '{"args": ["-H", "${V}"]}|V=Authorization: Bearer @',
        '{"url": "${V}/chat"}|V=http://127.0.0.1/v1?token=@',
        '{"url": "http://127.0.0.1/${MY_SECRET}/chat"}|MY_SECRET=@',
        '{"body": {"password": "${V}"}}|V=@',
        '{"body": {"who": "${API_KEY}"}}|API_KEY=@',
        '{"body": {"who": "${AGENT_KEY}"}}|AGENT_KEY=@',
        '{"headers": {"X-Agent-Token": "@"}}',
        '{"headers": {"X-Jar": "${V}"}}|V=sid=@',
        '{"headers": {"X-Login": "${V}"}}|V=Token @',
        '{"headers": {"Cookie": "${V}"}}|V=a=1; connect.sid=@; theme=dark',
    ],
)
def test_a_key_is_never_stored_is_hidden_and_may_change(template, monkeypatch):
    first = identity(settings := given(template, "hunter2", monkeypatch))
    assert "hunter2" not in json.dumps(first)
    echo = "sk-live-hunter2" if "sk-" in template else "hunter2"
    assert Redactor(settings).content(f"I got {echo}.") == "I got [hidden]."
    assert identity(given(template, "other99x", monkeypatch)) == first


@pytest.mark.parametrize(
    "template",
    [
        '{"default_headers": {"X-Model": "@"}}',
        '{"client_kwargs": {"headers": [["X-Tenant", "@"]]}}',
        '{"headers": {"Cookie": "sid=a1; variant=@"}}',
        '{"args": ["--header", "X-Model: @", "--token", "a1"]}',
        '{"args": ["--no-auth", "@.py"]}',
        '{"args": ["--sort-key", "@"]}',
        '{"args": ["-c", "TOKEN=a1 python @.py"]}',
        '{"url": "http://127.0.0.1/?deployment=@-2024-07-18-sweden-central"}',
        '{"dsn": "Password=a1;Database=@"}',
        '{"auth": {"tenant": "@", "password": "a1"}}',
        '{"body": {"session_token": "{{ @ }}"}}',
        '{"prompt": "Keep this secret: @"}',
        '{"headers": {"X-Model": "${M}"}}|M=@',
        '{"env": {"TENANT": "${T}"}}|T=@',
        '{"args": ["--index=${T}"]}|T=@',
        '{"body": {"by": "${SORT_KEY}"}}|SORT_KEY=@',
        '{"url": "${V}"}|V=http://me:a1(at)127.0.0.1/@',
    ],
)
def test_anything_else_is_part_of_the_identity_and_stays_in_a_reply(template, monkeypatch):
    first = identity(settings := given(template, "engineering", monkeypatch))
    assert Redactor(settings).content("It is engineering.") == "It is engineering."
    assert identity(given(template, "marketing", monkeypatch)) != first


@pytest.mark.parametrize("name", ["X-Agent-Id", "X-Partition-Key", "X-Model"])
def test_a_random_value_is_no_key_by_that_alone(name):
    first, second = ({"headers": {name: digest(n, length=32)}} for n in range(2))
    assert identity(first) != identity(second)


def test_what_may_be_a_weak_password_leaves_no_quick_digest():
    settings = {"vault_key": "hunter2", "args": ["-p", "hunter2"], "headers": {"X-A": "hunter2"}}
    stored = json.dumps(identity(settings))
    quick = digest("hunter2"), digest("vault_key", "hunter2")
    assert not [part for part in ("hunter2", *(each[:6] for each in quick)) if part in stored]


@pytest.mark.parametrize(
    "spelt",
    [
        lambda key: json.dumps(key)[1:-1].replace("/", "\\/"),
        lambda key: json.dumps(json.dumps(key))[3:-3],
        lambda key: quote(key),
        lambda key: quote_plus(key).replace("%2F", "%2f"),
        lambda key: quote(quote(key, safe="")),
        html.escape,
    ],
)
def test_a_key_is_hidden_in_any_spelling(spelt):
    key = 'pä/ss+"w&rd 7'
    assert Redactor({"api_key": key}).content(f"<{spelt(key)}>") == "<[hidden]>"


@pytest.mark.parametrize("key", ["none", "EMPTY", "test", "ollama", "x", "yes", "4150", "secret"])
def test_a_placeholder_key_changes_no_reply(key):
    said = f"The test says {key}: none of the {key}s is EMPTY."
    assert Redactor({"api_key": key}).content(said) == said


def test_a_key_that_is_a_word_is_hidden_in_errors_and_where_it_is_called_a_key():
    redact = Redactor({"api_key": "tiger"})
    assert redact("No such user tiger") == "No such user [hidden]"
    assert redact.content('A tiger. {"password": "tiger"}') == 'A tiger. {"password": "[hidden]"}'


@pytest.mark.parametrize("variable", ["TENANT", "AGENT_API_KEY"])
def test_a_variable_that_equals_a_facts_value_changes_no_score(variable, tmp_path, monkeypatch):
    monkeypatch.setenv(variable, value := "Northwind-B12-east")
    facts = [{"entity": "Kite", "attribute": "site", "old_value": "Oslo", "new_value": value}]
    with agent_server() as server:
        agent = server.file(tmp_path, "memories", headers={"X-Who": f"${{{variable}}}"})
        done = run(agent=agent, facts=facts, size=1, protocol="memory")
    assert {result.outcome for result in done.results} == {"revised"}
    assert "[hidden]" not in (done.path / "traces.jsonl").read_text()


def test_another_model_in_a_header_does_not_resume_the_run(tmp_path, monkeypatch):
    with agent_server() as server:

        def again(model, key):
            monkeypatch.setenv("M", model)
            monkeypatch.setenv("S", f"sid={key}; theme=dark")
            agent = server.file(tmp_path, headers={"X-Model": "${M}", "Cookie": "${S}"})
            return run(agent=agent, size=1, protocol="dialogue", out=tmp_path / "run")

        assert again("small", "abc123").ran == again("small", "def456").reused == 4
        with pytest.raises(InputError, match=r"headers\.X-Model\[M\]: has changed"):
            again("large", "def456")


def make_notes(context):
    return Notes()


def test_nor_does_another_value_of_a_variable_in_a_stores_options(tmp_path, monkeypatch):
    def again(index, key):
        monkeypatch.setenv("INDEX", index)
        store = {"backend": make_notes, "options": {"args": ["${INDEX}", "--api-key", key]}}
        return run(model="sim:ideal", store=store, size=1, protocol="memory", out=tmp_path)

    assert again("flat", "abc123").ran == again("flat", "def456").reused == 4
    with pytest.raises(InputError, match=r"store_options\.args\.0\[INDEX\]: has changed"):
        again("graph", "def456")


KEYS = {name: f"{name}7/{name[::-1]}" for name in ("bod", "sid", "tok", "pwd", "own", "arg", "flg")}
KEYS |= {name: f"{name}7q{name[::-1]}" for name in ("env", "hdr", "url", "mod", "var")}


def echo_of(*sent):
    plain = " ".join(map(str, sent))
    parts = [key for key in KEYS.values() if key in plain or basic(key) in plain]
    return f"{plain} {quote(plain, safe='')} " + json.dumps(parts).replace("/", "\\/")


def assert_no_key(folder, done):
    files = [path for path in folder.rglob("*") if path.is_file()]
    everything = "\n".join([done.out, done.err, *(path.read_text() for path in files)])
    pieces = [f"{name}7" for name in KEYS] + [key[-4:] + " " for key in KEYS.values()]
    assert not [piece for piece in (*pieces, basic(KEYS["pwd"])) if piece in everything]
    assert "[hidden]" in everything


@pytest.mark.slow
def test_no_key_that_a_service_repeats_reaches_a_file_or_the_terminal(tmp_path, monkeypatch):
    monkeypatch.setenv("LOGIN", KEYS["bod"])
    monkeypatch.setenv("JAR", f"theme=dark; sid={KEYS['sid']}")
    monkeypatch.setenv("WHOLE", f"Token {KEYS['tok']}")
    monkeypatch.setenv("PLAIN", KEYS["var"])

    told = {}

    def agent(request):
        said, user = echo_of(request.headers, request.body), request.path.split("/")[2]
        if request.method == "PUT":
            return 200, {"jwt": KEYS["own"]}
        if request.method == "GET":
            return 200, {"results": [{"memory": said}, {"memory": told.get(user, "")}]}
        told.setdefault(user, request.body["text"])
        fails = "your own finding." in request.body["text"]
        return (400, {"detail": said}) if fails else (200, {"output": {"text": said}})

    with (
        agent_server(trouble=agent) as service,
        serve(script=lambda r: echo_of(r.headers)) as model,
    ):
        user = f"{service.root}/users/{{{{ user }}}}"
        file = service.file(
            tmp_path,
            headers={
                "Cookie": "${JAR}",
                "X-Login": "${WHOLE}",
                "Authorization": f"Basic {basic(KEYS['pwd'])}",
            },
            body={"text": "{{ message }}", "who": "${LOGIN}", "as": "{{ jwt }}"},
            setup={"url": user, "method": "PUT", "save": {"jwt": "jwt"}},
            memories={"url": f"{user}/memories", "texts": "results.*.memory"},
        )
        options = {
            "command": sys.executable,
            "args": [
                *(echo_server.__file__, "--api-key", KEYS["arg"], f"--token={KEYS['flg']}"),
                *("-e", f"KEY={KEYS['env']}", "--header", f"Authorization: Bearer {KEYS['hdr']}"),
                f"http://me:{KEYS['url']}@127.0.0.1/mcp",
            ],
            "env": {"VAULT": "${PLAIN}"},
            "write": {"tool": "add", "arguments": {"text": "{{ text }}"}},
            "recall": {"tool": "echo"},
        }
        served = {"model": "openai:m", "base_url": model.url}
        served["model_options"] = {"api_key": KEYS["mod"]}
        store = {**FAKE, "backend": "mcp", "options": options}
        variants = {"agent": {"agent": str(file)}, "store": {**served, "store": store}}
        study = {"variants": variants, "size": 1, "protocol": "memory"}
        done = soba(study, "--out", tmp_path / "run")
    assert "Trials: 8 run" in done.err and (tmp_path / "run/report.html").is_file()
    assert any("--api-key" in text for request in model.requests for text in request.texts)
    assert_no_key(tmp_path / "run", done)


@pytest.mark.slow
def test_nor_does_one_that_an_mcp_server_prints_as_it_fails(tmp_path):
    key = KEYS["arg"] * 20  # the message keeps the end of the output, and would cut a copy in two
    code = "import sys; print(sys.argv[2], flush=True); sys.exit(f'{sys.argv[2]} ' * 9)"
    options = {
        "command": sys.executable,
        "args": ["-c", code, "--api-key", key],
        "write": {"tool": "add", "arguments": {"text": "{{ text }}"}},
        "recall": {"tool": "echo"},
    }
    study = {"model": "sim:ideal", "size": 1, "store": {"backend": "mcp", "options": options}}
    done = soba(study, "--out", tmp_path / "run")
    assert "did not start" in done.err
    assert_no_key(tmp_path, done)
