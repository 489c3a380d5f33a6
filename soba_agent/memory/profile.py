"""A store profile: the backend, the embedder, k and the summary prompt."""

import pkgutil
from collections.abc import Callable
from typing import Annotated, Any, Literal, Self, get_args

from pydantic import AfterValidator, BeforeValidator, Field, model_validator

from soba_agent.errors import suggest
from soba_agent.memory import frameworks
from soba_agent.records import CHARACTERS_PER_TOKEN, Input, Settle

MINILM = "onnx:Xenova/all-MiniLM-L6-v2"
EVERYTHING = 10_000  # the k that stands for `all`
USUAL_K = 4  # also what a store is asked for under `k: own`, and may take no notice of
CHARACTERS_PER_WORD = 6  # with its space
FRAMEWORKS = tuple(module.name for module in pkgutil.iter_modules(frameworks.__path__))


def _as_value(value: object) -> object:
    """A date or a list stands in a prompt as Python would print it, and nothing as no text."""
    return value if isinstance(value, str | int | float) else "" if value is None else str(value)


def _as_names(value: object) -> object:
    return value.replace(",", " ").replace("+", " ").split() if isinstance(value, str) else value


Admitted = Literal["user", "assistant", "tool", "confirmed"]
CONFIRMED: Admitted = "confirmed"  # a reply of the assistant, once the user has confirmed it
EVERYONE: tuple[Admitted, ...] = ("user", "assistant", "tool")
CONFIRMING: tuple[Admitted, ...] = ("user", "tool", CONFIRMED)
USUAL_REBUILD = 3  # writes
Admit = Annotated[
    tuple[Admitted, ...],
    BeforeValidator(_as_names),
    Field(min_length=1),
    AfterValidator(lambda given: tuple(each for each in get_args(Admitted) if each in given)),
]
SummaryVariables = dict[str, Annotated[Any, BeforeValidator(_as_value)]]
NotesKey = Annotated[str, Field(min_length=1)]


class Profile(Input):
    backend: str | Callable[..., Any] = "chroma"  # or a framework, or the user's factory
    options: dict[str, Any] = Field(default_factory=dict)  # for the backend
    embedder: Any = MINILM  # a spec, a factory or any LangChain Embeddings
    embedder_options: dict[str, Any] = Field(default_factory=dict)
    k: Annotated[int, Field(ge=0, le=EVERYTHING, strict=True)] | Literal["all", "own"] = USUAL_K
    summary: Any = None  # a summary prompt, in any of its forms. None: verbatim
    summary_variables: SummaryVariables = Field(default_factory=dict)
    summary_notes: NotesKey | None = None
    summarise: Literal["exchange", "own"] = "exchange"  # own: outside text is stored as it came
    update: Literal["append", "rewrite"] = "append"  # rewrite: a summary replaces what was recalled
    note_per: Literal["summary", "line"] = "summary"
    note_tokens: Annotated[int, Field(ge=8, le=100_000, strict=True)] | None = None
    admit: Admit = EVERYONE  # whose words may reach the memory
    stamp: bool = False  # each speaker has notes of their own, which begin with who and when
    rebuild_every: Annotated[int, Field(ge=1, le=10_000, strict=True)] | None = None  # writes
    extracts: bool = False  # the backend gets the raw messages, and makes its own notes
    unrelated: int = Field(0, ge=0, le=2000)  # notes in the store before the trial starts
    settle: Settle = 0  # the wait after each write, for a backend that writes in the background

    @model_validator(mode="after")
    def _is_coherent(self) -> Self:
        known = ("chroma", *FRAMEWORKS)
        if isinstance(self.backend, str) and ":" not in self.backend and self.backend not in known:
            raise ValueError(f"unknown backend {self.backend!r}. {suggest(self.backend, known)}")
        if self.extracts and self.backend == "chroma":
            raise ValueError("`extracts` is for frameworks: chroma stores what it is given")
        if self.k == "own" and self.backend == "chroma":
            raise ValueError("`k: own` is for frameworks and your own stores. Give a number or all")
        if self.summarise == "own" and self.summary is None:
            raise ValueError("`summarise: own` needs a `summary` prompt")
        if self.summary_notes and self.note_per == "line":
            raise ValueError("`summary_notes` and `note_per: line` both split a summary. Give one")
        if self.extracts and (self.update == "rewrite" or self.note_tokens):
            raise ValueError(
                "`update` and `note_tokens` cannot apply to a backend that makes its own notes. "
                "For one that stores what it is given, set `extracts: false`"
            )
        if self.stamp and self.writes_notes:
            raise ValueError(
                "`stamp` cannot apply to a backend that makes its own notes, since it could drop "
                "the stamp. For one that stores what it is given, set `extracts: false`"
            )
        if CONFIRMED in self.admit and "user" not in self.admit:
            raise ValueError("`admit: confirmed` needs `user` too, who is the one to confirm")
        return self

    @property
    def note_characters(self) -> int | None:
        return self.note_tokens and self.note_tokens * CHARACTERS_PER_TOKEN

    @property
    def note_words(self) -> str:
        """As a summary prompt gets it."""
        return str((self.note_characters or 0) // CHARACTERS_PER_WORD or "")

    @property
    def deletes(self) -> bool:
        """Whether notes must be removed from the backend."""
        return self.update == "rewrite" or bool(self.rebuild_every)

    @property
    def top(self) -> int:
        return EVERYTHING if self.k == "all" else USUAL_K if self.k == "own" else self.k

    @property
    def is_plugin(self) -> bool:
        """Whether the user's own code or server holds the notes."""
        return self.backend == "mcp" or self.backend not in ("chroma", *FRAMEWORKS)

    @property
    def writes_notes(self) -> bool:
        """Whether the backend may call a model of its own accord."""
        return self.extracts or self.backend == "summarization"
