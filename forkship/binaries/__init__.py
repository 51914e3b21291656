"""Readers of binary files: bytes in, facts out. Nothing here imports the rest of Forkship."""

from pathlib import Path

from forkship.binaries.elf import read_elf
from forkship.binaries.facts import Binary, Import, UnreadableBinary
from forkship.binaries.region import Region

__all__ = ["Binary", "Import", "UnreadableBinary", "read_binaries"]


def read_binaries(file: Path, name: str) -> list[Binary]:
    with file.open("rb") as stream:
        region = Region.whole(stream)
        return [read_elf(region, name).binary] if region.peek(0, 4) == b"\x7fELF" else []
