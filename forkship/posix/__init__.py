"""Locks, child processes and signals, alike on every host. What differs is in `unix` and `windows`."""

import os
import signal
import socket
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any

if sys.platform == "win32":
    from forkship.posix import windows as system
else:
    from forkship.posix import unix as system

SYSTEM_PATH = system.SYSTEM_PATH  # a PATH that leads to the system's own programs only
LIBRARY_PATH_VARIABLE = system.LIBRARY_PATH_VARIABLE
PROGRAM_SUFFIX = system.PROGRAM_SUFFIX
is_file_name = system.is_file_name
remove_tree = system.remove_tree
open_new_pipe = system.open_new_pipe
without_job_pool = system.without_job_pool
memory_bytes = system.memory_bytes

_held_locks: set[int] = set()
_children: dict["subprocess.Popen[bytes]", Callable[[], None]] = {}  # to what stops each
_starting = threading.Lock()


def cores() -> int:
    """Those that this process may use."""
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        if not system.try_lock(descriptor):
            on_wait()
            system.lock(descriptor)
        _held_locks.add(descriptor)
        yield
        # Only after success: otherwise the lock lasts until the children that share it are gone.
        system.unlock(descriptor)
    finally:
        with _starting:
            _held_locks.discard(descriptor)
            os.close(descriptor)


@contextmanager
def started(
    command: Sequence[str | Path], *, interactive: bool = False, **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a child that cannot outlive this process, however this process ends.

    An interactive one keeps the terminal for password prompts.
    """
    with ExitStack() as stack:
        with _starting:
            guarded = system.guarded(command, interactive, tuple(_held_locks), options)
            child, stop_child = stack.enter_context(guarded)
            _children[child] = stop_child
        try:
            yield child
        finally:
            stop_child()
            if child.stdin:
                with suppress(OSError):  # Unsent input must not hide the reason for stopping.
                    child.stdin.close()
            del _children[child]


def stop(child: "subprocess.Popen[bytes]") -> None:
    """Ends a child and whatever it left running."""
    if stop_child := _children.get(child):
        stop_child()


def exit_on_signals(announce: Callable[[], None]) -> None:
    """Makes Ctrl-C and SIGTERM stop every child and exit at once; all stages are safe to abandon.

    SCons installs its own handlers, which wait for running actions. The wake-up descriptor
    tells us of the signal whichever handler is installed.
    """
    reader, writer = socket.socketpair()  # Windows cannot wake a pipe.
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach())
    for number in system.STOP_SIGNALS:
        signal.signal(number, lambda *_: None)

    def watch() -> None:
        while (number := reader.recv(1)[0]) not in system.STOP_SIGNALS:
            pass
        try:
            _starting.acquire()
            for child in list(_children):
                stop(child)
            announce()
        finally:
            os._exit(128 + number)

    threading.Thread(target=watch, daemon=True).start()


def wait_if_stopping() -> None:
    """Never returns once a signal is being handled, so a stopped child is not reported as failed."""
    with _starting:
        pass
