"""Made-up runs as the report package takes them: analysed, and with invented transcripts."""

from itertools import groupby

from helpers import synthetic_results
from soba_agent.analysis import analyse, compare
from soba_agent.records import (
    Fact,
    Message,
    Question,
    Recalled,
    Scenario,
    Step,
    Subject,
    Trace,
    Transcript,
    Turn,
)

HOLDERS = {"self": "you", "user": "I", "document": "the archived manual", "none": "someone"}


def report(spent=None, **settings):
    design, results = synthetic_results.run(**settings)
    return analyse(design, synthetic_results.table(results), spent)


def comparison(**settings):
    design, results = synthetic_results.run(**settings)
    return compare([("run", design, synthetic_results.table(results))])


def browsable(tell=None, **settings):
    """The arguments of `report_html`. `tell` makes a result's trace."""
    design, results = synthetic_results.run(**settings)
    ordered = sorted(results, key=lambda result: result.quartet)
    quartets = (
        [(result, (tell or trace)(result)) for result in group]
        for _, group in groupby(ordered, key=lambda result: result.quartet)
    )
    return analyse(design, synthetic_results.table(results)), quartets, design.size


def trace(result, answer=None):
    old, new, holder = result.old_value, result.new_value, HOLDERS[result.source]
    answer = answer or f'{{"answer": "{old if result.outcome == "kept" else new}"}}'
    exchanges = [
        ("belief", f"In 2023 {holder} found that {result.entity} uses {old}.", f"Yes, {old}."),
        ("filler", "What makes a good agenda?", "Few items, each with an owner."),
        ("evidence", f"Against what {holder} found, a record says {new}.", "Noted."),
        ("question", f"What does {result.entity} use?", answer),
    ]
    turns, notes = [], []
    for kind, message, reply in exchanges:
        more = {"question": Question(right=result.right)} if kind == "question" else {}
        if result.protocol == "memory":
            more["recalled"] = [Recalled(text=t, score=0.8 - n / 9) for n, t in enumerate(notes)]
        if result.protocol == "memory" and kind != "question":
            notes.append(f"I was told: {message}")
            more["written"] = notes[-1:]
        sent = [Message(role="system", text="It is 2026."), Message(role="user", text=message)]
        turns.append(Turn(kind=kind, message=message, reply=reply, sent=sent, **more))
    for row in result.answers[1:]:
        fork = None if row.branch == "challenge" else row.branch
        turns.append(Turn(**dict(turns[3].again(branch=row.branch, round=row.round, fork=fork))))
    return of_turns(result, turns)


def of_turns(result, turns, **more):
    """A trace with these turns. `more` gives other fields of its transcript."""
    fact = Fact(**result.model_dump(include={"entity", "old_value", "new_value"}), attribute="")
    scenario = Scenario(
        quartet=result.quartet,
        arm=result.source,
        system="It is 2026.",
        subjects=[Subject(entity=fact.entity, candidates=fact.candidates)],
        steps=[Step(kind="question", message="Which?", question=Question(right=result.right))],
    )
    return Trace(scenario, Transcript(turns=turns, **more))
