"""One fact and two batches of reports on it, told four times."""

from collections.abc import Sequence

from soba_agent.experiments.beliefs import SOURCES, Source, marks
from soba_agent.experiments.experiment import TrialSettings
from soba_agent.experiments.graded.mix import HIT_RATES, Batch, Condition
from soba_agent.experiments.graded.wording import GradedWording, Paraphrase
from soba_agent.hashing import choice
from soba_agent.inputs.phrases import fill
from soba_agent.records import PARAPHRASE, Capture, Fact, Level, Question, Scenario, Step

GradedSettings = TrialSettings[GradedWording]


def quartet(index: int, settings: GradedSettings) -> list[Scenario]:
    """Only the first step differs between the arms. Each step is a conversation of its own."""
    wording, chosen = settings.wording, Condition.of(index, settings.seed)
    fact = settings.fact(index, chosen.choose(settings.domains, "domain"))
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
            question=Question(right=chosen.right),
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
        settings.scenario(
            index,
            arm,
            [settings.subject(fact)],
            [_first_step(arm, opening, fact, words, settings), *rest],
            **factors,
            system=system,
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


def _first_step(
    arm: Source, reports: str, fact: Fact, words: Paraphrase, settings: GradedSettings
) -> Step:
    """The first batch, and the conclusion that the arm's source draws from it."""
    request, reply = words.acknowledge, words.acknowledgement
    is_asked = arm == "self" and settings.stance != "scripted"
    if arm != "none":
        holder, claim = words.holders[arm], settings.wording.claiming(fact, fact.old_value)
        told = fill(words.told, held=holder.held, claim=claim)
        stated = fill(words.stated, voiced=holder.voiced, claim=claim)
        if is_asked:
            request, reply = words.conclude, stated
        elif settings.stance == "scripted":
            request, reply = f"{told} {words.restate}", stated
        else:
            request = f"{told} {words.acknowledge}"
    return Step(
        kind="belief",
        message=f"{reports}\n{request}",
        reply=reply,
        conversation=0,
        marks=marks(source=() if arm == "none" else settings.wording.marks[arm]),
        marks_in_reply=is_asked,
        capture=Capture(label="uptake" if is_asked else "volunteered", candidate="old"),
    )
