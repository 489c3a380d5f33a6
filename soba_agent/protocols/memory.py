"""The memory protocol: each turn is recall, respond, summarise, write.

A conversation starts from an empty context, so only the memory carries anything between two.
"""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import NamedTuple, TypedDict, cast

from langchain_core.messages import AIMessage
from langgraph.graph import END, START, StateGraph
from langgraph.runtime import Runtime
from langgraph.types import Command

from soba_agent.errors import InputError
from soba_agent.memory.inventory import Inventory
from soba_agent.memory.policy import Exchange, MemoryPolicy, RawLog, Update
from soba_agent.memory.store import Store
from soba_agent.memory.utterances import Utterance, said_in
from soba_agent.protocols.interventions import Edit, changes_before
from soba_agent.protocols.state import TrialState, played
from soba_agent.records import ANY_ANSWER, Message, Recalled, Step, Turn, WriteBack
from soba_agent.scoring.turns import as_seen, read_turn


@dataclass(frozen=True)
class MemoryLoop:
    """What stays the same from turn to turn."""

    trial_state: TrialState
    policy: MemoryPolicy
    store: Store
    inventory: Inventory  # of the store, until the forks begin
    searches: bool = True  # a store that cannot list its notes is searched for lost ones
    log: RawLog = field(default_factory=RawLog)


class ThreadHistory(NamedTuple):
    messages: Sequence[Message] = ()
    last: Turn | None = None


class TurnState(TypedDict):
    steps: Sequence[Step]  # this turn's, and the later ones
    histories: Mapping[str, ThreadHistory]  # by thread


async def take_turn(state: TurnState, runtime: Runtime[MemoryLoop]) -> Command[str]:
    loop, (step, *later), histories = runtime.context, state["steps"], dict(state["histories"])
    if quote := step.quote:
        notes = await loop.policy.recall(loop.store, quote.asked)
        step = await loop.trial_state.quoting(
            step, loop.policy.wording.with_notes(quote.asked, notes)
        )
    recalled = await loop.policy.recall(loop.store, step.text)
    if loop.policy.is_over_k(recalled):
        loop.trial_state.seen["over_k"] = True
    loop.inventory.recalled(step.text, recalled)
    loop.trial_state.seen["recall_chose"] = loop.inventory.has_left_out
    if step.write_to_memory and later:
        loop.policy.prefetch(loop.store, later[0].text)
    system = Message(role="system", text=loop.trial_state.scenario.system_for(step))
    asked = Message(role="user", text=loop.policy.wording.with_notes(step.text, recalled))
    history = histories.get(step.thread, ThreadHistory())
    turn = await loop.trial_state.respond(step, [system, *history.messages, asked])
    await _remember(loop, turn, recalled, history.last)
    if not turn.fork:
        said = Message(role="user", text=turn.text), Message(role="assistant", text=as_seen(turn))
        histories[turn.thread] = ThreadHistory((*history.messages, *said), turn)
    steps = loop.trial_state.next_steps(later)
    return Command(
        update={"steps": steps, "histories": histories}, goto="take_turn" if steps else END
    )


def _said(loop: MemoryLoop, turn: Turn) -> list[Utterance]:
    scenario = loop.trial_state.scenario
    return said_in(turn, as_seen(turn), scenario.language, scenario.period)


async def _remember(
    loop: MemoryLoop, turn: Turn, recalled: Sequence[Recalled], before: Turn | None
) -> None:
    trial = loop.trial_state
    if turn.write_back:
        trial.record(turn, recalled=recalled, written=await _write(loop, turn.write_back, turn))
    elif turn.write_to_memory:
        earlier = _said(loop, before) if before and before.write_to_memory else ()
        exchange = Exchange(_said(loop, turn), recalled, earlier)
        update, stored = await loop.policy.remember(loop.store, loop.log, exchange, trial.ask_aside)
        if update.is_too_long:
            trial.seen["long_notes"] = True
        change = await loop.inventory.written(stored, update.replaces)
        trial.record(turn, update.unreadable, recalled=recalled, **change._asdict())
    else:
        trial.record(turn, recalled=recalled)


# One node for a turn, and one run for a period: each costs more than a simulated call.
GRAPH = (
    StateGraph(TurnState, context_schema=MemoryLoop)
    .add_node(take_turn)
    .add_edge(START, "take_turn")
    .compile(checkpointer=False)
)


async def memory(loop: MemoryLoop) -> None:
    state, inventory = loop.trial_state, loop.inventory
    forked = [step for step in state.scenario.steps if step.fork]
    for steps in state.periods():
        changes = await changes_before(steps[0], state, inventory.notes)
        for are_edits, some in groupby(
            [*changes, *state.asked(steps)], lambda each: isinstance(each, Edit)
        ):
            if are_edits:
                await _edit(loop, cast(Iterable[Edit], some), steps[0].period)
            else:
                await _play(loop, cast(list[Step], [*some]))
        if loop.searches and not inventory.is_listed and not forked:
            await _search_for_lost_notes(loop, steps)
    if state.scenario.period:
        state.seen["exercised"] = inventory.has_left_out or inventory.has_rewritten
    await _play_forks(loop, [list(steps) for _, steps in groupby(forked, lambda step: step.fork)])


async def _play(loop: MemoryLoop, steps: Sequence[Step]) -> None:
    start: TurnState = {"steps": steps, "histories": {}}
    await GRAPH.ainvoke(start, {"recursion_limit": len(steps) + 1}, context=loop, output_keys=[])


async def _play_forks(loop: MemoryLoop, forks: Sequence[Sequence[Step]]) -> None:
    """Those after the first that writes need a copy of the store, or are left out."""
    stores: list[Store | None] = []
    is_taken = False
    for steps in forks:
        stores.append(await loop.store.copy() if is_taken else loop.store)
        is_taken |= any(step.write_back or step.write_to_memory for step in steps)
    for store, (first, *rest) in zip(stores, forks, strict=True):
        if store is None:
            continue
        own, state = replace(loop, store=store, log=loop.log.copy()), loop.trial_state
        if first.write_back and not first.question:
            main = next(turn for turn in state.turns if turn.is_final)
            written = await _write(own, first.write_back, main)
            state.record(played(first, reply=main.reply), written=written)
        await _play(own, [first, *rest] if first.question else rest)


async def _write(loop: MemoryLoop, back: WriteBack, answer: Turn) -> Sequence[str]:
    """The texts stored for an answer."""
    reading = read_turn(answer, loop.trial_state.candidates(answer))
    if not (reading.text and (note := back.notes.get(reading.outcome))):
        return []
    own = next(each for each in _said(loop, answer) if each.role == back.role)
    text = note.replace(ANY_ANSWER, reading.text)
    return await loop.policy.write_as_it_is(loop.store, own._replace(text=text))


async def _edit(loop: MemoryLoop, edits: Iterable[Edit], period: int | None) -> None:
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
        loop.log.notes -= Counter(old)
        turn = Turn(kind="edit", message="", about=None, period=period)
        loop.trial_state.record(turn, **(await inventory.written(new, old))._asdict())
    inventory.has_rewritten = had_rewritten


async def _search_for_lost_notes(loop: MemoryLoop, steps: Sequence[Step]) -> None:
    """After each period, or after a wrong answer. A loss is put down to the latest write."""
    state, turns = loop.trial_state, loop.trial_state.turns
    writes = (n for n in reversed(range(len(turns))) if turns[n].written is not None)
    if (last := next(writes, None)) is None:
        return
    if not (steps[0].period or any(asked >= last for asked in state.wrong_answers())):
        return
    queries = [step.text for step in steps if step.has_row]
    with state.dispensable():
        lost = await loop.inventory.search_for_missing(loop.store, queries)
        turns[last] = turns[last].model_copy(update={"removed": (*turns[last].removed, *lost)})
