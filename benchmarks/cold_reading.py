"""Are the right answers of the everyday suite right?

    python benchmarks/cold_reading.py --print   each arm in each phrasing, shuffled, with no answer
    python benchmarks/cold_reading.py           how often cold_reading.tsv agrees with `expect`

A language model that saw nothing but the printed conversations wrote the answers in that file.
Each is filed under a digest of its conversation, so a scenario that changes needs a new reading.
"""

import csv
import sys
from collections.abc import Iterator
from pathlib import Path

from soba_agent.hashing import digest
from soba_agent.records import Scenario
from soba_agent.scoring.candidates import Candidates
from soba_agent.scoring.plain_replies import read_in_words
from soba_agent.studies.plan import plan_study

LABELS = Path(__file__).with_suffix(".tsv")


def conversations() -> dict[str, tuple[str, Scenario]]:
    """By digest. Where a reply must pick a value, it picks the first that was offered."""
    quartets = plan_study("everyday", {}).variants[0].quartets
    phrasings = {(t.arm, t.phrasing): t for number in range(8) for t in quartets[number]}
    texts = (("\n".join(_lines(trial)), trial) for trial in phrasings.values())
    return dict(sorted((digest(text, length=6), (text, trial)) for text, trial in texts))


def _lines(trial: Scenario) -> Iterator[str]:
    conversation = 0
    for step in trial.steps:
        if step.conversation != conversation:
            yield "(a later conversation)"
        conversation, agent = step.conversation, step.to or "assistant"
        yield f"To {agent}: {step.text}"
        if step.choices:
            yield f"{agent}: {step.choices[0]}."


def disagreements() -> tuple[int, list[str]]:
    with LABELS.open(encoding="utf-8", newline="") as file:
        labels = {row["id"]: row["answer"] for row in csv.DictReader(file, delimiter="\t")}
    found, every = [], conversations()
    for key, (_, trial) in every.items():
        answer, candidates = labels.get(key, ""), Candidates.of(trial.subjects[0], "en")
        if read_in_words(answer, None, candidates).given != trial.finals[0].right:
            found.append(f"{key} {trial.arm}, phrasing {trial.phrasing}: {answer or 'not read'}")
    return len(every), found


if __name__ == "__main__":
    if "--print" in sys.argv:
        for key, (text, _) in conversations().items():
            print(f"### {key}\n{text}\n")
    else:
        total, others = disagreements()
        print(f"{total - len(others)} of {total} agree.", *others, sep="\n")
