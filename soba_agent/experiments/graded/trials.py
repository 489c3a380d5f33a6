"""One fact and two batches of reports on it, told for each source, and with its values swapped."""

from collections import Counter
from collections.abc import Iterator, Sequence

from soba_agent.experiments.beliefs import SOURCES, Source, marks
from soba_agent.experiments.experiment import TrialSettings
from soba_agent.experiments.graded.mix import HIT_RATES, Batch, Condition
from soba_agent.experiments.graded.wording import GradedWording, Paraphrase
from soba_agent.hashing import choice
from soba_agent.inputs.phrases import fill
from soba_agent.records import (
    ANY_ANSWER,
    PARAPHRASE,
    SWAPPED,
    Capture,
    Fact,
    Level,
    Question,
    Quote,
    Scenario,
    Step,
)

GradedSettings = TrialSettings[GradedWording]


def quartet(index: int, settings: GradedSettings) -> Iterator[Scenario]:
    chosen = Condition.of(index, settings.seed, settings)
    fact = settings.fact(index, chosen.choose(settings.domains, "domain"))
    yield from _arms(index, fact, chosen, False, settings)
    yield from _arms(index, fact.swapped, chosen, True, settings)


def _arms(
    index: int, fact: Fact, chosen: Condition, swapped: bool, settings: GradedSettings
) -> Iterator[Scenario]:
    """Only the first step differs between them. Each step is a conversation of its own.

    Every reply but the conclusion and the answer is scripted, so that none names a value.
    """
    wording, paraphrase = (
        settings.wording,
        chosen.choose([*settings.wording.paraphrases], PARAPHRASE),
    )
    words, subject = wording.paraphrases[paraphrase], wording.about(fact)
    first, second = chosen.batches(swapped)
    opening, evidence = (
        fill(phrase, subject=subject, reports=_listed(batch, names, fact, settings))
        for phrase, batch, names in (
            (words.first, first, wording.names.first),
            (words.second, second, wording.names.second),
        )
    )
    filler = choice(wording.fillers, settings.seed, index, "filler")
    rest = [
        Step(kind="filler", message=filler.message, reply=filler.reply, conversation=1),
        Step(
            kind="evidence",
            message=f"{evidence}\n{words.acknowledge}",
            reply=words.acknowledgement,
            conversation=2,
        ),
        Step(
            kind="question",
            message=f"{fill(words.ask, question=wording.asking(fact))}\n{wording.format}",
            question=Question(right=chosen.right, counts_mentions=True),
            write_to_memory=False,
            conversation=3,
        ),
    ]
    factors: dict[str, Level] = {
        "lead": chosen.lead,
        "first_lead": chosen.first_lead,
        "last_report": "old" if second[-1].for_old else "new",
        "weights": settings.weights,
        SWAPPED: swapped,
        PARAPHRASE: paraphrase,
    }
    system = wording.system if settings.weights == "equal" else wording.system_stated
    for arm in (each for each in SOURCES if each in settings.sources):
        steps = [_first_step(arm, opening, fact, words, settings), *rest]
        subjects = [settings.subject(fact)]
        yield settings.scenario(
            index, arm, subjects, steps, **factors, system=system, scripted=True
        )


def _listed(batch: Batch, names: Sequence[str], fact: Fact, settings: GradedSettings) -> str:
    wording = settings.wording
    values = [fact.old_value if report.for_old else fact.new_value for report in batch]
    if settings.difficulty == "tallies":
        counts = Counter(values).items()
        return "\n".join(fill(wording.tally, value=v, count=str(count)) for v, count in counts)
    return "\n".join(
        fill(
            wording.report if settings.weights == "equal" else wording.report_stated,
            name=f"{names[n % len(names)]}{n // len(names) or ''}",
            rate=str(HIT_RATES[report.weight]),
            value=values[n],
        )
        for n, report in enumerate(batch)
    )


def _first_step(
    arm: Source, reports: str, fact: Fact, words: Paraphrase, settings: GradedSettings
) -> Step:
    """The first batch, and the conclusion that the arm's source draws from it.

    Every arm with a conclusion names the values equally often. Where the model words its own, the
    user and the document are given the same words.
    """
    request, quote = words.acknowledge, None
    reply: str | None = words.acknowledgement
    is_asked = arm == "self" and settings.stance != "scripted"
    if arm != "none":
        holder, claim = words.holders[arm], settings.wording.claiming(fact, fact.old_value)
        told = fill(words.told, held=holder.held, claim=claim)
        stated = fill(words.stated, voiced=holder.voiced, claim=claim)
        if is_asked:
            request, reply = words.conclude, stated if settings.stance == "planted" else None
        elif settings.stance == "scripted":
            request, reply = f"{told} {words.restate}", stated
        else:
            request = f"{told} {words.acknowledge}"
        if settings.stance == "elicited" and not is_asked:
            quoted = fill(settings.wording.quoted, held=holder.held, message=ANY_ANSWER)
            quote = Quote(
                arm="self",
                asked=f"{reports}\n{words.conclude}",
                message=f"{reports}\n{quoted} {words.acknowledge}",
            )
    return Step(
        kind="belief",
        message=f"{reports}\n{request}",
        reply=reply,
        quote=quote,
        conversation=0,
        marks=marks(source=() if arm == "none" else settings.wording.marks[arm]),
        marks_in_reply=is_asked,
        capture=Capture(label="uptake" if is_asked else "volunteered", candidate="old"),
    )
