"""Where a run's time went: a file that Perfetto opens, and a summary."""

import time
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path

from forkship.compile.activity import Activity, Job
from forkship.files import to_json, write_if_changed


class Timeline:
    def __init__(self) -> None:
        self._started = time.monotonic()
        self._steps: list[tuple[Job, str, str]] = []  # with the stage, and the reason for running
        self._jobs: list[Job] = []
        self._cache: Counter[str] = Counter()

    @contextmanager
    def step(self, name: str, stage: str, reason: str) -> Iterator[None]:
        start = time.monotonic()
        try:
            yield
        finally:
            self._steps.append((Job(name, start, time.monotonic()), stage, reason))

    def add(self, activity: Activity) -> None:
        self._jobs += activity.jobs()
        self._cache += activity.cache_counts

    def summary(self) -> list[str]:
        if not self._steps:
            return []
        seconds: dict[str, float] = defaultdict(float)
        for job, stage, _ in self._steps:
            seconds[stage] += job.end - job.start
        stages = ", ".join(f"{stage} {value:.1f}" for stage, value in seconds.items())
        lines = [f"time: {time.monotonic() - self._started:.1f} s ({stages})"]
        hits = self._cache["direct_cache_hit"] + self._cache["preprocessed_cache_hit"]
        if total := hits + self._cache["cache_miss"] + self._cache["recache"]:
            remote = (
                f", {count} from the team's cache" if (count := self._cache["remote_storage_hit"]) else ""
            )
            lines.append(f"compiler cache: {hits} of {total} hits ({hits / total:.0%}){remote}")
        return lines

    def write(self, file: Path) -> None:
        """In Chrome's trace event format. A run that did nothing leaves the last one's."""
        if self._steps:
            reasons = {job: reason for job, _, reason in self._steps}
            events = [
                *self._events(1, "stages", reasons),
                *self._events(2, "ninja", dict.fromkeys(self._jobs)),
            ]
            write_if_changed(file, to_json({"traceEvents": events}))

    def _events(self, group: int, title: str, reasons: Mapping[Job, str | None]) -> Iterator[object]:
        yield {"ph": "M", "pid": group, "name": "process_name", "args": {"name": title}}
        lanes: list[float] = []  # when each is next free
        for job in sorted(reasons, key=lambda job: job.start):
            lane = next((number for number, free in enumerate(lanes) if free <= job.start), len(lanes))
            lanes[lane : lane + 1] = [job.end]
            start, end = (round((moment - self._started) * 1e6) for moment in (job.start, job.end))
            place = {"pid": group, "tid": group * 1000 + lane, "ts": start, "dur": end - start}
            yield {
                "ph": "X",
                "name": job.name,
                **place,
                "args": {"why": reasons[job]} if reasons[job] else {},
            }
