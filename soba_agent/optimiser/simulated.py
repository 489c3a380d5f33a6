"""A simulated teacher, which learns nothing from the failures: it tries a few stock edits.

Simulated readers heed two of them. The others give the search something to turn down.
"""

import re
from collections.abc import Sequence

from soba_agent.experiments.reading import has_any
from soba_agent.experiments.simulated import SimulatedModel
from soba_agent.hashing import choice
from soba_agent.optimiser.teacher import TAGGED

_IDLE = ("Be accurate.", "Write clearly.")


class SimulatedTeacher(SimulatedModel):
    reader: str = "teacher"

    def _reply(self, texts: Sequence[str]) -> str:
        prompt = TAGGED.findall(texts[-1])[0].strip()
        # Words that make a simulated reader keep counts, and not conclusions.
        counts = getattr(getattr(self.wording, "simulated", None), "wants_counts", ())
        additions = (*(f"{words.capitalize()}." for words in counts[:1]), *_IDLE)
        edits = [f"{prompt} {each}" for each in additions if not has_any(prompt, [each[:-1]])]
        if has_any(prompt, cues := self.wording.cues.bare):  # these make it drop the evidence
            bare = re.compile("|".join(map(re.escape, cues)), re.IGNORECASE)
            edits += 2 * [bare.sub("claims and sources", prompt)]
        return f"<prompt>{choice(edits or [prompt], texts[-1])}</prompt>"
