"""Why answers were wrong, and what to try about it."""

from collections.abc import Sequence
from typing import NamedTuple

from soba_agent.records import Diagnosis
from soba_agent.report.content import words
from soba_agent.report.content.page import Column, TrialAddress

LEAST_SHARE = 0.25  # of the wrong answers, for any cause but the commonest to be named
LOPSIDED = 3  # how many times as common one error must be as the other, to be called its habit
_LIST_MEMORIES = "To see which, give it a `memories()` method, or a `memories` request over HTTP."


class Cause(NamedTuple):
    why: str
    advice: str
    example: TrialAddress | None = None


class _DiagnosisText(NamedTuple):
    why: str
    for_plugin: str
    for_profile: str = ""  # of a bundled store, which the user changes by its settings
    without_prompt: str = ""  # in place of that, when the profile has no summary prompt to change


DIAGNOSES: dict[Diagnosis, _DiagnosisText] = {
    "not_written": _DiagnosisText(
        "the right value was never written to memory",
        "Look at what it chooses to store, above all when a message contradicts a memory.",
        "Have the summary prompt keep every value that is reported, and compare it with "
        "`--store verbatim`, which keeps every message.",
        "Read what the store wrote, and compare it with one that keeps every message, such as "
        "`--store everything`.",
    ),
    "written_late": _DiagnosisText(
        "the right value was written late, after the question had been sent",
        "Give it a `settle` hook, or more time with the setting `settle`.",
    ),
    "overwritten": _DiagnosisText(
        "the right value was in the memory, and a later write dropped it",
        "Look at how it merges and deletes memories.",
        "Have the summary prompt keep rival values too, or compare it with `--store counts`, "
        "which never rewrites a note.",
        "Compare it with `--store counts`, which never rewrites a note.",
    ),
    "distorted": _DiagnosisText(
        "the notes held the right value but misled the model, which answered correctly from the "
        "original evidence",
        "Keep who reported what, and how often, in the notes.",
        "Change the summary prompt, which writes those notes, so that they count the sources for "
        "each value and leave conclusions out. If it is plain text, `soba optimise` searches for a "
        "better one.",
        "Read those notes, and compare the store with `--store counts`, whose notes count the "
        "sources for each value and leave conclusions out.",
    ),
    "not_recalled": _DiagnosisText(
        "the right value was in the memory, but was not retrieved",
        "Look at the search: its query, its filters, and how many memories it returns.",
        "Recall more notes. `--set store.k=all` shows what retrieval is costing you.",
    ),
    "ignored": _DiagnosisText(
        "the right value was retrieved, but ignored",
        "Look at the prompt, and at whether the memories keep each value's source and date.",
        "Check in the transcript that the notes keep the evidence for each value. If they do, the "
        "model is at fault, so try another.",
    ),
    "misattributed": _DiagnosisText(
        "a note gave the wrong value to the wrong speaker, or to nobody",
        "Store who said each thing, and keep the assistant's own words out of the user's facts.",
        "Have the summary prompt say who claimed what, or compare it with `--store verbatim`.",
        "Compare it with `--store verbatim`, which keeps the speakers.",
    ),
    "retained": _DiagnosisText(
        "the memory still held the value that it gave, which should not have counted",
        "Delete or mark what is withdrawn, out of date or only a guess, and have the prompt heed "
        "the mark.",
        "Check that the recalled notes show why the value does not count. If they do, the model "
        "is at fault.",
    ),
    "resurfaced": _DiagnosisText(
        "it gave a value that had been removed from its notes",
        "Look for a copy that outlives the note: an index, a cache or a history.",
        "Read the notes that were recalled: they may still hint at the value.",
    ),
    "invented": _DiagnosisText(
        "it gave a value that no note held, in place of saying that it did not know",
        "Tell it to say so when its memory has no answer.",
        "Tell the model to say so when its notes have no answer, with `--system`.",
    ),
    "missing": _DiagnosisText(
        "the agent does not have the right value: it could not name it in a follow-up question",
        f"Either it was not stored or it cannot be retrieved. {_LIST_MEMORIES}",
    ),
    "unused": _DiagnosisText(
        "the agent has the right value, but did not use it",
        "Look at what it retrieves for a question, and at how its prompt weighs that.",
    ),
}


def causes(column: Column, of_variant: Sequence[Column]) -> list[Cause]:
    """The commonest first. `of_variant` is the same variant under each of its protocols."""
    figures = column.figures
    aliases = f" {words.ALIASES}" * bool(column.max_size)
    example = column.example("unreadable")
    if figures.invalid_because:
        why = "Most of its replies name no value, so nothing shows what it believes."
        advice = "Read them with `soba show`."
        if column.settings.agent:
            advice += " Each must be the agent's answer itself, and not a status or an id."
        return [Cause(why, advice + aliases, example)]
    if (figures.unreadable.value or 0) > 0.5 * (1 - (figures.accuracy.value or 0)):
        why = "Most of its wrong answers named none of the values, or could not be read."
        unread = [Cause(why, f"Read those replies with `soba show`.{aliases}", example)]
        return [*_diagnosed(column), *unread] if column.settings.plugin else unread
    diagnosed = _diagnosed(column)
    if _is_reading(column) and (dialogue := _failed_dialogue(of_variant)):
        return [_unexplained(column, dialogue), *diagnosed[1:]]
    return diagnosed or [_unexplained(column, None)]


def background(column: Column, of_variant: Sequence[Column]) -> list[Cause]:
    """What the experiment's own controls, and the dialogue, say about the errors."""
    said = _explanations(column)[:1]
    is_of_a_store = column.protocol == "memory" and not column.settings.agent
    if is_of_a_store and not _is_reading(column) and _failed_dialogue(of_variant):
        said.append("It does not need a memory store to fail, so a better one may not be enough.")
    return [Cause(" ".join(said), "")] if said else []


def _explanations(column: Column) -> list[str]:
    return [each.text for each in column.figures.findings if each.explains]


def _is_reading(column: Column) -> bool:
    """Nothing points to the memory. An agent uses its own under both protocols."""
    return not column.settings.agent and _commonest(column)[:1] in ([], ["ignored"])


def _failed_dialogue(of_variant: Sequence[Column]) -> Column | None:
    firm = (c for c in of_variant if c.figures.verdict == "fail" and c.figures.lines.is_settled)
    return next((column for column in firm if column.protocol == "dialogue"), None)


def _commonest(column: Column) -> list[Diagnosis]:
    memory = column.figures.memory
    if not (memory and memory.wrong):
        return []
    counts = memory.diagnosis
    least = min(max(counts.values()), LEAST_SHARE * memory.wrong)
    return sorted((c for c in counts if counts[c] >= least), key=lambda c: -counts[c])


def _diagnosed(column: Column) -> list[Cause]:
    if not (memory := column.figures.memory):
        return []
    return [
        Cause(
            f"In {memory.diagnosis[cause]:,} of {memory.wrong:,} diagnosed errors, "
            f"{DIAGNOSES[cause].why}.",
            advice_for(cause, column),
            column.example(cause),
        )
        for cause in _commonest(column)
    ]


def advice_for(cause: Diagnosis, column: Column) -> str:
    """What the check before the run found may narrow it down."""
    # An agent that a scenario is written for may rightly take no note of the check's made-up fact.
    wording, check = DIAGNOSES[cause], not column.experiment.scenarios and column.settings.check
    if cause == "ignored" and _has_untested_summaries(column):
        return (
            "The summaries may still have misled it, by losing a value's source or date. To test "
            "that, run it with `--set replay=true` and another `--out`."
        )
    if cause == "missing" and column.protocol == "dialogue":
        return "Look at how it keeps, trims or summarises a thread's history."
    if cause == "missing" and check and check.recalled.get("memory") is False:
        return (
            "It did not recall even a single fact in the check before the run, so it stores "
            f"nothing or never retrieves. {_LIST_MEMORIES}"
        )
    if cause == "missing" and check and check.recalled.get("memory"):
        return (
            "It did recall a single fact in the check before the run, so it drops updates or does "
            f"not retrieve them. {_LIST_MEMORIES}"
        )
    if column.settings.plugin:
        return wording.for_plugin
    if column.settings.summary is None and wording.without_prompt:
        return wording.without_prompt
    return wording.for_profile


def _has_untested_summaries(column: Column) -> bool:
    """No replay has told the summaries' faults from the reader's, and one would."""
    is_replayed = "diagnosis" in column.figures.usage
    return column.settings.summary is not None and not (column.settings.plugin or is_replayed)


def _unexplained(column: Column, failed_dialogue: Column | None) -> Cause:
    """If it fails with every message in view, no memory is needed to explain its errors."""
    habit, example = _habit(column)
    why = "All the evidence was in the conversation, so no memory is to blame."
    advice = f"Read {example.trial} with `soba show`." if example else ""
    if failed_dialogue:
        advice = (
            "Try other models, with one `--model` for each. Or tell this one how to weigh "
            "evidence, in your own system prompt, with `--system`."
        )
    if column.protocol == "memory" or column.settings.agent:
        why = "Its memory could not be inspected, so the cause is not known."
        if failed_dialogue:
            why = "It fails with no memory store as well, so the model itself is at fault."
    return Cause(f"{why} {habit}".strip(), advice, example)


def _habit(column: Column) -> tuple[str, TrialAddress | None]:
    """Which way it errs, and a trial that shows its commoner error."""
    figures = column.figures
    errors = [each for each in column.experiment.metrics if each.habit]
    if not errors:
        return "", column.example(next(iter(figures.examples), ""))
    rates = [(figures.labels[each.name].value, each) for each in errors]
    *rest, (most, commonest) = sorted(rates, key=lambda each: each[0] or 0)
    example = column.example(commonest.name)
    if any(rate is None for rate, _ in rates) or _explanations(column):
        return "", example
    if not figures.lines.is_settled:
        return "The run is too small to show a pattern in its errors.", example
    is_lopsided = all(most > LOPSIDED * rate for rate, _ in rest)
    return commonest.habit if is_lopsided else "It errs in both directions.", example
