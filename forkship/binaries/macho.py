"""Thin Mach-O files: the header and load commands.

By hand, because macholib reads every section's content into memory and knows neither the export trie nor
where functions start.
"""

import uuid
from collections.abc import Iterator
from functools import partial

from forkship.binaries.facts import Binary, UnreadableBinary
from forkship.binaries.image import Image, Section
from forkship.binaries.macho_symbols import LinkEdit
from forkship.binaries.region import Region, padded_name

MAGICS = {b"\xcf\xfa\xed\xfe": 64, b"\xce\xfa\xed\xfe": 32}
KINDS = {1: "object", 2: "executable", 6: "library", 7: "executable", 8: "plugin", 9: "import", 10: "debug"}
ARCHS = {7: "x86", 12: "arm", 0x01000007: "x86_64", 0x0100000C: "arm64", 0x0200000C: "arm64_32"}
SUBTYPES = {("arm64", 2): "arm64e", ("x86_64", 8): "x86_64h"}
PLATFORMS = {
    1: "macos",
    2: "ios",
    3: "tvos",
    4: "watchos",
    6: "maccatalyst",
    7: "ios-simulator",
    8: "tvos-simulator",
    9: "watchos-simulator",
    11: "visionos",
    12: "visionos-simulator",
}
LC_VERSION_MIN = {0x24: "macos", 0x25: "ios", 0x2F: "tvos", 0x30: "watchos"}
LC_SEGMENT, LC_SEGMENT_64, LC_ID_DYLIB, LC_LOAD_DYLINKER, LC_UUID = 0x1, 0x19, 0xD, 0xE, 0x1B
LC_LOAD_WEAK_DYLIB, LC_REEXPORT_DYLIB, LC_RPATH, LC_BUILD_VERSION = 0x80000018, 0x8000001F, 0x8000001C, 0x32
LOADS = (0xC, 0x20, 0x80000023, LC_LOAD_WEAK_DYLIB, LC_REEXPORT_DYLIB)  # plain, lazy and upward too
MH_ALLOW_STACK_EXECUTION = 0x20000
ZERO_FILLED = (0x1, 0xC, 0x12)
S_ATTR_INSTRUCTIONS, S_ATTR_DEBUG = 0x80000400, 0x02000000

Commands = list[tuple[int, Region]]


def read_macho(region: Region, path: str) -> Image:
    magic, cpu, subtype, file_type, count, size, flags = region.unpack("<4s6I", 0, "the Mach-O header")
    if file_type not in KINDS:
        raise UnreadableBinary(f"the Mach-O header gives the unknown file type {file_type}")
    bits = MAGICS[magic]
    commands = list(_commands(region.part(32 if bits == 64 else 28, size, "the load commands"), count))
    arch = ARCHS.get(cpu, f"cpu-{cpu:#x}")
    platform, min_os = _platform(commands, arch)
    uuids = [command.read(8, 16, "the UUID") for kind, command in commands if kind == LC_UUID]
    rpaths = _names(commands, LC_RPATH)
    binary = Binary(
        path=path,
        format="mach-o",
        kind=KINDS[file_type],
        arch=SUBTYPES.get((arch, subtype & 0xFFFFFF), arch),
        bits=bits,
        platform=platform,
        min_os=min_os,
        uuid=str(uuid.UUID(bytes=uuids[0])).upper() if uuids else None,
        soname=next(iter(_names(commands, LC_ID_DYLIB)), None),
        interpreter=next(iter(_names(commands, LC_LOAD_DYLINKER)), None),
        needed=_names(commands, *LOADS),
        weak_needed=_names(commands, LC_LOAD_WEAK_DYLIB),
        reexported=_names(commands, LC_REEXPORT_DYLIB),
        rpaths=rpaths,
        rpaths_inherited=bool(rpaths),
        executable_stack=bool(flags & MH_ALLOW_STACK_EXECUTION),
    )
    sections, base = _sections(region, commands, listed_only=binary.kind == "debug")
    link_edit = LinkEdit(region, commands, bits)
    if binary.kind == "debug":
        return Image(binary)
    return Image(link_edit.describe(binary), sections, partial(link_edit.labels, sections, base))


def _commands(table: Region, count: int) -> Iterator[tuple[int, Region]]:
    offset = 0
    for index in range(count):
        kind, size = table.unpack("<II", offset, f"load command {index}")
        if size < 8:
            raise UnreadableBinary(f"load command {index} has the impossible size {size}")
        yield kind, table.part(offset, size, f"load command {index}")
        offset += size


def _names(commands: Commands, *kinds: int) -> tuple[str, ...]:
    return tuple(
        command.string(command.unpack("<I", 8, "a path")[0], "a path")
        for kind, command in commands
        if kind in kinds
    )


def _platform(commands: Commands, arch: str) -> tuple[str | None, str | None]:
    for kind, command in commands:
        if kind == LC_BUILD_VERSION:
            number, version = command.unpack("<II", 8, "the build version")
            return PLATFORMS.get(number, f"platform-{number}"), _version(version)
        if kind in LC_VERSION_MIN:
            # These commands predate simulators on Arm, so the processor tells them apart.
            simulator = arch.startswith("x86") and LC_VERSION_MIN[kind] != "macos"
            (version,) = command.unpack("<I", 8, "the minimum version")
            return LC_VERSION_MIN[kind] + ("-simulator" if simulator else ""), _version(version)
    return None, None


def _version(packed: int) -> str:
    return f"{packed >> 16}.{packed >> 8 & 0xFF}" + (f".{packed & 0xFF}" if packed & 0xFF else "")


def _sections(region: Region, commands: Commands, listed_only: bool) -> tuple[list[Section], int]:
    """The sections, and the address of the header. A dSYM lists sections that it does not hold."""
    sections: list[Section] = []
    base = 0
    for kind, command in commands:
        if kind not in (LC_SEGMENT, LC_SEGMENT_64):
            continue
        wide = kind == LC_SEGMENT_64
        name, address, _, offset, size, count = command.unpack(
            "<16s4Q8xI" if wide else "<16s4I8xI", 8, "a segment"
        )
        region.part(offset, size, f"segment {padded_name(name)}")
        if offset == 0 and size:
            base = address
        layout, first = ("<16s16sQQI12xI12x", 72) if wide else ("<16s16sIII12xI8x", 56)
        for name, segment, address, size, offset, flags in command.table(
            layout, first, count, "its sections"
        ):
            name = f"{padded_name(segment)},{padded_name(name)}"
            stored = 0 if listed_only or flags & 0xFF in ZERO_FILLED else size
            content = region.part(offset, stored, f"section {name}")
            is_code = bool(flags & S_ATTR_INSTRUCTIONS)
            is_data = not is_code and not flags & S_ATTR_DEBUG
            sections.append(Section(len(sections) + 1, name, address, content, is_code, is_data))
    return sections, base
