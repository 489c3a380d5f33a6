"""What a report says of the check that a plug-in gets before its run."""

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
            "in another. Trials on the same fact could read each other's evidence. Keep each trial "
            "apart by context.key (in a YAML file, {{ user }}), and run again with --fresh.",
        )
    elif variant.failed_check:
        message = (
            f"The {subject} writes late, and these trials did not wait. Run again with --fresh."
        )
        yield warning(code="late_writes", message=message)
    elif check.late_by:
        yield warning(code="waited", message=late_writes(check.late_by, check.wait))
    why = None
    if check.unfinished:
        why = f"it did not finish ({check.unfinished.rstrip('.')})"
    elif not any(check.recalled.values()) and check.late_by is None:
        why = f"the {subject} did not recall the check's fact even in the trial that was told it"
    if why and not check.leaked:
        message = f"The check before the run could not rule out a leak: {why}. Try soba check."
        yield warning(code="unchecked", message=message)


def late_writes(late_by: float, wait: float) -> str:
    return (
        f"The memory writes late: a fact that did not come back at once was there {late_by:g} "
        f"seconds later. So trials wait {wait:g} seconds after each message. With a settle hook, "
        "they wait only as long as each write takes."
    )
