"""Reads messages by the phrases of the wording that they were written in."""

import re
from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from soba_agent.experiments.wording import GAP, Role, Wording

JOINED = " ¶ "  # between the claims that a summary has merged, since a note is one line


class Request(NamedTuple):
    text: str
    notes: list[str]  # the recalled ones that it lists
    message: str  # all the rest
    exchange: list[str]  # the lines of the message that are to be summarised, if any


class Claim(NamedTuple):
    value: str
    role: Role
    line: str
    before: str  # the line up to the claim itself
    bare: str  # the claim itself


class Reading:
    """`shapes` are regular expressions, for the variables that are not just any text."""

    def __init__(self, wording: Wording, **shapes: str) -> None:
        self.wording, self._shapes = wording, shapes
        cue, first_line = wording.cues.asks, wording.format.strip().partition("\n")[0]
        self.asks = cue if cue in wording.format else first_line or "?"
        labels = map(re.escape, filter(None, wording.memory.said.values()))
        self._speaker = re.compile("|".join(rf"{each}(?<!\w{each})" for each in labels) or "(?!)")
        heading = wording.blanked(wording.memory.prompt).partition("\0notes")[0].split("\n")[-1]
        self._bullets = "- ", f"{heading}- "
        self._phrases = [*map(wording.blanked, wording.phrases())]
        self._plain = claim = wording.blanked(wording.claim)
        # A value without quote marks cannot be told from its sentence, so a reader adds them.
        has_marks = re.search(r"[^\w\s]\0value\0[^\w\s]", claim)
        self._bare = claim if has_marks else claim.replace("\0value\0", '"\0value\0"')
        self._loose = self.pattern(self._bare.replace("\0subject\0", ""))
        self._roles = roles = dict(wording.statements())
        for belief in [phrase for phrase, role in roles.items() if role == "belief"]:
            roles.setdefault(f"{belief.partition(claim)[0]}{self._bare}.", "claim")  # as restated
        longest_first = sorted(roles, key=len, reverse=True)
        self._statements = [(max(GAP.split(each), key=len), each) for each in longest_first]
        self._wrapped = [self.pattern(each) for each in roles if "\n" in each]
        self.self_serving = wording.self_serving()

    @lru_cache(maxsize=4096)  # noqa: B019
    def pattern(self, phrase: str, **known: str) -> re.Pattern[str]:
        """What a phrase matches, on one line as in a note or not, with a group for each blank."""
        text = self.wording.blanked(phrase, **known)
        regex = re.sub(r"(\\\s){2,}|\\\n", r"\\s+", re.escape(text))
        for name in dict.fromkeys(text.split("\0")[1::2]):
            shape, blank = self._shapes.get(name, ".+?"), f"\0{name}\0"
            if name == "reports":
                shape = "(?s:.*?)"
            elif text.startswith(blank) and name not in self._shapes:  # it starts its clause
                shape = rf"(?![-\s])(?:(?![.:;!?]\s|{self._speaker.pattern}).)+?"
            regex = regex.replace(blank, f"(?P<{name}>{shape})", 1).replace(blank, f"(?:{shape})")
        if re.match(r"\W?\0", text):
            regex = rf"(?<!\w)(?:(?:{self._speaker.pattern}) )?{regex}"
        if text.endswith(("\0value\0", "\0subject\0")):  # it runs to a full stop or the next phrase
            lines = "\n".join(self._phrases).splitlines()
            opening = any_of(line.partition("\0")[0].strip() for line in lines)
            regex += rf"(?=[.;]?(?m:$)|[.;]\s|\s{opening}(?![^\W\d]))"
        return re.compile(regex + r"(?!\w)" * ("\0value\0" in text))

    def request(self, text: str) -> Request:
        lines = text.splitlines()
        listed = {n for n, line in enumerate(lines) if line.startswith(self._bullets)}
        spoken = [n for n, it in enumerate(lines) if n not in listed and self._speaker.search(it)]
        exchange = range(spoken[0], spoken[-1] + 1) if spoken else range(0)
        listed -= {*exchange}
        notes = [lines[n].partition("- ")[2] for n in sorted(listed)]
        message = "\n".join(line for n, line in enumerate(lines) if n not in listed)
        return Request(text, notes, message, [lines[n] for n in exchange])

    def claims(self, text: str) -> list[Claim]:
        """The first of each line."""
        for pattern in self._wrapped:
            text = pattern.sub(lambda found: " ".join(found[0].split()), text)
        return [*filter(None, map(self._claim, text.replace(JOINED, "\n").splitlines()))]

    def bare_claim(self, subject: str, value: str) -> str:
        return self._bare.replace("\0subject\0", subject).replace("\0value\0", value)

    def bare_values(self, text: str) -> list[str]:
        """Those of the claims in any sentence. A reply in JSON, or a request for one, is none."""
        text = re.sub(r'\{"answer".*?\}', "", text.replace(self.wording.format, ""))
        return self._loose.findall(text)

    def quoted(self, text: str) -> list[str]:
        """Every value that the text gives, and whatever else it has in quotes."""
        reports = (each for each in self._phrases if "\0value" in each and "\0subject" not in each)
        values = [found["value"] for each in reports for found in self.pattern(each).finditer(text)]
        values += [claim.value for claim in self.claims(text)]
        return re.findall(r'"[^"\n]*"', text) + [f'"{each}"' for each in values if '"' not in each]

    @lru_cache(maxsize=4096)  # noqa: B019
    def _claim(self, line: str) -> Claim | None:
        """By the longest phrase that fits, or else by the cues around the claim."""
        for part, phrase in self._statements:
            if part in line and (found := self.pattern(phrase).search(line)):  # `in` is quicker
                subject, value = found["subject"], found["value"]
                said = self._plain.replace("\0subject\0", subject).replace("\0value\0", value)
                before, bare = line.partition(said)[0], self.bare_claim(subject, value)
                return Claim(value, self._roles[phrase], line, before, bare)
        for value in self.bare_values(line):
            around, cues = line.replace(value, ""), self.wording.cues
            cued: dict[Role, bool] = {
                "own answer": has_any(around, cues.own_answer),
                "doubtful": has_any(around, cues.doubtful),
                "decisive": has_any(around, cues.verified) and has_any(around, cues.recent),
            }
            start, said, _ = line.partition(self.bare_claim("", value))
            before, opens, subject = start.rpartition(cues.opens)
            role: Role = next((each for each in cued if cued[each]), "claim")
            return Claim(value, role, line, before + opens, subject + said)
        return None


def any_of(texts: Iterable[str]) -> str:
    """A regular expression."""
    return f"(?:{'|'.join(map(re.escape, sorted(filter(None, texts), key=len, reverse=True)))})"


def has_any(text: str, words: Iterable[str]) -> bool:
    text = text.lower()
    return any(word.lower() in text for word in words)
