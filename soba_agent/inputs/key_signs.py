"""Whether one named value is a key, judged from its name and its shape."""

import re
from collections.abc import Mapping
from enum import IntEnum


class Kind(IntEnum):
    SETTING = 0  # stored as it is, and part of a run's identity
    POSSIBLE_KEY = 1  # never stored, and part of a run's identity through a digest
    KEY = 2  # never stored, and free to change


_SECRET_NAME = re.compile(
    r"(?:(?:^|[_-])(?:key|token|secret|password|auth|authorization|credentials?|sig|key_id)"
    r"|(?-i:Key|Token|Secret|Password)|apikey|headers)$",
    re.I,
)
_KEY_NAME = re.compile(
    r"(?:^-*token|password|passwd|passphrase|secrets?"
    r"|(?:^|[_.-])(?:auth|authorization|credentials?|sig|pwd|jwt|bearer)"
    r"|(?:api|access|secret|private|auth|bearer|session|refresh|license|subscription|hf)"
    r"[_-]?(?:keys?|token|key_id))$",
    re.I,
)
# As likely to name a setting: `sort_key`, `eos_token`, `first_pass`.
_AMBIGUOUS_NAME = re.compile(
    r"(?:(?:^|[_.-])(?:key|token|key_id|pass|pat|pin|sid|signature)|(?-i:Key|Token))$", re.I
)
_NO_CREDENTIAL = re.compile(
    r"(?:sort|order|group|partition|primary|cache|routing|index|tenant|model|prompt|stop|eos|pad)"
    r"[_-]?(?:key|token)$",
    re.I,
)
_SETTING_NAME = re.compile(
    r"(?:model|deployment|revision)(?:[_-]?(?:name|id))?$|^(?:accept|content-type)$", re.I
)
_PREFIXED = re.compile(r"sk-[\w-]{8,}|eyJ[\w-]+\.[\w.-]+")  # a provider's key, a JSON web token
_LONG_RANDOM = re.compile(r"^sk-|(?=[A-Za-z]{0,64}\d)(?=\d{0,64}[A-Za-z])[A-Za-z\d]{16}")
_SAYS_SO = re.compile(r"key|token|secret|passw", re.I)
_WORD = re.compile(r"[A-Z]?[^\W\dA-Z_]{1,15}|[A-Z]{1,15}|\d{1,7}")


def is_secret(name: object) -> bool:
    """Whether a setting of this name may hold a key, so that it is left out of what is stored."""
    return _SECRET_NAME.search(str(name)) is not None


def is_ambiguous(name: str) -> bool:
    return bool(_AMBIGUOUS_NAME.search(name)) and not _KEY_NAME.search(name)


def names_a_setting(name: str) -> bool:
    """Whatever its value looks like, and wherever that comes from."""
    return _SETTING_NAME.search(name) is not None


def kind_of(name: str, value: object, is_option: bool = False) -> Kind:
    """`is_option`: the name is a key of a mapping, where `sort_key` is likelier than in a flag."""
    text = str(value)
    if value is None or name.startswith("--no-"):
        return Kind.SETTING
    if isinstance(value, int | float):  # as in `include_headers: false`
        is_named = is_secret(name) or bool(_KEY_NAME.search(name)) or name.lower() == "pin"
        return Kind.KEY if "password" in name.lower() else Kind(is_named)
    if hasattr(value, "get_secret_value") or _PREFIXED.fullmatch(text):
        return Kind.KEY
    if _KEY_NAME.search(name) or (name.lstrip("-").lower() == "key" and not is_option):
        # `auth: {tenant: a}` and `session_token: "{{ thread }}"` hold more than a key.
        return Kind.POSSIBLE_KEY if isinstance(value, Mapping) or "{{" in text else Kind.KEY
    if is_ambiguous(name) and (isinstance(value, str) or is_secret(name)):
        return Kind.KEY if _looks_like_a_key(name, text, is_option) else Kind.POSSIBLE_KEY
    if name == "code" and not is_option and is_random(text):  # in the address of an Azure function
        return Kind.KEY
    return Kind(is_secret(name) or name in ("-k", "-p", "-t"))


def _looks_like_a_key(name: str, text: str, is_option: bool) -> bool:
    """A variable, a flag or a header with such a name seldom holds anything else."""
    if is_option or "${" in text:
        return _LONG_RANDOM.search(text) is not None
    return len(text) >= 6 and not (is_words(text) or _NO_CREDENTIAL.search(name))


def is_random(text: str) -> bool:
    """Whether it has a run of characters that nobody would have chosen as a name."""
    runs = re.findall(r"[A-Za-z\d]{8,}", text)
    changes = (re.findall(r"\d(?=[A-Za-z])|[A-Za-z](?=\d)|[a-z](?=[A-Z]{2})", run) for run in runs)
    return bool(_LONG_RANDOM.search(text)) or any(len(each) >= 3 for each in changes)


def is_words(text: str) -> bool:
    """Whether it is ordinary text, such as `New York`, `created_at` or `2026-05-19`."""
    return all(
        (token.isalpha() or len(token) < 16)
        and (_SAYS_SO.fullmatch(token) or not _SAYS_SO.search(token))
        and all(map(_WORD.fullmatch, re.findall(r"[^\W_]+", token)))
        for token in text.split()
    )
