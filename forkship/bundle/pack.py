"""Writes an archive whose bytes depend on nothing but the files' names, contents and execute bits."""

import os
import shutil
import stat
import tarfile
import time
import zipfile
from collections.abc import Iterator
from pathlib import Path, PurePosixPath
from typing import BinaryIO, NamedTuple

from forkship.bundle.deflate import gzip_writer
from forkship.files import replacing, walk
from forkship.toolchain.environment import FIXED_TIME

_UNIX = 3  # the zip "made by" system whose modes and links unzip restores


class _Member(NamedTuple):
    name: str
    path: Path
    mode: int  # with the file type


def pack(folder: Path, top: str, archive: Path) -> None:
    """With an empty `top`, the files are at the archive's root."""
    write = _write_tar if archive.name.endswith(".tar.gz") else _write_zip
    with replacing(archive) as partial, partial.open("wb") as stream:
        write(_members(folder, top), stream)


def _members(folder: Path, top: str) -> Iterator[_Member]:
    files = walk(folder)
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents}
    for name in sorted(PurePosixPath(name) for name in (*folders, *files)):
        if top or name.parts:
            mode = (folder / name).lstat().st_mode
            permissions = 0o644 if stat.S_ISREG(mode) and not mode & 0o100 else 0o755
            yield _Member(str(top / name), folder / name, stat.S_IFMT(mode) | permissions)


def _link_text(path: Path) -> str:
    return os.readlink(path)  # noqa: PTH115 (Path would tidy it)


def _write_tar(members: Iterator[_Member], stream: BinaryIO) -> None:
    with (
        gzip_writer(stream) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as tar,
    ):
        for name, path, mode in members:
            info = tarfile.TarInfo(name)
            info.mtime, info.mode = FIXED_TIME, stat.S_IMODE(mode)
            if stat.S_ISLNK(mode):
                info.type, info.linkname = tarfile.SYMTYPE, _link_text(path)
                tar.addfile(info)
            elif stat.S_ISDIR(mode):
                info.type = tarfile.DIRTYPE
                tar.addfile(info)
            else:
                info.size = path.stat().st_size
                with path.open("rb") as content:
                    tar.addfile(info, content)


def _write_zip(members: Iterator[_Member], stream: BinaryIO) -> None:
    with zipfile.ZipFile(stream, "w") as archive:
        for name, path, mode in members:
            info = zipfile.ZipInfo(name + "/" * stat.S_ISDIR(mode), time.gmtime(FIXED_TIME)[:6])
            info.create_system, info.external_attr = _UNIX, mode << 16
            if stat.S_ISREG(mode):
                info.compress_type, info.file_size = zipfile.ZIP_DEFLATED, path.stat().st_size
                with path.open("rb") as content, archive.open(info, "w") as member:
                    shutil.copyfileobj(content, member, 1 << 20)
            else:
                archive.writestr(info, _link_text(path) if stat.S_ISLNK(mode) else "")
