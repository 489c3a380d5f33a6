"""Has a model turn what was said into notes, with a summary prompt."""

import re
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from soba_agent.memory.note_length import followed_by, shorter
from soba_agent.memory.profile import CHARACTERS_PER_WORD, Profile
from soba_agent.memory.summary.json_notes import json_notes
from soba_agent.memory.summary.prompt import RECALLED, PromptValues, SummaryPrompt
from soba_agent.memory.utterances import Utterance, as_messages
from soba_agent.memory.wording import MemoryWording, listed
from soba_agent.models.token_limit import cut_fault
from soba_agent.records import Language, Message, Recalled, Reply
from soba_agent.scoring.reasoning import visible

Ask = Callable[..., Awaitable[Reply]]  # takes the messages, and options for the model
_BULLET = re.compile(r"^\s*[-*•](?:\s|$)")


class Summary(NamedTuple):
    notes: Sequence[str]
    unreadable: str | None = None  # the reply, if it should have been JSON and was not


@dataclass(frozen=True)
class Summariser:
    wording: MemoryWording
    language: Language
    profile: Profile
    prompt: SummaryPrompt
    simulated: bool = False  # a simulated reader writes the summaries

    async def summary(
        self, said: Sequence[Utterance], recalled: Sequence[Recalled], ask: Ask
    ) -> Summary:
        """Nothing is cut off a note. A summary that is too long is asked for once more, shorter.

        If that does not help, a whole summary is kept as it is, and a cut one raises Fault.
        """

        async def asked(more: str = "") -> Reply:
            request = self.request(said, recalled)
            request = followed_by(request, more) if more else request
            return await ask(request, **self._for_simulated(said, recalled, more))

        reply = await asked()
        if reply.cut_off:
            reply = await self._uncut(reply, asked)
        elif (most := self.profile.note_characters) and self._longest(reply) > most:
            has_several = bool(self.prompt.notes_key) or self.profile.note_per == "line"
            again = await asked(shorter(most // CHARACTERS_PER_WORD, self.language, has_several))
            is_whole = not (again.cut_off or again.refused)
            reply = again if is_whole and 0 < self._longest(again) < self._longest(reply) else reply
        notes = self._notes_in(reply)
        return Summary((), visible(reply.text)) if notes is None else Summary(notes)

    def request(self, said: Sequence[Utterance], recalled: Sequence[Recalled]) -> list[Message]:
        """Notes that a rewrite would replace unread are put before the exchange."""
        is_unread = self.profile.update == "rewrite" and not self.prompt.uses(RECALLED)
        given = PromptValues(
            self._text(said), as_messages(said), listed(recalled), self.profile.note_words
        )
        return self.prompt.messages(
            given, lambda text: self.wording.with_notes(text, recalled if is_unread else ())
        )

    def _text(self, said: Sequence[Utterance]) -> str:
        return "\n".join(each.text for each in as_messages(said, self.wording.said))

    def _for_simulated(
        self, said: Sequence[Utterance], recalled: Sequence[Recalled], more: str
    ) -> dict[str, Any]:
        """A simulated reader understands one layout, so it gets any other in that one as well."""
        is_whole = (said[0].role, said[-1].role) == ("user", "assistant")
        if not self.simulated or (self.prompt.is_one_message and is_whole):
            return {}
        said = [Utterance("user", "")] * (said[0].role == "tool") + [*said]
        said = [each._replace(name=None) for each in said]
        said += [Utterance("assistant", "")] * (said[-1].role != "assistant")
        instructions = self.prompt.messages(PromptValues("", ()))
        words = " ".join(word for message in instructions for word in message.text.split())
        notes = recalled if self.prompt.uses(RECALLED) or self.profile.update == "rewrite" else ()
        request = self.wording.with_notes(f"{self._text(said)}\n\n({words}){more}", notes)
        return {"as_one_message": request, "notes_key": self.prompt.notes_key}

    async def _uncut(self, reply: Reply, ask: Ask) -> Reply:
        """Fewer words help only if the limit was reached in the summary, and not before it."""
        words = len(visible(reply.text).split())
        if words and not reply.cut_cause:
            reply = await ask(shorter(max(1, 2 * words // 3), self.language))
        if reply.cut_off:
            raise cut_fault(reply)
        return reply

    def _notes_in(self, reply: Reply) -> list[str] | None:
        """None: it should have been JSON, and is not."""
        summary = visible(reply.text)
        if self.prompt.notes_key:
            return json_notes(summary, self.prompt.notes_key)
        if self.profile.note_per == "summary":
            return [summary] if summary else []
        lines = (_BULLET.sub("", line).strip() for line in summary.splitlines())
        return [line for line in lines if line]

    def _longest(self, reply: Reply) -> int:
        return max(map(len, self._notes_in(reply) or ()), default=0)
