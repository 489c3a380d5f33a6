"""The values between which one question of a scenario is decided."""

from collections.abc import Mapping
from typing import NamedTuple

from soba_agent.records import MAX_CANDIDATES, UNKNOWN
from soba_agent.scenarios.draws import Draw
from soba_agent.scenarios.format import StepKeys, as_list
from soba_agent.scenarios.script import Reference, Script, of_arm, phrased, template
from soba_agent.scoring.folding import fold


class PossibleAnswers(NamedTuple):
    right: str | None  # None: "unknown" is right
    rivals: list[str]  # those under `wrong`, the other arms' right ones and the other drawn ones
    others: list[str]  # from the rest of its pool


def possible_answers(script: Script, step: StepKeys, arm: str, draw: Draw) -> PossibleAnswers:
    by_arm = step.expect.values() if isinstance(step.expect, Mapping) else ()
    expected = [phrased(each, draw.phrasing) for each in (of_arm(step.expect, arm), *by_arm)]
    is_unknown = fold(expected[0]) == UNKNOWN
    written = [each for each in expected if fold(each) != UNKNOWN]
    written = [*map(script.as_template, [*written, *as_list(of_arm(step.wrong, arm))])]
    values = [script.filled(each, draw).strip() for each in written]
    pools = pools_of(script, step, draw.phrasing)
    for pool in pools:
        roles = draw.entries.get(pool.pool, ())
        values += (script.value(pool._replace(role=role), draw) for role in roles)
    named = _distinct(values)
    rest = [value for pool in pools for value in script.pool(pool, draw.phrasing)]
    others = nearest(named, rest)[len(named) :]
    return (
        PossibleAnswers(None, named, others)
        if is_unknown
        else PossibleAnswers(named[0], named[1:], others)
    )


def pools_of(script: Script, step: StepKeys, phrasing: int) -> list[Reference]:
    """Those that `of` and `expect` name."""
    given = step.expect.values() if isinstance(step.expect, Mapping) else [step.expect or ""]
    names = (template(script.as_template(phrased(each, phrasing))).lone_name for each in given)
    pools = [Reference.of(name)._replace(role="a") for name in names if name]
    if step.of and not any(each.pool == step.of for each in pools):
        pools.append(Reference.of_pool(step.of))
    return [*dict.fromkeys(pools)]


def nearest(named: list[str], pool: list[str]) -> list[str]:
    """The named values, and as many of a pool as a reader can take: first those that hold one."""
    folded = [*map(fold, named)]
    rest = sorted(pool, key=lambda value: not any(each in fold(value) for each in folded))
    return _distinct([*named, *rest])[: max(MAX_CANDIDATES, len(named))]


def _distinct(values: list[str]) -> list[str]:
    first = {fold(value): value for value in reversed(values)}
    return [first[key] for key in dict.fromkeys(map(fold, values))]
