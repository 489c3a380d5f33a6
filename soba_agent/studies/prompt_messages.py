"""Lists of chat messages, as people write them in YAML, in JSON and in Python."""

from collections.abc import Mapping

from soba_agent.errors import InputError, suggest
from soba_agent.memory.summary.prompt import Role

MAX_MESSAGES = 200
_ROLES: dict[str, Role] = {
    "system": "system",
    "developer": "system",
    "user": "user",
    "human": "user",
    "assistant": "assistant",
    "ai": "assistant",
    "placeholder": "placeholder",
}


def roles_and_texts(given: object, where: str) -> list[tuple[Role, str]]:
    """From a list, a mapping that has one under `messages`, or a mapping of roles to texts."""
    if isinstance(given, Mapping) and "messages" in given:
        given = given["messages"]
    elif isinstance(given, Mapping) and "role" in given:
        given = [given]
    elif isinstance(given, Mapping) and given.keys() & _ROLES.keys():
        given = [*given.items()]
    if not isinstance(given, list | tuple) or not given:
        raise InputError(f"{where}: should be a list of messages, each with a role and content.")
    if len(given) > MAX_MESSAGES:
        raise InputError(f"{where}: more messages than the limit of {MAX_MESSAGES}.")
    return [_message(each, f"{where}: message {n}") for n, each in enumerate(given, 1)]


def _message(given: object, where: str) -> tuple[Role, str]:
    if hasattr(given, "type") and hasattr(given, "content"):  # LangChain's
        given = getattr(given, "role", given.type), given.content
    match given:
        case {"role": role, "content": content} | [role, content]:
            pass
        case Mapping() if len(given) == 1 and "role" not in given:
            ((role, content),) = given.items()
        case _:
            raise InputError(f"{where}: should have a role and content.")
    if (role := str(role).strip().lower()) not in _ROLES:
        raise InputError(f"{where}: unknown role {role[:40]!r}. {suggest(role, _ROLES)}")
    blocks = content if isinstance(content, list) else [content]
    texts = [each.get("text") if isinstance(each, Mapping) else each for each in blocks]
    if not texts or not all(isinstance(text, str) for text in texts):
        raise InputError(
            f"{where}: content should be text. In YAML, put quotes around one that begins with {{."
        )
    return _ROLES[role], "\n".join(map(str, texts))
