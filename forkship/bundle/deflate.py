"""Writes gzip on every core. The bytes do not depend on how many there are."""

import struct
import zlib
from collections import deque
from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import contextmanager
from io import RawIOBase
from typing import Any, BinaryIO

from forkship import posix

_BLOCK = 1 << 20
_WINDOW = 1 << 15  # how far back deflate can refer
_HEADER = b"\x1f\x8b\x08" + bytes(6) + b"\xff"  # with no name, time or system


@contextmanager
def gzip_writer(stream: BinaryIO) -> Iterator[RawIOBase]:
    cores = posix.cores()
    with ThreadPoolExecutor(cores) as pool:
        stream.write(_HEADER)
        writer = _Writer(stream, pool, ahead=2 * cores)
        yield writer
        writer.finish()


def _deflate(before: bytes, block: bytes, ending: int) -> bytes:
    compressor = zlib.compressobj(6, wbits=-15, zdict=before)
    return compressor.compress(block) + compressor.flush(ending)


class _Writer(RawIOBase):
    """Each block is told the end of the one before, and ends on a byte, so together they are one stream."""

    def __init__(self, stream: BinaryIO, pool: ThreadPoolExecutor, ahead: int) -> None:
        self._stream, self._pool, self._ahead = stream, pool, ahead
        self._waiting, self._before = bytearray(), b""
        self._started: deque[Future[bytes]] = deque()
        self._size = self._checksum = 0

    def tell(self) -> int:
        return self._size

    def write(self, data: Any) -> int:
        self._size += len(data)
        self._waiting += data
        while len(self._waiting) >= _BLOCK:
            self._start_block(zlib.Z_SYNC_FLUSH, ahead=self._ahead)
        return len(data)

    def finish(self) -> None:
        self._start_block(zlib.Z_FINISH, ahead=0)
        self._stream.write(struct.pack("<II", self._checksum, self._size % (1 << 32)))

    def _start_block(self, ending: int, ahead: int) -> None:
        block = bytes(self._waiting[:_BLOCK])
        del self._waiting[:_BLOCK]
        self._started.append(self._pool.submit(_deflate, self._before, block, ending))
        self._before, self._checksum = block[-_WINDOW:], zlib.crc32(block, self._checksum)
        while len(self._started) > ahead:
            self._stream.write(self._started.popleft().result())
