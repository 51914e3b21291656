"""What a running stage is given: a log, a way to run commands, and a way to report."""

import shlex
import subprocess
import threading
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from forkship import posix
from forkship.errors import BuildError

_TAIL_LINES = 30


@dataclass(frozen=True)
class Task:
    log: Path
    note: Callable[[str], None]
    progress: Callable[[int, int], None]

    def locked(self, path: Path) -> AbstractContextManager[None]:
        """Locks a cache entry that other checkouts share."""
        lock = path.with_name(path.name + ".lock")
        return posix.locked(lock, lambda: self.note(f"waiting for another run that is using {path}"))

    def stream(
        self,
        command: Sequence[str | Path],
        on_line: Callable[[str], None],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        timeout: float | None = None,
        interactive: bool = False,
    ) -> int | None:
        """Runs and logs a command. Returns its exit status, or None if it ran out of time."""
        self.log.parent.mkdir(parents=True, exist_ok=True)
        expired = threading.Event()
        with (
            self.log.open("ab", buffering=0) as log,
            posix.started(
                command,
                interactive=interactive,
                env=env,
                cwd=cwd,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=subprocess.STDOUT,
            ) as child,
        ):

            def stop_when_due() -> None:
                # Also ends what the command left running, which would hold its output open.
                try:
                    child.wait(timeout)
                except subprocess.TimeoutExpired:
                    expired.set()
                posix.stop(child)

            threading.Thread(target=stop_when_due, daemon=True).start()
            log.write(f"$ {shlex.join(map(str, command))}\n".encode(errors="replace"))
            for line in child.stdout or ():
                log.write(line)
                on_line(line.decode(errors="replace").rstrip("\r\n"))
            status = child.wait()
        return None if expired.is_set() else status

    def run(
        self,
        subject: object,
        problem: str,
        command: Sequence[str | Path],
        *,
        env: Mapping[str, str] | None = None,
        cwd: Path | None = None,
        interactive: bool = False,
    ) -> None:
        """Runs a command that must succeed; `problem` says what its failure means."""
        tail: deque[str] = deque(maxlen=_TAIL_LINES)
        if self.stream(command, tail.append, env=env, cwd=cwd, interactive=interactive) != 0:
            raise self.failure(subject, problem, tail)

    def failure(self, subject: object, problem: str, output: Sequence[str]) -> BuildError:
        return BuildError(subject, problem, found="\n".join(output) + "\n", remedy=f"the log is {self.log}")
