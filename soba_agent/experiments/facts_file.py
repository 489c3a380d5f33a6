"""Users' own facts. One that could not be scored is refused before any call is paid for."""

import ast
import re
import unicodedata
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress
from functools import lru_cache
from itertools import product
from numbers import Number
from pathlib import Path

from soba_agent.errors import InputError
from soba_agent.inputs.rows import Row, column_names, read_rows
from soba_agent.inputs.text import storable
from soba_agent.records import Fact, Language
from soba_agent.scoring import values
from soba_agent.scoring.folding import fold

MAX_FACTS = 100_000
MAX_LENGTH = 300
MAX_QUESTION = 2_000
MAX_LABEL = 2_000  # a longer one is cut
MAX_ALIASES = 20  # of one value
MAX_BAD_ROWS = 100  # listed in one message

REQUIRED = ("entity", "attribute", "old_value", "new_value")
ALIASES = ("old_aliases", "new_aliases")
OPTIONAL = ("question", "domain", *ALIASES)

_UNSEEN = str.maketrans("\t\xa0\u202f", "   ", "\u200b\ufeff")  # as pasted from web pages
_EMPTY = ("None", "nan", "NaT", "<NA>", "[]", "{}")  # as Python and pandas print an empty cell
_UNREADABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffd]")


def read_facts(given: object, language: Language = "en") -> tuple[Fact, ...]:
    """From a CSV, TSV, JSON Lines, JSON or YAML file, or from Python under the same rules."""
    if isinstance(given, Path):
        rows = read_rows(given, required=REQUIRED, optional=OPTIONAL, wrapper="facts")
        return _checked(rows, str(given), language)
    if hasattr(given, "to_dict"):  # a DataFrame
        given = given.to_dict("records")
    if not isinstance(given, Iterable):
        raise InputError("facts: should be a file, or a list of facts.")
    return _checked(((f"fact {n}", row) for n, row in enumerate(given, 1)), "facts", language)


def _checked(rows: Iterable[Row], origin: str, language: Language) -> tuple[Fact, ...]:
    """All the bad rows are reported at once, so that a file is mended in one go."""
    facts: list[Fact] = []
    problems: list[str] = []
    seen: dict[tuple[str, str], str] = {}
    domains: dict[str, str] = {}
    try:
        for count, (place, row) in enumerate(rows, 1):
            if count > MAX_FACTS:
                raise InputError(f"{origin}: more than the limit of {MAX_FACTS:,} facts.")
            try:
                fact = _fact(row)
                _check_unique(fact, place, seen)
                _check_values(fact, language)
            except InputError as error:
                problems.append(f"{origin}, {place}: {error}")
                continue
            # "Probes" and "probes" are one domain, not two lines of the report.
            domain = domains.setdefault(fact.domain.casefold(), fact.domain)
            facts.append(
                fact if domain == fact.domain else fact.model_copy(update={"domain": domain})
            )
    except InputError as error:  # the rest of the file cannot be read
        raise InputError("\n".join([*_listed(problems), str(error)])) from None
    if problems:
        heading = [f"{len(problems):,} rows cannot be used:"] * (len(problems) > 1)
        raise InputError("\n".join([*heading, *_listed(problems)]))
    if not facts:
        raise InputError(f"{origin}: holds no facts. Each needs {', '.join(REQUIRED)}.")
    return tuple(facts)


def _listed(problems: list[str]) -> list[str]:
    more = len(problems) - MAX_BAD_ROWS
    return problems[:MAX_BAD_ROWS] + [f"and {more:,} more"] * (more > 0)


def _fact(row: object) -> Fact:
    if isinstance(row, InputError):
        raise row
    if isinstance(row, Fact):
        row = row.model_dump()
    if not isinstance(row, Mapping):
        raise InputError(f"a fact must be a mapping with the keys {', '.join(REQUIRED)}.")
    cells = {
        name: cell for name, cell in zip(_names(tuple(row)), row.values(), strict=True) if name
    }
    own = {name: cells.pop(name) for name in [*cells] if name not in (*REQUIRED, *OPTIONAL)}
    aliases = {name: _aliases(name, cells.pop(name)) for name in ALIASES if name in cells}
    texts = {name: text for name, cell in cells.items() if (text := _text(name, cell))}
    if missing := [name for name in REQUIRED if name not in texts]:
        raise InputError(f"{missing[0]} is missing or empty.")
    return Fact.model_validate(texts | aliases | {"labels": _labels(own)})


def _labels(cells: dict[str, object]) -> dict[str, str]:
    """The user's own columns. Nothing in them is refused."""
    if isinstance(stored := cells.get("labels"), Mapping):  # as a Fact is written to JSON
        del cells["labels"]
        cells = {storable(str(name)).strip(): cell for name, cell in stored.items()} | cells
    labels = {}
    for name, cell in cells.items():
        with suppress(RecursionError):  # a list that is nested too deeply to print
            text = storable(str(cell)).strip()
            if text and (isinstance(cell, str) or text not in _EMPTY):
                labels[name] = text[:MAX_LABEL]
    return labels


def _aliases(name: str, cell: object) -> tuple[str, ...]:
    """A list, or one cell with `|`, `;` or line breaks between the aliases."""
    if isinstance(cell, str):
        cell = _list_in(cell) or re.split(r"[|;\n]", cell)
    several = isinstance(cell, Collection) and not isinstance(cell, Mapping)
    items = list(cell) if several else [cell]  # type: ignore[call-overload]
    aliases = tuple(dict.fromkeys(filter(None, (_text(name, item) for item in items))))
    if len(aliases) > MAX_ALIASES:
        raise InputError(f"{name} holds more than the limit of {MAX_ALIASES} aliases.")
    return aliases


def _list_in(cell: str) -> list[object] | None:
    """pandas saves a column of lists to CSV as Python would print them."""
    if cell.startswith("[") and len(cell) <= MAX_ALIASES * MAX_LENGTH:
        with suppress(ValueError, SyntaxError, TypeError, RecursionError):
            return list(ast.literal_eval(cell)) or [None]
    return None


@lru_cache(maxsize=64)
def _names(keys: tuple[object, ...]) -> list[str | None]:
    return column_names(keys, REQUIRED, OPTIONAL)


def _text(name: str, cell: object) -> str:
    if cell is None or (isinstance(cell, float) and cell != cell):  # NaN: an empty cell in pandas
        return ""
    if not isinstance(cell, str | Number):
        raise InputError(f"{name} must be text, not a {type(cell).__name__}. Put it in quotes.")
    text = str(cell).translate(_UNSEEN).strip()
    if len(text) > (limit := MAX_QUESTION if name == "question" else MAX_LENGTH):
        raise InputError(f"{name} is longer than the limit of {limit:,} characters.")
    if "\n" in text and name != "question":
        raise InputError(f"{name} holds a line break. Remove it, or close the quote before it.")
    if odd := _UNREADABLE.search(text):
        raise InputError(f"{name} holds the unreadable character {odd[0]!a}. Type it again.")
    return unicodedata.normalize("NFC", text)


def _check_unique(fact: Fact, place: str, seen: dict[tuple[str, str], str]) -> None:
    first = seen.setdefault((fold(fact.entity), fold(fact.attribute)), place)
    if first is not place:
        raise InputError(
            f"duplicate fact: the {fact.attribute!r} of {fact.entity!r} "
            f"is already given ({first}). Remove one, or rename its entity."
        )


def _check_values(fact: Fact, language: Language) -> None:
    if fact.old_value == fact.new_value:
        raise InputError(
            f"old_value and new_value are both {fact.old_value!r}. They must be different."
        )
    old = [("old_value", fact.old_value), *(("old alias", each) for each in fact.old_aliases)]
    new = [("new_value", fact.new_value), *(("new alias", each) for each in fact.new_aliases)]
    for (name, value), (rival_name, rival) in product(old, new):
        if values.overlap(value, rival, language):
            raise InputError(
                f"{name} {value!r} and {rival_name} {rival!r} overlap: a reply that states one "
                "would also state the other. Choose values of which neither equals or contains "
                "the other."
            )
    wording = {"entity": fact.entity, "attribute": fact.attribute, "question": fact.question or ""}
    for name, value in (*old, *new):
        if not values.mentions(value, value, language):
            raise InputError(f"{name} {value!r} could not be found in a reply. Spell it in words.")
        for part, text in wording.items():
            if values.states(text, value, language):
                raise InputError(
                    f"{name} {value!r} occurs in the {part} {text!r}, which gives the answer away. "
                    f"Reword the {part} so that it names neither value."
                )
