"""Compiled Metal libraries. Apple publishes no description of the format, and no library reads it."""

import struct
from collections.abc import Iterator

from forkship.binaries.facts import MetalFunction, Metallib, UnreadableBinary
from forkship.binaries.region import Region, padded_name

MAGIC = b"MTLB"
HEADER = "<4x6xxBHHQ8Q"
HEADER_SIZE = struct.calcsize(HEADER)
PLATFORMS = {
    0x81: "macos",
    0x82: "ios",
    0x83: "tvos",
    0x84: "watchos",
    0x86: "maccatalyst",
    0x87: "ios-simulator",
    0x88: "tvos-simulator",
    0x89: "watchos-simulator",
}
FUNCTION_KINDS = {b"\0": "vertex", b"\1": "fragment", b"\2": "kernel"}


def has_metallib_header(region: Region) -> bool:
    """More than the magic number, which host code may hold as a string."""
    head = region.peek(0, 32)
    return head.startswith(MAGIC) and head[24:] == HEADER_SIZE.to_bytes(8, "little")


def read_metallib(region: Region, section: str | None) -> tuple[Metallib, int]:
    """The library at the start of `region`, and its size."""
    system, major, minor, size, *places = region.unpack(HEADER, 0, "the metallib header")
    region = region.part(0, max(size, HEADER_SIZE), "the metallib")
    list_at, list_size = places[:2]
    region.part(places[2], places[3], "the public metadata")
    region.part(places[4], places[5], "the private metadata")
    bitcode = region.part(places[6], places[7], "the bitcode")
    (count,) = region.unpack("<I", list_at, "the function count")
    try:
        listed = list(_functions(region.read(list_at + 4, list_size, "the function list"), count, bitcode))
    except struct.error:
        raise UnreadableBinary(f"the metallib's list of {count} functions is cut short") from None
    versions = {function.language_version for function in listed if function.language_version}
    library = Metallib(
        section=section,
        platform=PLATFORMS.get(system, f"platform-{system:#x}") if system else None,
        min_os=f"{major}.{minor}" if major else None,
        language_version=max(versions, key=lambda text: tuple(map(int, text.split("."))), default=None),
        functions=tuple(listed),
    )
    return library, region.size


def _functions(data: bytes, count: int, bitcode: Region) -> Iterator[MetalFunction]:
    offset = 0
    for index in range(count):
        (size,) = struct.unpack_from("<I", data, offset)
        tags = _tags(data[offset + 4 : offset + size])
        if b"NAME" not in tags:
            raise UnreadableBinary(f"function {index} of the metallib has no name")
        name = padded_name(tags[b"NAME"])
        if b"OFFT" in tags and b"MDSZ" in tags:
            start, length = struct.unpack("<16xQQ", tags[b"OFFT"] + tags[b"MDSZ"])
            bitcode.part(start, length, f"the code of {name}")
        version = "{}.{}".format(*struct.unpack_from("<4xHH", tags[b"VERS"])) if b"VERS" in tags else None
        yield MetalFunction(name, FUNCTION_KINDS.get(tags.get(b"TYPE", b""), "other"), version)
        offset += size


def _tags(entry: bytes) -> dict[bytes, bytes]:
    tags, offset = {}, 0
    while not entry.startswith(b"ENDT", offset):
        tag, size = struct.unpack_from("<4sH", entry, offset)
        offset += 6 + size
        tags[tag] = entry[offset - size : offset]
    return tags
