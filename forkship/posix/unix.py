"""Linux and macOS: flock and process groups."""

import fcntl
import os
import shutil
import signal
import subprocess
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

assert sys.platform != "win32"

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
SYSTEM_PATH = os.defpath
LIBRARY_PATH_VARIABLE = "LD_LIBRARY_PATH"
PROGRAM_SUFFIX = ""
_GRACE_SECONDS = 5


def try_lock(descriptor: int) -> bool:
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def lock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_EX)


def unlock(descriptor: int) -> None:
    fcntl.flock(descriptor, fcntl.LOCK_UN)


@contextmanager
def guarded(
    command: Sequence[str | Path], interactive: bool, locks: tuple[int, ...], options: dict[str, Any]
) -> Iterator[tuple["subprocess.Popen[bytes]", Callable[[], None]]]:
    """The child shares our locks, so after `kill -9` the next run waits until it has stopped writing.

    An interactive one gets no lock, because it may leave a credential daemon behind.
    """
    shared = () if interactive else locks
    child = subprocess.Popen(command, start_new_session=not interactive, pass_fds=shared, **options)
    recipient = child.pid if interactive else -child.pid
    # Its input closes when we die, which is the only notice that `kill -9` gives.
    guard = subprocess.Popen(
        ["/bin/sh", "-c", f"read _; kill -s TERM -- {recipient}"],
        stdin=subprocess.PIPE,
        stdout=subprocess.DEVNULL,
        stderr=subprocess.DEVNULL,
        start_new_session=True,
    )

    def stop() -> None:
        if interactive and child.poll() is not None:
            return
        # macOS refuses to signal a group in which only zombies are left.
        with suppress(ProcessLookupError, PermissionError):
            os.kill(recipient, signal.SIGTERM)
            try:
                child.wait(_GRACE_SECONDS)
            except subprocess.TimeoutExpired:
                os.kill(recipient, signal.SIGKILL)

    with guard, child:
        try:
            yield child, stop
        finally:
            guard.kill()


def is_file_name(name: str) -> bool:
    return True


def remove_tree(folder: Path) -> None:
    shutil.rmtree(folder)


def open_new_pipe(path: Path) -> int | None:
    os.mkfifo(path, 0o600)
    return os.open(path, os.O_RDWR)


def without_job_pool(command: str) -> str:
    """Make before 4.4 stops when it is offered a named pipe."""
    return f"unset MAKEFLAGS; {command}"


def memory_bytes() -> int:
    """The machine's, or its container's."""
    limit = Path("/sys/fs/cgroup/memory.max")
    total = os.sysconf("SC_PAGE_SIZE") * os.sysconf("SC_PHYS_PAGES")
    text = limit.read_text().strip() if limit.exists() else ""
    return min(total, int(text)) if text.isdigit() else total
