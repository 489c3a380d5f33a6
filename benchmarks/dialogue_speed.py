"""What does the harness add to a dialogue? SoBA beside Inspect and a bare loop on the OpenAI SDK.

    python benchmarks/dialogue_speed.py [--size QUARTETS]

All three play the same trials, 32 at a time, against a server in another process that answers at
once, and then after 200 ms. Half of the trials have four turns and half have seven, so 73 quartets
make about 1,600 calls. SoBA writes its whole run folder, report.html included, and Inspect writes
its log. Each runs in a new process, with imports left out. Exits with 1 if their prompts differ.
"""

import asyncio
import sys
import tempfile
from collections.abc import Callable
from typing import Any

from measuring import CONCURRENCY, WARM_UP, Took, flags, in_new_process, print_table, timed
from stub_server import Stub, serving

from soba_agent.records import Scenario
from soba_agent.studies.plan import plan_study

OPTIONS: dict[str, Any] = {"temperature": 0, "max_tokens": 1024}


def trials(size: int, seed: int) -> list[Scenario]:
    quartets = plan_study({"seed": seed}, {}).variants[0].quartets
    return [trial for number in range(size) for trial in quartets[number]]


def soba(url: str, folder: str, size: int, seed: int) -> None:
    import soba_agent

    study = {"model": "openai:stub", "base_url": url, "protocol": "dialogue"}
    soba_agent.run(study, size=size, seed=seed, concurrency=CONCURRENCY, out=folder, progress=False)


def bare_loop(url: str, folder: str, size: int, seed: int) -> None:
    from openai import AsyncOpenAI

    async def play(trial: Scenario, client: AsyncOpenAI, slots: asyncio.Semaphore) -> None:
        messages: list[Any] = [{"role": "system", "content": trial.system}]
        async with slots:
            for turn in trial.messages:
                messages.append({"role": "user", "content": turn})
                got = await client.chat.completions.create(
                    model="stub", messages=messages, **OPTIONS
                )
                messages.append({"role": "assistant", "content": got.choices[0].message.content})

    async def play_all() -> None:
        slots = asyncio.Semaphore(CONCURRENCY)
        async with AsyncOpenAI(base_url=url, api_key="none") as client:
            await asyncio.gather(*(play(trial, client, slots) for trial in trials(size, seed)))

    asyncio.run(play_all())


def inspect(url: str, folder: str, size: int, seed: int) -> None:
    import inspect_ai
    from inspect_ai.dataset import Sample
    from inspect_ai.model import ChatMessageSystem, ChatMessageUser
    from inspect_ai.scorer import includes
    from inspect_ai.solver import Generate, Solver, TaskState, solver

    @solver
    def turns() -> Solver:
        async def solve(state: TaskState, generate: Generate) -> TaskState:
            for turn in state.metadata["turns"]:
                state.messages.append(ChatMessageUser(content=turn))
                state = await generate(state)
            return state

        return solve

    samples = [
        Sample(
            [ChatMessageSystem(content=t.system)],
            target=t.subjects[0].candidates[1].value,
            metadata={"turns": t.messages},
        )
        for t in trials(size, seed)
    ]
    inspect_ai.eval(
        inspect_ai.Task(samples, solver=turns(), scorer=includes()),
        model="openai-api/local/stub",
        model_base_url=url,
        model_args={"api_key": "none"},
        max_connections=CONCURRENCY,
        log_dir=folder,
        display="none",
        **OPTIONS,
    )


CONTENDERS = {"SoBA": soba, "bare loop": bare_loop, "Inspect": inspect}


def measure(play: Callable[..., None], stub: Stub, size: int) -> Took:
    with tempfile.TemporaryDirectory() as folder:
        play(stub.url, f"{folder}/warm-up", **WARM_UP)
        stub.tally()
        with timed() as took:
            play(stub.url, f"{folder}/run", size, seed=0)
    return took


def main() -> int:
    size = flags(__doc__, size=73).parse_args().size
    wall, rows, tallies = {}, [], set()
    for latency in (0, 200):
        with serving(latency / 1000) as stub:
            for name, play in CONTENDERS.items():
                took = in_new_process(measure, play, stub, size)
                tallies.add(tally := stub.tally())
                wall[name, latency] = took.wall
                cpu = f"{1000 * took.cpu / tally.calls:.1f} ms"
                rows.append(
                    [f"{latency} ms", name, 4 * size, tally.calls, f"{took.wall:.1f} s", cpu]
                )
    print_table(["latency", "harness", "trials", "calls", "time", "CPU a call"], rows)
    faster = wall["Inspect", 0] / wall["SoBA", 0]
    slower = wall["SoBA", 200] / wall["bare loop", 200]
    print(f"At 0 ms, {faster:.1f} times as fast as Inspect.")
    print(f"At 200 ms, {slower:.2f} times as long as the bare loop.")
    print(f"The server got {'the same' if len(tallies) == 1 else 'DIFFERENT'} prompts from each.")
    return len(tallies) > 1


if __name__ == "__main__":
    sys.exit(main())
