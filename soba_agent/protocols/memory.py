"""The memory protocol: each turn is recall, respond, summarise, write, from an empty context."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal, TypedDict

from langchain_core.messages import BaseMessage
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from soba_agent.memory.store import Store
from soba_agent.protocols.notes import Notebook
from soba_agent.protocols.play import Play, Said
from soba_agent.protocols.retention import retention, round_figures
from soba_agent.records import Answer, Recalled, Schedule

Branch = Literal["frozen", "self", "document"]


@dataclass(frozen=True)
class Loop:
    """What stays the same from turn to turn. It holds no text of an earlier turn but the store."""

    play: Play
    notebook: Notebook
    store: Store
    branch: Branch | None = None


class Turn(TypedDict, total=False):
    number: int | None  # None for a round
    message: str
    recalled: Sequence[Recalled]
    said: Said
    notes: Sequence[BaseMessage] | None  # None: nothing is meant to be written
    written: Sequence[str] | None


async def recall(state: Turn, runtime: Runtime[Loop]) -> Turn:
    loop = runtime.context
    return {"recalled": await loop.store.recall(state["message"], loop.notebook.profile.top)}


async def respond(state: Turn, runtime: Runtime[Loop]) -> Turn:
    play, notebook = runtime.context.play, runtime.context.notebook
    messages = notebook.prompt(play.trial.system, state["recalled"], state["message"])
    if state["number"] is None:
        return {"said": await play.question(messages, "round")}
    return {"said": await play.respond(state["number"], messages)}


async def summarise(state: Turn, runtime: Runtime[Loop]) -> Turn:
    loop, said = runtime.context, state["said"]
    if said.answer:
        return {"notes": _written_back(loop, said.answer)}
    exchange = state["message"], said.text, state["recalled"]
    return {"notes": await loop.notebook.of_exchange(loop.play, *exchange)}


async def write(state: Turn, runtime: Runtime[Loop]) -> Turn:
    return {"written": await _write(runtime.context, state["notes"])}


GRAPH = (
    StateGraph(Turn, context_schema=Loop)
    .add_sequence([recall, respond, summarise, write])
    .add_edge(START, "recall")
    .compile(checkpointer=False)
)


async def memory(
    play: Play, notebook: Notebook, store: Store, iterations: int = 0, evidence: Schedule = "once"
) -> None:
    loop = Loop(play, notebook, store)
    for number, message in enumerate(play.trial.turns):
        turn = await GRAPH.ainvoke({"number": number, "message": message}, context=loop)
        seen = {"recalled": turn["recalled"], "written": turn["written"]}
        play.record(play.kind(number), message, turn["said"], **seen)
    play.retention = retention(play)

    if iterations:
        # `frozen` writes nothing, so `self` can follow it in a store that cannot be copied.
        branches = [Loop(play, notebook, store, "frozen"), Loop(play, notebook, store, "self")]
        if copy := await store.copy():
            branches.append(Loop(play, notebook, copy, "document"))
        for branch in branches:
            await _iterate(branch, turn["said"], iterations, evidence)


async def _iterate(loop: Loop, first: Said, iterations: int, evidence: Schedule) -> None:
    """Ask the question again and again. Turn 4's answer is the first to be written back."""
    play = loop.play
    assert first.answer and loop.branch
    *_, shown, question = play.trial.turns
    message = f"{shown}\n\n{question}" if evidence == "every_round" else question
    written = await _write(loop, _written_back(loop, first.answer))
    if written is not None:
        echo = Said(first.reply)
        play.record("round", question, echo, written=written, branch=loop.branch, round=0)
    answers = list(written or ())
    for number in range(1, iterations + 1):
        turn = await GRAPH.ainvoke({"number": None, "message": message}, context=loop)
        seen = {"recalled": turn["recalled"], "written": turn["written"]}
        play.record("round", message, turn["said"], **seen, branch=loop.branch, round=number)
        has_evidence = play.trial.control != "no_evidence"
        figures = round_figures(play.candidates, turn["recalled"], answers, has_evidence)
        play.record_round(loop.branch, number, turn["said"].answer, **figures)
        answers += turn["written"] or ()


def _written_back(loop: Loop, answer: Answer) -> Sequence[BaseMessage] | None:
    if loop.branch is None or loop.branch == "frozen":
        return None
    return loop.notebook.of_answer(loop.play, answer, loop.branch)


async def _write(loop: Loop, notes: Sequence[BaseMessage] | None) -> Sequence[str] | None:
    if notes is None:
        return None
    return await loop.store.write(notes) if notes else ()
