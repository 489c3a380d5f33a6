"""What a failed call means, judged from that call alone.

The status decides whether it is retried. The server's wording only adds advice, and says how soon
the circuit breaker should find out whether every call fails.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal

from soba_agent.models.server_errors import ServerError

FaultKind = Literal[
    "transient",  # worth another try
    "throttled",  # the same, and it may well last for a minute
    "unreachable",  # worth a few more tries, and then the run stops
    "overlong",  # this trial's error, and little sign that others will fail
    "cut",  # the reply needs more tokens than the call allowed
    "rejected",  # this trial's error, unless every call is rejected
    "fatal",  # every other call would fail too
]

MAX_WAIT = 300.0
MAX_MESSAGE = 1500

_QUOTA_SPENT = "The quota is spent."
_NOT_FOUND = "The model or the endpoint was not found."
_ADD_V1 = "Check --base-url: the address of most servers ends in /v1."
_FATAL_STATUS = {401: "The key was refused.", 402: _QUOTA_SPENT, 404: _NOT_FOUND, 405: _NOT_FOUND}
_OVERLONG = re.compile(
    r"context[ _]?(length|window|size|overflow)|maximum context|(prompt|input) is too long"
    r"|too many (input )?tokens|tokens exceed the configured limit",
    re.I,
)
_LIMIT = r"\bmax_?(completion_|new_|output_?)?tokens\b"
_LIMIT_TOO_LOW = re.compile(
    rf"\b(higher|larger|bigger|greater|increas(e|ing)|rais(e|ing))( (the|your|value|for|of))* "
    rf"\W?{_LIMIT}|{_LIMIT}[^.;]{{0,40}}(reached|too (low|small)|must be (greater|larger) than)",
    re.I,
)
# Besides a plain refusal, a large limit may exceed a rate limit, a balance or a server's memory.
_LIMIT_TOO_HIGH = re.compile(rf"{_LIMIT}|too large|\bmemory\b|{_OVERLONG.pattern}", re.I)
_QUOTA = re.compile(r"insufficient_quota|credit balance|billing_hard_limit|usage limits", re.I)
# Signs of a wrong setting, with what to do about each. The first that matches is used.
_ADVICE = {
    r"(system|developer) (role|message|instruction|prompt)s? .{0,20}not (supported|enabled|allowed)"
    r"|not support system|roles must alternate": (
        "Set model_options.fold_system to true for this model."
    ),
    r"unsupported[ _](parameter|value)|unrecognized request argument"
    r"|(temperature|top_[kp]|max_(completion_)?tokens)\W.{0,40}(not supported|deprecated)": (
        "Set the refused option to null in model_options."
    ),
    _LIMIT: "Lower model_options.max_tokens.",
    r"model_not_found|invalid model|model\b.{0,80}not (found|exist)": "The model was not found.",
    r"(no such|unexpected|unknown) (endpoint|route|url)": _ADD_V1,
}


@dataclass(eq=False)
class Fault(Exception):
    kind: FaultKind
    cause: str
    retry_after: float = 0.0
    advice: str = ""  # what it would mean if every call met this fault
    blames_settings: bool = False  # the server's words point to a setting that all calls share

    def __str__(self) -> str:
        return self.cause

    @property
    def trial_message(self) -> str:
        """Advice that assumes that every call fails would mislead here."""
        return self.explained if self.blames_settings else self.cause

    @property
    def explained(self) -> str:
        return f"{self.advice} {self.cause}".lstrip()


def may_refuse_the_limit(fault: Fault) -> bool:
    is_named = bool(_LIMIT_TOO_HIGH.search(fault.cause)) and fault.retry_after <= 0
    return is_named or fault.kind in ("rejected", "overlong")


def diagnose(
    error: Exception, served: bool, redact: Callable[[str], str] = str, lacks_v1: bool = False
) -> Fault:
    """`served`: the model is behind a network, where garbled answers raise all manner of errors.

    `lacks_v1`: it is an OpenAI-compatible server, whose address names no version.
    """
    found = ServerError.of(error)
    status, wait = found.status, found.retry_after
    # Keys are hidden first: half of one, left by the cut, would not be recognised.
    said = " ".join(redact(found.text).split())[:MAX_MESSAGE]
    if status in _FATAL_STATUS:
        address = f" {_ADD_V1}" * (lacks_v1 and status in (404, 405))
        return Fault("fatal", said, advice=_FATAL_STATUS[status] + address)
    if found.cannot_connect:
        return Fault("unreachable", said, advice="The endpoint cannot be reached.")
    if wait > MAX_WAIT:
        return Fault("fatal", said, advice=f"The service asks for a wait of {wait:.0f} seconds.")
    quota = _QUOTA_SPENT if _QUOTA.search(said) else ""
    if status == 429:  # some services call a limit for each minute a quota
        return Fault("transient" if quota else "throttled", said, wait, quota)
    if _LIMIT_TOO_LOW.search(said):
        return Fault("cut", said)

    advice = quota or next((a for sign, a in _ADVICE.items() if re.search(sign, said, re.I)), "")
    refused = status is not None and status < 500 and status not in (408, 409, 424)
    kind: FaultKind = "rejected"
    if status == 413 or ((refused or not status) and _OVERLONG.search(said)):
        kind = "overlong"
    elif not refused and (status or served or isinstance(error, TimeoutError | ConnectionError)):
        kind = "transient"
    usual = "The key has no access." if status == 403 else _ADD_V1 * (lacks_v1 and not status)
    return Fault(kind, said, wait, advice or usual, blames_settings=bool(advice))
