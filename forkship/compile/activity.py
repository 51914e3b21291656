"""What one run of Ninja did, from its own log and from ccache's."""

import time
from collections import Counter
from functools import cached_property
from pathlib import Path
from typing import NamedTuple


class Job(NamedTuple):
    name: str
    start: float  # on the monotonic clock
    end: float


class Activity:
    """Made just before Ninja starts."""

    def __init__(self, folder: Path) -> None:
        self._ninja_log = folder / ".ninja_log"
        self._earlier = set(_lines(self._ninja_log))
        self.cache_log = folder / "ccache-results.log"
        self.cache_log.unlink(missing_ok=True)
        self._started = time.monotonic()

    def jobs(self) -> list[Job]:
        jobs: dict[tuple[str, str], Job] = {}
        for line in _lines(self._ninja_log):
            if line not in self._earlier and len(fields := line.split("\t")) == 5:
                start, end, _, output, command = fields
                times = (self._started + int(milliseconds) / 1000 for milliseconds in (start, end))
                jobs.setdefault((start, command), Job(output, *times))  # A job has a line for each output.
        return list(jobs.values())

    @cached_property
    def cache_counts(self) -> Counter[str]:
        """By ccache's own names, such as cache_miss."""
        return Counter(_lines(self.cache_log))


def _lines(log: Path) -> list[str]:
    lines = log.read_text("utf-8", "replace").splitlines() if log.exists() else []
    return [line for line in lines if not line.startswith("#")]
