"""A progress bar with the time remaining: in a terminal, in a notebook, or as lines in a log."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from datetime import timedelta

from rich.console import Console
from rich.progress import BarColumn, MofNCompleteColumn, Progress, TextColumn

Advance = Callable[[int], None]


@contextmanager
def progress_bar(total: int, done: int, at_once: int, shown: bool) -> Iterator[Advance]:
    """Yields a function that takes the number of trials just finished.

    The first `at_once` trials run side by side, so their pace says little until all have ended.
    """
    console = Console(stderr=True)
    started, resumed_at = time.monotonic(), done
    told = started

    def remaining() -> str:
        if done == resumed_at:
            return "starting"
        elapsed = time.monotonic() - started
        if done == total:
            return f"took {timedelta(seconds=round(elapsed))}"
        if done - resumed_at < at_once:
            return f"{timedelta(seconds=round(elapsed))} so far"
        return f"{timedelta(seconds=round(elapsed / (done - resumed_at) * (total - done)))} left"

    def advance(trials: int) -> None:
        nonlocal done, told
        done += trials
        if done == total or time.monotonic() - told >= pause:
            told = time.monotonic()
            draw()

    draw: Callable[[], object]
    if not shown or done == total:
        yield lambda trials: None
    elif console.is_jupyter:
        from IPython.display import display

        def bar() -> dict[str, str]:
            text = f"{done}/{total} trials, {remaining()}"
            element = f'<progress value="{done}" max="{total}"></progress> {text}'
            return {"text/plain": text, "text/html": element}

        handle = display(bar(), raw=True, display_id=True)  # type: ignore[no-untyped-call]
        pause, draw = 0.3, lambda: handle.update(bar(), raw=True)
        yield advance
    elif console.is_terminal:
        columns = BarColumn(), MofNCompleteColumn(), TextColumn("trials, {task.description}")
        with Progress(*columns, console=console, redirect_stdout=False) as live:
            task = live.add_task(remaining(), total=total, completed=done)
            pause, draw = 0, lambda: live.update(task, completed=done, description=remaining())
            yield advance
    else:
        pause, draw = 15, lambda: print(f"{done}/{total} trials, {remaining()}", file=sys.stderr)
        yield advance
