"""What scoring makes of a transcript: one row for each question."""

from typing import Any, NamedTuple

from pydantic import Field, field_serializer

from soba_agent.records.base import Diagnosis, Labelled, ProtocolName, Purpose, Record
from soba_agent.records.calls import Usage
from soba_agent.records.scenario import Scenario
from soba_agent.records.transcript import Transcript

ResultKey = tuple[str, ProtocolName, str, int]
"""What identifies a result: trial id, protocol, variant, replicate."""
STATED = "stated"  # the label of a captured outcome that other arms may be told


class Retention(Labelled):
    """What the memory made of a subject.

    Its labels are NAME_written and NAME_recalled for each candidate, PIECE_survived for each piece
    of provenance, and lost_on_PERIOD. None: it does not apply, or an agent does not show it.
    """

    writes: int
    empty_writes: int  # writes that stored nothing
    unreadable_writes: int = 0  # summaries that should have been JSON, and were not
    diagnosis: Diagnosis | None  # None for a right answer
    lost_in_turn: int | None = None  # its place in the transcript, counted from 0
    replayed: bool = False  # the question was asked again, to tell the memory from the reader


class Answer(Labelled):
    """The answer to one question, with the labels of its subject and of its step."""

    question: str | None = None  # its name
    about: int = 0  # the place of its subject in the scenario
    final: bool = False  # it counts in accuracy
    period: int | None = None
    right: str | None = None  # this and the next: the name of a candidate
    given: str | None = None
    expected: str | None  # None: the evidence was tied
    outcome: str | None  # None: the question was not asked
    correct: bool | None  # None also for a tie, and for an error
    other_answer: str | None = None  # what was answered, if the outcome is `other`
    confidence: float | None = None  # 0 to 100
    margin: float | None = None  # as its Turn's
    margin_is_bound: bool = False
    retention: Retention | None = None  # of a final answer, if a memory could be seen or asked

    @property
    def values(self) -> dict[str, str]:
        """Of its candidates, by name."""
        labels = self.labels.items()
        return {key.removesuffix("_value"): text for key, text in labels if key.endswith("_value")}

    def value_of(self, name: str | None) -> str:
        """Of a candidate. UNKNOWN stands for itself."""
        return self.values.get(name or "", name or "")


class _OfATrial(Record):
    id: str  # "q0007-self"
    quartet: int  # counted from 0
    source: str  # its arm
    digest: str  # of the trial's text: equal digests mean the same trial
    protocol: ProtocolName
    variant: str
    replicate: int  # counted from 0


class Result(Answer, _OfATrial):
    """One line of results.jsonl: a trial's answers. Its own fields repeat the main one."""

    uptake: bool | None = None  # this and the next are labels that a trial may capture
    volunteered: bool | None = None
    answers: tuple[Answer, ...]  # in the order of the questions. Of an error, only the main one
    exercised: bool | None = None  # over its periods, something had to be left out or rewritten
    recall_chose: bool | None = None  # some recall gave fewer notes than the store held
    intervened: bool | None = None  # the variant's intervention did something
    recalled_tokens: float | None = None  # of the notes shown with a final question, on average
    over_k: bool = False  # the store returned more notes than it was asked for
    long_notes: bool = False  # a note was stored whole, though it was over `note_tokens`
    usage: dict[Purpose, Usage] = Field(default_factory=dict)  # a shared call counts in each
    unmetered: int = 0  # replies of an agent that made no call through the metered model
    error: str | None = None

    @property
    def key(self) -> ResultKey:
        return self.id, self.protocol, self.variant, self.replicate

    @property
    def name(self) -> str:
        """Within its quartet."""
        return self.id.partition("-")[2]

    @property
    def finals(self) -> list[Answer]:
        return [answer for answer in self.answers if answer.final]

    @field_serializer("answers")
    def _without_defaults(self, answers: tuple[Answer, ...]) -> list[dict[str, Any]]:
        """A long trial has thousands."""
        return [each.model_dump(exclude_defaults=not each.final) for each in answers]


class Trace(NamedTuple):
    """All that a trial is scored from."""

    scenario: Scenario
    transcript: Transcript


TracedResult = tuple[Result, Trace | None]
"""A result with its trace, unless the run was shared without transcripts."""
