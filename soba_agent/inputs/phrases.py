"""Phrases in wording files: templates that are checked when they are read, and filled in later."""

from collections.abc import Mapping
from functools import cache, lru_cache, partial
from typing import get_args

from pydantic import AfterValidator

from soba_agent.inputs.template import Template

VARIABLES = (
    "attribute entity subject value claim question origin date citations held again voiced "
    "notes message reports name rate day count"
)
_template = cache(partial(Template, where="wording", allowed=VARIABLES.split()))


@lru_cache(maxsize=1024)  # the arms of a quartet share most of their text
def fill(text: str, **values: str) -> str:
    return _template(text).render(**values)


def uses(required: str, optional: str = "") -> AfterValidator:
    """Checks that a template has these variables, and no others."""

    def check(text: str) -> str:
        return Template(text, "template", f"{required} {optional}".split(), required.split()).text

    return AfterValidator(check)


def has_every(levels: object) -> AfterValidator:
    """Checks that a mapping has an entry for each value of a Literal."""

    def check(given: Mapping[str, object]) -> Mapping[str, object]:
        if missing := [level for level in get_args(levels) if level not in given]:
            raise ValueError(f"has no entry for {', '.join(missing)}")
        return given

    return AfterValidator(check)
