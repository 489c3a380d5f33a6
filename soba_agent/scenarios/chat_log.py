"""Turns a log of OpenAI or LangChain messages into a scenario file that lacks only its question."""

import json
import logging
import re
import sys
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import yaml
from langchain_core import messages as lc

from soba_agent.errors import InputError
from soba_agent.inputs import read_text, validated
from soba_agent.inputs.key_scan import HIDDEN, UUID
from soba_agent.inputs.key_signs import Kind, is_random, is_words, kind_of
from soba_agent.inputs.secrets import Redactor
from soba_agent.inputs.template import MAX_CHARACTERS, escaped
from soba_agent.scenarios.checks import checked
from soba_agent.scenarios.format import MAX_STEPS, ScenarioKeys, as_list
from soba_agent.scenarios.script import Script

_NO_TEXT = "(no text)"  # a scenario has no empty texts
_LONG = re.compile(r"[\w-]{20,}|\bsk-[\w-]{8,}", re.ASCII)
_LOGIN = re.compile(r"://[^\s/:@]*:([^\s/@]+)@")
_NAMED = re.compile(  # as in `password=x`, `"api_key": "x"` or `Bearer x`
    r"""\b(\w++)(?:\\?["']? ?[:=] ?\\?["']?|(?<=Bearer) )(?=([^\s"'`\\,;&]{1,500}))"""
)
_HEAD = """\
# yaml-language-server: $schema=scenario.schema.json
# Made from a chat log. Write your question at the end.
# A model replays each `assistant` reply that is not a comment. An agent cannot play such a file.
"""
_QUESTION = """\
# Remove the `# ` from the three lines below, and write your own question and answers.
# - - ask: Which plan am I on?
#     expect: Pro Plus
#     wrong: [Pro]
"""
_ROLES = {
    lc.SystemMessage: "system",
    lc.HumanMessage: "user",
    lc.AIMessage: "assistant",
    lc.ToolMessage: "tool",
    lc.FunctionMessage: "tool",
}


@dataclass
class _Message:
    role: str
    name: str
    text: str
    notes: list[str]  # what a step cannot hold


def scenario_from_log(path: Path, keep_replies: bool) -> str:
    logged = [[*_messages(items, where)] for where, items in _conversations(path)]
    _hide_keys([message for each in logged for message in each])
    systems = [message for each in logged for message in each if message.role == "system"]
    system = "\n\n".join(dict.fromkeys(each.text for each in systems if each.text.strip()))
    data: dict[str, Any] = {"system": _text(system)} if system else {}
    notes = dict.fromkeys(note for each in systems for note in each.notes)
    text = _HEAD + _comment("\n".join(notes)) + _yaml(data) + "conversations:\n"
    conversations = []
    for messages in logged:
        steps: list[dict[str, Any]] = []
        for turn in _turns(messages):
            step, comments = _step(turn)
            reply = {"assistant": step.pop("assistant")} if "assistant" in step else {}
            step |= reply if keep_replies else {}
            lines = _yaml(step) + ("" if keep_replies else _comment(_yaml(reply)))
            text += _comment(comments, "  ")
            if step:
                text += ("    - " if steps else "  - - ") + _indented(lines, " " * 6).lstrip()
                steps.append(step)
        conversations += [steps] if steps else []
    if not conversations:
        raise InputError(f"{path}: holds no message from a user.")
    if (count := sum(map(len, conversations))) >= MAX_STEPS:
        raise InputError(f"{path}: has {count:,} user messages. The limit is {MAX_STEPS - 1:,}.")
    data["conversations"] = [*conversations, [{"ask": "?", "expect": "unknown"}]]
    checked(Script(validated(ScenarioKeys, data, str(path)), path.stem, str(path), path.parent))
    return text + _indented(_QUESTION, "  ")


def _conversations(path: Path) -> list[tuple[str, list[Any]]]:
    """Each with its place, for errors."""
    text, values, end = read_text(path), [], 0
    try:
        while start := re.compile(r"\S").search(text, end):
            value, end = json.JSONDecoder().raw_decode(text, start.start())
            values.append(value)
    except json.JSONDecodeError as error:
        place = f"{path}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON ({error.msg}).") from None
    except (RecursionError, ValueError):
        raise InputError(f"{path}: nested too deeply, or holds too long a number.") from None
    items = [*map(_unwrapped, as_list(_unwrapped(values[0])) if len(values) == 1 else values)]
    if items and isinstance(items[0], list):
        return [(f"{path}, conversation {n}", as_list(each)) for n, each in enumerate(items, 1)]
    return [(str(path), items)]


def _unwrapped(data: Any) -> Any:
    return data.get("messages", data) if isinstance(data, dict) else data


def _messages(items: list[Any], where: str) -> Iterator[_Message]:
    tools: dict[str | None, str] = {}  # their names, by the id of the call
    for number, item in enumerate(items, 1):
        role, message = _converted(item, place := f"{where}, message {number}")
        content = message.content if isinstance(message.content, list) else [message.content]
        parts = [{"text": each} if isinstance(each, str) else each for each in content]
        text = "\n".join(p["text"] for p in parts if isinstance(p.get("text"), str))
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{place}: longer than the limit of {MAX_CHARACTERS:,} characters.")
        others = (p.get("type") for p in parts if not isinstance(p.get("text"), str))
        notes = [f"Left out: a part of type {kind!r}, which is not text." for kind in others]
        for call in getattr(message, "tool_calls", ()):
            tools[call["id"]] = call["name"]
            notes.append(f"The assistant called {call['name']!r} with {call['args']!r}.")
        name = message.name or tools.get(getattr(message, "tool_call_id", ""), "")
        yield _Message(role, name, text, notes)


def _converted(item: Any, place: str) -> tuple[str, lc.BaseMessage]:
    """LangChain's converters build only its own message classes, whatever the file names."""
    try:
        fields = item.get("kwargs") or item.get("data") or item
        if "role" in fields:
            default = {"content": ""} if fields.get("tool_calls") else {}
            (message,) = lc.convert_to_messages([default | fields])
        else:
            (message,) = lc.messages_from_dict([{"type": (item | fields)["type"], "data": fields}])
        return next(role for kind, role in _ROLES.items() if isinstance(message, kind)), message
    except json.JSONDecodeError:
        cause = "the `arguments` of a tool call are not valid JSON."
    except (AttributeError, LookupError, StopIteration, TypeError, ValueError):
        cause = (  # LangChain's own error quotes the message, which may hold a key
            "not an OpenAI or LangChain message. A message has `content` (text or a list of parts) "
            "and a `role` (system, developer, user, assistant, or tool with a `tool_call_id`). "
            "A log is a list of messages, or an object with `messages`."
        )
    raise InputError(f"{place}: {cause}")


def _hide_keys(messages: list[_Message]) -> None:
    texts = [text for each in messages for text in (each.name, each.text, *each.notes)]
    keys = [*dict.fromkeys(_keys("\n".join(texts)))]
    hide = Redactor({"api_key": keys}).content
    for each in messages:
        each.name, each.text, *each.notes = map(hide, (each.name, each.text, *each.notes))
    if any(hide(text).count(HIDDEN) > text.count(HIDDEN) for text in texts):
        logging.getLogger(__name__).warning(f"Text that looks like a key is written as {HIDDEN}.")


def _keys(text: str) -> Iterator[str]:
    """A key is long and random, or is named as one. Words, short ids and UUIDs are not keys."""
    yield from filter(is_random, _LONG.findall(UUID.sub(" ", text)))
    yield from _LOGIN.findall(text)
    for name, value in _NAMED.findall(text):
        if kind_of(name, value, is_option=True) is Kind.KEY and not is_words(value):
            yield value.rstrip(".")


def _turns(messages: list[_Message]) -> list[list[_Message]]:
    """Each is a user's message with what follows it. The first is what comes before any."""
    turns: list[list[_Message]] = [[]]
    for message in (each for each in messages if each.role != "system"):
        turns += [[]] if message.role == "user" else []
        turns[-1].append(message)
    return turns


def _step(turn: list[_Message]) -> tuple[dict[str, Any], str]:
    """With the comments that go above it."""
    notes = [note for each in turn for note in each.notes]
    if not turn or turn[0].role != "user":
        notes += [f"Left out, before any user message: {m.text!r}" for m in turn if m.text]
        return {}, "\n".join(notes)
    step: dict[str, Any] = {"user": _text(turn[0].text)}
    step |= {"from": _text(turn[0].name)} if turn[0].name.strip() else {}
    if results := [each for each in turn if each.role == "tool"]:
        returns = results[0].text
        if len(results) > 1:
            returns = "\n\n".join(f"{each.name or 'tool'}: {each.text}" for each in results)
            notes.append(f"A step has one tool, so this one returns all {len(results)} results.")
        name = re.sub(r"[^A-Za-z0-9_-]", "_", results[0].name)[:64] or "tool"
        step["tool"] = {"name": name, "returns": _text(returns)}
    if replies := [each.text for each in turn if each.role == "assistant" and each.text.strip()]:
        step["assistant"] = _text("\n\n".join(replies))
    return step, "\n".join(notes)


def _text(words: str) -> str:
    return escaped(words, "scenario") if words.strip() else _NO_TEXT


class _Dumper(yaml.SafeDumper):
    def represent_scalar(self, tag: str, value: Any, style: str | None = None) -> yaml.ScalarNode:
        """Lines go in a block, unless only escapes can keep their ends as they are."""
        needs_escapes = re.search(r"[\x85\u2028\u2029]|\n\n\Z", value)
        return yaml.ScalarNode(tag, value, style='"' if needs_escapes else "|" * ("\n" in value))


def _yaml(data: dict[str, Any]) -> str:
    text = yaml.dump(data, Dumper=_Dumper, allow_unicode=True, sort_keys=False, width=sys.maxsize)
    return text if data else ""


def _indented(text: str, prefix: str) -> str:
    return "".join(f"{prefix}{line}\n" if line else "\n" for line in text.splitlines())


def _comment(text: str, indent: str = "") -> str:
    return _indented(text, f"{indent}# ")
