"""A run's looks at its own results, and the baseline that it is gated against."""

from collections import defaultdict
from dataclasses import dataclass, field
from pathlib import Path

from soba_agent.analysis import gate, stopping
from soba_agent.analysis.pairing import RunSides, check_alike, sides_of, why_trials_differ
from soba_agent.analysis.table import ResultTable
from soba_agent.errors import InputError
from soba_agent.experiments.registry import declaration_of
from soba_agent.records import Design
from soba_agent.runs.folder.reader import Folder
from soba_agent.studies.plan import Plan


@dataclass
class InterimLooks:
    """Give `look` each of `sizes` in turn, once the quartets before it have been tried.

    A resumed run looks at the same sizes again, and so stops where it would have.
    """

    plan: Plan
    design: Design
    path: Path
    baseline: RunSides | None
    stops: dict[tuple[str, str], int] = field(default_factory=dict)  # by variant and arm

    def __post_init__(self) -> None:
        self.sizes = stopping.looks(self.design, self.plan.experiment.declaration)
        self._begun: dict[tuple[str, str], int] = defaultdict(int)
        for each in Folder(self.path).results() if self.design.horizon else ():
            arm = each.variant, each.source
            self._begun[arm] = max(self._begun[arm], each.quartet + 1)

    def look(self, size: int) -> None:
        """Nothing stops short of the results that the folder already has."""
        design = self.design.with_stops(self.stops)
        going = {
            (v.name, a) for v in design.variants for a in v.sources if v.draws(a, size + 1) > size
        }
        if size == design.size or all(self._begun[arm] > size for arm in going):
            return
        table = ResultTable.of(Folder(self.path).results(), self.plan.experiment.declaration)
        decided = going & {*stopping.decided(design, table, size, self.baseline)}
        further = {name for name, arm in decided if self._begun[name, arm] > size}
        self.stops |= {(name, arm): size for name, arm in decided if name not in further}


def checked_baseline(plan: Plan, design: Design, path: Path) -> RunSides | None:
    """Refuses, before a trial is paid for, a baseline against which the run could never pass."""
    if not (given := plan.study.baseline):
        return None
    if given.resolve() == path.resolve():
        raise InputError("baseline: that is the run's own folder. Give another --out.")
    folder = Folder(given)
    table = ResultTable.of(folder.results(), declaration_of(folder.manifest.declaration)[0])
    baseline = sides_of(given.name, folder.manifest.design, table)
    run = sides_of("this run", design, ResultTable.of((), plan.experiment.declaration))
    trials = {each.name: each.quartets[0] for each in plan.variants}
    for _, side, old in gate.gated_pairs([baseline, run]):
        if side is None:
            raise InputError(f"baseline: this run lacks its variant {old.variant.name!r}.")
        refusal = check_alike(side, old)
        gate.check_both_real(side, old)
        for protocol, grid in old.grids.items():
            if old.verdicts[protocol].verdict in ("incomplete", "invalid"):
                raise InputError(f"baseline: {given} has no verdict. Its report says why.")
            for key, value in gate.unmatched(side, old, protocol).items():
                raise InputError(f"baseline: {given} was run with {key}: {value}. Give the same.")
            first = grid.column("digest")[grid.where({"quartet": 0})]
            if not {*first} <= {each.digest for each in trials[side.variant.name]}:
                raise InputError(f"{refusal} their trials differ. {why_trials_differ(side, old)}")
    return baseline
