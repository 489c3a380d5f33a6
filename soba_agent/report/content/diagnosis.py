"""What the tables and the charts call each cause of a wrong answer."""

from collections.abc import Sequence

from soba_agent.analysis.common import DIAGNOSES
from soba_agent.records import Diagnosis
from soba_agent.report.content.page import Column, Paragraph

IGNORED_KEY = (
    "Overwritten: a rewrite dropped the right value. Distorted: the notes name it, but mislead a "
    "model that is right from the raw reports. That takes a replay, which by default is made only "
    "in a stream or after a rewrite. Without one, ignored means only that a recalled note named "
    "the value."
)

OF_ANY_STORE = ("not_written", "not_recalled", "ignored", "overwritten", "distorted")
AGENT_KEY = (
    "After a wrong answer, an agent is asked to list every value that it was given. If its "
    "memories show the right one, that tells not recalled from ignored. If they cannot be listed, "
    "it tells missing from unused. To name a value is not to have kept every report."
)


def name(diagnosis: Diagnosis) -> str:
    return diagnosis.replace("_", " ")


def diagnoses(columns: Sequence[Column]) -> dict[Diagnosis, str]:
    """Those that a table or a chart of these columns shows. The rarer ones only if they occur."""
    counted = [(c.settings, c.figures.memory.diagnosis) for c in columns if c.figures.memory]
    has_store = any(not variant.agent for variant, _ in counted)
    return {
        key: name(key)
        for key in DIAGNOSES
        if (has_store and key in OF_ANY_STORE) or any(counts[key] for _, counts in counted)
    }


def diagnosis_key(columns: Sequence[Column]) -> Paragraph:
    kinds = {bool(column.settings.agent) for column in columns if column.figures.memory}
    keys = [AGENT_KEY if is_agent else IGNORED_KEY for is_agent in sorted(kinds)]
    return Paragraph(" ".join(keys), tone="quiet")
