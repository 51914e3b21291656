"""Bounds-checked reading of part of a file, a piece at a time: mapped pages would count as memory used."""

import io
import struct
from collections.abc import Iterator
from typing import Any, BinaryIO

from forkship.binaries.facts import UnreadableBinary

LARGEST_READ = 256 << 20
PIECE = 1 << 20


class Source:
    """An open file, with an allowance of work so that tables which overlap or loop come to an end."""

    def __init__(self, stream: BinaryIO) -> None:
        self.stream = stream
        self.size = stream.seek(0, io.SEEK_END)
        self._allowance = 64 * self.size + (4 << 20)

    def spend(self, size: int) -> None:
        self._allowance -= size + 64
        if self._allowance < 0:
            raise UnreadableBinary("its tables overlap or loop: the same bytes are referred to over and over")


class Region:
    """A range of a file. `what` names the thing being read, for the error if it does not fit."""

    __slots__ = ("size", "source", "start", "what")

    def __init__(self, source: Source, start: int, size: int, what: str) -> None:
        self.source, self.start, self.size, self.what = source, start, size, what

    @classmethod
    def whole(cls, stream: BinaryIO, what: str = "the file") -> "Region":
        source = Source(stream)
        return cls(source, 0, source.size, what)

    def part(self, offset: int, size: int, what: str) -> "Region":
        if size == 0:  # linkers leave the offset of an empty thing anywhere
            return Region(self.source, self.start, 0, what)
        if offset < 0 or size < 0 or offset + size > self.size:
            raise UnreadableBinary(
                f"truncated or inconsistent: {what} takes bytes {offset} to {offset + size}, "
                f"but {self.what} has {self.size}"
            )
        return Region(self.source, self.start + offset, size, what)

    def after(self, offset: int) -> "Region":
        return self.part(offset, self.size - offset, self.what)

    def read(self, offset: int, size: int, what: str) -> bytes:
        return self.part(offset, size, what).all()

    def all(self) -> bytes:
        if self.size > LARGEST_READ:
            raise UnreadableBinary(f"{self.what} has {self.size} bytes; the limit is {LARGEST_READ}")
        self.source.spend(self.size)
        self.source.stream.seek(self.start)
        data = self.source.stream.read(self.size)
        if len(data) != self.size:
            raise UnreadableBinary("the file shrank while it was being read")
        return data

    def peek(self, offset: int, size: int) -> bytes:
        """Up to `size` bytes: fewer at the end of the region."""
        return self.read(offset, max(0, min(size, self.size - offset)), self.what)

    def unpack(self, layout: str, offset: int, what: str) -> tuple[Any, ...]:
        return struct.unpack(layout, self.read(offset, struct.calcsize(layout), what))

    def table(self, layout: str, offset: int, count: int, what: str) -> Iterator[tuple[Any, ...]]:
        return struct.iter_unpack(layout, self.read(offset, count * struct.calcsize(layout), what))

    def rows(self, layout: str, what: str) -> Iterator[tuple[Any, ...]]:
        """The whole region as a table."""
        return self.table(layout, 0, self.size // struct.calcsize(layout), what)

    def rows_until_zero(self, layout: str, what: str) -> Iterator[tuple[Any, ...]]:
        """A table of unstated length, which a row of zeros ends."""
        offset = 0
        while any(row := self.unpack(layout, offset, what)):
            yield row
            offset += struct.calcsize(layout)

    def string(self, offset: int, what: str) -> str:
        for size in (256, 1 << 16):
            text, terminator, _ = self.peek(offset, size).partition(b"\0")
            if terminator:
                return decode(text)
        raise UnreadableBinary(f"{what} has no end within {self.what}")


class StringTable:
    def __init__(self, region: Region, other_terminator: bytes = b"") -> None:
        self._region = region
        self._data = region.all()
        if other_terminator:
            self._data = self._data.replace(other_terminator, bytes(len(other_terminator)))

    def __getitem__(self, offset: int) -> str:
        end = self._data.find(b"\0", offset)
        if end < 0:
            raise UnreadableBinary(f"a name at offset {offset} does not lie within {self._region.what}")
        self._region.source.spend(end - offset)
        return decode(self._data[offset:end])


def decode(text: bytes) -> str:
    return text.decode(errors="replace")


def padded_name(field: bytes) -> str:
    return decode(field.partition(b"\0")[0])


def align_up(value: int, alignment: int) -> int:
    return -(-value // alignment) * alignment
