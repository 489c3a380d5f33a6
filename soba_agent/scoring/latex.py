"""The LaTeX in a text, as the characters that it prints."""

import re
from collections.abc import Callable
from functools import cache, lru_cache

MAX_FORMULAS = 500  # in one text. Parsing is slow, and no answer needs more

_GROUP = r"\{(?:[^{}]|\{(?:[^{}]|\{[^{}]{0,99}+\}){0,99}+\}){0,200}+\}"
_FORMULA = re.compile(
    r"\$\$[^$]{1,300}+\$\$|\\\[.{1,300}?\\\]|\\\(.{1,300}?\\\)"
    r"|\$(?!\s)(?:\\.|[^$\n\\]){1,300}+(?<!\s)\$(?!\d)"  # but "$5 or $7" are two prices
    r"|(?<=\s)\$ [^$\n\\]{0,99}+\\[^$\n]{1,200}+\$(?!\d)"
    rf"|\^(?:\\circ|\{{\\circ\}})|\\[a-zA-Z]++(?:{_GROUP})++|\\[,;!%$ ]|\{{[,:.]\}}",
    re.DOTALL,
)
_PRICES = re.compile(r"\$\d[^\\{^]*[-/(,]\$")  # "$5-$.50"
_SYMBOLS = {
    "circ": "°",
    "degree": "°",
    "celsius": "°C",
    "euro": "€",
    "pounds": "£",
    "percent": "%",
    **{unit: unit for unit in ("milli", "centi", "kilo", "mega", "giga", "hertz", "watt", "gram")},
    **{unit: unit for unit in ("metre", "meter", "second", "minute", "hour", "litre", "liter")},
    **dict.fromkeys(("mbox", "texttt", "textsf", "textnormal"), ""),
    **dict.fromkeys(("SI", "qty", "si", "unit"), " "),
}


def without_latex(text: str) -> str:
    if "\\" not in text and "{" not in text and text.count("$") < 2:
        return text
    return _FORMULA.sub(lambda match: _printed(match[0]), text, count=MAX_FORMULAS)


@lru_cache(maxsize=1024)
def _printed(formula: str) -> str:
    if _PRICES.fullmatch(formula):
        return formula
    formula = re.sub(r"\\[td]frac", r"\\frac", formula)
    try:
        printed = _converter()(re.sub(r"(?<!\\)%", r"\\%", formula))
    except Exception:  # the parser fails in many ways on what is not LaTeX after all
        return formula
    return re.sub(r"\s+", " ", printed).replace("^°", "°").replace("μ ", "μ")


@cache
def _converter() -> Callable[[str], str]:
    from pylatexenc import latex2text

    macros = [latex2text.MacroTextSpec(*each, discard=False) for each in _SYMBOLS.items()]
    context = latex2text.get_default_latex_context_db()
    context.add_context_category("units", macros=macros, prepend=True)
    convert: Callable[[str], str] = latex2text.LatexNodes2Text(context).latex_to_text
    return convert
