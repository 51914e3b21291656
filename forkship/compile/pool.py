"""One pool of job slots for all the Ninjas of a run, by the protocol of GNU Make's jobserver."""

import atexit
import os
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from forkship import posix

_TOKEN = b"+"
_MAX_TOKENS = 4096  # The smallest pipe holds no more.


class Share(NamedTuple):
    arguments: list[str]
    environment: dict[str, str]


class JobPool:
    """Windows has no such pipe, so there each Ninja gets every slot, and they take turns."""

    def __init__(self, jobs: int, folder: Path) -> None:
        self.jobs = jobs
        self._file = folder / "job-slots"
        self._pipe: int | None = None
        self._turn = threading.Lock()

    def open(self) -> None:
        """The caller holds the checkout's lock. The pipe is new, since a killed run loses its tokens."""
        self._file.parent.mkdir(parents=True, exist_ok=True)
        self._file.unlink(missing_ok=True)
        self._pipe = posix.open_new_pipe(self._file)
        if self._pipe is not None:
            atexit.register(self._file.unlink, missing_ok=True)
            os.write(self._pipe, _TOKEN * min(self.jobs, _MAX_TOKENS))

    @contextmanager
    def share(self, folder: Path) -> Iterator[Share]:
        if self._pipe is None:
            with self._turn:
                yield Share(["-j", str(self.jobs)], {})
            return
        os.read(self._pipe, 1)  # Ninja runs its first job without asking.
        try:
            # From Ninja's own folder, since MAKEFLAGS cannot hold a path with a space.
            yield Share([], {"MAKEFLAGS": f"--jobserver-auth=fifo:{os.path.relpath(self._file, folder)}"})
        finally:
            os.write(self._pipe, _TOKEN)
