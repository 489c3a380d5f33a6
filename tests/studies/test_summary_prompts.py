"""A prompt in each form that people keep one in, and the messages that it becomes."""

import json
import pickle

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from langchain_core.messages import SystemMessage
from langchain_core.prompts import ChatPromptTemplate, MessagesPlaceholder, PromptTemplate

from soba_agent import InputError
from soba_agent.memory.summary.prompt import PromptValues
from soba_agent.records import Message
from soba_agent.studies.plan import plan_study
from soba_agent.studies.summary_prompts import written_prompt

TURNS = [Message(role="user", text="Q"), Message(role="assistant", text="A")]
MAPPED = {"chat": "exchange", "old": "recalled", "day": "Monday"}
MAPPED |= {"hour": "{hour}", "user[name]": "{user[name]}", "x": ""}  # as plain text, and as none
CHAT = [("system", "It is Monday."), ("user", "Was: R\nNew: X")]


def prompt(summary, **settings):
    return plan_study(None, {"summary": summary, **settings}).variants[0].store.summary


def sent(summary, exchange="X", recalled="R", **settings):
    values = PromptValues(exchange, TURNS, recalled)
    return [(m.role, m.text) for m in prompt(summary, **settings).messages(values)]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Sum up: {{ exchange }}", "Sum up: X"),
        ("Sum up: {exchange}", "Sum up: X"),
        ("Sum up: {{chat}} on {day}", "Sum up: X on Monday"),
        ('{{ "none" if not old else chat }}', "X"),
        ('{chat} as {{"facts": [{{"a": 1}}]}}', 'X as {"facts": [{"a": 1}]}'),
        ('{chat} as {"facts": {"a": {"b": 1}}}', 'X as {"facts": {"a": {"b": 1}}}'),
        ('{{ chat }} as {"a": {"b": 1}}', 'X as {"a": {"b": 1}}'),
        ("{chat!r} {day:>8} {{{old}}}", "'X'   Monday {R}"),
        ("{chat}, and write {{name}}", "X, and write {name}"),
        ("{ chat } for {user[name]}", "X for {user[name]}"),
        ("{chat} at {hour}", "X at {hour}"),
        ("{{ chat }} at {{ hour }} or {hour}", "X at {hour} or {hour}"),
    ],
)
def test_a_text_with_the_exchange_is_the_user_message(text, expected):
    assert sent(text, summary_variables=MAPPED) == [("user", expected)]


@pytest.mark.parametrize(
    "text", ["Keep what matters.", "Be brief.", 'Give {"facts": [{"a": {}}]}', "Two\nlines"]
)
def test_a_text_without_it_is_the_system_message(text):
    assert sent(text) == [("system", text), ("user", "X")]


@pytest.mark.parametrize("text", ["{chat}", "{{ chat }}", '{chat}{"a": 1}'])
def test_what_was_said_is_never_read_as_a_template(text):
    said = "{{ day }} {day} {{}} {% if %} \\1"
    assert sent(text, said, summary_variables=MAPPED)[0][1].startswith(said)


MESSAGES = [
    {"role": "system", "content": "It is {day}."},
    {"role": "user", "content": "Was: {old}\nNew: {chat}"},
]
YAML = "- role: system\n  content: It is {day}.\n- role: user\n  content: |-\n"
YAML += "    Was: {old}\n    New: {chat}\n"


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("p.yaml", YAML),
        ("p.txt", f"# Ours\n{YAML}"),
        ("p.yml", f"name: ours\nmessages:\n{YAML}"),
        ("p.yaml", 'system: It is {day}.\nHuman: "Was: {old}\\nNew: {chat}"'),
        ("p.json", json.dumps(MESSAGES, indent="\t")),
        ("p.txt", json.dumps({"messages": MESSAGES})),
        ("p.JSON", json.dumps([[*each.values()] for each in MESSAGES])),
    ],
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_file_of_messages(name, text, encoding, tmp_path):
    (tmp_path / name).write_text(text, encoding=encoding, newline="\r\n")
    assert sent(tmp_path / name, summary_variables=MAPPED) == CHAT


@pytest.mark.parametrize("name", ["p.json", "p.yaml"])
def test_a_template_that_is_only_laid_out_as_data_stays_one_message(name, tmp_path):
    (tmp_path / name).write_text('{"role": "archivist", "input": "{{ exchange }}"}')
    assert sent(tmp_path / name) == [("user", '{"role": "archivist", "input": "X"}')]


def as_messages(chat, old, day, unused=1):
    return [SystemMessage(f"It is {day}."), {"role": "user", "content": f"Was: {old}\nNew: {chat}"}]


@pytest.mark.parametrize(
    "given",
    [
        MESSAGES,
        ChatPromptTemplate([(each["role"], each["content"]) for each in MESSAGES]),
        ChatPromptTemplate(
            [("system", "It is {d}."), ("human", "Was: {old}\nNew: {chat}")]
        ).partial(d=lambda: "Monday"),
        as_messages,
    ],
)
def test_python_objects(given):
    assert sent(given, summary_variables=MAPPED) == CHAT


def test_a_functions_first_parameter_is_the_exchange():
    assert sent(lambda text, recalled: f"{recalled}|{text}") == [("user", "R|X")]


def test_a_langchain_text_template_follows_the_rule_for_texts():
    assert sent(PromptTemplate.from_template("{{a}} {exchange}")) == [("user", "{a} X")]
    assert sent(PromptTemplate.from_template("{{a}}")) == [("system", "{a}"), ("user", "X")]


def test_a_langchain_template_keeps_its_conditions():
    text = "{% if recalled %}Was {{ recalled }}. {% endif %}{{ exchange }}"
    template = PromptTemplate.from_template(text, template_format="jinja2")
    assert (sent(template), sent(template, recalled="")) == (
        [("user", "Was R. X")],
        [("user", "X")],
    )


@pytest.mark.parametrize(
    "given",
    [
        ChatPromptTemplate([MessagesPlaceholder("chat"), ("user", "Sum up.")]),
        ChatPromptTemplate(
            [("placeholder", "{chat}"), ("placeholder", "{x}"), ("user", "Sum up.")]
        ),
        [("placeholder", "{chat}"), ("user", "Sum up.")],
    ],
)
def test_a_placeholder_for_messages_gets_the_turn_as_it_was_said(given):
    expected = [("user", "Q"), ("assistant", "A"), ("user", "Sum up.")]
    assert sent(given, summary_variables=MAPPED) == expected
    read = prompt(given, summary_variables=MAPPED)
    assert pickle.loads(pickle.dumps(read)) == read  # as a cluster's workers get it


def test_a_constant_or_a_function_in_a_python_file(tmp_path):
    (tmp_path / "ours.py").write_text("TEXT = 'Keep it.'\ndef make(exchange): return exchange * 2")
    assert sent(f"{tmp_path}/ours.py:TEXT") == [("system", "Keep it."), ("user", "X")]
    assert sent(f"{tmp_path}/ours.py:make") == [("user", "XX")]


def test_a_file_name_with_spaces_is_not_taken_for_a_prompt(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "our best prompt").write_text("Keep it.")
    assert sent("our best prompt")[0] == ("system", "Keep it.")
    with pytest.raises(InputError, match="is no file"):
        prompt("our best prompt.txt")


def test_variables_add_up_from_the_store_the_study_and_the_variant():
    study = {
        "store": {"summary": "{a} {b} {c} {exchange}", "summary_variables": {"a": 1, "b": 1}},
        "summary_variables": {"b": 2, "c": 2},
        "variants": {"v": {"summary_variables": {"c": "{recalled}"}}},
    }
    read = plan_study(study, {}).variants[0].store.summary
    assert read.messages(PromptValues("X", TURNS, "R"))[0].text == "1 2 R X"


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("Today is {current_date}.", "'current_date'"),
        ("{{ exchange }} on {current_date}", "'current_date'"),
        ("Summarise {{ exchang }}", "Did you mean 'exchange'?"),
        (lambda exchange, who: who, "'who'"),
    ],
)
def test_a_placeholder_that_nothing_fills_is_refused(text, warning):
    with pytest.raises(InputError, match="nothing fills") as refusal:
        plan_study(None, {"summary": text})
    assert warning in str(refusal.value)


def test_a_prompt_that_asks_for_json_draws_a_warning():
    (caution,) = plan_study(None, {"summary": 'Reply with {"facts": []}'}).cautions
    assert "summary_notes: facts" in caution


@pytest.mark.parametrize(
    ("name", "text", "message"),
    [
        ("p.txt", " \n", r"p\.txt: the summary prompt is empty"),
        ("p.json", '[\n{"role": }]', r"p\.json, line 2: not JSON"),
        ("p.json", "[" * 100_000, r"p\.json: the JSON is nested"),
        ("p.yaml", "- role: sistem\n  content: a", "message 1: unknown role.*'system'"),
        ("p.yaml", "- role: user\n  content: {exchange}", "message 1: content.*quotes"),
        ("p.yaml", "- role: user", "message 1: should have a role and content"),
        ("p.yaml", "a: 1\nmessages:\n- role: user\n content: {{ exchange }}", "line 4"),
        ("p.yaml", "k: 4", "should be a list of messages"),
        ("p.txt", "a\n{% for x in y %}{% endfor %}", "line 2: a loop"),
        ("p.txt", "{exchange:.2f}", "does not suit"),
        ("p.txt", "{exchange:>999999999999}", "does not suit"),
        ("p.txt", "a" * 100_001, "limit of 100,000"),
    ],
    ids=range(12),
)
def test_a_bad_file_is_refused_with_its_place(name, text, message, tmp_path):
    (tmp_path / name).write_text(text)
    with pytest.raises(InputError, match=message):
        prompt(tmp_path / name)


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ({"summary": lambda exchange: 1 / 0}, "function lambda failed. ZeroDivisionError"),
        ({"summary": lambda exchange: None}, "should return a text or messages"),
        ({"summary": 5}, "should be a list of messages"),
        ({"store": "verbatim", "summary_notes": "facts"}, "would have no effect"),
        ({"store": "consolidation", "summary_notes": "facts"}, "both split a summary"),
    ],
)
def test_bad_settings_are_refused(flags, message):
    with pytest.raises(InputError, match=message):
        plan_study(None, flags)


@settings(derandomize=True, deadline=None)
@given(
    st.lists(st.text(st.characters(exclude_characters="{", codec="utf-8")), min_size=1, max_size=3)
)
def test_messages_come_back_exactly_from_their_text(texts):
    fields = {"where": "", "variables": {}}
    first = written_prompt([("user", text) for text in texts], **fields)
    assert [part.content.text for part in written_prompt(first.text, **fields).parts] == texts
