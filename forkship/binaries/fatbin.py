"""CUDA fat binaries. NVIDIA publishes no description of the format, and no library reads it."""

import io
import re
from collections.abc import Iterator

from forkship.binaries import elf_tables
from forkship.binaries.demangle import function_name
from forkship.binaries.facts import Fatbin, FatbinEntry, UnreadableBinary, sorted_names
from forkship.binaries.region import LARGEST_READ, PIECE, Region, decode

MAGIC = b"\x50\xed\x55\xba"
ENTRY = "<H2xIQI4xHHI8xQ8xQ"
SHORTEST_ENTRY_HEADER = 64
KINDS = {1: ("ptx", "compute"), 2: ("cubin", "sm")}
COMPRESSIONS = {0x8000: "zstd", 0x2000: "lz4"}
SUFFIXES = {0x100000: "a", 0x200000: "f"}
LZ4_BEST_RATIO = 255
STO_CUDA_ENTRY = 0x10
PTX_ENTRY = re.compile(rb"\.entry\s+([\w$]+)")


def has_fatbin_header(region: Region) -> bool:
    """More than the magic number, which host code may hold as a constant."""
    head = region.peek(0, 20)
    return head.startswith(MAGIC + b"\1\0\x10\0") and head[17:] == b"\0\1\1"


def read_fatbin(region: Region, section: str | None, offset: int) -> tuple[Fatbin, int]:
    """The container at `offset`, and its size."""
    version, header_size, size = region.unpack("<4xHHQ", offset, "a fatbin header")
    if version != 1 or header_size < 16:
        raise UnreadableBinary(f"the fatbin at byte {offset} of {region.what} has an unknown header")
    entries = tuple(_entries(region.part(offset + header_size, size, "a fatbin")))
    return Fatbin(section=section, offset=offset, entries=entries), header_size + size


def _entries(container: Region) -> Iterator[FatbinEntry]:
    offset = 0
    while offset < container.size:
        header = container.unpack(ENTRY, offset, "a fatbin entry")
        number, header_size, size, packed_size, minor, major, gpu, flags, unpacked_size = header
        if header_size < SHORTEST_ENTRY_HEADER:
            raise UnreadableBinary(f"a fatbin entry has a header of only {header_size} bytes")
        kind, prefix = KINDS.get(number, ("other", "lto"))
        arch = f"{prefix}_{gpu}" + "".join(suffix for flag, suffix in SUFFIXES.items() if flags & flag)
        compression = next((name for flag, name in COMPRESSIONS.items() if flags & flag), None)
        code = container.part(offset + header_size, size, f"the {arch} code")
        names: list[str] = []
        if kind != "other":
            if compression:
                code = _unpack(code.part(0, packed_size, code.what), compression, unpacked_size)
            names = _cubin_kernels(code) if kind == "cubin" else _ptx_kernels(code.all())
        yield FatbinEntry(
            kind=kind,
            arch=arch,
            ptx_version=f"{major}.{minor}" if kind == "ptx" else None,
            compression=compression,
            kernels=sorted_names(map(function_name, names)),
        )
        offset += header_size + size


def _unpack(packed: Region, compression: str, size: int) -> Region:
    import lz4.block
    import zstandard

    if size > (min(LARGEST_READ, LZ4_BEST_RATIO * packed.size) if compression == "lz4" else LARGEST_READ):
        raise UnreadableBinary(f"{packed.what} claims to unpack from {packed.size} bytes to {size}")
    try:
        if compression == "lz4":
            stream = io.BytesIO(lz4.block.decompress(packed.all(), uncompressed_size=size))
        else:  # in pieces, so that a false size allocates nothing
            stream, reader = io.BytesIO(), zstandard.ZstdDecompressor().stream_reader(packed.all())
            while stream.tell() <= size and (piece := reader.read(min(size + 1, PIECE))):
                packed.source.spend(len(piece) // 16)
                stream.write(piece)
    except (lz4.block.LZ4BlockError, zstandard.ZstdError, ValueError) as error:
        raise UnreadableBinary(f"{packed.what} is not valid {compression} data: {error}") from None
    code = Region.whole(stream, packed.what)
    if code.size != size:
        raise UnreadableBinary(f"{packed.what} does not unpack to the {size} bytes that its header gives")
    return code


def _cubin_kernels(code: Region) -> list[str]:
    if code.peek(0, 4) != elf_tables.MAGIC:
        raise UnreadableBinary(f"{code.what} is marked as a cubin, but is not an ELF file")
    return [
        symbol.name
        for symbol in elf_tables.ElfFile(code).symbols()
        if symbol.type == elf_tables.STT_FUNC
        and symbol.other & STO_CUDA_ENTRY
        and symbol.section != elf_tables.SHN_UNDEF
    ]


def _ptx_kernels(text: bytes) -> list[str]:
    names = []
    for match in PTX_ENTRY.finditer(text):
        before = text[max(0, match.start() - 200) : match.start()].rpartition(b"\n")[2]
        if set(before.split()) <= {b".visible", b".weak"}:  # not a comment, a string or `.extern`
            names.append(decode(match[1]))
    return names
