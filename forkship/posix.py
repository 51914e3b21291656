"""Locks, child processes and signals: the only module that makes POSIX-only calls."""

import fcntl
import os
import signal
import subprocess
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

_STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
_GRACE_SECONDS = 5

_held_locks: set[int] = set()
_children: dict["subprocess.Popen[bytes]", int] = {}  # to the process or group id to signal
_starting = threading.Lock()


@contextmanager
def locked(path: Path, on_wait: Callable[[], None]) -> Iterator[None]:
    path.parent.mkdir(parents=True, exist_ok=True)
    descriptor = os.open(path, os.O_RDWR | os.O_CREAT, 0o666)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            on_wait()
            fcntl.flock(descriptor, fcntl.LOCK_EX)
        _held_locks.add(descriptor)
        yield
        # Only after success: otherwise the lock lasts until the children that share it are gone.
        fcntl.flock(descriptor, fcntl.LOCK_UN)
    finally:
        with _starting:
            _held_locks.discard(descriptor)
            os.close(descriptor)


@contextmanager
def started(
    command: Sequence[str | Path], *, interactive: bool = False, **options: Any
) -> Iterator["subprocess.Popen[bytes]"]:
    """Starts a child that cannot outlive this process, however this process ends.

    The child shares our locks, so after `kill -9` the next run waits until it has stopped writing.
    An interactive one keeps the terminal for password prompts, and gets no lock, because it may
    leave a credential daemon behind.
    """
    with _starting:
        locks = () if interactive else tuple(_held_locks)
        child = subprocess.Popen(command, start_new_session=not interactive, pass_fds=locks, **options)
        _children[child] = child.pid if interactive else -child.pid
        # Its input closes when we die, which is the only notice that `kill -9` gives.
        guard = subprocess.Popen(
            ["/bin/sh", "-c", f"read _; kill -s TERM -- {_children[child]}"],
            stdin=subprocess.PIPE,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    with guard, child:
        try:
            yield child
        finally:
            stop(child)
            if child.stdin:
                with suppress(BrokenPipeError):  # Unsent input must not hide the reason for stopping.
                    child.stdin.close()
            guard.kill()
            del _children[child]


def stop(child: "subprocess.Popen[bytes]") -> None:
    """Ends a child and whatever it left running in its group."""
    recipient = _children.get(child)
    if recipient is None or (recipient > 0 and child.poll() is not None):
        return
    with suppress(ProcessLookupError):
        os.kill(recipient, signal.SIGTERM)
        try:
            child.wait(_GRACE_SECONDS)
        except subprocess.TimeoutExpired:
            os.kill(recipient, signal.SIGKILL)


def exit_on_signals(announce: Callable[[], None]) -> None:
    """Makes Ctrl-C and SIGTERM stop every child and exit at once; all stages are safe to abandon.

    SCons installs its own handlers, which wait for running actions. The wake-up descriptor
    tells us of the signal whichever handler is installed.
    """
    reader, writer = os.pipe()
    os.set_blocking(writer, False)
    signal.set_wakeup_fd(writer)
    for number in _STOP_SIGNALS:
        signal.signal(number, lambda *_: None)

    def watch() -> None:
        while (number := os.read(reader, 1)[0]) not in _STOP_SIGNALS:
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
