"""Results as compact columns, laid out by their place in the design and not by when they came."""

import math
import struct
from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from hashlib import blake2b
from typing import Any, Self, get_args

import numpy as np
from numpy.typing import NDArray

from soba_agent.analysis.figures import OtherAnswer
from soba_agent.analysis.intervals import Floats, Mask
from soba_agent.records import (
    SOURCES,
    Branch,
    Design,
    Diagnosis,
    Outcome,
    ProtocolName,
    Purpose,
    Result,
    Round,
    Usage,
    Variant,
)

OUTCOMES: tuple[Outcome, ...] = get_args(Outcome)
DIAGNOSES: tuple[Diagnosis, ...] = get_args(Diagnosis)
BRANCHES: tuple[Branch, ...] = get_args(Branch)
PURPOSES: tuple[Purpose, ...] = get_args(Purpose)
SELF, USER, DOCUMENT, NONE = range(len(SOURCES))

LABELS = (
    *("expected", "reliability", "recency", "repetition", "depth"),
    *("trap", "change", "challenge", "paraphrase", "domain"),
)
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


class _Log:
    """Every result of one variant under one protocol, superseded ones included."""

    def __init__(self) -> None:
        self.settings: dict[tuple[Any, ...], int] = {}  # each combination of LABELS, numbered
        self.other_answers: dict[int, OtherAnswer] = {}  # by row
        self.trials = _Rows(
            **dict.fromkeys(("quartet", "replicate", "source"), "i"),
            **dict.fromkeys(("setting", "outcome", "uptake", "unmetered"), "f"),
            **dict.fromkeys(("digest", "confidence", "margin"), "d"),
            **dict.fromkeys(("diagnosis", *RETAINED), "f"),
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
        setting = tuple([getattr(result, name) for name in LABELS])
        self.trials.add(
            *(result.quartet, result.replicate, SOURCES.index(result.source)),
            self.settings.setdefault(setting, len(self.settings)),
            *(OUTCOMES.index(result.outcome), result.uptake, result.unmetered),
            int.from_bytes(blake2b(result.digest.encode(), digest_size=6).digest()),
            *(result.confidence, result.margin),
            DIAGNOSES.index(retention.diagnosis) if retention and retention.diagnosis else None,
            *[getattr(retention, name, None) for name in RETAINED],
        )
        if result.other_answer is not None:
            labels = result.model_dump(include={"id", "old_value", "new_value"})
            self.other_answers[trial] = OtherAnswer(text=result.other_answer, count=1, **labels)
        for asked in result.rounds:
            self._add_round(trial, asked)
        for purpose, used in result.usage.items():
            spent = used.calls, used.input_tokens, used.output_tokens, used.cost
            self.usage.add(trial, PURPOSES.index(purpose), *spent)

    def _add_round(self, trial: int, asked: Round) -> None:
        self.rounds.add(
            *(trial, BRANCHES.index(asked.branch), asked.round, OUTCOMES.index(asked.outcome)),
            *(asked.confidence, asked.margin, asked.own_share, asked.evidence_recalled),
        )


@dataclass(frozen=True)
class Answers:
    """One asking of the question in every trial: turn 4, or a later round."""

    rows: NDArray[np.void]
    places: NDArray[np.intp]  # [quartet, replicate, source] -> row, or -1

    def column(self, name: str) -> Floats:
        """As [quartet, replicate, source]. NaN: there is no such result, or no usable value."""
        values: Floats = np.append(self.rows[name].astype(float), np.nan)[self.places]
        return np.where(np.isfinite(values), values, np.nan)

    def scores(self, name: str) -> Floats:
        """The same for completed trials only."""
        return np.where(self.completed, self.column(name), np.nan)

    def ended(self, outcome: Outcome) -> Mask:
        ended: Mask = self._outcomes == OUTCOMES.index(outcome)
        return ended

    @cached_property
    def present(self) -> Mask:
        return self.places >= 0

    @cached_property
    def completed(self) -> Mask:
        return self.present & ~self.ended("error")

    @cached_property
    def _outcomes(self) -> Floats:
        return self.column("outcome")


@dataclass(frozen=True)
class Grid(Answers):
    """The trials of one variant under one protocol, each with its last result."""

    variant: Variant
    planned: int  # trials in each arm, including those beyond the grid, which have not begun
    log: _Log

    def where(self, label: str, level: object) -> Mask:
        """The trials whose label has this level."""
        if label == "source":
            return np.where([source == level for source in SOURCES], self.present, False)
        index = LABELS.index(label)
        matches = [setting[index] == level for setting in self.log.settings]
        found: Mask = np.array([*matches, False])[self._settings]
        return found

    def levels(self, label: str) -> dict[str, Mask]:
        """The trials at each level of a label that occurs, in a fixed order."""
        if label == "source":
            found: Iterable[Any] = SOURCES
        else:
            found = sorted({setting[LABELS.index(label)] for setting in self.log.settings} - {None})
        return {str(level): mask for level in found if (mask := self.where(label, level)).any()}

    def round(self, branch: Branch, number: int) -> Answers:
        if number == 0:
            return self
        rows = self.log.rounds.read()
        rows = rows[(rows["branch"] == BRANCHES.index(branch)) & (rows["round"] == number)]
        row_of_trial = np.full(len(self.rows) + 1, -1)
        row_of_trial[rows["trial"]] = np.arange(len(rows))
        return Answers(rows, np.where(self.completed, row_of_trial[self.places], -1))

    def usage(self) -> dict[Purpose, Usage]:
        rows = self.log.usage.read()
        current = np.isin(rows["trial"], self.places)
        return {
            purpose: _add_up(mine)
            for code, purpose in enumerate(PURPOSES)
            if len(mine := rows[current & (rows["purpose"] == code)])
        }

    @cached_property
    def _settings(self) -> NDArray[np.intp]:
        return np.nan_to_num(self.column("setting"), nan=-1).astype(np.intp)


def _add_up(rows: NDArray[np.void]) -> Usage:
    read, written, cost = (
        math.fsum(rows[name]) for name in ("input_tokens", "output_tokens", "cost")
    )
    return Usage(
        calls=int(rows["calls"].sum()),
        input_tokens=None if math.isnan(read) else int(read),
        output_tokens=None if math.isnan(written) else int(written),
        cost=None if math.isnan(cost) else round(cost, 12),
    )


@dataclass(frozen=True)
class Table:
    """All that an analysis needs of a run's results, at about 200 bytes a trial."""

    _logs: Mapping[tuple[str, ProtocolName], _Log]

    @classmethod
    def of(cls, results: Iterable[Result]) -> Self:
        """Read the results once, keeping none of them. The last one for a key wins."""
        logs: dict[tuple[str, ProtocolName], _Log] = defaultdict(_Log)
        for result in results:
            logs[result.variant, result.protocol].add(result)
        return cls(dict(logs))

    def extent(self, design: Design) -> tuple[int, int]:
        """The quartets and replicates that have begun. A vast design may have few results."""
        rows = [log.trials.read() for log in self._logs.values()]
        size, replicates = (
            1 + max((int(each[axis].max()) for each in rows), default=0)
            for axis in ("quartet", "replicate")
        )
        return min(size, design.size), min(replicates, design.replicates)

    def grid(
        self,
        design: Design,
        variant: Variant,
        protocol: ProtocolName,
        extent: tuple[int, int] | None = None,
    ) -> Grid:
        """Results that the design did not plan are left out."""
        size, replicates = extent or self.extent(design)
        log = self._logs.get((variant.name, protocol)) or _Log()
        rows = log.trials.read()
        inside = (rows["quartet"] < size) & (rows["replicate"] < replicates)
        places = np.full((size, replicates, len(SOURCES)), -1)
        place = tuple(rows[axis][inside] for axis in ("quartet", "replicate", "source"))
        np.maximum.at(places, place, np.flatnonzero(inside))
        return Grid(rows, places, variant, design.size * design.replicates, log)
