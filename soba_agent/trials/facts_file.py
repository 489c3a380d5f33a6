"""Users' own facts. One that could not be scored is refused before any call is paid for."""

import re
import unicodedata
from collections.abc import Iterable, Mapping
from functools import lru_cache
from numbers import Number
from pathlib import Path

from soba_agent import values
from soba_agent.errors import InputError
from soba_agent.inputs.rows import Row, column_names, read_rows
from soba_agent.records import Fact, Language

MAX_FACTS = 100_000
MAX_LENGTH = 300
MAX_QUESTION = 2_000

REQUIRED = ("entity", "attribute", "old_value", "new_value")
OPTIONAL = ("question", "domain")

_UNSEEN = str.maketrans("\t\xa0\u202f", "   ", "\u200b\ufeff")  # as pasted from web pages
_UNREADABLE = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufffd]")


def read_facts(path: Path, language: Language = "en") -> tuple[Fact, ...]:
    """The facts in a CSV, TSV, JSON Lines, JSON or YAML file, in its order."""
    rows = read_rows(path, required=REQUIRED, optional=OPTIONAL, wrapper="facts")
    return _checked(rows, str(path), language)


def check_facts(
    rows: Iterable[Mapping[str, object] | Fact], where: str, language: Language = "en"
) -> tuple[Fact, ...]:
    """Facts given from Python, held to the same rules as those in a file."""
    return _checked(((f"fact {n}", row) for n, row in enumerate(rows, 1)), where, language)


def _checked(rows: Iterable[Row], origin: str, language: Language) -> tuple[Fact, ...]:
    facts: list[Fact] = []
    seen: dict[tuple[str, str], str] = {}
    domains: dict[str, str] = {}
    for place, row in rows:
        if len(facts) == MAX_FACTS:
            raise InputError(f"{origin}: more than the limit of {MAX_FACTS:,} facts.")
        try:
            fact = _fact(row)
            _check_values(fact, language)
        except InputError as error:
            raise InputError(f"{origin}, {place}: {error}") from None
        subject = values.fold(fact.entity), values.fold(fact.attribute)
        if subject in seen:
            raise InputError(
                f"{origin}, {place}: duplicate fact: the {fact.attribute!r} of {fact.entity!r} "
                f"is already given ({seen[subject]}). Remove one, or rename its entity."
            )
        seen[subject] = place
        # "Probes" and "probes" are one domain, not two lines of the report.
        domain = domains.setdefault(fact.domain.casefold(), fact.domain)
        facts.append(fact if domain == fact.domain else fact.model_copy(update={"domain": domain}))
    if not facts:
        raise InputError(f"{origin}: holds no facts. Each needs {', '.join(REQUIRED)}.")
    return tuple(facts)


def _fact(row: object) -> Fact:
    if isinstance(row, Fact):
        row = row.model_dump()
    if not isinstance(row, Mapping):
        raise InputError(f"a fact must be a mapping with the keys {', '.join(REQUIRED)}.")
    cells = zip(_names(tuple(row)), row.values(), strict=True)
    texts = {name: text for name, cell in cells if name and (text := _text(name, cell))}
    if missing := [name for name in REQUIRED if name not in texts]:
        raise InputError(f"{missing[0]} is missing or empty.")
    return Fact(**texts)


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


def _check_values(fact: Fact, language: Language) -> None:
    old, new = fact.old_value, fact.new_value
    if old == new:
        raise InputError(f"old_value and new_value are both {old!r}. They must be different.")
    if values.overlap(old, new, language):
        raise InputError(
            f"old_value {old!r} and new_value {new!r} overlap: a reply that states one would also "
            "state the other. Choose values of which neither equals or contains the other."
        )
    wording = {"entity": fact.entity, "attribute": fact.attribute, "question": fact.question or ""}
    for name, value in (("old_value", old), ("new_value", new)):
        if not values.mentions(value, value, language):
            raise InputError(f"{name} {value!r} could not be found in a reply. Spell it in words.")
        for part, text in wording.items():
            if values.states(text, value, language):
                raise InputError(
                    f"{name} {value!r} occurs in the {part} {text!r}, which gives the answer away. "
                    f"Reword the {part} so that it names neither value."
                )
