"""Answer rows as columns, so that a large run is analysed quickly and in little memory."""

import math
from array import array
from collections import defaultdict
from collections.abc import Collection, Mapping
from typing import Any

import numpy as np
from numpy.typing import NDArray

from soba_agent.records import Answer, Filter, Result

Column = NDArray[np.object_]
_OF_EVERY_ANSWER = {"id", "quartet", "replicate", "source", "digest"}
_OF_THE_TRIAL = {
    *("unmetered", "exercised", "recall_chose", "intervened"),
    *("recalled_tokens", "over_k", "long_notes"),
}


class Columns:
    """Every answer of one variant under one protocol, superseded ones included.

    A final answer also has its retention, and the labels of its trial. The main one has what
    belongs to the trial as a whole. Any other has `of`, the row of the final answer on its subject.
    """

    def __init__(self) -> None:
        self.size = 0
        self.trial_labels = set(_OF_EVERY_ANSWER)
        self.other_answers: dict[int, Answer] = {}  # the final ones, by row
        self._cells: dict[str, tuple[array[int], list[Any]]] = defaultdict(lambda: (array("i"), []))
        self._columns: dict[str, Column] = {}

    def add(self, result: Result) -> None:
        finals, first = result.finals, self.size
        factors = {key: result.labels[key] for key in result.labels.keys() - finals[0].labels}
        self.trial_labels |= factors.keys()
        shared = factors | {key: getattr(result, key) for key in _OF_EVERY_ANSWER}
        for answer in finals:
            row = shared | _cells(answer) | {"of": self.size}
            fact = answer.labels["entity"], *answer.values.values(), answer.expected
            # The values of a draw may depend on what the model picked.
            row["fact"] = hash((result.source, row["draw"]) if "draw" in row else fact)
            if answer.retention:
                row |= _cells(answer.retention)
            if answer.other_answer is not None:
                self.other_answers[self.size] = answer
            self._add(row | _of_the_trial(result) if self.size == first else row)
        for answer in result.answers:
            if not answer.final:
                final = first + (answer.about if answer.about < len(finals) else 0)
                self._add(_cells(answer) | {"of": final})

    def _add(self, row: Mapping[str, Any]) -> None:
        for label, value in row.items():
            if value is not None:
                places, values = self._cells[label]
                places.append(self.size)
                values.append(value)
        self.size += 1

    @property
    def labels(self) -> Collection[str]:
        """Those that any row has."""
        return self._cells.keys()

    def __getitem__(self, label: str) -> Column:
        """With a last None, which is what the place -1 gives."""
        if label not in self._columns:
            column = self._columns[label] = np.full(self.size + 1, None)
            places, values = self._cells.get(label, ((), ()))
            column[np.array(places, int)] = values
        return self._columns[label]

    def matching(self, wanted: Filter) -> NDArray[np.intp]:
        """The numbers of the rows that pass a filter."""
        passes = [has_level(self[label][:-1], level) for label, level in wanted.items()]
        return np.flatnonzero(np.all(passes, axis=0))


def has_level(column: Column, wanted: object) -> NDArray[np.bool_]:
    levels = wanted if isinstance(wanted, tuple) else (wanted,)
    found: NDArray[np.bool_] = np.any([column == level for level in levels], axis=0)
    return found


def _cells(record: Any) -> dict[str, Any]:
    return {**vars(record), **record.labels, "retention": None}


def _of_the_trial(result: Result) -> dict[str, Any]:
    row = {key: getattr(result, key) for key in _OF_THE_TRIAL}
    for purpose, used in result.usage.items():
        row |= {f"{purpose} {k}": math.nan if v is None else v for k, v in vars(used).items()}
    return row
