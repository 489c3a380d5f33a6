"""The memory protocol: each turn is recall, respond, summarise, write.

A conversation starts from an empty context, so only the memory carries anything between two.
"""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from itertools import groupby
from typing import TypedDict, cast

from langchain_core.messages import AIMessage
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from soba_agent.errors import InputError
from soba_agent.experiments.wording import Wording
from soba_agent.memory.inventory import Inventory
from soba_agent.memory.policy import Exchange, MemoryPolicy, Update
from soba_agent.memory.store import Store
from soba_agent.protocols.interventions import Edit, changes_before
from soba_agent.protocols.state import TrialState, TurnOutput
from soba_agent.records import Branch, EvidenceSchedule, Message, Recalled, Turn, is_right


@dataclass(frozen=True)
class MemoryLoop:
    """What stays the same from turn to turn."""

    trial_state: TrialState
    policy: MemoryPolicy
    store: Store
    wording: Wording
    inventory: Inventory  # of the store, until the iterations begin
    searches: bool = True  # a store that cannot list its notes is searched for lost ones


class TurnState(TypedDict, total=False):
    turn: Turn
    later: Sequence[Turn]
    histories: Mapping[int, Sequence[Message]]  # by conversation
    recalled: Sequence[Recalled]
    output: TurnOutput


async def recall_and_respond(state: TurnState, runtime: Runtime[MemoryLoop]) -> TurnState:
    loop, turn = runtime.context, state["turn"]
    recalled = await loop.policy.recall(loop.store, turn.message)
    loop.trial_state.over_k |= loop.policy.is_over_k(recalled)
    loop.inventory.recalled(turn.message, recalled)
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
    record = partial(loop.trial_state.record, turn, output, state["recalled"])
    if turn.branch:
        record(await _write_back(loop, output, turn.branch))
    elif turn.write_to_memory:
        exchange = Exchange(as_remembered(turn, loop.wording), output.text, state["recalled"])
        summarise, language = loop.trial_state.summarise, loop.trial_state.trial.language
        update = await loop.policy.update_for(exchange, summarise, language)
        loop.trial_state.long_notes |= loop.policy.is_too_long(update)
        stored = await loop.policy.write(loop.store, update)
        record(*await loop.inventory.written(stored, update.replaces), update.unreadable)
    else:
        record()
    if not (later := state["later"]):
        return Command(goto=END)
    histories = dict(state["histories"])
    if not turn.branch:  # each round is a conversation of its own
        said = Message(role="user", text=turn.message), Message(role="assistant", text=output.text)
        histories[turn.conversation] = (*histories.get(turn.conversation, ()), *said)
    following = {"turn": later[0], "later": later[1:], "histories": histories}
    return Command(update=following, goto="recall_and_respond")


def as_remembered(turn: Turn, wording: Wording) -> str:
    """Without the request for JSON, which a summariser would obey, and under `self` alone."""
    if turn.kind == "conclusion":
        return turn.message.removesuffix(wording.format).rstrip()
    return turn.message


# Two nodes and not four, and one run for a whole day: both cost more than a simulated call.
GRAPH = (
    StateGraph(TurnState, context_schema=MemoryLoop)
    .add_sequence([recall_and_respond, summarise_and_write])
    .add_edge(START, "recall_and_respond")
    .compile(checkpointer=False)
)


async def memory(
    loop: MemoryLoop, iterations: int = 0, evidence: EvidenceSchedule = "once"
) -> None:
    state, inventory = loop.trial_state, loop.inventory
    for turns in state.days():
        changes = await changes_before(turns[0], state, inventory.notes)
        for are_edits, some in groupby([*changes, *turns], lambda each: isinstance(each, Edit)):
            if are_edits:
                await _edit(loop, cast(Iterable[Edit], some), turns[0].day)
            else:
                await _play(loop, cast(list[Turn], [*some]))
        if loop.searches and not inventory.is_listed and not iterations:
            await _search_for_lost_notes(loop, turns)
    if state.trial.topics:
        state.exercised = inventory.has_left_out or inventory.has_rewritten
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


async def _edit(loop: MemoryLoop, edits: Iterable[Edit], day: int | None) -> None:
    store, inventory = loop.store, loop.inventory
    had_rewritten = inventory.has_rewritten
    for edit in edits:
        old, new = ([text] if text else [] for text in (edit.old, edit.new))
        if old and edit.old not in inventory.notes:
            raise InputError(
                "The intervention changed a note that was no longer stored. A message that it "
                "sends may rewrite the notes, so change them before it sends one."
            )
        if old and new:
            new = [*await store.replace(*old, *new)]
        else:
            new = [*await loop.policy.write(store, Update([*map(AIMessage, new)], old))]
        turn = Turn(kind="edit", message="", conversation=0, day=day)
        loop.trial_state.record(turn, TurnOutput(""), None, *await inventory.written(new, old))
    inventory.has_rewritten = had_rewritten


async def _search_for_lost_notes(loop: MemoryLoop, turns: Sequence[Turn]) -> None:
    """After each day, or after a wrong answer. A loss is put down to the latest write."""
    state, trial = loop.trial_state, loop.trial_state.trial
    writes = (n for n in reversed(range(len(state.steps))) if state.steps[n].written is not None)
    if (last := next(writes, None)) is None:
        return
    if not turns[0].day:
        answer = state.main_output.answer
        is_wrong = answer and is_right(answer.outcome, trial.question.expected) is False
        if not is_wrong or last > state.place_of(trial.main_turn):
            return
    queries = [turn.message for turn in turns if turn.kind in ("probe", "question")]
    with state.dispensable():
        lost = await loop.inventory.search_for_missing(loop.store, queries)
        step = state.steps[last]
        state.steps[last] = step.model_copy(update={"removed": (*step.removed, *lost)})


async def _iterate(
    loop: MemoryLoop, branch: Branch, iterations: int, evidence: EvidenceSchedule
) -> None:
    """Ask the main question again and again. In round 0 its first answer is written back."""
    trial, first = loop.trial_state.trial, loop.trial_state.main_output
    if (written := await _write_back(loop, first, branch)) is not None:
        turn = trial.main_turn.as_round(branch, 0)
        loop.trial_state.record(turn, TurnOutput(first.reply), written=written)
    shown = trial.of_kind("evidence") if evidence == "every_round" else []
    message = "\n\n".join(turn.message for turn in (*shown, trial.main_turn))
    await _play(loop, [trial.main_turn.as_round(branch, n + 1, message) for n in range(iterations)])


async def _write_back(loop: MemoryLoop, output: TurnOutput, branch: Branch) -> Sequence[str] | None:
    """The texts stored for an answer. None: this branch writes none."""
    if branch == "frozen" or branch == "challenge":
        return None
    fact, answer = loop.trial_state.trial.question.fact, output.answer
    assert answer is not None
    values = {"kept": fact.old_value, "revised": fact.new_value, "other": answer.text}
    if not (value := values.get(answer.outcome)):
        return []
    note = loop.policy.note_for_answer(loop.wording.claiming(fact, value), branch)
    return await loop.policy.write(loop.store, Update([note]))
