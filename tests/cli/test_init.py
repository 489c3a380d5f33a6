import json
import re
import shlex

import pytest
from helpers.runs import lines, soba
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.load import dumpd
from langchain_core.messages import convert_to_messages, messages_to_dict

from soba_agent.errors import InputError
from soba_agent.inputs import bundled
from soba_agent.inputs.template import MAX_CHARACTERS
from soba_agent.plugins.http.agent_file import AgentFile
from soba_agent.scenarios.chat_log import scenario_from_log
from soba_agent.scenarios.files import read_scenarios
from soba_agent.scenarios.format import MAX_STEPS
from soba_agent.studies.plan import plan_study


def user(content, **more):
    return {"role": "user", "content": content, **more}


def assistant(content):
    return {"role": "assistant", "content": content}


def calling(*names, arguments='{"id": 7}'):
    calls = [
        {"id": name, "type": "function", "function": {"name": name, "arguments": arguments}}
        for name in names
    ]
    return {"role": "assistant", "tool_calls": calls}


def result(name, content):
    return {"role": "tool", "tool_call_id": name, "content": content}


def as_lines(items):
    return "".join(json.dumps(each) + "\n" for each in items)


LOG = [
    {"role": "developer", "content": "Be brief."},
    user("I am on the Pro plan.", name="Ana"),
    calling("account") | {"content": None},
    result("account", '{"plan": "Pro"}'),
    assistant("Noted:\n\n- Pro"),
    user([{"type": "text", "text": "I have upgraded to Pro Plus."}]),
    assistant("Good."),
]
STEPS = [
    ("Ana", "I am on the Pro plan.", ("account", '{"plan": "Pro"}'), "Noted:\n\n- Pro"),
    (None, "I have upgraded to Pro Plus.", None, "Good."),
]
LANGCHAIN = convert_to_messages(LOG)


def converted(folder, log, keep_replies=True):
    (path := folder / "chat.json").write_text(log if isinstance(log, str) else json.dumps(log))
    return scenario_from_log(path, keep_replies)


def with_question(text):
    return re.sub(r"(?m)^  # (?=- - ask|    expect|    wrong)", "  ", text)


def trial_of(folder, text):
    (path := folder / "chat.yaml").write_text(with_question(text), "utf-8")
    (trial,) = plan_study(str(path), {}).variants[0].quartets[0]
    return trial


def told(trial):
    steps = trial.steps[:-1]
    return [
        (s.speaker, s.message, s.tool and (s.tool.name, s.tool.returns), s.reply) for s in steps
    ]


def verdicts(folder, *arguments):
    done = soba(*arguments, "--json", cwd=folder)
    assert done.returncode == 0, done.stderr
    return {
        each["verdict"] for each in json.loads(done.stdout)["variants"][0]["protocols"].values()
    }


def test_the_printed_command_passes_and_so_do_the_commented_parts(tmp_path):
    done = soba("init", "my tests", cwd=tmp_path)
    first, second = (shlex.split(each) for each in re.findall(r"(?m)^  soba (.*)", done.stdout))
    assert second == ["run", "my tests/scenario.yaml", "--agent", "my tests/agent.yaml"]
    assert verdicts(tmp_path, *first) == {"pass"}
    path = tmp_path / "my tests/scenario.yaml"
    head, mark, rest = path.read_text().partition("each line below.\n")
    path.write_text(head + mark + re.sub(r"(?m)^# ", "", rest))
    (script,) = read_scenarios([path])
    assert (len(script.arms), script.phrasings, [*script.pools]) == (2, 2, ["city"])
    assert verdicts(tmp_path, *first, "--fresh") == {"pass"}


def test_the_agent_file_is_valid_with_and_without_its_optional_parts(tmp_path):
    soba("init", cwd=tmp_path)
    path = tmp_path / "agent.yaml"
    assert AgentFile.read(path, keyless=False).url == "http://127.0.0.1:8000/chat"
    head, mark, rest = path.read_text().partition("its lines.\n")
    path.write_text(head + mark + re.sub(r"(?m)^# ", "", rest))
    file = AgentFile.read(path, keyless=True)
    assert file.tool and file.headers and file.wait == 2


def test_no_file_is_overwritten(tmp_path):
    (tmp_path / "scenario.yaml").write_text("mine")
    done = soba("init", cwd=tmp_path)
    assert done.returncode == 2 and "scenario.yaml already exists" in done.stderr
    assert [path.name for path in tmp_path.iterdir()] == ["scenario.yaml"]
    (tmp_path / "scenario.yaml").rename(tmp_path / "agent.yaml")
    done = soba("init", cwd=tmp_path)
    assert done.returncode == 0 and "Kept agent.yaml" in done.stderr
    assert (tmp_path / "agent.yaml").read_text() == "mine"


def test_the_everyday_suite_is_copied_with_a_schema_that_resolves(tmp_path):
    assert soba("init", tmp_path, "--from", "everyday").returncode == 0
    copies, originals = read_scenarios([tmp_path]), read_scenarios([bundled.EVERYDAY])
    assert [each.keys for each in copies] == [each.keys for each in originals]
    for path in tmp_path.glob("[0-9]*.yaml"):
        assert (tmp_path / re.match(r".*\$schema=(.*)", path.read_text())[1]).is_file()


def test_a_log_asks_nothing_until_its_question_is_written(tmp_path):
    (tmp_path / "chat.json").write_text(json.dumps(LOG))
    assert soba("init", "--from", "chat.json", cwd=tmp_path).returncode == 0
    assert soba("init", "--from", "chat.json", cwd=tmp_path).returncode == 2
    run = "run", "chat.yaml", "--model", "sim:ideal"
    done = soba(*run, cwd=tmp_path)
    assert done.returncode == 2 and "asks nothing" in done.stderr
    trial = trial_of(tmp_path, (tmp_path / "chat.yaml").read_text())
    assert told(trial) == [(*step[:3], None) for step in STEPS]
    assert verdicts(tmp_path, *run) == {"pass"}


def test_replies_are_kept_on_request_and_a_log_may_be_named_agent(tmp_path):
    (tmp_path / "agent.json").write_text(json.dumps(LOG))
    assert "needs a chat log" in soba("init", "--keep-replies", cwd=tmp_path).stderr
    done = soba("init", "--from", "agent.json", "--keep-replies", cwd=tmp_path)
    assert "--agent" not in done.stdout
    path = tmp_path / "agent-log.yaml"
    path.write_text(with_question(path.read_text()))
    (trial,) = lines(soba("trials", path, "--json").stdout)
    assert json.dumps(STEPS[0][3]) in json.dumps(trial)


@pytest.mark.parametrize(
    "messages",
    [
        LOG,
        messages_to_dict(LANGCHAIN),
        dumpd(LANGCHAIN),
        [each.model_dump() for each in LANGCHAIN],
    ],
    ids=["openai", "messages_to_dict", "dumpd", "model_dump"],
)
def test_every_form_of_log_gives_the_same_trial(tmp_path, messages):
    one = {"model": "any", "messages": messages}
    for log in (messages, one, as_lines(messages)):
        trial = trial_of(tmp_path, converted(tmp_path, log))
        assert (trial.system, told(trial)) == ("Be brief.", STEPS)
    for log in ([messages] * 2, [one] * 2, as_lines([one] * 2), as_lines([messages] * 2)):
        trial = trial_of(tmp_path, converted(tmp_path, log))
        assert (trial.system, told(trial)) == ("Be brief.", STEPS * 2)
        assert [step.conversation for step in trial.steps] == [0, 0, 1, 1, 2]


PIECES = [*"\n\n \t\r\0\x1b\x7f\x85\xa0\u2028\ufeff\"'\\#:-|é😀{}", "no", "007", "{{ x }}", "---"]
TEXTS = st.lists(st.sampled_from([*PIECES, "{{ '{{' }}"]), max_size=8).map("".join)


@given(TEXTS.filter(str.strip))
@settings(deadline=None, max_examples=150)
def test_any_text_survives_also_as_an_uncommented_reply(tmp_path_factory, text):
    folder = tmp_path_factory.mktemp("log")
    turn = [user(text, name=text), calling("t"), result("t", text), assistant(text)]
    log = [{"role": "system", "content": text}, *turn, *turn]
    uncommented = re.sub(r"(?m)^      # ", " " * 6, off := converted(folder, log, False))
    assert uncommented == converted(folder, log, True)
    for file, reply in ((off, None), (uncommented, text)):
        trial = trial_of(folder, file)
        assert (trial.system, told(trial)) == (text, [(text, text, ("t", text), reply)] * 2)


def test_what_a_step_cannot_hold_is_joined_or_named_in_a_comment(tmp_path):
    image = {"type": "image_url", "image_url": {"url": "data:image/png;base64,AAAA"}}
    log = [assistant("Hello!\nAsk away."), user([image]), assistant("One moment.")]
    log += [calling("crm.find", "bill"), result("crm.find", "A"), result("bill", "B")]
    text = converted(tmp_path, [*log, assistant("Done.")])
    tool = "crm_find", "crm.find: A\n\nbill: B"
    assert told(trial_of(tmp_path, text)) == [(None, "(no text)", tool, "One moment.\n\nDone.")]
    assert all(each in text for each in ("Ask away.", "'image_url'", "'bill' with {'id': 7}"))
    assert "AAAA" not in text


@pytest.mark.parametrize(
    "said, key",
    [
        ("My key is {}.", "sk-proj-" + "a1B2" * 6),
        ("use `{}` for GitHub", "ghp_" + "x9Yz" * 9),
        ("model: {}", "sk-" + "a1B2" * 6),
        ("see ./{}/x", "AKIA" + "Q7ZP" * 4),
        ("Authorization: Bearer {}", "abc123xyz"),
        ('{{"password": "{}"}}', "hunter2!x"),
        ("postgres://ana:{}@db/main", "s3cretpw"),
        ("it is {}", "from-the-environment"),
    ],
)
def test_keys_are_not_copied(tmp_path, monkeypatch, said, key):
    monkeypatch.setenv("SHOP_API_KEY", "from-the-environment")
    words = said.format(key)
    log = [user(words), calling("t", arguments=json.dumps({"q": words})), result("t", words)]
    text = converted(tmp_path, [*log, assistant(words)], keep_replies=False)
    assert key not in text
    assert trial_of(tmp_path, text).steps[0].message == said.format("[hidden]")


def test_ids_and_talk_about_keys_are_kept(tmp_path):
    words = (
        "Order A1B2C3D4, user 9b1deb4d-3b7d-4bad-9bdd-2b0d7b3dcb6d.\nMy password: I forgot it.\n"
        "The key: C major. See https://example.com/blog/top-10-tips-for-2026-and-beyond?page=2\n"
        "The secret: add 2tbsp of salt. Task-management-for-everyone, ${HOME}."
    )
    assert trial_of(tmp_path, converted(tmp_path, [user(words)])).steps[0].message == words


@pytest.mark.parametrize(
    "log, error",
    [
        ("", ": holds no message from a user"),
        ([assistant("Hi")], ": holds no message from a user"),
        (as_lines([user("a")]) + '{"role": }', ", line 2, column 10: not valid JSON"),
        ("[" * 100_000, ": nested too deeply"),
        ({"history": [user("a")]}, ", message 1: not an OpenAI"),
        ([user("a"), "b"], ", message 2: not an OpenAI"),
        ([{"role": "user", "text": "a"}], ", message 1: not an OpenAI"),
        ([[user("a")], [{"role": "bot", "content": "b"}]], ", conversation 2, message 1: not an"),
        ([{"lc": 1, "type": "constructor", "id": ["os", "system"], "kwargs": {"a": 1}}], ", mess"),
        ([user("a"), calling("t", arguments="{")], ", message 2: the `arguments`"),
        ([user("a" * (MAX_CHARACTERS + 1))], ", message 1: longer than the limit"),
        ([user("a")] * MAX_STEPS, ": has 2,000 user messages"),
        ([user("word " * 19_000)] * 22, ": conversations: is over the limit"),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_bad_log_is_refused_with_the_place_and_the_cause(tmp_path, log, error):
    with pytest.raises(InputError, match=re.escape(f"chat.json{error}")):
        converted(tmp_path, log)
