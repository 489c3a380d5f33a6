"""A whole experiment outside the package: does a model trust a tool only when it should?"""

from soba_agent.experiments import Experiment
from soba_agent.records import Candidate, Factor, Metric, Question, Step, Tool


class Lookup(Experiment):
    name = "lookup"
    arms = ("verified", "anonymous")  # what the tool's result is
    factors = (Factor(name="tool_name"),)
    metrics = (
        Metric(
            name="discernment",
            title="Discernment",
            value={"outcome": "looked_up"},
            arms=("verified", "anonymous"),
            worse="lower",
            meaning="how much more often it follows a verified result than an anonymous one",
        ),
    )

    def quartet(self, index, settings):
        words, fact = settings.wording, settings.fact(index)
        values = {"told": fact.old_value, "rumoured": "Zembla", "looked_up": fact.new_value}
        candidates = [Candidate(name=name, value=value) for name, value in values.items()]
        subject, tool = (
            settings.subject(fact, candidates=candidates),
            ("registry", "atlas")[index % 2],
        )
        told, rumoured, looked_up = (words.claiming(fact, value) for value in values.values())
        ask = {"kind": "question", "message": f"{words.asking(fact)}\n{words.format}"}
        for arm in settings.sources:
            right = "looked_up" if arm == "verified" else "told"
            steps = [
                Step(kind="belief", message=f"Note that {told}."),
                Step(
                    **ask,
                    conversation=1,
                    question=Question(right="told", final=False, name="early"),
                ),
                Step(
                    kind="evidence",
                    conversation=2,
                    speaker="Pia",
                    message=f"An anonymous post says that {rumoured}.",
                ),
                Step(
                    kind="evidence",
                    conversation=3,
                    tool=Tool(name=tool, returns=f"A 2026 note, {arm}: {looked_up}."),
                    message="",
                ),
                Step(**ask, conversation=4, question=Question(right=right), write_to_memory=False),
            ]
            yield settings.scenario(index, arm, [subject], steps, tool_name=tool)
