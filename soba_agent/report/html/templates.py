"""The HTML templates in `assets/`. Whatever they are given is escaped."""

from functools import cache
from importlib.resources import files

from jinja2 import Environment, FunctionLoader, StrictUndefined
from markupsafe import Markup

from soba_agent.report.content import labels, words
from soba_agent.report.text import printable


def render(template: str, **values: object) -> str:
    # One pass covers every name and message. It skips the cache, which would keep whole pages.
    return printable.__wrapped__(_ENVIRONMENT.get_template(template).render(values))


@cache
def asset(name: str) -> str:
    return (files("soba_agent.report.html") / "assets" / name).read_text(encoding="utf-8")


_ENVIRONMENT = Environment(
    loader=FunctionLoader(asset),
    autoescape=True,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
_ENVIRONMENT.globals.update(words=words, labels=labels, asset=lambda name: Markup(asset(name)))
