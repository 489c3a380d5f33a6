"""The keys of a scenario file, and its limits. Editors get them as a JSON schema."""

import json
from collections.abc import Callable, Mapping
from typing import Annotated, Any, TypeVar

from pydantic import BeforeValidator, Field, StringConstraints, WithJsonSchema
from pydantic.json_schema import SkipJsonSchema

from soba_agent.records import Input

T = TypeVar("T")

MAX_SCENARIOS = 200  # in one run
MAX_ARMS = 12
MAX_POOLS = 26
MAX_VALUES = 1_000  # in one pool
MAX_VALUE = 200  # characters
MAX_PHRASINGS = 100
MAX_STEPS = 2_000  # in one arm, with repeats and filler spelt out
MAX_QUESTIONS = 50  # the same
MAX_TEXT = 2_000_000  # characters, the same
MAX_FILLER = 200_000  # tokens in one step

_SCALAR = WithJsonSchema({"type": ["string", "number", "boolean"]})  # all are read as typed
Scalar = Annotated[str, _SCALAR]
Text = Scalar | Annotated[list[Scalar], Field(min_length=1, max_length=MAX_PHRASINGS)]
Value = Annotated[str, StringConstraints(max_length=MAX_VALUE), _SCALAR]
Entry = Value | dict[str, Value]
Pool = Annotated[list[Entry], Field(min_length=1, max_length=MAX_VALUES)]


def as_list(given: T | list[T] | tuple[T, ...] | None) -> list[T]:
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _as_json(given: object) -> object:
    return json.dumps(given, ensure_ascii=False) if isinstance(given, Mapping) else given


def _key(description: str, **more: Any) -> Any:
    return Field(None, description=description, **more)


class ToolKeys(Input):
    name: Text
    returns: Annotated[
        Text, BeforeValidator(_as_json, json_schema_input_type=Text | dict[str, Any])
    ]
    description: Text | None = _key("What an agent is told about the tool.")


class StepKeys(Input):
    """One step. Any text may be a list of phrasings, and may hold {{ pool.a }}."""

    user: Text | None = _key("A message from the user.")
    assistant: Text | None = _key("A scripted reply. Agents cannot play a scenario with one.")
    capture: str | None = _key("A pool. The value that the reply picks becomes its role a.")
    tool: ToolKeys | None = _key("What a tool returns during this step.")
    speaker: Text | None = _key("Who speaks.", alias="from")
    today: Text | None = _key("The date, from this step on.")
    to: Text | None = _key("Which of several agents over one memory is spoken to.")
    filler: int | None = _key("This many tokens of unrelated talk.", ge=1, le=MAX_FILLER)
    ask: Text | None = _key("A question in plain words.")
    expect: Text | dict[str, Text] | None = _key(
        "The right answer: a drawn value such as city.a, unknown, or a literal. It may be by arm."
    )
    wrong: Scalar | list[Scalar] | dict[str, Scalar | list[Scalar]] | None = _key(
        "Wrong answers that a reply may name. They may be by arm."
    )
    no_mention: bool | None = _key("Where unknown is expected: naming a value at all is wrong.")
    of: str | None = _key("The pool that the question is about, if expect does not name it.")
    arms: Scalar | list[Scalar] | None = _key("The arms in which the step is played.")


Steps = Annotated[list[StepKeys], Field(min_length=1, max_length=MAX_STEPS)]


class RepeatedKeys(Input):
    repeat: int = Field(ge=1, le=MAX_STEPS, description="How often this conversation is held.")
    steps: Steps


class ScenarioKeys(Input, title="SoBA scenario"):
    name: Scalar | None = _key("By default the file's name.")
    about: Scalar = Field("", description="One sentence on what it tests, for reports.")
    advice: Scalar | dict[str, Scalar] = Field(
        "", description="What a report suggests if it fails. It may be by arm."
    )
    system: Text | None = _key("The system prompt. With --system, it follows the user's own.")
    reader: str | SkipJsonSchema[Callable[..., Any]] | None = _key(
        "Your own reader of answers, as file.py:function."
    )
    values: dict[str, Pool | list[Pool]] = Field(
        default_factory=dict,
        max_length=MAX_POOLS,
        description="Pools of values. A list of lists gives each phrasing a pool of its own.",
    )
    aliases: dict[str, Value | list[Value]] = Field(
        default_factory=dict, description="For a value, other ways in which a reply may write it."
    )
    arms: list[Scalar] | dict[str, Scalar] = Field(
        default_factory=list,
        max_length=MAX_ARMS,
        description="Versions that share a draw. A mapping says what the agent should do in each.",
    )
    conversations: list[Steps | RepeatedKeys] = Field(
        min_length=1, max_length=MAX_STEPS, description="Each is a list of steps."
    )


def schema() -> str:
    return json.dumps(ScenarioKeys.model_json_schema(), indent=1) + "\n"
