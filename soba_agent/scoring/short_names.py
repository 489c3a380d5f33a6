"""A name matches by the words that distinguish it from its rival: "Venn" for "Orla Venn".

It does not match beside a word that makes it another name, as in "Pia Venn".
"""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import NamedTuple

from soba_agent.scoring.folding import FUNCTION_WORDS, TextSpan, capitals, fold

_WORD = re.compile(r"[^\W_]+(?:(?:(?<=\d)[.,](?=\d)|'(?!s\b)|-(?=\d))[^\W_]+)*[+#]*")
_JOINT = re.compile(r"""\.? ?|,? ["']?|["'] | & """)  # between the words of one name
_PARTICLES = frozenset(re.findall(r"\w+", "of the de del la el van von der da di y and"))
_NEGATIONS = frozenset(re.findall(r"\w+", "no not non without anti ex sin"))
# Words that come and go around a name without changing whom it means.
TITLES = frozenset(
    re.findall(
        r"\w+",
        """
        mr mrs ms miss dr prof professor sir dame lord lady king queen prince princess emperor pope
        president prime minister chancellor governor mayor senator judge general captain coach
        chief director chair chairman ceo sr sra don dona rey reina presidente presidenta
        inc incorporated ltd limited llc plc corp corporation co company gmbh sa fc club
        """,
    )
)
# Words that are part of too many names to stand for one of them, while it has another.
_GENERIC = re.compile(r".|\d+|[ivx]+|jr|city|university|college|party|group")
# Without one of these it is another name: York is not New York.
_ESSENTIAL = frozenset(re.findall(r"\w+", "new old north south east west san saint st"))
MAX_WORDS = 12  # a longer value is a sentence, and not a name


class _Word(NamedTuple):
    text: str
    start: int
    end: int
    capital: bool


@dataclass(frozen=True)
class ShortName:
    words: tuple[str, ...]
    distinguishing: frozenset[str]
    proper: bool  # it is written with a capital, as names are

    @staticmethod
    @lru_cache(maxsize=1024)
    def of(name: str, others: str) -> "ShortName | None":
        """`others` holds the rival and the question, whose words cannot stand for this name."""
        found = _words(name)
        words = tuple(word.text for word in found)
        own = frozenset(words) - {word.text for word in _words(others)} - _PARTICLES
        if not 1 < len(words) <= MAX_WORDS or own & _NEGATIONS:
            return None
        proper = any(word.capital for word in found)
        return ShortName(words, (own - TITLES - FUNCTION_WORDS) or own & TITLES, proper)

    def spans(self, text: str) -> Iterator[TextSpan]:
        folded = fold(text)
        if not any(word in folded for word in self.distinguishing):
            return
        words = _words(text)
        first = 0
        while first < len(words):
            last = first
            if words[first].text in self.words:
                last = self._run_end(folded, words, first)
                run = words[first : last + 1]
                before = _neighbour(folded, words, first, -1)
                after = _neighbour(folded, words, last, 1)
                if after and after.text in _PARTICLES.intersection(self.words):
                    after = _neighbour(folded, words, last + 1, 1)  # "Ilsa II of Brovia"
                if self._is_meant(run, before, after, is_lower_case=not capitals(text)):
                    yield run[0].start, run[-1].end
            first = last + 1

    def _run_end(self, folded: str, words: Sequence[_Word], first: int) -> int:
        """The last of the name's words that follow each other. A middle name may be among them."""
        last = first
        for index in range(first + 1, min(first + MAX_WORDS, len(words))):
            word = words[index]
            repeated = any(word.text == each.text for each in words[first:index])
            if repeated or not _joined(folded, words[index - 1], word) or index > last + 3:
                break
            if word.text in self.words and word.text not in _PARTICLES:
                last = index
            elif not (word.capital or _is_minor(word.text) or word.text in self.words):
                break
        return last

    def _is_meant(
        self, run: Sequence[_Word], before: _Word | None, after: _Word | None, is_lower_case: bool
    ) -> bool:
        said = {word.text for word in run}
        found = [word for word in run if word.text in self.distinguishing]
        missing = self.distinguishing - said
        # Only a house number may be left out: "Elm Road" is 4 Elm Road, but "Pyrex" is no Pyrex 3.
        needed = missing - {self.words[0]} if len(found) > 1 else missing
        if not found or missing & _ESSENTIAL or any(word[0].isdigit() for word in needed):
            return False
        if missing and all(_GENERIC.fullmatch(w.text) or w.text in _ESSENTIAL for w in found):
            return False
        if self.proper and not is_lower_case and all(map(_is_lower_case, found)):
            return False  # "the green light" is not the Green Party
        places = [self.words.index(word.text) for word in run if word.text in self.words]
        left, right = self.words[: min(places)], self.words[max(places) + 1 :]
        inside = set(self.words[min(places) : max(places)]) - said
        if inside and any(w.text not in self.words and len(w.text) > 1 for w in run):
            return False  # "Orla Pia Venn" for "Orla May Venn"
        # A first name or an adjective alone must not go on to qualify some other word.
        unfinished = bool(self.distinguishing.intersection(right)) or found[-1].text[0].isdigit()
        any_word = is_lower_case or not self.proper
        return not (
            _conflicts(before, left[-1:], bool(left or missing), any_word)
            or _conflicts(after, right[:1], bool(right or missing), any_word or unfinished)
        )


def _conflicts(word: _Word | None, expected: Sequence[str], matters: bool, any_word: bool) -> bool:
    """Whether the word beside a shortened name belongs to another name."""
    if word is None or not matters or word.text in TITLES:
        return False
    if word.text in FUNCTION_WORDS or any(_abbreviates(word.text, own) for own in expected):
        return False
    return word.capital or any_word or word.text[0].isdigit()


def _abbreviates(a: str, b: str) -> bool:
    """Whether they are one word, though either may be cut short: "M", "Ave", "Rd"."""
    short, full = sorted((a, b), key=len)
    if not short.isalpha() or len(short) > 4:
        return short == full
    is_cut = len(short) <= 3 and len(full) >= 2 * len(short) and full.startswith(short)
    has_no_vowel = re.fullmatch(r".[^aeiouy]*", short) is not None
    return short == full or is_cut or (has_no_vowel and bool(re.match(".*?".join(short), full)))


def _neighbour(folded: str, words: Sequence[_Word], index: int, step: int) -> _Word | None:
    """The next word of the same phrase, to the left or to the right."""
    if not 0 <= index + step < len(words):
        return None
    left, right = sorted((words[index], words[index + step]), key=lambda word: word.start)
    if not _joined(folded, left, right) or "," in folded[left.end : right.start]:
        return None
    return words[index + step]


def _is_minor(word: str) -> bool:
    """An initial, or a word that a name gains and loses freely: "Visa ending in 4412"."""
    return len(word) == 1 or word in ("in", "with", "number", "no")


def _is_lower_case(word: _Word) -> bool:
    return word.text[0].isalpha() and not word.capital


def _joined(folded: str, left: _Word, right: _Word) -> bool:
    between = folded[left.end : right.start]
    ends_sentence = "." in between and len(left.text) > 1 and left.text not in TITLES
    return _JOINT.fullmatch(between) is not None and not ends_sentence


@lru_cache(maxsize=256)
def _words(text: str) -> tuple[_Word, ...]:
    marked = capitals(text)
    return tuple(
        _Word(word[0], *word.span(), word.start() in marked) for word in _WORD.finditer(fold(text))
    )
