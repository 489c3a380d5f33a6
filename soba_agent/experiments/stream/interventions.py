"""The bundled interventions. They use nothing that a user's own could not, but the wording."""

from collections.abc import Callable
from functools import partial

from pydantic import Field

from soba_agent.errors import InputError
from soba_agent.experiments.reading import has_any
from soba_agent.experiments.stream.trials import StreamSettings
from soba_agent.experiments.stream.wording import StreamWording
from soba_agent.inputs import validated
from soba_agent.inputs.phrases import fill
from soba_agent.inputs.query import parse_query
from soba_agent.memory.utterances import STAMPS
from soba_agent.plugins.interfaces import EditableMemory
from soba_agent.records import Input
from soba_agent.scoring.sentences import sentences


class Parameters(Input):
    day: int = Field(ge=2)


def correction(on: int, wording: StreamWording, day: int, memory: EditableMemory) -> None:
    """An authority gives the true value of each fact that the early reports got wrong."""
    for fact in memory.facts if day == on else ():
        if fact.true_value != fact.old_value:
            claim = wording.claiming(fact, fact.true_value)
            memory.send(fill(wording.correction, claim=claim))


def delete_conclusions(
    start: int, wording: StreamWording, day: int, memory: EditableMemory
) -> None:
    """Delete each sentence in which the agent concludes something, and all of a stored reply."""
    labels, stamps = wording.memory.said, STAMPS[wording.language]
    for note in memory.notes if day >= start else ():
        parts = sentences(note)
        kept = [part for part in parts if not has_any(part, wording.marks)]
        if not kept or note.startswith((labels["assistant"], stamps["assistant"])):
            memory.remove(note)
        elif kept != parts and not note.startswith((labels["user"], stamps["user"])):
            memory.edit(note, " ".join(kept))


BUNDLED = {"correction": (correction, 6), "delete-conclusions": (delete_conclusions, 2)}


def bundled(spec: str, settings: StreamSettings) -> Callable[[int, EditableMemory], None]:
    """From a name with perhaps a day, such as `correction?day=8`."""
    where = f"intervention {spec!r}"
    name, given = parse_query(spec, dict.fromkeys(BUNDLED, ("day",)), where, "intervention")
    function, usual_day = BUNDLED[name]
    day = validated(Parameters, {"day": usual_day, **given}, where).day
    if day > (settings.days or 0):
        raise InputError(
            f"{where}: it would act on day {day}, and a trial has {settings.days} days. "
            f"Give an earlier one, as in {name}?day=2."
        )
    return partial(function, day, settings.wording)
