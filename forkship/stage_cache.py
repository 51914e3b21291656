"""Keeps the files that a stage made, by a digest of its inputs, for every checkout on this machine."""

import os
import shutil
import tempfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path

import msgspec

from forkship.files import remove, sha256_file, to_json

MAX_BYTES = 5 << 30
_INDEX = "index.json"


class _Index(msgspec.Struct, frozen=True):
    files: dict[str, str]
    # What the stage turned out to read beyond the inputs in its key. A project's files are relative to it.
    reads: dict[str, str]


class StageCache:
    """Nothing is locked: an entry appears whole, and whatever is read from one is checked."""

    def __init__(self, cache: Path, root: Path) -> None:
        self._folder, self._root = cache / "stages", root

    def fetch(self, key: str, folder: Path) -> list[Path]:
        """Copies the entry's files, and returns them with its `reads`. Empty if any has changed."""
        entry = self._folder / key
        try:
            index = msgspec.json.decode((entry / _INDEX).read_bytes(), type=_Index)
            if index.files.keys() != {file.name for file in entry.iterdir()} - {_INDEX}:
                return []
            if any(sha256_file(self._root / path) != hashed for path, hashed in index.reads.items()):
                return []
            copies = {name: Path(shutil.copyfile(entry / name, folder / name)) for name in index.files}
            os.utime(entry)
        except (OSError, ValueError):
            return []
        if {name: sha256_file(file) for name, file in copies.items()} != index.files:
            return []
        return [*copies.values(), *(self._root / path for path in index.reads)]

    def store(self, key: str, files: Sequence[Path], reads: Iterable[Path] = ()) -> None:
        """A full disk or a race costs a later hit, and nothing else."""
        with suppress(OSError):
            self._folder.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._folder) as scratch:
                (entry := Path(scratch, key)).mkdir()
                for file in files:
                    shutil.copyfile(file, entry / file.name)
                index = _Index(
                    {file.name: sha256_file(file) for file in files},
                    {str(file).removeprefix(f"{self._root}{os.sep}"): sha256_file(file) for file in reads},
                )
                (entry / _INDEX).write_bytes(to_json(index))
                remove(self._folder / key)
                entry.rename(self._folder / key)
            self._drop_least_used()

    def _drop_least_used(self) -> None:
        total = 0
        for entry in sorted(self._folder.iterdir(), key=lambda entry: -entry.stat().st_mtime):
            total += sum(file.stat().st_size for file in entry.rglob("*"))
            if total > MAX_BYTES:
                remove(entry)
