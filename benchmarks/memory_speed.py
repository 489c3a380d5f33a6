"""The memory protocol beside a straightforward loop on LangGraph and langchain-chroma.

    python benchmarks/memory_speed.py [--size QUARTETS] [--latency SECONDS]

Both play the same trials, 32 at a time, against a server in another process that answers after
200 ms, with the same prompts, embedder and k. The loop is what one would write from those
packages' manuals: async throughout, with an in-memory collection for each trial. SoBA also
writes its whole run folder. Each runs in a new process, with imports left out and with no vector
of the timed trials on disk. Lag is how late a 10 ms timer on the event loop fires. Exits with 1
if their prompts differ, as they would if they recalled different notes.
"""

import asyncio
import statistics
import sys
import tempfile
import time
import uuid
from collections.abc import Awaitable, Callable
from typing import Any, TypedDict

from measuring import CONCURRENCY, WARM_UP, Took, flags, in_new_process, print_table, timed
from stub_server import Stub, serving

import soba_agent
from soba_agent.memory.onnx import OnnxEmbeddings
from soba_agent.records import Recalled, Scenario

TICK = 0.01


async def soba(url: str, folder: str, size: int, seed: int) -> None:
    study = {"model": "openai:stub", "base_url": url, "protocol": "memory", "size": size}
    study["replay"] = False  # the loop does not ask a wrong answer again to diagnose it
    await soba_agent.arun(study, seed=seed, concurrency=CONCURRENCY, out=folder, progress=False)


class State(TypedDict, total=False):
    trial: Scenario
    store: Any
    turn: int
    recalled: list[Recalled]
    reply: str
    note: str


async def plain_loop(url: str, folder: str, size: int, seed: int) -> None:
    import chromadb
    from langchain_chroma import Chroma
    from langchain_openai import ChatOpenAI
    from langgraph.graph import END, START, StateGraph
    from pydantic import SecretStr

    from soba_agent.memory.summary.summariser import Summariser
    from soba_agent.memory.utterances import Utterance
    from soba_agent.studies.plan import plan_study

    (variant,) = plan_study({"seed": seed}, {}).variants  # for the trials and the prompts
    assert variant.store and variant.store.summary
    profile, summary = variant.store.profile, variant.store.summary
    wording = variant.quartets.settings.wording.memory
    summariser = Summariser(wording, "en", profile, summary)
    model = ChatOpenAI(model="stub", base_url=url, api_key=SecretStr("none"), temperature=0)
    embeddings = OnnxEmbeddings(profile.embedder.removeprefix("onnx:"))
    await embeddings.aembed_query("ready")
    client = chromadb.EphemeralClient(chromadb.Settings(anonymized_telemetry=False))

    async def recall(state: State) -> State:
        if not state["turn"]:
            return {"recalled": []}
        message = state["trial"].messages[state["turn"]]
        found = await state["store"].asimilarity_search(message, k=profile.top)
        found.sort(key=lambda note: note.metadata["turn"])
        return {"recalled": [Recalled(text=note.page_content) for note in found]}

    async def respond(state: State) -> State:
        trial = state["trial"]
        asked = wording.with_notes(trial.messages[state["turn"]], state["recalled"])
        return {"reply": (await model.ainvoke([("system", trial.system), ("user", asked)])).text}

    async def summarise(state: State) -> State:
        message = state["trial"].messages[state["turn"]]
        said = Utterance("user", message), Utterance("assistant", state["reply"])
        (request,) = summariser.request(said, state["recalled"])
        return {"note": (await model.ainvoke(request.text)).text}

    async def write(state: State) -> State:
        await state["store"].aadd_texts([state["note"]], [{"turn": state["turn"]}])
        return {}

    def after_reply(state: State) -> str:
        return END if state["turn"] == len(state["trial"].messages) - 1 else "summarise"

    graph = (
        StateGraph(State)
        .add_sequence([recall, respond])
        .add_sequence([summarise, write])
        .add_edge(START, "recall")
        .add_conditional_edges("respond", after_reply)
        .compile()
    )
    slots = asyncio.Semaphore(CONCURRENCY)

    async def play(trial: Scenario) -> None:
        async with slots:
            store = Chroma(uuid.uuid4().hex, embeddings, client=client)
            for turn in range(len(trial.messages)):
                await graph.ainvoke({"trial": trial, "store": store, "turn": turn})
            store.delete_collection()

    await asyncio.gather(*(play(trial) for n in range(size) for trial in variant.quartets[n]))


def measure(
    play: Callable[..., Awaitable[None]], stub: Stub, size: int
) -> tuple[Took, list[float], list[float]]:
    """The time, each lag, and the CPU time of each text that was embedded."""
    lags: list[float] = []
    embedding: list[float] = []
    embed = OnnxEmbeddings.embed_query

    def counted(self: OnnxEmbeddings, text: str) -> list[float]:
        before = time.thread_time()
        vector = embed(self, text)
        embedding.append(time.thread_time() - before)
        return vector

    async def tick() -> None:
        while True:
            before = time.perf_counter()
            await asyncio.sleep(TICK)
            lags.append(time.perf_counter() - before - TICK)

    async def both(folder: str) -> Took:
        await play(stub.url, f"{folder}/warm-up", **WARM_UP)
        stub.tally()
        OnnxEmbeddings.embed_query = counted  # type: ignore[method-assign]
        ticking = asyncio.create_task(tick())
        with timed() as took:
            await play(stub.url, f"{folder}/run", size, seed=0)
        ticking.cancel()
        return took

    with tempfile.TemporaryDirectory() as folder:
        return asyncio.run(both(folder)), lags, embedding


def main() -> int:
    parser = flags(__doc__, size=100)
    parser.add_argument("--latency", type=float, default=0.2, help="the server's (default: 0.2)")
    given = parser.parse_args()
    wall, rows, tallies = [], [], []
    with serving(given.latency) as stub:
        for name, play in {"SoBA": soba, "plain loop": plain_loop}.items():
            took, lags, embedding = in_new_process(measure, play, stub, given.size)
            tallies.append(stub.tally())
            wall.append(took.wall)
            lag = statistics.median(lags), statistics.quantiles(lags, n=100)[98], max(lags)
            rows.append(
                [
                    *(name, 4 * given.size, tallies[-1].calls),
                    *(f"{took.wall:.1f} s", f"{took.cpu:.1f} s"),
                    f"{sum(embedding):.1f} s",
                    f"{len(embedding):,}",
                    " / ".join(f"{1000 * seconds:.0f}" for seconds in lag) + " ms",
                ]
            )
    head = ["harness", "trials", "calls", "time", "CPU", "of it, embedding", "texts embedded"]
    print_table([*head, "lag: median / 99th percentile / worst"], rows)
    latency, same = tallies[0].calls * given.latency / CONCURRENCY, len(set(tallies)) == 1
    print(f"{wall[1] / wall[0]:.2f} times as fast as the plain loop.")
    print(f"{wall[0] / latency:.2f} times the model's own time of {latency:.1f} s.")
    print(f"The server got {'the same' if same else 'DIFFERENT'} prompts from both.")
    return not same


if __name__ == "__main__":
    sys.exit(main())
