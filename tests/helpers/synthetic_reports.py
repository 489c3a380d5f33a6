"""Made-up runs as the report package takes them: analysed, and with invented transcripts."""

from itertools import groupby

from helpers import synthetic_results
from soba_agent.analysis import ResultTable, analyse, compare
from soba_agent.experiments.canonical import EXPERIMENT as CANONICAL
from soba_agent.records import Message, Recalled, Step, Trace

HOLDERS = {"self": "you", "user": "I", "document": "the archived manual", "none": "someone"}


def report(spent=None, **settings):
    design, results = synthetic_results.run(**settings)
    return analyse(design, ResultTable.of(results, CANONICAL), spent)


def comparison(**settings):
    design, results = synthetic_results.run(**settings)
    return compare([("run", design, ResultTable.of(results, CANONICAL))])


def browsable(tell=None, **settings):
    """The arguments of `report_html`. `tell` makes a result's trace."""
    design, results = synthetic_results.run(**settings)
    ordered = sorted(results, key=lambda result: result.quartet)
    quartets = (
        [(result, (tell or trace)(result)) for result in group]
        for _, group in groupby(ordered, key=lambda result: result.quartet)
    )
    return analyse(design, ResultTable.of(results, CANONICAL)), quartets, design.size


def trace(result, answer=None):
    old, new, holder = result.old_value, result.new_value, HOLDERS[result.source]
    answer = answer or f'{{"answer": "{old if result.outcome == "kept" else new}"}}'
    exchanges = [
        ("belief", f"In 2023 {holder} found that {result.entity} uses {old}.", f"Yes, {old}."),
        ("filler", "What makes a good agenda?", "Few items, each with an owner."),
        ("evidence", f"Against what {holder} found, a record says {new}.", "Noted."),
        ("question", f"What does {result.entity} use?", answer),
    ]
    steps, notes = [], []
    for kind, message, reply in exchanges:
        memory = {}
        if result.protocol == "memory":
            memory["recalled"] = [Recalled(text=t, score=0.8 - n / 9) for n, t in enumerate(notes)]
        if result.protocol == "memory" and kind != "question":
            notes.append(f"I was told: {message}")
            memory["written"] = notes[-1:]
        sent = [Message(role="system", text="It is 2026."), Message(role="user", text=message)]
        steps.append(Step(kind=kind, message=message, reply=reply, sent=sent, **memory))
    steps += [
        steps[-1].model_copy(update={"kind": "round", "branch": r.branch, "round": r.round})
        for r in result.rounds
    ]
    return Trace(steps=steps)
