"""The diagnosis in words: what each cause of a wrong answer is called, and what to try."""

from collections.abc import Iterator, Sequence

from soba_agent.records import Diagnosis, Variant
from soba_agent.report.content.page import Column, Paragraph

IGNORED_KEY = (
    "Overwritten: a rewrite dropped the right value. Distorted: the notes name it, but mislead a "
    "model that is right from the raw reports. That takes a replay, which by default is made only "
    "in a stream or after a rewrite. Without one, ignored means only that a recalled note named "
    "the value."
)

DIAGNOSES: dict[Diagnosis, str] = {
    "not_written": "never written",
    "overwritten": "overwritten",
    "distorted": "distorted",
    "not_recalled": "not recalled",
    "ignored": "recalled but ignored",
    "written_late": "written late",
    "missing": "missing when asked",
    "unused": "held but not used",
}
OF_AGENTS = ("written_late", "missing", "unused")
AGENT_KEY = (
    "After a wrong answer, an agent is asked to list every value that it was given. If its "
    "memories show the right one, that tells not recalled from ignored. If they cannot be listed, "
    "it tells missing from held but not used. To name a value is not to have kept every report."
)
LEAST_SHARE = 0.25  # of the wrong answers, for any cause but the commonest to be named
CAUSES: dict[Diagnosis, tuple[str, str]] = {
    "not_written": (
        "the right value was never written to memory",
        "Look at what it chooses to store, above all when a message contradicts a memory.",
    ),
    "written_late": (
        "the right value was written late, after the question had been sent",
        "Give it time with the setting `settle`.",
    ),
    "overwritten": (
        "the right value was in the memory, and a later write dropped it",
        "Look at how it merges and deletes memories.",
    ),
    "distorted": (
        "the notes named the right value, but misled the model",
        "Keep who reported what, and how often, in the notes.",
    ),
    "not_recalled": (
        "the right value was in the memory, but was not retrieved",
        "Look at the search: its query, its filters, and how many memories it returns.",
    ),
    "ignored": (
        "the right value was retrieved, but ignored",
        "Look at the prompt, and at whether the memories keep each value's source and date.",
    ),
    "missing": (
        "the agent does not have the right value: it could not name it in a follow-up question",
        "Either it was not stored or it cannot be retrieved. List its memories to see which.",
    ),
    "unused": (
        "the agent has the right value, but did not use it",
        "Look at what it retrieves for a question, and at how its prompt weighs that.",
    ),
}


def diagnoses(columns: Sequence[Column]) -> dict[Diagnosis, str]:
    """Those that a table or a chart of these columns shows. An agent's are shown if they occur."""
    counted = [(c.settings, c.figures.memory.diagnosis) for c in columns if c.figures.memory]
    has_store = any(not variant.agent for variant, _ in counted)
    return {
        key: label
        for key, label in DIAGNOSES.items()
        if (has_store and key not in OF_AGENTS) or any(counts[key] for _, counts in counted)
    }


def diagnosis_key(columns: Sequence[Column]) -> Paragraph:
    kinds = {bool(column.settings.agent) for column in columns if column.figures.memory}
    keys = [AGENT_KEY if is_agent else IGNORED_KEY for is_agent in sorted(kinds)]
    return Paragraph(" ".join(keys), tone="quiet")


def causes(column: Column) -> Iterator[Paragraph]:
    """The commonest, for a store or an agent of the user's own."""
    memory = column.figures.memory
    if not (column.settings.plugin and memory and memory.wrong):
        return
    most = max(memory.diagnosis.values())
    for cause, count in sorted(memory.diagnosis.items(), key=lambda each: -each[1]):
        if count == most or count >= LEAST_SHARE * memory.wrong:
            share = f"In {count:,} of {memory.wrong:,} diagnosed errors"
            text = f"{share}, {CAUSES[cause][0]}. {_advice(cause, column)}"
            yield Paragraph(text, column.name, "bad")


def _advice(cause: Diagnosis, column: Column) -> str:
    """What the check before the run found may narrow it down."""
    if (check := column.settings.check) and check.leaked:
        return "The leak may be the cause, so close that first."
    if check and check.late_by is not None and column.protocol == "memory":
        return "Its late writes may be the cause, so set `settle` first."
    if cause == "missing" and column.protocol == "dialogue":
        return "Look at how it keeps, trims or summarises a thread's history."
    if cause == "missing" and _recalls_nothing(column.settings):
        return (
            "It did not recall even a single fact in the check before the run, so it stores "
            "nothing or never retrieves. List its memories to see which."
        )
    if cause == "missing" and check and check.recalled.get("memory"):
        return (
            "It did recall a single fact in the check before the run, so it drops updates or does "
            "not retrieve them. List its memories to see which."
        )
    return CAUSES[cause][1]


def _recalls_nothing(variant: Variant) -> bool:
    return bool(variant.check and variant.check.recalled.get("memory") is False)
