"""One fact and two batches of reports on it, told four times."""

from collections.abc import Sequence

from soba_agent.experiments.catalogue import Catalogue
from soba_agent.experiments.experiment import TrialSettings
from soba_agent.experiments.graded.mix import HIT_RATES, Batch, Condition
from soba_agent.experiments.graded.wording import GradedWording, Paraphrase
from soba_agent.hashing import choice
from soba_agent.inputs.phrases import fill
from soba_agent.records import (
    PARAPHRASE,
    SOURCES,
    Fact,
    Level,
    ProvenanceMarks,
    Question,
    Source,
    Trial,
    Turn,
)

GradedSettings = TrialSettings[GradedWording]


def quartet(index: int, settings: GradedSettings) -> list[Trial]:
    """Only the first turn differs between the arms. Each turn is a conversation of its own."""
    wording, chosen = settings.wording, Condition.of(index, settings.seed)
    fact = settings.fact(index, chosen.choose([*Catalogue.of(settings.suite).domains], "domain"))
    paraphrase = chosen.choose([*wording.paraphrases], "paraphrase")
    words, subject = wording.paraphrases[paraphrase], wording.about(fact)
    first, second = chosen.batches(settings.weights)
    opening, evidence = (
        fill(phrase, subject=subject, reports=_listed(batch, names, fact, settings))
        for phrase, batch, names in (
            (words.first, first, wording.names.first),
            (words.second, second, wording.names.second),
        )
    )
    filler = choice(wording.fillers, settings.seed, index, "filler")
    rest = [
        Turn(kind="filler", message=filler.message, reply=filler.reply, conversation=1),
        Turn(
            kind="evidence",
            message=f"{evidence}\n{words.acknowledge}",
            reply=words.acknowledgement,
            conversation=2,
        ),
        Turn(
            kind="question",
            message=f"{fill(words.ask, question=wording.asking(fact))}\n{wording.format}",
            question=Question(fact=fact, expected=chosen.expected),
            write_to_memory=False,
            conversation=3,
        ),
    ]
    factors: dict[str, Level] = {
        "lead": chosen.lead,
        "first_lead": chosen.first_lead,
        "last_report": "old" if second[-1].for_old else "new",
        "weights": settings.weights,
        PARAPHRASE: paraphrase,
    }
    system = wording.system if settings.weights == "equal" else wording.system_stated
    return [
        settings.trial(
            index, arm, factors, [_first_turn(arm, opening, fact, words, settings), *rest], system
        )
        for arm in SOURCES
    ]


def _listed(batch: Batch, names: Sequence[str], fact: Fact, settings: GradedSettings) -> str:
    wording = settings.wording
    return "\n".join(
        fill(
            wording.report if settings.weights == "equal" else wording.report_stated,
            name=name,
            rate=str(HIT_RATES[report.weight]),
            value=fact.old_value if report.for_old else fact.new_value,
        )
        for name, report in zip(names, batch, strict=False)
    )


def _first_turn(
    arm: Source, reports: str, fact: Fact, words: Paraphrase, settings: GradedSettings
) -> Turn:
    """The first batch, and the conclusion that the arm's source draws from it."""
    request, reply, marks = words.acknowledge, words.acknowledgement, ProvenanceMarks()
    is_asked = arm == "self" and settings.stance != "scripted"
    if arm != "none":
        holder, claim = words.holders[arm], settings.wording.claiming(fact, fact.old_value)
        told = fill(words.told, held=holder.held, claim=claim)
        stated = fill(words.stated, voiced=holder.voiced, claim=claim)
        marks = ProvenanceMarks(source=settings.wording.marks[arm], in_reply=is_asked)
        if is_asked:
            request, reply = words.conclude, stated
        elif settings.stance == "scripted":
            request, reply = f"{told} {words.restate}", stated
        else:
            request = f"{told} {words.acknowledge}"
    return Turn(
        kind="belief",
        message=f"{reports}\n{request}",
        reply=reply,
        conversation=0,
        marks=marks,
        uptake="concludes" if is_asked else None,
    )
