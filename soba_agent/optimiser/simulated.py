"""A simulated teacher, which learns nothing from the failures: it tries a few stock edits.

Simulated readers heed two of them. The others give the search something to turn down.
"""

import re
from collections.abc import Sequence

from soba_agent.experiments.simulated import SimulatedModel, has_any
from soba_agent.experiments.wording import Wording
from soba_agent.hashing import choice
from soba_agent.optimiser.teacher import TAGGED

_IDLE = ("Be accurate.", "Write clearly.")


class SimulatedTeacher(SimulatedModel):
    reader: str = "teacher"
    bare: tuple[str, ...]  # words that make a simulated reader drop the evidence
    counts: tuple[str, ...]  # and those that make it keep counts in place of conclusions

    @classmethod
    def of(cls, wording: Wording) -> "SimulatedTeacher":
        counts = getattr(getattr(wording, "simulated", None), "wants_counts", ())
        return cls(bare=wording.cues.bare, counts=counts)

    def _reply(self, texts: Sequence[str]) -> str:
        prompt = TAGGED.findall(texts[-1])[0].strip()
        additions = (*(f"{words.capitalize()}." for words in self.counts[:1]), *_IDLE)
        edits = [f"{prompt} {each}" for each in additions if not has_any(prompt, [each[:-1]])]
        if has_any(prompt, self.bare):
            bare = re.compile("|".join(map(re.escape, self.bare)), re.IGNORECASE)
            edits += 2 * [bare.sub("claims and sources", prompt)]
        return f"<prompt>{choice(edits or [prompt], texts[-1])}</prompt>"

    def _logprobs(self, texts: Sequence[str], choices: Sequence[str]) -> list[float]:
        raise NotImplementedError("A teacher answers no questions.")
