"""Text in the plain form in which values are matched, and the common words of that form."""

import re
import unicodedata
from functools import lru_cache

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
_EMPHASIS = re.compile(r"[*_`](?:(?<![\w*`].)[*_`]*+|(?<![*_`].)[*_`]*+(?!\w))")
_HYPHEN = re.compile(r"-(?<=[^\W\d]-)(?=[^\W\d])")


class _PlainCharacters(dict[int, str]):
    """A translation table that fills itself: each character without its accent, width or style."""

    def __missing__(self, code: int) -> str:
        plain = "".join(
            _TYPOGRAPHY.get(part, part)
            for part in unicodedata.normalize("NFKD", _TYPOGRAPHY.get(chr(code), chr(code)))
            if not "\u0300" <= part <= "\u036f" and unicodedata.category(part) != "Cf"
        )
        self[code] = plain.casefold().translate(_LETTERS)
        return self[code]


class _MarkedCapitals(dict[int, str]):
    def __missing__(self, code: int) -> str:
        plain = _PLAIN[code]
        self[code] = f"A{plain[1:]}" if chr(code).isupper() and plain[:1].isalpha() else plain
        return self[code]


_PLAIN, _MARKED = _PlainCharacters(), _MarkedCapitals()


@lru_cache(maxsize=256)
def fold(text: str) -> str:
    """The text without case, accents, emphasis, hyphens between words or runs of white space."""
    return _tidy(text.lower() if text.isascii() else _SUPERSCRIPT.sub("^", text).translate(_PLAIN))


@lru_cache(maxsize=256)
def capitals(text: str) -> frozenset[int]:
    """The positions in `fold(text)` of the letters that were capitals."""
    marked = _tidy(_SUPERSCRIPT.sub("^", text).translate(_MARKED))
    return frozenset(match.start() for match in re.finditer("A", marked))


def _tidy(text: str) -> str:
    text = _HYPHEN.sub(" ", _EMPHASIS.sub("", text))
    return "\n".join(" ".join(words) for line in text.splitlines() if (words := line.split()))
