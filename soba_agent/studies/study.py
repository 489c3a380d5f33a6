"""The keys of a study, with their defaults and limits."""

from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BeforeValidator, Field

from soba_agent.experiments import SUITE
from soba_agent.memory.profile import NotesKey, SummaryVariables
from soba_agent.records import (
    DEFAULT_EXPERIMENT,
    MAX_SUBJECTS,
    TOLERANCE,
    Attribution,
    Control,
    Difficulty,
    EvidenceSchedule,
    Input,
    Language,
    Price,
    Readout,
    Settle,
    Stance,
    Weights,
)

VERBATIM = "none"  # as a `summary`
MAX_QUARTETS = 1_000_000
MAX_PLAYED = 10_000_000  # quartets times replicates
MAX_VARIANTS = 100
MAX_DAYS = 500
MAX_LEADS = 15
MAX_BATCH = 30  # reports
MAX_PADDING = 20_000  # tokens a day
MAX_PROPOSALS = 1_000
MAX_SEARCHED = 10_000  # quartets in one of a search's sets
RETRIES = 8
IN_FULL = {
    "until_decided": False,
    "baseline": None,
    "compare_on": None,
}  # for a run within a run


def _whole(value: object) -> object:
    if isinstance(value, bool):
        raise ValueError("should be a whole number")
    return value


def _listed(value: object) -> object:
    return value.replace(",", " ").split() if isinstance(value, str) else value


def _ordered(leads: tuple[int, ...]) -> tuple[int, ...]:
    if not 0 < len({*leads}) == len(leads) <= MAX_LEADS:
        raise ValueError(f"should list up to {MAX_LEADS} leads, each once")
    return tuple(sorted(leads))


Whole = Annotated[int, BeforeValidator(_whole)]
Lead = Annotated[Whole, Field(ge=-MAX_BATCH, le=MAX_BATCH)]
BatchSize = Annotated[Whole, Field(ge=3, le=MAX_BATCH)]
Points = Annotated[float, Field(gt=0, lt=100)]
Intervening = str | Callable[..., Any]  # a bundled name, `file.py:function`, or the function


class Settings(Input):
    """What a variant may override."""

    model: Any = None  # a spec, or any BaseChatModel
    base_url: str | None = None
    model_options: dict[str, Any] = Field(default_factory=dict)
    agent: str | Callable[..., Any] | None = None  # a factory, or the YAML file of an HTTP agent
    protocol: Literal["dialogue", "memory", "both"] = "both"
    stance: Stance | None = None  # elicited, unless the attribution needs scripted
    readout: Readout = "generate"
    attribution: Attribution = "belief"
    language: Language | None = None  # en, unless the wording is in another
    wording: Path | None = None
    system: Path | str | None = None  # the user's own prompt: a file, or the text itself
    reader: str | Callable[..., Any] | None = None  # of the answers to scenarios
    control: Control | None = None
    only: Literal["revise"] | None = None
    challenge: bool = False
    weights: Weights = "equal"
    difficulty: Difficulty | Literal["auto"] | None = None  # None: auto, where there are levels
    leads: (
        Annotated[tuple[Lead, ...], BeforeValidator(_listed), AfterValidator(_ordered)] | None
    ) = None
    batch_sizes: Annotated[tuple[BatchSize, BatchSize], BeforeValidator(_listed)] | None = None
    store: str | Path | dict[str, Any] | Callable[..., Any] | None = None
    summary: Any = None  # this and the next override the store's
    summary_notes: NotesKey | None = None
    summary_variables: SummaryVariables = Field(default_factory=dict)  # added to the store's
    summary_model: Any = None  # by default the model under test
    summary_base_url: str | None = None
    summary_model_options: dict[str, Any] = Field(default_factory=dict)
    iterations: Whole = Field(0, ge=0, le=100)
    evidence: EvidenceSchedule = "once"
    days: Whole | None = Field(None, ge=3, le=MAX_DAYS)  # this and the next two: the experiment's
    topics: Whole | None = Field(None, ge=1, le=MAX_SUBJECTS)
    sources: Annotated[tuple[str, ...], BeforeValidator(_listed), Field(min_length=1)] | None = None
    probes: bool | None = None  # None: unless the run stops once it is decided
    padding: Whole = Field(0, ge=0, le=MAX_PADDING)
    intervention: Intervening | None = None
    settle: Settle | None = None  # None: as the store's profile or the agent's file has it


class Study(Settings):
    name: str = "standard"
    experiment: Any = DEFAULT_EXPERIMENT  # a name, `file.py:Class`, or a subclass of Experiment
    scenarios: Any = None  # in place of that: a file, a folder or a mapping, or a list of those
    size: Whole | None = Field(None, ge=1, le=MAX_QUARTETS)  # the experiment's, or one a fact
    seed: Whole = 0
    suite: Whole = SUITE
    facts: Any = None  # a file, or from Python a list of mappings
    replicates: Whole = Field(1, ge=1, le=1000)
    models: dict[str, Any] = Field(default_factory=dict, max_length=MAX_VARIANTS)  # by name
    variants: dict[str, Settings] = Field(default_factory=dict, max_length=MAX_VARIANTS)
    sweep: dict[str, Annotated[list[Any], Field(min_length=1)]] = Field(default_factory=dict)
    interventions: dict[str, Intervening] = Field(default_factory=dict)  # by name
    replay: bool | None = None  # None: as the experiment has it, and unless notes are verbatim

    until_decided: bool | None = None  # None: for scenarios
    compare_on: str | None = None
    tolerance: Points = TOLERANCE
    baseline: Path | None = None  # a run folder
    fail_if_worse: Points | None = None  # the gate's margin. By default the tolerance

    # For `soba optimise`, in which `size` is that of the final test.
    teacher_model: Any = None  # by default the model that writes the notes
    teacher_base_url: str | None = None
    teacher_model_options: dict[str, Any] = Field(default_factory=dict)
    proposals: Whole = Field(8, ge=1, le=MAX_PROPOSALS)
    batch_size: Whole = Field(4, ge=1, le=MAX_SEARCHED)
    search_size: Whole | None = Field(None, ge=1, le=MAX_SEARCHED)  # half of `size`
    selection_size: Whole | None = Field(None, ge=1, le=MAX_SEARCHED)  # the same
    length_penalty: float = Field(0, ge=0, le=100)  # points of accuracy for 100 tokens of notes

    # The rest changes no answer, so it may change when a run is resumed.
    concurrency: Whole = Field(16, ge=1, le=4096)
    timeout: float | None = Field(None, gt=0)
    retries: Whole = Field(RETRIES, ge=0, le=100)
    requests_per_minute: float | None = Field(None, gt=0)
    max_calls: Whole | None = Field(None, ge=0)
    max_cost: float | None = Field(None, ge=0)
    prices: Price | dict[str, Price] | None = None  # the model's, or by model spec
