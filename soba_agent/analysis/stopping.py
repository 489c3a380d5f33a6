"""Which arms of which variants a run that goes on until it is decided can stop at a look."""

from collections.abc import Iterator, Sequence

from soba_agent.analysis import decision, gate, scenarios, sequential
from soba_agent.analysis.pairing import RunSides, Side, can_pair, sides_of
from soba_agent.analysis.table import ResultTable
from soba_agent.records import Declaration, Design

Arms = Iterator[tuple[str, str]]  # each with its variant's name first


def first_look(experiment: Declaration, is_comparison: bool) -> int:
    is_early = experiment.scenarios and not is_comparison
    return sequential.FIRST_LOOK_AT_SCENARIOS if is_early else sequential.FIRST_LOOK


def looks(design: Design, experiment: Declaration) -> list[int]:
    """A run of fixed size has one."""
    first = first_look(experiment, bool(design.baseline or design.variants[1:]))
    return sequential.looks(design.horizon, design.size, first) if design.horizon else [design.size]


def decided(design: Design, table: ResultTable, size: int, baseline: RunSides | None) -> Arms:
    """On the first `size` quartets. A scenario without pools is always played in full."""
    run = sides_of("", design.model_copy(update={"size": size}), table)
    if baseline:
        has_begun = all(g.completed.any() for side in run[1] for g in side.grids.values())
        stopped = _by_gate(baseline, run, design) if has_begun else []
    elif run[1][1:] and all(can_pair(side, run[1][0]) for side in run[1][1:]):
        stopped = _by_comparison(run[1], design)
    elif table.experiment.scenarios:
        yield from (arm for side in run[1] for arm in _decided_scenarios(side))
        return
    else:
        stopped = [side for side in run[1] if decision.decide([side], design).firm]
    fixed = {arm for s in table.experiment.scenarios if not s.is_sampled for arm in s.sources}
    yield from ((s.variant.name, arm) for s in stopped for arm in {*s.variant.sources} - fixed)


def _by_gate(baseline: RunSides, run: RunSides, design: Design) -> list[Side]:
    """With `compare_on`, a lone candidate that passes goes on until that comparison is decided."""
    sides, found = [*baseline[1], *run[1]], gate.of_runs([baseline, run], design.tolerance / 100)
    if found.passed and design.compare_on and len(sides) == 2:
        return run[1] if decision.decide(sides, design).firm else []
    outcomes = ((s, {g.outcome for g in found.sides if g.label == s.label}) for s in run[1])
    return [side for side, own in outcomes if "worse" in own or own == {"pass"}]


def _by_comparison(sides: Sequence[Side], design: Design) -> list[Side]:
    """A side that is shown to be worse than another is dropped, while the rest go on."""
    ranked = decision.rankings(sides, design)
    if decision.of_sides(sides, ranked).firm:
        return [*sides]
    ranking = ranked[decision.deciding_protocol(sides)]
    return [side for side in sides if side.label in ranking.grids.keys() - ranking.leaders]


def _decided_scenarios(side: Side) -> Arms:
    """Those that fail under either protocol, or that more draws can settle under neither."""
    found = [scenarios.figures(scenarios.METRIC, grid) for grid in side.grids.values()]
    for scenario in side.table.experiment.scenarios:
        if scenario.is_sampled and scenario.name in found[0]:
            own = [each[scenario.name] for each in found]
            has_failed = any(each.verdict == "fail" for each in own)
            if has_failed or not any(map(scenarios.can_grow_firm, own)):
                yield from ((side.variant.name, arm) for arm in scenario.sources)
