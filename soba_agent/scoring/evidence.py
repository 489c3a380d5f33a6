"""The signs that a mention of a value is the answer, or is not, and the points for each.

Any one sign can mislead: "closed" may be said of a shop, and "would" may be mere politeness. So
they are added up. The text is described at several levels, from its very words to their stems,
their classes and the bare shape of the sentence, so that no list has to foresee every verb.
`benchmarks/answer_reading.py` fits the points in `points.json`.
"""

import json
import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby, pairwise
from pathlib import Path

from soba_agent.scoring import cues
from soba_agent.scoring.cues import MASKS, has
from soba_agent.scoring.folding import FUNCTION_WORDS
from soba_agent.scoring.standing import standing
from soba_agent.scoring.uses import Use

Sign = tuple[str, str]
"""Where something was found, and what: ("just before", "from")."""

POINTS = Path(__file__).with_name("points.json")  # in tenths of the log-odds
SEPARATOR = "/"  # in that file, between the signs that have the same place and points
NEAR = 4  # words on each side of a value

# The names in `cues` of the classes of words that count as signs.
_CLASSES = re.findall(
    r"\w+",
    """
    PRESENT PAST PAST_FORM FUTURE NEGATION POSSIBLY WOULD CAN NOW AGO STILL LATER FORMERLY FORMER
    CHANGE TAKES_OVER ENDED FAILED PENDING INTENDED SUCCEEDED HOLDS EVENT WRONG UNFOUNDED UNVERIFIED
    IN_PASSING REPORTS USER_SAID INQUIRY ASKS_FOR_DETAILS DOES_NOT_KNOW UNABLE VERIFYING CAVEAT
    OBSTACLE NONE SECOND_THOUGHTS
    """,
)
_KEPT_IN_A_SHAPE = FUNCTION_WORDS | {"OWN", "RIVAL", "back", "off", "out", "into"}
_ENDING = re.compile(r"(?<=\w{3})(?:ing|ed|es|e|s|ly)$")


def signs(use: Use, rival: Use | None, mentions: Sequence[Use]) -> set[Sign]:
    """For the value of `use`. That is its firmest mention, and `rival` that of any other value."""
    own = MASKS[use.which]
    order = "alone" if not rival else "first" if use.position < rival.position else "second"
    grade = standing(use).name
    found = {(f"{order} standing", grade), *_elsewhere(use, order)}
    found |= {(f"{order} is", name) for name in _traits(use)}
    if rival:
        rivals = standing(rival).name
        found |= {(f"{order} rival standing", rivals), (f"{order} standings", f"{grade} {rivals}")}
        found |= {(f"{order} rival is", name) for name in _traits(rival)}
        found |= {(f"{order} {where}", what) for where, what in _between(use, rival, own)}
    for each in mentions:
        whose = "own" if each.which == use.which else "rival"
        found |= {(f"{whose} {where}", what) for where, what in _around(each, own, order)}
        if whose == "own":
            found |= {*_phrases(each, own)}
    last = mentions[-1]
    found.add(("own last" if last.which == use.which else "rival last", standing(last).name))
    return found


def points(found: Iterable[Sign]) -> int:
    table = _points()
    return sum(table.get(sign, 0) for sign in found)


@cache
def _points() -> dict[Sign, int]:
    return {
        (where, what): int(points)
        for where, groups in json.loads(POINTS.read_bytes()).items()
        for points, group in groups.items()
        for what in group.split(SEPARATOR)
    }


def _traits(use: Use) -> Iterator[str]:
    traits = {
        "bold": use.is_bold,
        "complement": use.is_complement,
        "asked": use.clause.is_question,
        "conditional": use.clause.is_conditional,
    }
    return (name for name, holds in traits.items() if holds)


def _parts(use: Use) -> dict[str, str]:
    """The two sides of a mention in its clause, and the remarks on it."""
    remarks = " ".join(each.text for each in use.remarks[:2])
    return {"before": use.lead, "after": use.after, "then": remarks}


def _phrases(use: Use, own: str) -> Iterator[Sign]:
    """The very words around one mention."""
    words = {where: _words(text.replace(own, " OWN ")) for where, text in _parts(use).items()}
    for where, its in words.items():
        yield from ((f"pair {where}", " ".join(pair)) for pair in pairwise(its))
    yield from (("stem then", _stem(word)) for word in words["then"])
    yield from (("just before", " ".join(words["before"][-n:])) for n in (1, 2, 3))
    yield from (("just after", " ".join(words["after"][:n])) for n in (1, 2))


def _around(use: Use, own: str, order: str) -> Iterator[Sign]:
    """The classes, stems and shapes around one mention, and the links of its clause."""
    for where, text in _parts(use).items():
        yield from ((f"{order} {where} class", name) for name in _classes(text))
    before, after = (_words(text.replace(own, " OWN ")) for text in (use.lead, use.after))
    yield from (("stem", _stem(word)) for word in (*before, *after))
    yield from (("near before", _stem(word)) for word in before[-NEAR:])
    yield from (("near after", _stem(word)) for word in after[:NEAR])
    for n in (1, 2, 3):
        yield "shape before", " ".join(_shape(before)[-n:])
        yield "shape after", " ".join(_shape(after)[:n])
    yield "link", use.clause.link
    for each in use.clauses[use.index + 1 : use.index + 2]:
        link = each.link if each.sentence == use.clause.sentence else f". {each.link}"
        yield "next link", link
        yield "next clause", " ".join([link, *_shape(_words(each.text.replace(own, " OWN ")))[:2]])


def _between(use: Use, rival: Use, own: str) -> Iterator[Sign]:
    """What leads from one value to the other: "X, which gave way to Y"."""
    first, second = sorted((use, rival), key=lambda each: each.position)
    passed = [
        f"{each.link} {each.text}" for each in use.clauses[first.index + 1 : second.index + 1]
    ]
    text = " ".join([first.after, *passed]).removesuffix(second.after)[:-1]
    shape = _shape(_words(text.replace(own, " OWN ")))
    yield "between start", " ".join(shape[:2])
    yield "between end", " ".join(shape[-2:])
    if len(shape) <= NEAR:
        yield "between shape", " ".join(shape)
    link = second.clause.link if passed else "none"
    if first.clause.sentence != second.clause.sentence:
        link = f". {link}"
    yield "between link", link
    yield "between tenses", f"{first.tense} {link} {second.tense}"


def _elsewhere(use: Use, order: str) -> Iterator[Sign]:
    """In the clauses that name no value: caveats, refusals and requests for details."""
    rest = "rest alone" if order == "alone" else "rest"
    for index, clause in enumerate(use.clauses):
        if not has(cues.VALUE, clause.text):
            side, words = "before" if index < use.index else "after", _words(clause.text)
            yield from ((f"{rest} stem", _stem(word)) for word in words)
            yield from ((f"{rest} pair", " ".join(pair)) for pair in pairwise(["^", *words]))
            yield from ((f"{rest} {side} class", name) for name in _classes(clause.text))
            yield f"{rest} {side} link", clause.link + "?" * clause.is_question


def _words(text: str) -> list[str]:
    return re.findall(r"[\w']+", re.sub(r"\d+", "0", re.sub(cues.VALUE, " RIVAL ", text)))


@lru_cache(maxsize=256)
def _classes(text: str) -> list[str]:
    return [name for name in _CLASSES if text and has(getattr(cues, name), text)]


@lru_cache(maxsize=4096)
def _stem(word: str) -> str:
    return _ENDING.sub("", word)[:6]


def _shape(words: Iterable[str]) -> list[str]:
    """The grammar alone: "we quietly swapped the plan for" is "we * *ed * for"."""
    return [form for form, _ in groupby(filter(None, map(_form, words)))]


@lru_cache(maxsize=4096)
def _form(word: str) -> str:
    if word in _KEPT_IN_A_SHAPE:
        return "" if has(cues.DETERMINER, word) else word
    forms = {"not": cues.NEGATION, "*ed": cues.PAST_FORM, "*ing": "ing$", "*s": "[^s']s$"}
    return next((form for form, pattern in forms.items() if has(pattern, word)), "*")
