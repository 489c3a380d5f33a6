"""Invents facts from a suite's catalogues."""

import math
from functools import cache
from itertools import count
from pathlib import Path
from typing import Annotated

from soba_agent.errors import InputError
from soba_agent.hashing import choice, digest, number
from soba_agent.inputs import validated
from soba_agent.inputs.bundled import SCENARIOS
from soba_agent.inputs.phrases import fill, uses
from soba_agent.inputs.yaml_file import parse_yaml
from soba_agent.records import Fact, Input, Language

SUITE = 1  # the default; a released suite's files never change


class Quantity(Input):
    low: float
    high: float
    decimals: int = 0
    unit: dict[Language, str]


class Attribute(Input):
    name: dict[Language, str]
    quantity: Quantity | None = None


class Domain(Input):
    entity: dict[Language, Annotated[str, uses("name")]]
    attributes: tuple[Attribute, ...]


class Names(Input):
    entities: tuple[tuple[str, ...], ...]
    values: tuple[tuple[str, ...], ...]


def suite_folder(suite: int) -> Path:
    folder = SCENARIOS / f"suite-{suite}"
    if not folder.is_dir():
        raise InputError(f"suite: there is no suite {suite}. The newest is {SUITE}.")
    return folder


class Catalogue(Input):
    names: Names
    domains: dict[str, Domain]

    @staticmethod
    @cache
    def of(suite: int) -> "Catalogue":
        folder = suite_folder(suite)
        paths = folder / "names.yaml", *sorted(folder.glob("domains/*.yaml"))
        read = {path.stem: parse_yaml(path.read_text("utf-8"), str(path))[0] for path in paths}
        return validated(Catalogue, {"names": read.pop("names"), "domains": read}, str(folder))

    @property
    def digest(self) -> str:
        return digest(*self.model_dump().values())

    def fact(self, index: int, domain: str, seed: int, language: Language, mark: str) -> Fact:
        """The fact of a quartet. No two indices share an entity. `mark` is the decimal mark."""
        attribute = choice(self.domains[domain].attributes, seed, index, "attribute")
        entity = fill(self.domains[domain].entity[language], name=self._name(index, seed))
        # The two draws are exchangeable, so which of them is the old value is a fair coin.
        for attempt in count():
            old, new = (
                self._value(attribute.quantity, language, mark, seed, index, attempt, side)
                for side in "ab"
            )
            if old[0] != new[0] and len(old) == len(new):
                break
        return Fact(
            entity=entity,
            attribute=attribute.name[language],
            old_value=old,
            new_value=new,
            domain=domain,
        )

    def _name(self, index: int, seed: int) -> str:
        """Walks through all the names in a seeded order, then again with a series number."""
        size = math.prod(map(len, self.names.entities))
        series, place = divmod(index, size)
        stride = next(
            n for n in count(size // 3 + number(size // 3, seed)) if math.gcd(n, size) == 1
        )
        code = (number(size, seed, "start") + place * stride) % size
        name = ""
        for syllables in self.names.entities:
            code, digit = divmod(code, len(syllables))
            name += syllables[digit]
        return f"{name}-{series + 1}" if series else name

    def _value(self, quantity: Quantity | None, language: Language, mark: str, *key: object) -> str:
        if quantity is None:
            return "".join(choice(part, i, *key) for i, part in enumerate(self.names.values))
        scale = 10**quantity.decimals
        low, high = round(quantity.low * scale), round(quantity.high * scale)
        amount = f"{(low + number(high - low + 1, *key)) / scale:.{quantity.decimals}f}"
        return f"{amount.replace('.', mark)} {quantity.unit[language]}"
