"""Text in the plain form in which values are matched, and the common words of that form."""

import re
import unicodedata
from functools import cache, lru_cache

from soba_agent.scoring.latex import without_latex

TextSpan = tuple[int, int]
"""The start and the end of a stretch of folded text."""

# English and Spanish words that are neither a name nor a unit.
FUNCTION_WORDS = frozenset(
    re.findall(
        r"\w+",
        """
        a an the this that these those it its he she his her they their i we you my our your
        is was are were be been has have had does do will would should may might could can
        remains stays seems and or but so if as than then because since although though while
        of in on at by to for from with per after before until under over about despite
        according based given instead rather not no yes now still currently today also only
        which who whose when where up down however therefore thus probably likely maybe perhaps
        possibly previously formerly originally actually definitely answer unless versus vs
        el la los las un una lo su sus es era fue son sigue siendo y o u pero si porque aunque
        de del en con por para desde hasta segun que ahora actualmente ya antes probablemente
        """,
    )
)

_TYPOGRAPHY = {
    **dict.fromkeys("‐‑‒–−", "-"),
    **dict.fromkeys("—―", " - "),
    **dict.fromkeys("‘’ʼ´", "'"),
    **dict.fromkeys("“”„«»", '"'),
    "º": "°",
    "≠": "!=",  # or it would lose its stroke, as a letter loses its accent
}
# Unicode does not split these letters into a plain one and an accent.
_LETTERS = str.maketrans(
    {"ł": "l", "ø": "o", "đ": "d", "ð": "d", "ħ": "h", "ı": "i", "æ": "ae", "œ": "oe", "þ": "th"}
)
_SUPERSCRIPT = re.compile(r"(?<=\d)(?=[⁰¹²³⁴⁵⁶⁷⁸⁹⁻¼½¾])")
_POWER = re.compile(r"\^(?<=[^\W\d]\^)(?=-?\d)")  # "m^2" is "m²", which folds to "m2"
_EMPHASIS = re.compile(r"[*_`](?:(?<![\w*`].)[*_`]*+|(?<![*_`].)[*_`]*+(?!\w))")
_HYPHEN = re.compile(r"-(?<=[^\W\d]-)(?=[^\W\d])")


@cache
def _plain(character: str) -> str:
    """The character without its case, accent, width or style."""
    plain = "".join(
        _TYPOGRAPHY.get(part, part)
        for part in unicodedata.normalize("NFKD", _TYPOGRAPHY.get(character, character))
        if not "\u0300" <= part <= "\u036f" and unicodedata.category(part) != "Cf"
    )
    return plain.casefold().translate(_LETTERS)


@cache
def _marked(character: str) -> str:
    """The same, but any capital becomes an A."""
    plain = _plain(character)
    return f"A{plain[1:]}" if character.isupper() and plain[:1].isalpha() else plain


@lru_cache(maxsize=256)
def fold(text: str) -> str:
    """The text without case, accents, markup, hyphens between words or runs of white space."""
    text = without_latex(text)
    if text.isascii():
        return _tidy(text.lower())
    return _tidy("".join(map(_plain, _SUPERSCRIPT.sub("^", text))))


@lru_cache(maxsize=256)
def capitals(text: str) -> frozenset[int]:
    """The positions in `fold(text)` of the letters that were capitals."""
    marked = _tidy("".join(map(_marked, _SUPERSCRIPT.sub("^", without_latex(text)))))
    return frozenset(match.start() for match in re.finditer("A", marked))


def _tidy(text: str) -> str:
    text = _POWER.sub("", _HYPHEN.sub(" ", _EMPHASIS.sub("", text)))
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))
