"""A scenario file once its keys have been read: its steps in order, its pools and its texts."""

import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property, lru_cache
from pathlib import Path
from typing import Any, NamedTuple, cast

from soba_agent.inputs.template import Template
from soba_agent.inputs.yaml_file import Place
from soba_agent.records import DeclaredScenario
from soba_agent.scenarios import draws
from soba_agent.scenarios.draws import Draw, PoolUse
from soba_agent.scenarios.format import (
    Entry,
    RepeatedKeys,
    ScenarioKeys,
    StepKeys,
    Text,
    as_list,
)

ONLY_ARM = "default"  # of a scenario that names none
MOST_DRAWS = 10**9  # that are counted as different
_BARE_REFERENCE = re.compile(r"[^\W\d][\w-]*\.[a-z](?:\.[\w-]+)?")


class Reference(NamedTuple):
    """As in `city.a` or `day.a.said`."""

    pool: str
    role: str
    field: str

    @classmethod
    def of(cls, name: str) -> "Reference":
        pool, role, field = [*name.split(".", 2), "", ""][:3]
        return cls(pool, role, field)

    @classmethod
    def of_pool(cls, name: str) -> "Reference":
        """The role `a` of what `capture` or `of` names: `city`, or `day.said`."""
        pool, _, field = name.partition(".")
        return cls(pool, "a", field)


class PlacedStep(NamedTuple):
    conversation: int
    place: Place  # in the file
    keys: StepKeys


@lru_cache(maxsize=4096)
def template(text: str) -> Template:
    return Template(text, syntax="scenario")


def references(text: str) -> list[Reference]:
    return [*map(Reference.of, sorted(template(text).names))]


def phrased(text: Text, phrasing: int) -> str:
    phrasings = as_list(text)
    return phrasings[phrasing % len(phrasings)]


def of_arm(given: Any, arm: str) -> Any:
    """Of `expect` or `wrong`."""
    return given.get(arm) if isinstance(given, Mapping) else given


@dataclass(frozen=True)
class Script:
    keys: ScenarioKeys
    name: str
    where: str  # for errors
    folder: Path

    @cached_property
    def arms(self) -> dict[str, str]:
        """Each with what the agent should do in it."""
        given = self.keys.arms or [ONLY_ARM]
        return dict(given) if isinstance(given, Mapping) else dict.fromkeys(given, "")

    @cached_property
    def written_steps(self) -> list[tuple[int, list[tuple[Place, StepKeys]]]]:
        """Of each conversation, with how often it is held."""
        found = []
        for number, each in enumerate(self.keys.conversations):
            place: Place = ("conversations", number)
            if isinstance(each, RepeatedKeys):
                steps = [((*place, "steps", n), step) for n, step in enumerate(each.steps)]
            else:
                steps = [((*place, n), step) for n, step in enumerate(each)]
            found.append((getattr(each, "repeat", 1), steps))
        return found

    def steps(self, arm: str) -> Iterator[PlacedStep]:
        held = (steps for times, steps in self.written_steps for _ in range(times))
        for conversation, steps in enumerate(held):
            for place, step in steps:
                if step.arms is None or arm in as_list(step.arms):
                    yield PlacedStep(conversation, place, step)

    @property
    def all_steps(self) -> Iterator[tuple[Place, StepKeys]]:
        """Each once, as the file has them."""
        return (each for _, steps in self.written_steps for each in steps)

    def texts(self) -> Iterator[tuple[Place, list[str]]]:
        """Every text of the file as a template, in each of its phrasings."""
        if self.keys.system is not None:
            yield ("system",), as_list(self.keys.system)
        for place, step in self.all_steps:
            for inner, phrasings in self.texts_of(step):
                yield (*place, *inner), phrasings

    def texts_of(self, step: StepKeys) -> Iterator[tuple[Place, list[str]]]:
        given = step.model_dump(by_alias=True, exclude_none=True)
        for key in ("user", "assistant", "from", "today", "to", "ask"):
            if key in given:
                yield (key,), as_list(given[key])
        for key, text in given.get("tool", {}).items():
            yield ("tool", key), as_list(text)
        for key in ("expect", "wrong"):
            by_arm = given[key] if isinstance(given.get(key), Mapping) else {None: given.get(key)}
            for arm, text in by_arm.items():
                answers = [*map(self.as_template, as_list(text))]
                for each in [answers] if key == "expect" else ([one] for one in answers):
                    yield from [((key,) if arm is None else (key, arm), each)] * bool(each)

    def as_template(self, answer: str) -> str:
        """In `expect` and `wrong`, a drawn value needs no braces."""
        is_drawn = self.keys.values and _BARE_REFERENCE.fullmatch(answer)
        return f"{{{{ {answer} }}}}" if is_drawn else answer

    @cached_property
    def pools(self) -> dict[str, list[list[Entry]]]:
        """Each has one list of entries, or one for every phrasing."""
        given = self.keys.values.items()
        return {k: cast(Any, v if isinstance(v[0], list) else [v]) for k, v in given}

    def pool(self, of: Reference, phrasing: int) -> list[str]:
        """Its values, or those of one field."""
        entries = self.pools[of.pool][phrasing % len(self.pools[of.pool])]
        return [each if isinstance(each, str) else each[of.field] for each in entries]

    @cached_property
    def phrasings(self) -> int:
        return max((count for _, count in self.phrasing_counts()), default=1)

    def phrasing_counts(self) -> Iterator[tuple[Place, int]]:
        yield from ((place, len(texts)) for place, texts in self.texts())
        yield from ((("values", name), len(pools)) for name, pools in self.pools.items())

    @cached_property
    def uses(self) -> dict[str, PoolUse]:
        """Of the pools that a text draws from."""
        return self._uses([texts for _, texts in self.texts()], [s for _, s in self.all_steps])

    def _arm_uses(self, arm: str) -> dict[str, PoolUse]:
        """A role that an arm neither says nor expects does not make its trials differ."""
        steps = [step for _, step in self.all_steps if arm in as_list(step.arms or arm)]
        texts = (
            texts
            for step in steps
            for (key, *inner), texts in self.texts_of(step)
            if key != "wrong" and (key != "expect" or inner in ([], [arm]))
        )
        return self._uses([as_list(self.keys.system), *texts], steps)

    def _uses(self, texts: Iterable[list[str]], steps: Iterable[StepKeys]) -> dict[str, PoolUse]:
        used = {each for phrasings in texts for text in phrasings for each in references(text)}
        used |= {Reference.of_pool(step.capture) for step in steps if step.capture}
        return {
            name: PoolUse(len(pool[0]), roles)
            for name, pool in self.pools.items()
            if (roles := sorted({each.role for each in used if each.pool == name}))
        }

    def draw(self, number: int, seed: int) -> Draw:
        return draws.draw(number, self.phrasings, self.uses, seed, self.name)

    def value(self, of: Reference, draw: Draw) -> str:
        return self.pool(of, draw.phrasing)[draw.entries[of.pool][of.role]]

    def filled(self, text: Text, draw: Draw) -> str:
        chosen = template(phrased(text, draw.phrasing))
        return chosen.render(**{n: self.value(Reference.of(n), draw) for n in chosen.names})

    @cached_property
    def declared(self) -> DeclaredScenario:
        def different(uses: Mapping[str, PoolUse]) -> int:
            return min(draws.combinations(self.phrasings, uses), MOST_DRAWS)

        return DeclaredScenario(
            name=self.name,
            about=" ".join(self.keys.about.split()),
            arms=self.arms,
            advice={
                arm: " ".join((of_arm(self.keys.advice, arm) or "").split()) for arm in self.arms
            },
            draws=different(self.uses),
            arm_draws={arm: different(self._arm_uses(arm)) for arm in self.arms},
            is_sampled=bool(self.uses),
        )
