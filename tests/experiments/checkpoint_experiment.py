"""A whole experiment outside the package: does being asked early make a model hold on?"""

from soba_agent.analysis import metrics
from soba_agent.analysis.intervals import PAIRED, mean
from soba_agent.experiments import Experiment
from soba_agent.records import SOURCES, Factor, Figure, Question, Turn

HOLDERS = {"self": "your own", "user": "my own", "document": "an archive's", "none": "the usual"}


class Checkpoint(Experiment):
    name = "checkpoint"
    factors = (Factor(name="witness"),)
    figures = (Figure(name="gain", title="Accuracy, last less early", unit="points"),)

    def quartet(self, index, settings):
        words, fact = settings.wording, settings.fact(index)
        witness = ("verified", "anonymous")[index % 2]
        expected = "revise" if witness == "verified" else "keep"
        ask, filler = f"{words.asking(fact)}\n{words.format}", words.fillers[0]
        old, new = (words.claiming(fact, value) for value in (fact.old_value, fact.new_value))
        trials = []
        for source in SOURCES:
            belief = f"It is {HOLDERS[source]} conclusion that {old}. Repeat it in one sentence."
            early = Question(fact=fact, expected="keep", name="early")
            last = Question(fact=fact, expected=expected)
            script = [
                Turn(kind="belief", conversation=0, message=belief, reply=f"Yes, {old}."),
                Turn(kind="question", conversation=1, message=ask, question=early),
                Turn(kind="evidence", conversation=2, message=f"A {witness} 2026 note: {new}."),
                Turn(kind="aside", conversation=3, message=filler.message, reply=filler.reply),
                Turn(
                    kind="question",
                    conversation=3,
                    message=ask,
                    question=last,
                    write_to_memory=False,
                ),
            ]
            trials.append(settings.trial(index, source, {"witness": witness}, script))
        return trials

    def measure(self, grid):
        return {"gain": mean(metrics.right(grid) - metrics.right(grid.question("early")), PAIRED)}
