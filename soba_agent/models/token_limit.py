"""How many tokens a reply may take. A limit that nobody set is only where a call starts."""

import re
from collections.abc import Awaitable, Callable, Mapping
from typing import Any

from soba_agent.models.faults import Fault, may_refuse_the_limit
from soba_agent.records import Reply, Usage
from soba_agent.scoring.reasoning import visible

DEFAULT_LIMIT = 1024
RAISED_LIMITS = (1024, 8192, 32768)
SLOWEST = 10  # tokens a second, for which a default timeout allows beyond the default limit
# What clients call the limit. The first is its name in a study, and in the options of a call.
LIMIT_NAMES = ("max_tokens", "max_completion_tokens", "max_output_tokens", "num_predict")

CUT = "A token limit cut off the reply."  # begins the error of every trial that ends so
RAISE = "Raise max_tokens in model_options, or in summary_model_options for a summary_model."
_ENDLESS = "It repeats itself, so more tokens would not help. Try a temperature above 0."
_SHORTEST_LOOP, _LONGEST_LOOP = 60, 200  # characters


def cut_fault(reply: Reply) -> Fault:
    """For a cut reply that cannot be used."""
    said = CUT, reply.cut_cause, _ENDLESS if reply.endless else RAISE
    return Fault("cut", " ".join(filter(None, said)))


def callers_limit(options: Mapping[str, Any]) -> int | None:
    return next(filter(None, map(options.get, LIMIT_NAMES)), None)


def extra_seconds(limit: int | None) -> float:
    return max(0, (limit or 0) - DEFAULT_LIMIT) // SLOWEST


class TokenLimit:
    """One model's limit. If it `grows`, a reply that it cut is asked for again with a larger one.

    `served`: a request costs money, so calls start at the limit that was last needed. In this
    process they do not, since each call reserves room in the cache for its whole limit.
    """

    def __init__(self, first: int | None, grows: bool, served: bool = True) -> None:
        self.first, self.grows, self._served = first, grows, served
        self._usual = first or DEFAULT_LIMIT
        self._worked: dict[int | None, int] = {}  # by the limit that a call wanted

    @property
    def is_users(self) -> bool:
        return self.first is not None and not self.grows

    def is_refused(self, limit: int | None, fault: Fault) -> bool:
        """Whether a fault may be due to the limit, so that a lower one should be tried at once."""
        return (limit or 0) > self._usual and may_refuse_the_limit(fault)

    async def ask(
        self,
        send: Callable[[int | None], Awaitable[Reply]],
        discard: Callable[[Reply], Awaitable[None]],
        own: int | None = None,
    ) -> Reply:
        """`own` is the caller's limit, which is never raised.

        Each reply that a growing limit cuts goes to `discard`. If no limit is enough, one of them
        is returned, without its usage.
        """
        wanted = min(own, self._usual) if own and self.is_users else own or self.first
        limit = self._worked.get(wanted, wanted)
        cut: dict[int, Reply] = {}
        refused, refusal = None, ""
        while True:
            try:
                reply = await send(limit)
            except Fault as fault:
                if fault.kind == "cut":  # the server sent an error in place of the cut reply
                    reply = Reply(text="", cut_off=True, cut_cause=str(fault), usage=Usage(calls=1))
                elif self.is_refused(limit, fault):
                    refused, refusal = limit, f" A limit of {limit:,} was refused: {fault}"
                    if limit := self._next(max(cut, default=0), refused):
                        continue
                    break
                else:
                    raise
            if limit is None or own or not (self.grows and reply.cut_off):
                if limit and self._served and (refused or cut):
                    longest = 0 if refused else self._worked.get(wanted, 0)
                    self._worked[wanted] = max(limit, longest)
                if own and limit != own and reply.cut_off:
                    cause = f"It had {limit:,} of the {own:,} tokens that were asked for.{refusal}"
                    return reply.model_copy(update={"cut_cause": cause})
                return reply
            await discard(reply)
            cut[limit] = reply
            if self._is_endless(reply.text, limit):
                return cut[min(cut)].model_copy(update={"endless": True, "usage": Usage()})
            is_context_full = not self._served and 0 < (reply.usage.output_tokens or 0) < limit
            if is_context_full or not (limit := self._next(limit, refused)):
                break
        last = cut[max(cut)]
        cause = f"It was unfinished after {max(cut):,} tokens.{refusal} {last.cut_cause or ''}"
        return last.model_copy(update={"cut_cause": cause.strip(), "usage": Usage()})

    def _is_endless(self, text: str, limit: int) -> bool:
        """After a raise, numbering is ignored. Before, only a slow local model is judged."""
        if limit > self._usual:
            return _loops(re.sub(r"\d+", "0", visible(text) if self._served else text))
        return not self._served and _loops(text)

    def _next(self, too_low: int, too_high: int | None) -> int | None:
        """Most servers allow a power of two. Where the context binds, it lies between two."""
        if too_high is None:
            return next((limit for limit in RAISED_LIMITS if limit > too_low), None)
        if (lower := max(self._usual, 2 ** ((too_high - 1).bit_length() - 1))) > too_low:
            return lower
        return (too_low + too_high) // 2 if 4 * too_high > 5 * too_low else None


def _loops(text: str) -> bool:
    """Whether it ends in a long passage that it has written twice before."""
    passage = max(_SHORTEST_LOOP, min(_LONGEST_LOOP, len(text) // 6))
    return text.count(text[-passage:]) >= 3
