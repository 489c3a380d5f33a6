"""Templates that can fill in text and choose between texts, and nothing more."""

import re
from collections.abc import Collection, Iterator
from functools import lru_cache

import jinja2
from jinja2 import nodes
from jinja2.sandbox import SandboxedEnvironment

from soba_agent.errors import InputError, suggest

MAX_CHARACTERS = 100_000
MAX_PARTS = 2_000
MAX_DEPTH = 16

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
_SINGLE_BRACES = re.compile(r"(?<!\{)\{ *(\w+) *\}(?!\})")
_ENVIRONMENT = SandboxedEnvironment(undefined=jinja2.StrictUndefined)
_ENVIRONMENT.globals.clear()


class Template:
    """Jinja2 text, checked when it is read so that it cannot fail or run long when it is used."""

    def __init__(
        self,
        text: str,
        *,
        where: str,
        allowed: Collection[str] | None,
        required: Collection[str] = (),
    ) -> None:
        """`allowed` is None if any variable is."""
        self.text = text
        names = None if allowed is None else sorted({*allowed, *required})
        self.variables = _checked_variables(text, where, names)
        self._where = where
        if missing := sorted(set(required) - self.variables):
            raise InputError(f"{where}: the template must use {{{{ {missing[0]} }}}}.")

    def render(self, /, **values: object) -> str:
        """The text with the values filled in. A value is never itself read as a template."""
        template = _compiled(self.text)
        # A shared context spares `Template.render` its copies of the values, half of its time.
        context = template.new_context(values, shared=True)
        try:
            return "".join(template.root_render_func(context))
        except (jinja2.TemplateError, TypeError) as error:
            raise InputError(f"{self._where}: {error}.") from None

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Template) and self.text == other.text

    def __hash__(self) -> int:
        return hash(self.text)

    def __repr__(self) -> str:
        return f"Template({self.text!r})"


@lru_cache(maxsize=4096)
def _compiled(text: str) -> jinja2.Template:
    """Kept outside the Template, which so stays picklable and compiles only if it is used."""
    return _ENVIRONMENT.from_string(text)


def _checked_variables(text: str, where: str, allowed: list[str] | None) -> frozenset[str]:
    def refusal(line: int, cause: str) -> InputError:
        place = f"{where}, line {line}" if "\n" in text.strip() else where
        return InputError(f"{place}: {cause}")

    if len(text) > MAX_CHARACTERS:
        raise InputError(f"{where}: longer than the limit of {MAX_CHARACTERS:,} characters.")
    try:
        parts = list(_walk(_ENVIRONMENT.parse(text), MAX_DEPTH))
    except jinja2.TemplateSyntaxError as error:
        raise refusal(error.lineno, f"not a valid template: {error.message}") from None
    except RecursionError:
        raise InputError(f"{where}: nested deeper than the limit of {MAX_DEPTH} levels.") from None
    except ValueError:
        raise InputError(f"{where}: the template holds a number that is too long.") from None
    if len(parts) > MAX_PARTS:
        raise InputError(f"{where}: the template has more than the limit of {MAX_PARTS:,} parts.")
    for part in parts:
        if cause := _fault(part, allowed):
            raise refusal(part.lineno, cause)
    return frozenset(part.name for part in parts if isinstance(part, nodes.Name))


def _walk(node: nodes.Node, levels_left: int) -> Iterator[nodes.Node]:
    for child in node.iter_child_nodes():
        if not levels_left:
            raise RecursionError
        yield child
        yield from _walk(child, levels_left - 1)


def _fault(node: nodes.Node, allowed: list[str] | None) -> str | None:
    if not isinstance(node, _PERMITTED):
        what = next((name for kind, name in _FORBIDDEN.items() if isinstance(node, kind)), "this")
        return f"{what} is not allowed. A template holds variables, if/else, comments and filters."
    if isinstance(node, nodes.Name) and allowed is not None and node.name not in allowed:
        advice = suggest(node.name, allowed) if allowed else "This text takes no variables."
        return f"unknown variable {node.name!r}. {advice}"
    if isinstance(node, nodes.Filter) and node.name not in _FILTERS:
        return f"unknown filter {node.name!r}. {suggest(node.name, _FILTERS)}"
    if isinstance(node, nodes.Filter) and node.args and node.name != "default":
        return f"the filter {node.name!r} takes no arguments."
    if isinstance(node, nodes.TemplateData) and allowed:
        for name in _SINGLE_BRACES.findall(node.data):
            if name in allowed:
                return f"{{{name}}} would not be filled in. Use double braces: {{{{ {name} }}}}."
    return None
