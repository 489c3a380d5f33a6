"""The text of one message, with its placeholders in whichever style its author wrote them."""

import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass
from string import Formatter
from typing import Literal, NamedTuple, Self

from jinja2 import DebugUndefined

from soba_agent.errors import InputError
from soba_agent.inputs import Template
from soba_agent.inputs.template import MAX_CHARACTERS

Syntax = Literal["jinja", "format", "plain"]
"""`{{ name }}`; `{name}` with other braces doubled; or `{name}` with other braces as they are."""

_NAME = r"[A-Za-z_][\w-]*+(?:\.\w+|\[\w+\])*+"
_FIELD = rf"\{{(?P<name>{_NAME})(?:![rsa])?(?::[^\s{{}}\"']{{1,20}})?\}}"
_BARE_FIELD = rf"(?<!\{{)\{{ ?(?P<name>{_NAME}) ?\}}"
_TOKENS: dict[Syntax, re.Pattern[str]] = {
    "jinja": re.compile(rf"(?s)\{{\{{.*?\}}\}}|\{{%.*?%\}}|\{{#.*?#\}}|{_BARE_FIELD}"),
    "format": re.compile(rf"\{{\{{|\}}\}}|{_FIELD}"),
    "plain": re.compile(_BARE_FIELD),
}
_JINJA_VARIABLE = re.compile(r"(?<!\{)\{\{-?\s*([A-Za-z_]\w*)\s*(?:\||\.\w|-?\}\})")
_JINJA_BLOCK = re.compile(r"\{%[-+]?\s*(\w+)")
_NESTING = {"if": 1, "raw": 1, "endif": -1, "endraw": -1}


class Piece(NamedTuple):
    """Words as the model reads them, or else a placeholder as its author wrote it."""

    text: str
    is_placeholder: bool = False


@dataclass(frozen=True)
class PromptText:
    text: str
    syntax: Syntax
    where: str
    names: frozenset[str]
    template: Template | None

    @classmethod
    def read(
        cls, text: str, where: str, known: Collection[str], syntax: Syntax | None = None
    ) -> Self:
        """`known` are the names that will be filled in."""
        if len(text) > MAX_CHARACTERS:
            raise InputError(f"{where}: longer than the limit of {MAX_CHARACTERS:,} characters.")
        syntax = syntax or _syntax(text, known)
        tokens = _TOKENS[syntax]
        names = frozenset(found["name"] for found in tokens.finditer(text) if found["name"])
        if syntax != "jinja":
            return cls(text, syntax, where, names, None)

        def doubled(found: re.Match[str]) -> str:
            return f"{{{found[0]}}}" if found["name"] in known else found[0]

        template = Template(tokens.sub(doubled, text), where=where, allowed=None)
        return cls(text, syntax, where, names | template.variables, template)

    def render(self, values: Mapping[str, object]) -> str:
        """A placeholder without a value stays as it is. A value is never read as a template."""
        if self.template:
            unfilled = {n: DebugUndefined(name=n) for n in self.template.variables - values.keys()}
            return self.template.render(**unfilled, **values)

        def filled(found: re.Match[str]) -> str:
            if not (name := found["name"]):
                return found[0][0]
            return self._formatted(found[0], values[name]) if name in values else found[0]

        return _TOKENS[self.syntax].sub(filled, self.text)

    def pieces(self) -> Iterator[Piece]:
        """In order. A whole `{% if %}` block is one placeholder."""
        start = depth = 0
        for found in _TOKENS[self.syntax].finditer(self.text):
            if not depth:
                yield Piece(self.text[start : found.start()])
                start = found.start()
            if block := _JINJA_BLOCK.match(found[0]):
                depth += _NESTING.get(block[1], 0)
            if not depth:
                written, start = self.text[start : found.end()], found.end()
                yield Piece(written[0]) if written in ("{{", "}}") else Piece(written, True)
        yield Piece(self.text[start:])

    def _formatted(self, field: str, value: object) -> str:
        ((_, _, spec, conversion),) = Formatter().parse(field)
        with suppress(ValueError, TypeError):
            if not re.search(r"\d{4}", spec or ""):  # a width that would fill the memory
                return format(Formatter().convert_field(value, conversion), spec or "")
        raise InputError(f"{self.where}: the format in {field} does not suit its value.")


def escaped(words: str, syntax: Syntax) -> str:
    """Words as they must be written, so that the model reads exactly these."""
    if syntax == "format":
        return words.replace("{", "{{").replace("}", "}}")
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", words) if syntax == "jinja" else words


def _syntax(text: str, known: Collection[str]) -> Syntax:
    if "{" not in text:
        return "plain"
    variables = set(_JINJA_VARIABLE.findall(text))
    with suppress(InputError):
        variables |= Template(text, where="", allowed=None).variables
    if variables & set(known) or _JINJA_BLOCK.search(text):
        return "jinja"
    fields = _TOKENS["format"]
    is_format = not set("{}") & set(fields.sub("", text))
    if is_format and (not variables or any(each["name"] for each in fields.finditer(text))):
        return "format"
    return "jinja" if variables else "plain"
