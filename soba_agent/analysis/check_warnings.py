"""What a report says of the check that a plug-in gets before its run."""

import math
from collections.abc import Iterator
from functools import partial

from soba_agent.analysis.figures import ReportWarning
from soba_agent.records import Variant

ALARMS = ("leak", "late_writes")  # they undo every figure, so a report opens with them


def check_warnings(variant: Variant) -> Iterator[ReportWarning]:
    if (check := variant.check) is None:
        return
    subject = "agent" if variant.agent else "store"
    warning = partial(ReportWarning, variant=variant.name)
    if check.leaked:
        yield warning(
            code="leak",
            message=f"The {subject} leaks between trials: a fact that one trial was told came back "
            "in another. Trials on the same fact can read each other's evidence, so do not use "
            "these figures. Keep each trial apart by context.key (in a YAML file, "
            "{{ user }}), and run again with --fresh.",
        )
    if check.late_by is not None:
        yield warning(code="late_writes", message=late_writes(check.late_by))
    why = None
    if check.unfinished:
        why = f"it did not finish ({check.unfinished.rstrip('.')})"
    elif not any(check.recalled.values()) and check.late_by is None:
        why = f"the {subject} did not recall the check's fact even in the trial that was told it"
    if why and not check.leaked:
        message = f"The check before the run could not rule out a leak: {why}. Try soba check."
        yield warning(code="unchecked", message=message)


def late_writes(seconds: float) -> str:
    return (
        f"The memory seems to write late: a fact that did not come back at once was there "
        f"{seconds:g} seconds later. Questions then come before the evidence is stored, and count "
        f"as errors. Give it time with --set settle={math.ceil(2 * seconds)}, or give it a settle "
        "hook."
    )
