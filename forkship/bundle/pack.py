"""Writes an archive whose bytes depend on nothing but the files' names, contents and execute bits."""

import gzip
import os
import tarfile
from pathlib import Path, PurePosixPath

from forkship.files import replacing, walk
from forkship.toolchain.environment import FIXED_TIME


def pack(folder: Path, top: str, archive: Path) -> None:
    files = walk(folder)
    folders = {str(parent) for name in files for parent in PurePosixPath(name).parents}
    with (
        replacing(archive) as partial,
        partial.open("wb") as stream,
        gzip.GzipFile("", "wb", compresslevel=6, fileobj=stream, mtime=0) as compressed,
        tarfile.open(fileobj=compressed, mode="w", format=tarfile.PAX_FORMAT) as tar,
    ):
        for name in sorted(PurePosixPath(name) for name in (*folders, *files)):
            path, info = folder / name, tarfile.TarInfo(str(top / name))
            info.mtime, info.mode = FIXED_TIME, 0o755
            if path.is_symlink():
                info.type, info.linkname = tarfile.SYMTYPE, os.readlink(path)  # noqa: PTH115 (keeps the text)
                tar.addfile(info)
            elif path.is_dir():
                info.type = tarfile.DIRTYPE
                tar.addfile(info)
            else:
                status = path.stat()
                info.size, info.mode = status.st_size, 0o755 if status.st_mode & 0o100 else 0o644
                with path.open("rb") as content:
                    tar.addfile(info, content)
