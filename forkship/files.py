"""Hashing, and writes that are either complete or absent."""

import hashlib
import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import MappingProxyType

import msgspec

from forkship import posix


def sha256(data: bytes) -> str:
    return hashlib.sha256(data).hexdigest()


def sha256_file(path: Path) -> str:
    with path.open("rb") as stream:
        return hashlib.file_digest(stream, "sha256").hexdigest()


def to_json(value: object) -> bytes:
    encoded = msgspec.json.encode(value, enc_hook=_as_builtin)
    return msgspec.json.format(encoded, indent=2) + b"\n"


def digest(value: object, *, portable: bool = False) -> str:
    """A `portable` one leaves out the folders of paths."""
    return sha256(msgspec.json.encode(value, enc_hook=_without_folder if portable else _as_builtin))


def _without_folder(value: object) -> object:
    return value.name if isinstance(value, Path) else _as_builtin(value)


def _as_builtin(value: object) -> object:
    if isinstance(value, MappingProxyType):
        return dict(value)
    if isinstance(value, str | Path):
        return str(value)
    raise NotImplementedError(type(value))


def fingerprint(path: Path) -> str:
    """Changes whenever the file is rewritten, without reading it."""
    try:
        status = path.stat()
    except FileNotFoundError:
        return "absent"
    return f"{status.st_size}:{status.st_mtime_ns}"


def remove(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        posix.remove_tree(path)
    else:
        path.unlink(missing_ok=True)


def fresh_folder(path: Path) -> Path:
    remove(path)
    path.mkdir(parents=True)
    return path


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yields a name to fill, which becomes `path` only on success. The caller holds a lock."""
    path.parent.mkdir(parents=True, exist_ok=True)
    partial = path.with_name(f".{path.name}.partial")
    remove(partial)
    try:
        yield partial
        if partial.is_file():
            with partial.open("r+b") as stream:
                os.fsync(stream.fileno())
        partial.replace(path)
    finally:
        remove(partial)


def remove_partials(folder: Path) -> None:
    """What `replacing` leaves when its process is killed."""
    for partial in folder.glob(".*.partial"):
        remove(partial)


def write_if_changed(path: Path, data: bytes) -> None:
    if not path.is_file() or path.read_bytes() != data:
        with replacing(path) as partial:
            partial.write_bytes(data)


def walk(folder: Path) -> list[str]:
    """Every file and link below `folder`, sorted. Links to folders are not followed."""
    found = []
    pending = [""]
    while pending:
        prefix = pending.pop()
        for entry in os.scandir(folder / prefix):
            if entry.is_dir(follow_symlinks=False):
                pending.append(f"{prefix}{entry.name}/")
            else:
                found.append(prefix + entry.name)
    return sorted(found)
