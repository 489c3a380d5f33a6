"""Plans a stored run again, from the settings that it was given."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any, NamedTuple

from soba_agent.errors import InputError
from soba_agent.records import Variant
from soba_agent.runs.folder.manifest import Manifest
from soba_agent.runs.folder.resuming import describe, identity_changes, indented
from soba_agent.runs.setups import Setups
from soba_agent.studies.plan import Plan, plan_study
from soba_agent.studies.reading import laid_over
from soba_agent.studies.study import Study

_HINT = (
    "Give this command in the folder in which the run was started. What a run cannot store, such "
    "as a key or a Python object, must be given again: with --set, or in Python as a keyword."
)


class RunArguments(NamedTuple):
    study: Any
    settings: Mapping[str, Any]

    def but(self, settings: Mapping[str, Any]) -> "RunArguments":
        given = {key: value for key, value in settings.items() if value is not None}
        return RunArguments(self.study, laid_over(self.settings, given))


def stored_arguments(run: Manifest) -> RunArguments:
    """Without its command, a folder has only its study, in which a path is a file's bare name."""
    if run.command:
        keys = {key: value for key, value in run.command.items() if key in Study.model_fields}
        found = RunArguments(run.command.get("study"), keys)
    else:
        usual = Study().model_dump(mode="json", exclude={"baseline", "fail_if_worse"})
        kept = {key: value for key, value in run.study.items() if value != usual.get(key, value)}
        kept.pop("model" if "models" in kept else "models", None)
        found = RunArguments(kept, {})
    return found.but({"facts": run.facts and [fact.model_dump() for fact in run.facts]})


def checked_plan(run: Manifest, variant: Variant, arguments: RunArguments) -> Plan:
    """Refused unless these arguments give the same variant as the run has."""
    try:
        plan = plan_study(*arguments)
        if not (planned := next((v for v in plan.variants if v.name == variant.name), None)):
            raise InputError(f"Its study no longer has the variant {variant.name!r}.")
        planned = replace(planned, quartets=planned.quartets.but(difficulty=variant.difficulty))
        now = describe(Setups(replace(plan, variants=(planned,)), keyless=True))
    except InputError as error:
        raise InputError(f"The run's settings could not be read again. {error}\n{_HINT}") from None
    if differences := [*identity_changes(run, now, variant.name)]:
        heading = "The settings are no longer those of the run. Undo this, or run it again:"
        raise InputError("\n".join([heading, *indented(differences), _HINT]))
    return plan
