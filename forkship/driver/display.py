"""Shows stages as they run: progress bars on a terminal, plain lines anywhere else."""

import os
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from forkship.task import Task

if TYPE_CHECKING:
    from rich.progress import Progress

_PLAIN_INTERVAL_SECONDS = 15

Advance = Callable[[int, int], None]


def open_display() -> "PlainDisplay":
    sys.stdout.reconfigure(errors="backslashreplace")  # type: ignore[union-attr]
    is_terminal = sys.stdout.isatty() and not os.environ.get("CI") and os.environ.get("TERM") != "dumb"
    return TerminalDisplay() if is_terminal else PlainDisplay()


class PlainDisplay:
    def __init__(self) -> None:
        self._lock = threading.RLock()

    def say(self, text: str) -> None:
        with self._lock:
            print(text, flush=True)

    def error(self, text: str) -> None:
        with self._lock:
            print(text, file=sys.stderr, flush=True)

    def close(self) -> None:
        """Gives the terminal back."""

    @contextmanager
    def stage(self, name: str, reason: str, log: Path) -> Iterator[Task]:
        started = time.monotonic()
        with self._running(name, reason) as advance:
            yield Task(log, lambda text: self.say(f"[{name}] {text}"), advance)
        self.say(f"[{name}] done in {time.monotonic() - started:.1f} s")

    @contextmanager
    def _running(self, name: str, reason: str) -> Iterator[Advance]:
        self.say(f"[{name}] started: {reason}")
        last_shown = time.monotonic()

        def advance(done: int, total: int) -> None:
            nonlocal last_shown
            if time.monotonic() - last_shown > _PLAIN_INTERVAL_SECONDS:
                last_shown = time.monotonic()
                self.say(f"[{name}] {done}/{total}")

        yield advance


class TerminalDisplay(PlainDisplay):
    @cached_property
    def _bars(self) -> "Progress":
        from rich import progress  # only once a step runs, so that a no-op stays quick

        return progress.Progress(
            progress.SpinnerColumn(),
            progress.TextColumn("{task.description}", markup=False),
            progress.BarColumn(),
            progress.TaskProgressColumn(),
            progress.TimeElapsedColumn(),
            progress.TextColumn("{task.fields[reason]}", style="dim", markup=False),
            transient=True,
        )

    def close(self) -> None:
        if "_bars" in vars(self) and self._bars.live.is_started:
            self._bars.live.stop()

    @contextmanager
    def _running(self, name: str, reason: str) -> Iterator[Advance]:
        with self._lock:
            self._bars.start()
            bar = self._bars.add_task(name, total=None, reason=reason)
        try:
            yield lambda done, total: self._bars.update(bar, completed=done, total=total)
        finally:
            with self._lock:
                self._bars.remove_task(bar)
                if not self._bars.tasks:
                    self.close()
