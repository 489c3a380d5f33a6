"""Summary prompts that are Python objects: LangChain prompt templates, and functions."""

import inspect
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from functools import partial
from typing import Any

from soba_agent.errors import InputError
from soba_agent.hashing import digest
from soba_agent.inputs.template import Template, escaped
from soba_agent.memory.summary.prompt import (
    BUILT_IN,
    EXCHANGE,
    FunctionPrompt,
    MessagePrompt,
    Part,
    Role,
    SummaryPrompt,
)
from soba_agent.plugins.factory import Factory
from soba_agent.records import Message
from soba_agent.studies.prompt_messages import roles_and_texts

_MARKED = re.compile("\0(.+?)\0")


def from_function(function: Callable[..., Any], factory: Factory, **fields: Any) -> FunctionPrompt:
    """Its parameters are its placeholders. If none is the exchange, an unknown first one is."""
    where, variables = fields["where"], dict(fields["variables"])
    if inspect.iscoroutinefunction(function):
        raise InputError(f"{where}: should be a plain `def`, which returns a text or messages.")
    signature, known = inspect.signature(function), {*BUILT_IN, *variables}
    named = [p for p in signature.parameters.values() if p.kind is not p.VAR_KEYWORD]
    needed = [p.name for p in named if p.name in known or p.default is p.empty]
    if needed and needed[0] not in known and EXCHANGE not in {variables.get(n, n) for n in needed}:
        variables[needed[0]] = EXCHANGE
    fields["variables"] = variables
    return FunctionPrompt(
        **fields,
        function=partial(_called, function, where),
        parameters=frozenset(needed),
        code=f"{factory.name} {digest(factory.source, factory.depends_on)}",
    )


def from_langchain(template: Any, **fields: Any) -> SummaryPrompt:
    """As messages with placeholders, unless it has logic of its own, such as a condition."""
    where, variables = fields["where"], fields["variables"]
    known = {*BUILT_IN, *variables}
    given = known & {*template.partial_variables, *template.optional_variables}
    names = {*template.input_variables, *template.optional_variables, *given}
    lists = {m.variable_name for m in getattr(template, "messages", ()) if hasattr(m, "optional")}
    names = {name for name in names if name in known or name not in template.partial_variables}
    names |= lists
    formatted = partial(_formatted, template, lists, where)
    marked = formatted(**{name: f"\0{name}\0" for name in names})
    parts = tuple(_part(role, text, lists, where) for role, text in marked)
    is_text = not hasattr(template, "messages")
    if is_text and EXCHANGE not in {variables.get(name, name) for name in names}:
        parts = (Part("system", parts[0].content),)
    for sample in ("", '<"a" & B>'):
        values = dict.fromkeys(names, sample)
        if [text for _, text in formatted(**values)] != [p.content.render(**values) for p in parts]:
            function = partial(_called, partial(_as_given, formatted, is_text), where)
            code = f"{type(template).__name__} {digest(marked, _sources(template))}"
            return FunctionPrompt(
                **fields, function=function, parameters=frozenset(names), code=code
            )
    return MessagePrompt(**fields, parts=parts, is_list=not is_text)


def _formatted(template: Any, lists: set[str], where: str, /, **values: Any) -> list[Any]:
    arguments = {name: [("user", v)] if name in lists else v for name, v in values.items()}
    try:
        messages = template.format_prompt(**arguments).to_messages()
    except Exception as error:
        cause = f"{type(error).__name__}: {error}"
        raise InputError(f"{where} cannot be filled with text. {cause}") from error
    return roles_and_texts(messages, where)


def _as_given(formatted: Callable[..., list[Any]], is_text: bool, /, **values: Any) -> object:
    messages = formatted(**values)
    return messages[0][1] if is_text else messages


def _sources(template: Any) -> list[object]:
    inner = [getattr(each, "prompt", each) for each in getattr(template, "messages", [template])]
    return [getattr(each, "template", None) for each in inner]


def _part(role: Role, marked: str, lists: set[str], where: str) -> Part:
    if (whole := _MARKED.fullmatch(marked)) and whole[1] in lists:
        role = "placeholder"
    text = _MARKED.sub(r"{\1}", escaped(marked, "format"))
    return Part(role, Template(text, where, syntax="format"))


def _called(function: Callable[..., Any], where: str, /, **values: Any) -> str | list[Message]:
    made = function(**values)
    with suppress(AttributeError):
        made = made.to_messages()  # what a LangChain template returns
    if isinstance(made, str):
        return made
    if not isinstance(made, list | tuple | Mapping):
        raise InputError(f"{where} should return a text or messages, not {type(made).__name__}.")
    found = roles_and_texts(made, where)
    return [Message(role="user" if r == "placeholder" else r, text=text) for r, text in found]
