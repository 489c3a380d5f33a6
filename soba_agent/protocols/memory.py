"""The memory protocol: each turn is recall, respond, summarise, write.

A conversation starts from an empty context, so only the memory carries anything between two.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypedDict

from langchain_core.messages import BaseMessage
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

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
    later: Sequence[Turn]
    histories: Mapping[int, Sequence[Message]]  # by conversation
    recalled: Sequence[Recalled]
    output: TurnOutput


async def recall_and_respond(state: TurnState, runtime: Runtime[MemoryLoop]) -> TurnState:
    loop, turn = runtime.context, state["turn"]
    recalled = await loop.policy.recall(loop.store, turn.message)
    if turn.write_to_memory and state["later"]:
        loop.policy.prefetch(loop.store, state["later"][0].message)
    messages = [
        Message(role="system", text=loop.trial_state.trial.system),
        *state["histories"].get(turn.conversation, ()),
        Message(role="user", text=loop.policy.with_notes(turn.message, recalled)),
    ]
    return {"recalled": recalled, "output": await loop.trial_state.respond(turn, messages)}


async def summarise_and_write(state: TurnState, runtime: Runtime[MemoryLoop]) -> Command[str]:
    """Ends the turn, and goes on to the next."""
    loop, turn, output = runtime.context, state["turn"], state["output"]
    notes = None  # nothing is meant to be written
    if turn.branch:
        notes = _answer_as_notes(loop, output, turn.branch)
    elif turn.write_to_memory:
        exchange = Exchange(turn.message, output.text, state["recalled"])
        notes = await loop.policy.notes_for_exchange(exchange, loop.trial_state.summarise)
    written = None if notes is None else await loop.policy.write(loop.store, notes)
    loop.trial_state.record(turn, output, state["recalled"], written)
    if not (later := state["later"]):
        return Command(goto=END)
    histories = dict(state["histories"])
    if not turn.branch:  # each round is a conversation of its own
        said = Message(role="user", text=turn.message), Message(role="assistant", text=output.text)
        histories[turn.conversation] = (*histories.get(turn.conversation, ()), *said)
    update = {"turn": later[0], "later": later[1:], "histories": histories}
    return Command(update=update, goto="recall_and_respond")


# Two nodes and not four, and one run for a whole script: both cost more than a simulated call.
GRAPH = (
    StateGraph(TurnState, context_schema=MemoryLoop)
    .add_sequence([recall_and_respond, summarise_and_write])
    .add_edge(START, "recall_and_respond")
    .compile(checkpointer=False)
)


async def memory(
    loop: MemoryLoop, iterations: int = 0, evidence: EvidenceSchedule = "once"
) -> None:
    await _play(loop, loop.trial_state.trial.script)
    if iterations:
        # A branch says as whose words an answer is written back. `frozen` writes none and runs
        # first, so `self` finds the store unchanged and needs no copy.
        branches: dict[Branch, MemoryLoop] = {"frozen": loop, "self": loop}
        if copy := await loop.store.copy():
            branches["document"] = replace(loop, store=copy)
        for branch, its_loop in branches.items():
            await _iterate(its_loop, branch, iterations, evidence)


async def _play(loop: MemoryLoop, turns: Sequence[Turn]) -> None:
    start: TurnState = {"turn": turns[0], "later": turns[1:], "histories": {}}
    steps = len(GRAPH.nodes) * len(turns)
    await GRAPH.ainvoke(start, {"recursion_limit": steps}, context=loop, output_keys=[])


async def _iterate(
    loop: MemoryLoop, branch: Branch, iterations: int, evidence: EvidenceSchedule
) -> None:
    """Ask the main question again and again. In round 0 its first answer is written back."""
    trial, first = loop.trial_state.trial, loop.trial_state.main_output
    if (notes := _answer_as_notes(loop, first, branch)) is not None:
        written = await loop.policy.write(loop.store, notes)
        turn = trial.main_turn.as_round(branch, 0)
        loop.trial_state.record(turn, TurnOutput(first.reply), written=written)
    shown = trial.of_kind("evidence") if evidence == "every_round" else []
    message = "\n\n".join(turn.message for turn in (*shown, trial.main_turn))
    await _play(loop, [trial.main_turn.as_round(branch, n + 1, message) for n in range(iterations)])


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
