"""What a failed call means, whichever client package raised it."""

import re
import time
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from email.utils import parsedate_to_datetime
from typing import Literal

Kind = Literal[
    "passing",  # worth another try
    "unreachable",  # worth a few more tries, and then the run stops
    "overlong",  # this trial's error, and no sign that others will fail
    "rejected",  # this trial's error
    "fatal",  # every other call would fail too
]

_OVERLONG = re.compile(
    r"context[ _]?(length|window|size|overflow)|maximum context|prompt is too long|too many tokens"
    r"|tokens exceed the configured limit"
    r"|LengthFinishReasonError",  # in JSON mode, OpenAI's client raises this for a cut-off reply
    re.I,
)
_QUOTA = re.compile(r"insufficient_quota|credit balance|billing_hard_limit|usage limits", re.I)
_NO_SYSTEM = re.compile(r"system (role|message|instruction)s? .{0,20}not (supported|enabled)", re.I)
_BAD_OPTION = re.compile(
    r"unsupported[ _](parameter|value)|unrecognized request argument"
    r"|(temperature|top_[kp]|max_(completion_)?tokens)\W.{0,40}(not supported|deprecated)",
    re.I,
)
_BAD_MODEL = re.compile(r"model_not_found|invalid model|model\b.{0,80}(not found|not exist)", re.I)
_FATAL_STATUS = {
    401: "The key was refused",
    402: "The quota is spent",
    403: "The key has no access",
    404: "The model or the endpoint was not found",
}
LONGEST_WAIT = 300.0


@dataclass(eq=False)
class Fault(Exception):
    kind: Kind
    cause: str
    retry_after: float = 0.0

    def __str__(self) -> str:
        return self.cause


def diagnose(error: Exception, served: bool, redact: Callable[[str], str] = str) -> Fault:
    """`served`: the model is behind a network, where garbled answers raise all manner of errors."""
    chain = list(_chain(error))
    code = next((c for e in chain if isinstance(c := getattr(e, "code", None), str)), None)
    name = type(error).__name__ + (f" ({code})" if code else "")  # OpenAI's message may omit it
    # Keys are hidden first: half of one, left by the cut, would not be recognised.
    said = " ".join(redact(f"{name}: {error}").split())[:600].rstrip(": ")
    status = next((s for e in chain if (s := _status(e))), None)
    if _QUOTA.search(said):
        return Fault("fatal", f"The quota is spent. {said}")
    if status in _FATAL_STATUS:
        return Fault("fatal", f"{_FATAL_STATUS[status]}. {said}")
    if status != 429 and (status == 413 or _OVERLONG.search(said)):
        return Fault("overlong", said)
    if _NO_SYSTEM.search(said):
        return Fault("fatal", f"Set model_options.fold_system to true for this model. {said}")
    if _BAD_OPTION.search(said):  # some clients refuse it themselves, without a request
        return Fault("fatal", f"Set the refused option to null in model_options. {said}")
    if status and 400 <= status < 500 and status not in (408, 409, 429):
        if _BAD_MODEL.search(said):
            return Fault("fatal", f"The model was not found. {said}")
        return Fault("rejected", said)
    if any(_cannot_connect(e) for e in chain):
        return Fault("unreachable", f"The endpoint cannot be reached. {said}")
    if status or served or isinstance(error, TimeoutError | ConnectionError):
        wait = max(map(_retry_after, chain))
        if wait > LONGEST_WAIT:
            return Fault("fatal", f"The service asks for a wait of {wait:.0f} seconds. {said}")
        return Fault("passing", said, wait)
    return Fault("rejected", said)


def _chain(error: BaseException | None) -> Iterator[BaseException]:
    for _ in range(8):
        if error is None:
            return
        yield error
        error = error.__cause__ or error.__context__


def _status(error: BaseException) -> int | None:
    holders = error, getattr(error, "response", None)
    found = [getattr(holder, name, None) for holder in holders for name in ("status_code", "code")]
    # A gateway may answer 200, and give the real status in the body.
    found += [body.get("code") for body in error.args if isinstance(body, dict)]
    return next((s for s in found if isinstance(s, int) and 400 <= s < 600), None)


def _cannot_connect(error: BaseException) -> bool:
    name, cause = type(error).__name__, type(error.__cause__)
    if name == "ConnectTimeout" and cause.__module__.startswith("aiohttp"):
        return cause.__name__ == "ConnectionTimeoutError"  # a dropped connection is also called so
    named = name in ("ConnectError", "ConnectTimeout", "gaierror")
    return named or isinstance(error, ConnectionRefusedError)


def _retry_after(error: BaseException) -> float:
    headers = getattr(getattr(error, "response", None), "headers", None) or {}
    try:
        if "retry-after-ms" in headers:
            return float(headers["retry-after-ms"]) / 1000
        value = headers.get("retry-after", "0")
        if value[:1].isalpha():
            return parsedate_to_datetime(value).timestamp() - time.time()
        return float(value)
    except ValueError:
        return 0.0
