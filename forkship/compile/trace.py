"""What a trace of CMake's commands shows that its file API does not."""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Collection
from pathlib import Path

import msgspec

_FILE_COMMANDS = ("file", "configure_file", "execute_process")
_OF_INTEREST = re.compile(rf'"cmd":"({"|".join(_FILE_COMMANDS)}|set)"'.encode(), re.IGNORECASE)


class Call(msgspec.Struct, frozen=True):
    cmd: str
    args: list[str]
    file: str
    line: int
    frame: int  # 1 for a command of a CMakeLists.txt itself, outside any function or include


def read_trace(trace: Path) -> list[Call]:
    if not trace.exists():
        return []
    with trace.open("rb") as lines:
        wanted = (line for line in lines if line.endswith(b"\n") and _OF_INTEREST.search(line))
        return [msgspec.json.decode(line.decode(errors="replace"), type=Call) for line in wanted]


def files_named(calls: list[Call], tree: Path, paths: Collection[str]) -> set[str]:
    """The tree's files that commands such as file(READ) may have read or written."""
    by_name = defaultdict(list)
    for path in paths:
        by_name[posixpath.basename(path)].append(path)
    named: set[str] = set()
    top = tree.as_posix()
    for call in calls:
        for argument in call.args if call.cmd.lower() in _FILE_COMMANDS else ():
            plain = posixpath.normpath(argument)
            # A relative path starts from a folder that the trace does not give, so any that fits counts.
            ending = plain if Path(plain).anchor else "/" + re.sub(r"^(\.\./)+", "", plain)
            if call.args[0] == "COPY":
                named.update(path for path in paths if f"{ending}/" in f"{top}/{path}/")
            else:
                named.update(
                    path for path in by_name[posixpath.basename(plain)] if f"{top}/{path}".endswith(ending)
                )
    return named


def files_read_outside(calls: list[Call], build: Path) -> set[str]:
    """Those that file() and configure_file() name by an absolute path."""
    arguments = {
        argument for call in calls if call.cmd.lower() in _FILE_COMMANDS[:2] for argument in call.args
    }
    paths = (path for path in arguments if Path(path).anchor and not Path(path).is_relative_to(build))
    return {path for path in paths if os.path.isfile(path)}  # noqa: PTH113 (Path raises for long text)
