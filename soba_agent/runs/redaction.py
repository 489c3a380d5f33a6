"""The one Redactor of a run, which knows every key that its parts were given."""

from collections.abc import Iterable, Iterator
from functools import partial

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import BaseChatModel

from soba_agent.inputs.secrets import Redactor
from soba_agent.plugins.http.agent_file import AgentFile
from soba_agent.studies.plan import Plan


def redactor(plan: Plan, agent_files: Iterable[AgentFile]) -> Redactor:
    teacher = {name: value for name, value in plan.study if name.startswith("teacher_")}
    given = [teacher, *(dict(variant.settings) for variant in plan.variants)]
    given += [dict(variant.store.profile) for variant in plan.variants if variant.store]
    held = [_held_by(value) for settings in given for value in settings.values()]
    files = [file.settings for file in agent_files]
    return Redactor(given, held, files, script=partial(_script, plan))


def _held_by(value: object) -> object:
    if isinstance(value, partial):
        return value.args, value.keywords
    return vars(value) if isinstance(value, BaseChatModel | Embeddings) else None


def _script(plan: Plan) -> Iterator[str]:
    """The arms of a quartet share their facts, so one of them will do."""
    for variant in plan.variants:
        yield variant.quartets.settings.wording.model_dump_json()
        yield from (variant.quartets[n][0].model_dump_json() for n in range(plan.size))
