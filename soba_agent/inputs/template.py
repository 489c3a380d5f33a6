"""The one template engine. It can fill in text and choose between texts, and nothing more."""

import os
import re
from collections.abc import Collection, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Literal, Self

import jinja2
from jinja2 import nodes
from jinja2.sandbox import SandboxedEnvironment

from soba_agent.errors import InputError, suggest

MAX_CHARACTERS = 100_000
MAX_PARTS = 2_000
MAX_DEPTH = 16

Syntax = Literal[
    "jinja",  # `{{ name }}`, with conditions, comments and filters
    "format",  # `{name}`, with other braces doubled
    "plain",  # `{name}`, with other braces as they are
    "request",  # `{{ name }}`, and `${NAME}` from the environment
    "scenario",  # `{{ pool.role }}`, and `{{ '{{' }}` for the braces themselves
]

_NAME = r"[A-Za-z_][\w-]*+(?:\.\w+|\[\w+\])*+"
_FIELD = rf"\{{(?P<name>{_NAME})(?P<format>(?:![rsa])?(?::[^\s{{}}\"']{{1,20}})?)\}}"
_BARE_FIELD = rf"(?<!\{{)\{{ ?(?P<name>{_NAME}) ?\}}"
_TOKENS: dict[Syntax, re.Pattern[str]] = {
    "jinja": re.compile(rf"(?s)\{{\{{.*?\}}\}}|\{{%.*?%\}}|\{{#.*?#\}}|{_BARE_FIELD}"),
    "format": re.compile(rf"\{{\{{|\}}\}}|{_FIELD}"),
    "plain": re.compile(_BARE_FIELD),
    "request": re.compile(r"\{\{\s*(?P<name>[^{}]*?)\s*\}\}|\$\{(?P<environment>\w+)\}"),
    "scenario": re.compile(r"\{\{\s*(?:(?P<name>[^\W\d][\w-]*(?:\.[\w-]*)*)|'\{\{')\s*\}\}"),
}
_SINGLE_BRACES = re.compile(r"(?<!\{)\{ *(\w+) *\}(?!\})")
_JINJA_VARIABLE = re.compile(r"(?<!\{)\{\{-?\s*([A-Za-z_]\w*)\s*(?:\||\.\w|-?\}\})")
_JINJA_BLOCK = re.compile(r"\{%[-+]?\s*(\w+)")
_NESTING = {"if": 1, "raw": 1, "endif": -1, "endraw": -1}
_FILTERS = ("capitalize", "default", "lower", "title", "trim", "upper")
_PERMITTED = (
    *(nodes.Output, nodes.TemplateData, nodes.Name, nodes.Const, nodes.Filter),
    *(nodes.If, nodes.CondExpr, nodes.Not, nodes.And, nodes.Or, nodes.Compare, nodes.Operand),
)
_FORBIDDEN = {
    nodes.For: "a loop",
    nodes.Call: "a call",
    nodes.Getattr: "an attribute",
    nodes.Getitem: "an index",
    nodes.BinExpr: "arithmetic",
    nodes.Assign: "an assignment",
}
_ENVIRONMENT = SandboxedEnvironment(undefined=jinja2.StrictUndefined)
_ENVIRONMENT.globals.clear()


@dataclass(frozen=True)
class Template:
    """It is checked when it is made, so that it cannot fail or run long when it is used."""

    text: str
    where: str = ""
    allowed: Collection[str] | None = None  # None: any variable is
    required: Collection[str] = ()
    syntax: Syntax = "jinja"
    # Of a summary prompt: the names that will be filled in, in single braces or double.
    known: Collection[str] = ()
    names: frozenset[str] = field(init=False)  # of its variables

    @classmethod
    def of_prompt(cls, text: str, where: str, known: Collection[str]) -> Self:
        """In whichever syntax its author wrote it."""
        return cls(text, where, syntax=_syntax(text, known), known=known)

    def __post_init__(self) -> None:
        if len(self.text) > MAX_CHARACTERS and self.syntax != "request":
            raise self._refusal(f"longer than the limit of {MAX_CHARACTERS:,} characters.")
        for part in (parts := self._parts()):
            if cause := _fault(part, self.allowed):
                raise self._refusal(cause, part.lineno)
        names = frozenset(part.name for part in parts if isinstance(part, nodes.Name))
        object.__setattr__(self, "names", names)
        for name in sorted(set(self.required) - self.names):
            raise self._refusal(f"the template must use {{{{ {name} }}}}.")

    @property
    def environment(self) -> set[str]:
        """The names of the environment variables in a request."""
        return {found["environment"] for found in self._tokens()} - {None}

    @property
    def lone_name(self) -> str | None:
        """The variable of which the whole text consists, if there is one."""
        return found["name"] if (found := _TOKENS[self.syntax].fullmatch(self.text)) else None

    def render(self, /, **values: object) -> str:
        """The text with the values filled in. A value is never itself read as a template.

        A placeholder without a value stays as it is, except in Jinja that is no summary prompt.
        """
        if self.syntax != "jinja":
            return _TOKENS[self.syntax].sub(lambda found: self._filled(found, values), self.text)
        if self.known:
            values = {name: jinja2.DebugUndefined(name=name) for name in self.names} | values
        template = _compiled(self._source)
        # A shared context spares `Template.render` its copies of the values, half of its time.
        context = template.new_context(values, shared=True)
        try:
            return "".join(template.root_render_func(context))
        except (jinja2.TemplateError, TypeError) as error:
            raise self._refusal(f"{error}.") from None

    def pieces(self) -> Iterator[tuple[str, bool]]:
        """In order: words as the model reads them, with False, or a placeholder as written.

        A whole `{% if %}` block is one placeholder.
        """
        start = depth = 0
        for found in self._tokens():
            if not depth:
                yield self.text[start : found.start()], False
                start = found.start()
            if block := _JINJA_BLOCK.match(found[0]):
                depth += _NESTING.get(block[1], 0)
            if not depth:
                written, start = self.text[start : found.end()], found.end()
                yield (written[0], False) if written in ("{{", "}}") else (written, True)
        yield self.text[start:], False

    def _tokens(self) -> Iterator[re.Match[str]]:
        return _TOKENS[self.syntax].finditer(self.text)

    def _fields(self) -> list[nodes.Node]:
        names = (found["name"] for found in self._tokens())
        return [nodes.Name(name, "load", lineno=0) for name in names if name is not None]

    @cached_property
    def _source(self) -> str:
        """For Jinja, which fills in only double braces."""
        if not (known := self.known):
            return self.text
        return _TOKENS["jinja"].sub(
            lambda m: f"{{{m[0]}}}" if m["name"] in known else m[0], self.text
        )

    def _parts(self) -> list[nodes.Node]:
        """Every syntax is read into Jinja's nodes, so that one set of rules checks them all."""
        if self.syntax != "jinja":
            words = nodes.TemplateData(_TOKENS[self.syntax].sub("?", self.text), lineno=0)
            return [*self._fields(), words]
        try:
            parts = list(_walk(_ENVIRONMENT.parse(self._source), MAX_DEPTH))
        except jinja2.TemplateSyntaxError as error:
            raise self._refusal(f"not a valid template: {error.message}", error.lineno) from None
        except RecursionError:
            raise self._refusal(f"nested deeper than the limit of {MAX_DEPTH} levels.") from None
        except ValueError:
            raise self._refusal("the template holds a number that is too long.") from None
        if len(parts) > MAX_PARTS:
            raise self._refusal(f"the template has more than the limit of {MAX_PARTS:,} parts.")
        return parts + self._fields() if self.known else parts

    def _filled(self, found: re.Match[str], values: Mapping[str, object]) -> str:
        written, groups = found[0], found.groupdict()
        if variable := groups.get("environment"):
            return os.environ.get(variable, written).strip()
        if self.syntax == "scenario" and not groups["name"]:
            return "{{"
        if groups["name"] not in values:
            return written[0] if written in ("{{", "}}") else written
        with suppress(ValueError, TypeError):
            how = groups.get("format", "")
            if not re.search(r"\d{4}", how):  # a width that would fill the memory
                return f"{{0{how}}}".format(values[groups["name"]])
        raise self._refusal(f"the format in {written} does not suit its value.")

    def _refusal(self, cause: str, line: int = 0) -> InputError:
        place = f", line {line}" if line and "\n" in self.text.strip() else ""
        return InputError(f"{self.where}{place}: {cause}")


def escaped(words: str, syntax: Syntax) -> str:
    """Words as they must be written in a prompt, so that the model reads exactly these."""
    if syntax == "scenario":
        return _TOKENS[syntax].sub(lambda found: "{{ '{{' }}" + found[0][2:], words)
    if syntax == "format":
        return words.replace("{", "{{").replace("}", "}}")
    return re.sub(r"\{(?=[{%#])", "{{ '{' }}", words) if syntax == "jinja" else words


def _syntax(text: str, known: Collection[str]) -> Syntax:
    if "{" not in text or len(text) > MAX_CHARACTERS:
        return "plain"
    variables = set(_JINJA_VARIABLE.findall(text))
    with suppress(InputError):
        variables |= Template(text).names
    if variables & set(known) or _JINJA_BLOCK.search(text):
        return "jinja"
    fields = _TOKENS["format"]
    is_format = not set("{}") & set(fields.sub("", text))
    if is_format and (not variables or any(each["name"] for each in fields.finditer(text))):
        return "format"
    return "jinja" if variables else "plain"


@lru_cache(maxsize=4096)
def _compiled(text: str) -> jinja2.Template:
    """Kept outside the Template, which so stays picklable and compiles only if it is used."""
    return _ENVIRONMENT.from_string(text)


def _walk(node: nodes.Node, levels_left: int) -> Iterator[nodes.Node]:
    for child in node.iter_child_nodes():
        if not levels_left:
            raise RecursionError
        yield child
        yield from _walk(child, levels_left - 1)


def _fault(node: nodes.Node, allowed: Collection[str] | None) -> str | None:
    if not isinstance(node, _PERMITTED):
        what = next((name for kind, name in _FORBIDDEN.items() if isinstance(node, kind)), "this")
        return f"{what} is not allowed. A template holds variables, if/else, comments and filters."
    if isinstance(node, nodes.Name) and allowed is not None and node.name not in allowed:
        advice = suggest(node.name, sorted(allowed)) if allowed else "This text takes no variables."
        return f"{{{{ {node.name} }}}} cannot be used here. {advice}"
    if isinstance(node, nodes.Filter) and node.name not in _FILTERS:
        return f"unknown filter {node.name!r}. {suggest(node.name, _FILTERS)}"
    if isinstance(node, nodes.Filter) and node.args and node.name != "default":
        return f"the filter {node.name!r} takes no arguments."
    if isinstance(node, nodes.TemplateData) and allowed:
        for name in _SINGLE_BRACES.findall(node.data):
            if name in allowed:
                return f"{{{name}}} would not be filled in. Use double braces: {{{{ {name} }}}}."
    return None
