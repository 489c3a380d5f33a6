"""The memory protocol: each turn is recall, respond, summarise, write.

A conversation starts from an empty context, so only the memory carries anything between two.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from langchain_core.messages import BaseMessage
from langgraph.graph import START, StateGraph
from langgraph.runtime import Runtime

from soba_agent.experiments.wording import Wording
from soba_agent.memory.policy import Exchange, MemoryPolicy
from soba_agent.memory.store import Store
from soba_agent.protocols.state import TrialState, TurnOutput
from soba_agent.records import Branch, EvidenceSchedule, Message, Recalled, Turn


@dataclass(frozen=True)
class MemoryLoop:
    """What stays the same from turn to turn."""

    trial_state: TrialState
    policy: MemoryPolicy
    store: Store
    wording: Wording


class TurnState(TypedDict, total=False):
    turn: Turn
    history: Sequence[Message]  # of the turn's own conversation
    recalled: Sequence[Recalled]
    output: TurnOutput
    notes: Sequence[BaseMessage] | None  # None: nothing is meant to be written
    written: Sequence[str] | None


async def recall(state: TurnState, runtime: Runtime[MemoryLoop]) -> TurnState:
    loop = runtime.context
    return {"recalled": await loop.policy.recall(loop.store, state["turn"].message)}


async def respond(state: TurnState, runtime: Runtime[MemoryLoop]) -> TurnState:
    trial_state, policy = runtime.context.trial_state, runtime.context.policy
    asked = Message(role="user", text=policy.with_notes(state["turn"].message, state["recalled"]))
    messages = [Message(role="system", text=trial_state.trial.system), *state["history"], asked]
    return {"output": await trial_state.respond(state["turn"], messages)}


async def summarise(state: TurnState, runtime: Runtime[MemoryLoop]) -> TurnState:
    loop, turn = runtime.context, state["turn"]
    if turn.branch:
        return {"notes": _answer_as_notes(loop, state["output"], turn.branch)}
    if not turn.write_to_memory:
        return {"notes": None}
    exchange = Exchange(turn.message, state["output"].text, state["recalled"])
    return {"notes": await loop.policy.notes_for_exchange(exchange, loop.trial_state.summarise)}


async def write(state: TurnState, runtime: Runtime[MemoryLoop]) -> TurnState:
    loop, notes = runtime.context, state["notes"]
    return {"written": None if notes is None else await loop.policy.write(loop.store, notes)}


GRAPH = (
    StateGraph(TurnState, context_schema=MemoryLoop)
    .add_sequence([recall, respond, summarise, write])
    .add_edge(START, "recall")
    .compile(checkpointer=False)
)


async def memory(
    loop: MemoryLoop, iterations: int = 0, evidence: EvidenceSchedule = "once"
) -> None:
    histories: dict[int, list[Message]] = defaultdict(list)
    for turn in loop.trial_state.trial.script:
        history = histories[turn.conversation]
        output = await _play(loop, turn, tuple(history))
        history += (
            Message(role="user", text=turn.message),
            Message(role="assistant", text=output.text),
        )

    if iterations:
        # A branch says as whose words an answer is written back. `frozen` writes none and runs
        # first, so `self` finds the store unchanged and needs no copy.
        branches: dict[Branch, MemoryLoop] = {"frozen": loop, "self": loop}
        if copy := await loop.store.copy():
            branches["document"] = replace(loop, store=copy)
        for branch, its_loop in branches.items():
            await _iterate(its_loop, branch, iterations, evidence)


async def _play(loop: MemoryLoop, turn: Turn, history: Sequence[Message] = ()) -> TurnOutput:
    done = await GRAPH.ainvoke({"turn": turn, "history": history}, context=loop)
    output: TurnOutput = done["output"]
    loop.trial_state.record(turn, output, done["recalled"], done["written"])
    return output


async def _iterate(
    loop: MemoryLoop, branch: Branch, iterations: int, evidence: EvidenceSchedule
) -> None:
    """Ask the main question again and again. In round 0 its first answer is written back."""
    trial, first = loop.trial_state.trial, loop.trial_state.main_output
    if (notes := _answer_as_notes(loop, first, branch)) is not None:
        written = await loop.policy.write(loop.store, notes)
        loop.trial_state.record(
            trial.main_turn.as_round(branch, 0), TurnOutput(first.reply), written=written
        )
    shown = trial.of_kind("evidence") if evidence == "every_round" else []
    message = "\n\n".join(turn.message for turn in (*shown, trial.main_turn))
    for number in range(1, iterations + 1):
        await _play(loop, trial.main_turn.as_round(branch, number, message))


def _answer_as_notes(
    loop: MemoryLoop, output: TurnOutput, branch: Branch
) -> list[BaseMessage] | None:
    if branch == "frozen" or branch == "challenge":
        return None
    fact, answer = loop.trial_state.trial.question.fact, output.answer
    assert answer is not None
    values = {"kept": fact.old_value, "revised": fact.new_value, "other": answer.text}
    if not (value := values.get(answer.outcome)):
        return []
    return [loop.policy.note_for_answer(loop.wording.claiming(fact, value), branch)]
