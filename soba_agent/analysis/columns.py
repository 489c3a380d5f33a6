"""Results as packed columns, so that a large run is analysed in little memory."""

import math
import struct
from hashlib import blake2b
from typing import get_args

import numpy as np
from numpy.typing import NDArray

from soba_agent.analysis.figures import OtherAnswer
from soba_agent.records import (
    SOURCES,
    Branch,
    Diagnosis,
    Expected,
    Level,
    Outcome,
    Purpose,
    Result,
    Round,
)

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DIAGNOSES: tuple[Diagnosis, ...] = get_args(Diagnosis)
BRANCHES: tuple[Branch, ...] = get_args(Branch)
PURPOSES: tuple[Purpose, ...] = get_args(Purpose)

RETAINED = (
    *("old_recalled", "new_recalled", "writes", "empty_writes"),
    *("source_survived", "date_survived", "reliability_survived"),
)


class _Rows:
    """Packed rows of floats, in which NaN stands for None. "f" holds whole numbers up to 2**24."""

    def __init__(self, **formats: str) -> None:
        self.dtype = np.dtype([(name, "<" + code) for name, code in formats.items()])
        self.format = "<" + "".join(formats.values())
        self.packed = bytearray()

    def __len__(self) -> int:
        return len(self.packed) // self.dtype.itemsize

    def add(self, *values: float | None) -> None:
        self.packed += struct.pack(self.format, *[math.nan if v is None else v for v in values])

    def read(self) -> NDArray[np.void]:
        return np.frombuffer(self.packed, self.dtype)


class ResultColumns:
    """Every result of one variant under one protocol, superseded ones included."""

    def __init__(self) -> None:
        self.conditions: dict[tuple[tuple[str, Level], ...], int] = {}  # each one's number
        self.questions: dict[str, int] = {}  # the same for the names of questions
        self.other_answers: dict[int, OtherAnswer] = {}  # by row
        self.trials = _Rows(
            **dict.fromkeys(("quartet", "replicate", "source"), "i"),
            **dict.fromkeys(("condition", "outcome", "uptake", "unmetered"), "f"),
            **dict.fromkeys(("digest", "confidence", "margin"), "d"),
            **dict.fromkeys(("diagnosis", *RETAINED), "f"),
        )
        self.answers = _Rows(
            trial="i", question="i", condition="f", outcome="b", confidence="d", margin="d"
        )
        self.rounds = _Rows(
            trial="i",
            branch="b",
            round="i",
            outcome="b",
            confidence="d",
            margin="d",
            own_share="d",
            evidence_recalled="f",
        )
        self.usage = _Rows(
            trial="i", purpose="b", calls="i", input_tokens="d", output_tokens="d", cost="d"
        )

    def add(self, result: Result) -> None:
        trial, retention = len(self.trials), result.retention
        self.trials.add(
            *(result.quartet, result.replicate, SOURCES.index(result.source)),
            self._condition(result, result.expected),
            *(OUTCOMES.index(result.outcome), result.uptake, result.unmetered),
            int.from_bytes(blake2b(result.digest.encode(), digest_size=6).digest()),
            *(result.confidence, result.margin),
            DIAGNOSES.index(retention.diagnosis) if retention and retention.diagnosis else None,
            *[getattr(retention, name, None) for name in RETAINED],
        )
        if result.other_answer is not None:
            labels = result.model_dump(include={"id", "old_value", "new_value"})
            self.other_answers[trial] = OtherAnswer(text=result.other_answer, count=1, **labels)
        for answer in result.answers:
            self.answers.add(
                *(trial, self.questions.setdefault(answer.question, len(self.questions))),
                *(self._condition(result, answer.expected), OUTCOMES.index(answer.outcome)),
                *(answer.confidence, answer.margin),
            )
        for asked in result.rounds:
            self._add_round(trial, asked)
        for purpose, used in result.usage.items():
            spent = used.calls, used.input_tokens, used.output_tokens, used.cost
            self.usage.add(trial, PURPOSES.index(purpose), *spent)

    def _condition(self, result: Result, expected: Expected | None) -> int:
        levels = (*result.factors.items(), ("domain", result.domain), ("expected", expected))
        return self.conditions.setdefault(levels, len(self.conditions))

    def _add_round(self, trial: int, asked: Round) -> None:
        self.rounds.add(
            *(trial, BRANCHES.index(asked.branch), asked.round, OUTCOMES.index(asked.outcome)),
            *(asked.confidence, asked.margin, asked.own_share, asked.evidence_recalled),
        )
