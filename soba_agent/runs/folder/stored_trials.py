"""A run's trials, written again from its run.json. A shared folder may hold no transcripts.

Those of an earlier design cannot be written again, and are read from the transcripts.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field

from pydantic import ValidationError

from soba_agent.analysis.baselines import MAX_QUARTETS, features_of
from soba_agent.analysis.table import TrialFeatures
from soba_agent.errors import InputError
from soba_agent.experiments import Quartets, TrialSettings, find_experiment
from soba_agent.hashing import digest
from soba_agent.records import SHAPING, Variant
from soba_agent.runs.folder.manifest import OWN_SYSTEM
from soba_agent.runs.folder.reader import Folder

MAX_TURNS = 100_000  # that are written again for one variant


@dataclass(frozen=True)
class StoredTrials:
    folder: Folder
    _features: dict[str, list[TrialFeatures]] = field(
        default_factory=dict
    )  # variants often share trials

    def features(self, variant: Variant) -> list[TrialFeatures]:
        """What trivial rules see of the first trials. Empty if they cannot be written again."""
        manifest = self.folder.manifest
        design, facts = manifest.design, manifest.facts
        stored = manifest.identity.get(variant.name, {}).get("wording") or {}
        stored = {key: text for key, text in stored.items() if key != OWN_SYSTEM}
        shaping = variant.model_dump(include={*SHAPING} - {"iterations"})
        key = digest(stored, shaping)
        if key not in self._features and (experiment := find_experiment(design.experiment)):
            most = MAX_TURNS // (
                variant.subjects * (variant.periods or 1) * 2 * len(variant.sources)
            )
            size = min(design.size, MAX_QUARTETS, max(most, 1))
            size = min(size, len(facts) // variant.subjects) if facts else size
            if variant.revision != experiment.revision:
                return [*self._as_played(variant, size)]
            try:
                wording = experiment.wording_type.model_validate(stored)
                given = {"wording": wording, "seed": design.seed, "suite": design.suite}
                quartets = Quartets(experiment, TrialSettings(**given | shaping, facts=facts))
                self._features[key] = [
                    each
                    for n in range(size)
                    for trial in quartets[n]
                    for each in features_of(trial)
                ]
            except (InputError, ValidationError):  # the figures themselves need none of this
                self._features[key] = []
        return self._features.get(key, [])

    def _as_played(self, variant: Variant, size: int) -> Iterator[TrialFeatures]:
        for number in (each for each in self.folder.quartets if each < size):
            own = (each for each in self.folder.quartet(number) if each[0].variant == variant.name)
            played = {r.id: (r, trace) for r, trace in own if trace and not r.error}
            for result, (scenario, transcript) in played.values():
                said = [
                    t if t.scripted else t.model_copy(update={"reply": ""})
                    for t in transcript.turns
                ]
                update = {"steps": said, "scripted": True, "fixed_digest": result.digest}
                yield from features_of(scenario.model_copy(update=update))
