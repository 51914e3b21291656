"""Windows: byte-range locks and job objects."""

import ctypes
import msvcrt
import os
import re
import shutil
import signal
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from ctypes import wintypes
from pathlib import Path
from typing import Any

assert sys.platform == "win32"

STOP_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGBREAK)
SYSTEM_PATH = os.path.expandvars(r"%SYSTEMROOT%\System32;%SYSTEMROOT%")
LIBRARY_PATH_VARIABLE = "PATH"
PROGRAM_SUFFIX = ".exe"

# Without these, programs cannot open sockets, find the shell, or tell what machine they are on.
_NEEDED = (
    "SYSTEMROOT",
    "SYSTEMDRIVE",
    "WINDIR",
    "COMSPEC",
    "PATHEXT",
    "PROCESSOR_ARCHITECTURE",
    "TEMP",
    "TMP",
)
_ALIASES = {"USERPROFILE": "HOME", "LOCALAPPDATA": "HOME", "TEMP": "TMPDIR", "TMP": "TMPDIR"}
_NOT_A_FILE_NAME = re.compile(
    r'(?i)[\x00-\x1f\\:*?"<>|]|[. ]$|^(con(in\$|out\$)?|prn|aux|nul|(com|lpt)\w) *(\.|$)'
)
_LOCK_POLL_SECONDS = 0.1
_FIRST_BYTE = (0, 0, 1, 0)  # an offset and a length, each in two halves
_ERROR_LOCK_VIOLATION = 33
_CREATE_SUSPENDED = 0x4
_KILL_ON_JOB_CLOSE = 0x2000
_EXTENDED_LIMIT_INFORMATION = 9

_kernel32 = ctypes.WinDLL("kernel32", use_last_error=True)
_kernel32.CreateJobObjectW.restype = wintypes.HANDLE


class _JobLimits(ctypes.Structure):
    """JOBOBJECT_EXTENDED_LIMIT_INFORMATION, as 64-bit Windows lays it out."""

    _fields_ = (("time_limits", ctypes.c_int64 * 2), ("flags", wintypes.DWORD), ("rest", ctypes.c_int64 * 15))


def try_lock(descriptor: int) -> bool:
    taken = _kernel32.LockFile(wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), *_FIRST_BYTE)
    if not taken and ctypes.get_last_error() != _ERROR_LOCK_VIOLATION:
        raise ctypes.WinError(ctypes.get_last_error())
    return bool(taken)


def lock(descriptor: int) -> None:
    while not try_lock(descriptor):  # A call that waits would not hear Ctrl-C.
        time.sleep(_LOCK_POLL_SECONDS)


def unlock(descriptor: int) -> None:
    _succeeded(_kernel32.UnlockFile(wintypes.HANDLE(msvcrt.get_osfhandle(descriptor)), *_FIRST_BYTE))


@contextmanager
def guarded(
    command: Sequence[str | Path], interactive: bool, locks: tuple[int, ...], options: dict[str, Any]
) -> Iterator[tuple["subprocess.Popen[bytes]", Callable[[], None]]]:
    """Children cannot share locks here. Instead Windows ends the job's processes when we die."""
    if options.get("env") is not None:
        options = options | {"env": _completed(options["env"])}
    job = wintypes.HANDLE(_succeeded(_kernel32.CreateJobObjectW(None, None)))

    def stop() -> None:
        _kernel32.TerminateJobObject(job, 1)

    try:
        limits = _JobLimits(flags=_KILL_ON_JOB_CLOSE)
        details = (_EXTENDED_LIMIT_INFORMATION, ctypes.byref(limits), ctypes.sizeof(limits))
        _succeeded(_kernel32.SetInformationJobObject(job, *details))
        # Suspended, so that it can start nothing before it is in the job.
        flags = _CREATE_SUSPENDED | (0 if interactive else subprocess.CREATE_NEW_PROCESS_GROUP)
        with subprocess.Popen(command, creationflags=flags, **options) as child:
            process = wintypes.HANDLE(child._handle)  # type: ignore[attr-defined]
            try:
                _succeeded(_kernel32.AssignProcessToJobObject(job, process))
            except OSError:
                child.kill()
                raise
            ctypes.windll.ntdll.NtResumeProcess(process)
            yield child, stop
    finally:
        _kernel32.CloseHandle(job)
        job.value = None  # A late `stop` must not reach another job that reuses the number.


def open_new_pipe(path: Path) -> int | None:
    return None


def without_job_pool(command: str) -> str:
    return command


def memory_bytes() -> int:
    kilobytes = ctypes.c_uint64()
    _succeeded(_kernel32.GetPhysicallyInstalledSystemMemory(ctypes.byref(kilobytes)))
    return kilobytes.value << 10


def _succeeded(result: int | None) -> int:
    if not result:
        raise ctypes.WinError(ctypes.get_last_error())
    return result


def _completed(env: Mapping[str, str]) -> dict[str, str]:
    inherited = {name: os.environ[name] for name in _NEEDED if name in os.environ}
    return inherited | {name: env[alias] for name, alias in _ALIASES.items() if alias in env} | dict(env)


def is_file_name(name: str) -> bool:
    """Others lead to another folder, a drive, a stream or a device."""
    return not _NOT_A_FILE_NAME.search(name)


def remove_tree(folder: Path) -> None:
    def unprotect(remove: Callable[[str], object], path: str, _: object) -> None:
        Path(path).chmod(0o700)  # Git's objects are read-only, which here forbids deleting them.
        remove(path)

    shutil.rmtree(folder, onerror=unprotect)
