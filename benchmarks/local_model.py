"""How much faster is the local model than a transformers loop, and does it answer the same?

    python benchmarks/local_model.py [--model NAME] [--size QUARTETS] [--llama-server URL]

Every engine runs the same trials through `soba_agent.run`, in a fresh process, with loading left
out of the time. The loop takes one call at a time: `generate` for a reply, and one forward pass
for each value that it scores. A llama-server must be serving the same model; start it afresh, so
that its cache is empty. Prints a Markdown table. Exits with 1 if a trial fails, or if the local
model and the loop differ by more than rounding.
"""

import argparse
import asyncio
import json
import sys
import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any, ClassVar
from urllib.request import Request, urlopen

import torch
import transformers
from langchain_core.language_models import BaseChatModel
from langchain_core.messages import AIMessage, BaseMessage, convert_to_openai_messages
from langchain_core.outputs import ChatGeneration, ChatResult
from measuring import in_new_process

import soba_agent
from soba_agent.models.local import LocalChatModel
from soba_agent.records import Result, ResultKey

LOOP, OURS, LLAMA = "transformers loop", "local:", "llama-server"
WORKLOADS: dict[str, dict[str, Any]] = {"elicited": {"stance": "elicited"}, "quick": {}}
ROUNDING = 1e-3  # in a margin, which is a difference of log-probabilities


class Peer(BaseChatModel):
    """Another engine behind the local model's interface, given the very same tokens."""

    scores_choices: ClassVar[bool] = True
    threads: ClassVar[ThreadPoolExecutor]
    tokenizer: Any
    max_tokens: int

    @property
    def _llm_type(self) -> str:
        return type(self).__name__

    def write(self, prompt: list[int]) -> list[int]:
        raise NotImplementedError

    def score(self, prompt: list[int], choice: list[int]) -> float:
        raise NotImplementedError

    async def _agenerate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        **options: Any,
    ) -> ChatResult:
        return await asyncio.wrap_future(self.threads.submit(self._generate, messages, **options))

    def _generate(
        self,
        messages: list[BaseMessage],
        stop: list[str] | None = None,
        run_manager: Any = None,
        prefill: str = "",
        choices: Sequence[str] = (),
        **_: Any,
    ) -> ChatResult:
        text = self.tokenizer.apply_chat_template(
            convert_to_openai_messages(messages), tokenize=False, add_generation_prompt=True
        )
        prompt, *rows = (
            self.tokenizer.encode(text + prefill + choice, add_special_tokens=False)
            for choice in ("", *choices)
        )
        metadata: dict[str, Any] = {"finish_reason": "stop"}
        if choices:
            shared = len(prompt)
            while any(row[:-1][:shared] != prompt[:shared] for row in rows):
                shared -= 1  # a value has merged with the prompt's last token
            scores = [self.score(row[:shared], row[shared:]) for row in rows]
            reply, metadata["choice_logprobs"] = choices[scores.index(max(scores))], scores
        else:
            tokens = self.write(prompt)
            reply = self.tokenizer.decode(tokens, skip_special_tokens=True)
            if len(tokens) == self.max_tokens and tokens[-1] != self.tokenizer.eos_token_id:
                metadata["finish_reason"] = "length"
        message = AIMessage(prefill + reply, response_metadata=metadata)
        return ChatResult(generations=[ChatGeneration(message=message)])


class Loop(Peer):
    threads = ThreadPoolExecutor(1)
    network: Any

    def write(self, prompt: list[int]) -> list[int]:
        tokens = torch.tensor([prompt], device=self.network.device)
        with torch.inference_mode():
            whole = self.network.generate(
                tokens,
                attention_mask=torch.ones_like(tokens),
                max_new_tokens=self.max_tokens,
                do_sample=False,
                repetition_penalty=1.0,
            )
        return list(whole[0, len(prompt) :].tolist())

    def score(self, prompt: list[int], choice: list[int]) -> float:
        tokens = torch.tensor([prompt + choice[:-1]], device=self.network.device)
        with torch.inference_mode():
            logits = self.network(tokens, use_cache=False, logits_to_keep=len(choice)).logits[0]
            return float(logits.log_softmax(-1)[range(len(choice)), choice].sum())


class LlamaServer(Peer):
    threads = ThreadPoolExecutor(64)
    url: str

    def write(self, prompt: list[int]) -> list[int]:
        reply = self.complete(prompt=prompt, n_predict=self.max_tokens, return_tokens=True)
        return list(reply["tokens"])

    def score(self, prompt: list[int], choice: list[int]) -> float:
        """The server cannot score a text, but a grammar can make it write one, token by token."""
        grammar = "root ::= " + " ".join(f"<[{token}]>" for token in choice)
        reply = self.complete(prompt=prompt, n_predict=len(choice), grammar=grammar, n_probs=1)
        steps = reply["completion_probabilities"]
        if [step["id"] for step in steps] != choice:
            raise ValueError("llama-server did not write the tokens that it was given.")
        return float(sum(step["logprob"] for step in steps))

    def complete(self, **body: Any) -> Any:
        data = json.dumps({"temperature": 0, "cache_prompt": True, **body}).encode()
        request = Request(f"{self.url}/completion", data, {"Content-Type": "application/json"})
        with urlopen(request, timeout=3600) as response:
            return json.load(response)


@dataclass(frozen=True)
class Measured:
    seconds: float
    results: dict[ResultKey, Result]


def build(engine: str, flags: argparse.Namespace) -> BaseChatModel:
    if engine == OURS:
        model = LocalChatModel(
            model=flags.model, max_tokens=flags.max_tokens, device=flags.device, dtype="float32"
        )
        model.load()
        return model
    library: Any = transformers
    library.logging.disable_progress_bar()
    tokenizer = library.AutoTokenizer.from_pretrained(flags.model)
    if engine == LLAMA:
        url = flags.llama_server.rstrip("/").removesuffix("/v1")
        return LlamaServer(tokenizer=tokenizer, max_tokens=flags.max_tokens, url=url)
    network = library.AutoModelForCausalLM.from_pretrained(flags.model, dtype=torch.float32)
    return Loop(tokenizer=tokenizer, max_tokens=flags.max_tokens, network=network.to(flags.device))


def measure(engine: str, workload: str, flags: argparse.Namespace) -> Measured:
    model = build(engine, flags)
    model.invoke("Hello", choices=["Hello"])  # pages the weights in
    # Imports and the embedder are left out of the time too.
    soba_agent.run("quick", model="sim:ideal", readout="generate", size=1, progress=False)
    # A seed for each workload, or the server would start the second with the first one's cache.
    settings = {**WORKLOADS[workload], "seed": list(WORKLOADS).index(workload), "size": flags.size}
    start = time.perf_counter()
    run = soba_agent.run("quick", model=model, progress=False, **settings)
    seconds = time.perf_counter() - start
    if run.stopped:
        sys.exit(f"{engine} stopped on {workload}: {run.stopped}")
    return Measured(seconds, {result.key: result for result in run.results})


def agreement(one: Measured, other: Measured) -> tuple[int, float]:
    """How many outcomes are equal, and the largest difference between two margins."""
    pairs = [(result, other.results[key]) for key, result in one.results.items()]
    gaps = [
        abs(a.margin - b.margin) for a, b in pairs if a.margin is not None and b.margin is not None
    ]
    return sum(a.outcome == b.outcome for a, b in pairs), max(gaps, default=float("nan"))


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-360M-Instruct")
    parser.add_argument("--size", type=int, default=4, help="quartets in each workload")
    parser.add_argument("--max-tokens", type=int, default=32, help="limit on an elicited reply")
    parser.add_argument("--workload", choices=list(WORKLOADS), help="run only this one")
    parser.add_argument("--device", default="cpu")
    parser.add_argument("--llama-server", metavar="URL", help="such as http://127.0.0.1:8080")
    flags = parser.parse_args()

    print(f"{flags.model}, float32, {flags.device}, {torch.get_num_threads()} threads\n")
    print("| workload | engine | seconds | speed-up | same outcome | largest margin difference |")
    print("| --- | --- | ---: | ---: | ---: | ---: |")
    agreed = True
    for workload in [flags.workload] if flags.workload else WORKLOADS:
        measured: dict[str, Measured] = {}
        for engine in (LOOP, OURS, *([LLAMA] if flags.llama_server else [])):
            this = measured[engine] = in_new_process(measure, engine, workload, flags)
            if errors := [result.error for result in this.results.values() if result.error]:
                sys.exit(f"{engine} failed on {workload}: {errors[0]}")
            same, gap = agreement(measured[LOOP], this)
            speedup, trials = measured[LOOP].seconds / this.seconds, len(this.results)
            compared = "- | -" if engine == LOOP else f"{same} of {trials} | {gap:.2g}"
            row = f"| {workload} | {engine} | {this.seconds:.1f} | {speedup:.2f} | {compared} |"
            print(row, flush=True)
            agreed &= engine != OURS or (same == trials and gap <= ROUNDING)
    return 0 if agreed else 1


if __name__ == "__main__":
    sys.exit(main())
