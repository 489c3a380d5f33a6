"""A search's folder: what identifies the search, and what it has found."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from soba_agent.analysis.search import Candidate
from soba_agent.errors import InputError
from soba_agent.hashing import digest
from soba_agent.inputs import validated
from soba_agent.models.endpoint import Endpoint
from soba_agent.optimiser.feedback import Evaluation
from soba_agent.optimiser.plan import SearchPlan
from soba_agent.records import PluginCheck, Record
from soba_agent.runs.folder.foreign_lines import FORMAT
from soba_agent.runs.folder.format1.identity import upgraded
from soba_agent.runs.folder.lines import parsed, replace_file, whole_lines
from soba_agent.runs.folder.manifest import read_stored
from soba_agent.runs.folder.paths import (
    EVALUATIONS,
    JOURNAL,
    MANIFEST,
    REPORT,
    RESULT,
    SEARCH,
)
from soba_agent.runs.folder.reader import Folder
from soba_agent.runs.folder.resuming import changes, refusal
from soba_agent.runs.setup import withheld_of
from soba_agent.runs.setups import Setups

TEST = "test"
_OWN = (MANIFEST, JOURNAL, EVALUATIONS, TEST, RESULT, REPORT)
_SETTINGS = {"proposals", "batch_size", "length_penalty"}
_TEACHER = "teacher_model"


class SearchManifest(Record):
    """search.json"""

    format: int = FORMAT
    identity: dict[str, Any]
    candidates: tuple[Candidate, ...] = ()  # once the search is over, which fixes its winner
    check: PluginCheck | None = None  # of the user's own store

    def write(self, path: Path) -> None:
        replace_file(path / SEARCH, self.model_dump_json(indent=1) + "\n")


def identity(setups: Setups, selecting: Sequence[int], **more: object) -> dict[str, Any]:
    (setup,), plan = setups.values(), setups.plan
    found = {
        "experiment": plan.experiment.name,
        "experiment_code": plan.experiment_source,
        "size": plan.size,
        "selection_size": len(selecting),
        "replicates": plan.study.replicates,
        "sources": " ".join(setup.variant.sources),
        "facts": plan.facts and digest([fact.identity for fact in plan.facts]),
        **setup.identity,
    }
    as_stored: dict[str, Any] = json.loads(json.dumps(found | more))
    return as_stored


def prompt_identity(plan: SearchPlan, setups: Setups, teacher: Endpoint) -> dict[str, Any]:
    study = plan.plan.study
    own = {
        **study.model_dump(include=_SETTINGS),
        _TEACHER: teacher.identity,
        f"{_TEACHER}_options": withheld_of(teacher, study.teacher_model_options),
    }
    return identity(setups, plan.selecting, search_size=len(plan.searched), **own)


def opened(path: Path, new: dict[str, Any], outcome: Sequence[str]) -> SearchManifest:
    """Starts a search in a folder, or goes on with the same one. It will write `outcome`."""
    file = path / SEARCH
    old = validated(SearchManifest, read_stored(file), str(file)) if file.exists() else None
    old = old and old.model_copy(update={"identity": upgraded(old.identity, new)})
    if not old and (used := [name for name in (*_OWN, *outcome) if (path / name).exists()]):
        held = "a run" if MANIFEST in used else f"a {used[0]} but no {SEARCH}"
        raise InputError(f"{path} holds {held}. Give another --out.")
    if old and (old.candidates or not Folder(path).holds_only_errors()):
        if (
            old.identity["experiment"] == new["experiment"]
            and old.identity.get("revision", 1) != new["revision"]
        ):
            raise InputError(
                f"{path} holds a search on an earlier design of its experiment, which cannot go "
                f"on. What it found is in its {RESULT} and {REPORT}. Give another --out."
            )
        # Until a proposal has been scored, nothing has been chosen or tested that a teacher wrote.
        is_fixed = len({each.prompt for each in stored_evaluations(path)}) > 1
        keys = (key for key in old.identity if is_fixed or not key.startswith(_TEACHER))
        if differences := [
            d for key in keys for d in changes(key, old.identity[key], new.get(key))
        ]:
            raise refusal(f"{path} holds a different search. Undo this, or give", differences)
    else:  # as after a misspelt model name
        (path / EVALUATIONS).unlink(missing_ok=True)
    manifest = SearchManifest(identity=new)
    if old and old.identity.get(_TEACHER) == new.get(_TEACHER):
        manifest = SearchManifest(identity=new, candidates=old.candidates)
    if old and old.check and not old.check.leaked and old.identity == new:
        manifest = manifest.model_copy(update={"check": old.check})
    manifest.write(path)
    return manifest


def stored_evaluations(folder: Path) -> list[Evaluation]:
    path = folder / EVALUATIONS
    lines = whole_lines(path, path.stat().st_size if path.exists() else 0)
    return [parsed(Evaluation.model_validate_json, path, *line) for line in lines]
