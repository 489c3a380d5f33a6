"""Reads a summary prompt, in whichever form its owner has it."""

import json
import re
from collections.abc import Iterator, Mapping
from difflib import get_close_matches
from importlib import import_module
from pathlib import Path
from typing import Any

from soba_agent.errors import InputError
from soba_agent.inputs import Template, bundled, read_text
from soba_agent.inputs.yaml_file import parse_yaml
from soba_agent.memory.profile import Profile
from soba_agent.memory.summary.prompt import (
    BUILT_IN,
    EXCHANGE,
    MessagePrompt,
    Part,
    PromptValues,
    SummaryPrompt,
)
from soba_agent.plugins.factory import Factory, load_attribute
from soba_agent.records import Language, Message
from soba_agent.studies.profiles import is_factory, is_prompt_text
from soba_agent.studies.prompt_messages import roles_and_texts
from soba_agent.studies.prompt_objects import from_function, from_langchain

INLINE = "custom"  # the name of a prompt that has no file
_MESSAGE_LIST = re.compile(
    r"""(?:(?:\#.*|---)?\n)*+ \s*+ (?: (?:messages:\s*+)? -\s++(?:role|content):
    | (?:\{\s*+"messages"\s*+:\s*+)? \[\s*+\{\s*+"(?:role|content)" )""",
    re.VERBOSE,
)
_MESSAGE_KEY = re.compile(
    r"""(?i)\b(?:messages|template|system|developer|user|human)["']?\s*[:,]"""
    r"""|\brole["']?\s*:\s*["']?(?:system|developer|user|human)\b"""
)
_JSON_LIST = re.compile(r'\{\s*"(\w+)"\s*:\s*\[')
_SAMPLE = PromptValues("Hello.", [Message(role="user", text="Hello.")])


def read_summary(profile: Profile, language: Language) -> tuple[str, SummaryPrompt]:
    """The name of a profile's prompt, and the prompt, which has been filled in once as a check."""
    given: Any = profile.summary
    name, where, suffix, factory = INLINE, "summary", "", None
    if isinstance(given, str) and is_prompt_text(given):
        pass
    elif isinstance(given, str) and is_factory(given):
        if given.startswith("mem0."):  # turns its telemetry off first
            import_module("soba_agent.memory.frameworks.mem0")
        name, where, spec = given.rpartition(":")[2], Path(given).name, given
        if callable(given := load_attribute(spec)):
            factory = Factory.load(spec)
    elif isinstance(given, str | Path):
        path = bundled.find("summary prompt", given, bundled.PROMPTS, f".{language}.txt")
        name, where, suffix = path.name.split(".")[0], str(path), path.suffix.lower()
        given = read_text(path)
    fields: dict[str, Any] = {
        "where": where,
        "variables": {k: _mapped(v) for k, v in profile.summary_variables.items()},
        "notes_key": profile.summary_notes,
    }
    if hasattr(given, "format_prompt"):
        prompt = from_langchain(given, **fields)
    elif callable(given):
        name = getattr(given, "__name__", name).strip("<>")
        fields["where"] = f"The summary function {name}"
        prompt = from_function(given, factory or Factory.load(given), **fields)
    else:
        prompt = written_prompt(given, suffix, **fields)
    prompt.messages(_SAMPLE)
    return name, prompt


def written_prompt(given: object, suffix: str = "", **fields: Any) -> MessagePrompt:
    """From a text, the text of a YAML or JSON file, or a list of messages."""
    where, variables = fields["where"], fields["variables"]
    known = {*BUILT_IN, *variables}
    if isinstance(given, str) and given.strip():
        given = _parsed(given, suffix, where)
    if isinstance(given, Mapping) and "template" in given:  # as LangChain saves one
        given = given["template"]
    if not isinstance(given, str):
        parts = (
            Part(role, Template.of_prompt(text, f"{where}: message {n}", known))
            for n, (role, text) in enumerate(roles_and_texts(given, where), 1)
        )
        return MessagePrompt(**fields, parts=tuple(parts), is_list=True)
    if not given.strip():
        raise InputError(f"{where}: the summary prompt is empty.")
    content = Template.of_prompt(given.strip(), where, known)
    has_exchange = EXCHANGE in {variables.get(name, name) for name in content.names}
    return MessagePrompt(**fields, parts=(Part("user" if has_exchange else "system", content),))


def check_filled(prompt: SummaryPrompt) -> None:
    """Sent with a placeholder left in it, it would not be the prompt that its author runs."""
    if not (unfilled := prompt.unfilled):
        return
    close = get_close_matches(unfilled[0], [*BUILT_IN, *prompt.variables], n=1, cutoff=0.8)
    advice = (
        "Under summary_variables, give each a value, or map it to exchange (the turn) or to "
        f"recalled (the notes so far). If it is plain text, give it the value '{{{unfilled[0]}}}'."
    )
    raise InputError(
        f"{prompt.where}: nothing fills the placeholder {', '.join(map(repr, unfilled))}. "
        + (f"Did you mean {close[0]!r}?" if close else advice)
    )


def prompt_cautions(name: str, prompt: SummaryPrompt) -> Iterator[str]:
    if not prompt.notes_key and (keys := _JSON_LIST.findall(prompt.text)):
        yield (
            f"The summary prompt {name} seems to ask for JSON, which will be stored as it comes. "
            f"To store each item as a note, set summary_notes: {max(keys, key=keys.count)}."
        )


def _parsed(text: str, suffix: str, where: str) -> object:
    is_list = _MESSAGE_LIST.match(text)
    if "{{" in text and not is_list and not _MESSAGE_KEY.search(text):
        return text  # a template that is only laid out like YAML or JSON
    if suffix == ".json" or (is_list and text.lstrip()[0] in "[{" and not suffix.startswith(".y")):
        try:
            return json.loads(text)
        except json.JSONDecodeError as error:
            raise InputError(f"{where}, line {error.lineno}: not JSON: {error.msg}.") from None
        except (ValueError, RecursionError):
            raise InputError(f"{where}: the JSON is nested too deeply, or too large.") from None
    if is_list or suffix in (".yaml", ".yml"):
        return parse_yaml(text, where, as_text=True)[0]
    return text


def _mapped(value: object) -> object:
    """A built-in name may be written with its braces."""
    bare = value.strip("{} ") if isinstance(value, str) else None
    return bare if bare in BUILT_IN else value
