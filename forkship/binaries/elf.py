"""ELF programs, libraries and objects, for Linux and Android."""

import re
from collections.abc import Iterator
from functools import partial

from msgspec.structs import replace

from forkship.binaries import elf_tables as tables
from forkship.binaries.elf_dynamic import Dynamic
from forkship.binaries.elf_tables import ElfFile
from forkship.binaries.facts import NAMED_VERSIONS, Binary, UnreadableBinary
from forkship.binaries.image import Global, Image, Label, Section, labels_at, with_object_symbols
from forkship.binaries.region import Region

KINDS = {1: "object", 2: "executable", 3: "library", 4: "debug"}
ARCHS = {3: "x86", 21: "ppc64", 22: "s390x", 40: "arm", 62: "x86_64", 183: "arm64", 190: "cuda", 243: "riscv"}
OTHER_SYSTEMS = {2: "netbsd", 6: "solaris", 9: "freebsd", 12: "openbsd"}
# Without a statement to the contrary, glibc gives these an executable stack.
EXECUTABLE_STACK_BY_DEFAULT = ("x86", "x86_64", "arm")
SHF_EXECINSTR, SHF_GROUP = 4, 0x200
PF_X = 1
SYMBOL_HOLDS = {tables.STT_OBJECT: "data", tables.STT_FUNC: "function", tables.STT_GNU_IFUNC: "function"}
USUAL_UNWIND_ENCODINGS = b"\x01\x1b\x03\x3b"  # 32-bit offsets from the index
NT_ANDROID_IDENT, NT_GNU_BUILD_ID = 1, 3


def read_elf(region: Region, path: str) -> Image:
    elf = ElfFile(region)
    if elf.type not in KINDS:
        raise UnreadableBinary(f"the ELF header gives the unknown file type {elf.type}")
    notes = {(owner, kind): content for owner, kind, content in elf.notes()}
    binary = Binary(
        path=path,
        format="elf",
        kind="debug" if _holds_debug_data_only(elf) else KINDS[elf.type],
        arch=ARCHS.get(elf.machine, f"machine-{elf.machine}"),
        bits=elf.bits,
        uuid=notes.get((b"GNU", NT_GNU_BUILD_ID), b"").hex() or None,
    )
    if binary.kind == "debug":
        return Image(binary)
    dynamic = None
    if binary.kind == "object":
        binary = with_object_symbols(binary, _object_symbols(elf))
    else:
        binary = _with_segments(binary, elf)
        if segment := elf.segment(tables.PT_DYNAMIC):
            dynamic = Dynamic(elf, segment.content)
            binary = dynamic.describe(binary)
    binary = _with_platform(binary, elf, notes.get((b"Android", NT_ANDROID_IDENT)))
    sections = list(_sections(elf))
    return Image(
        replace(binary, executable_stack=_has_executable_stack(elf, binary)),
        sections,
        partial(_labels, elf, dynamic, sections),
    )


def _holds_debug_data_only(elf: ElfFile) -> bool:
    code = [section for section in elf.sections if section.flags & SHF_EXECINSTR]
    return bool(code) and all(section.type == tables.SHT_NOBITS for section in code)


def _object_symbols(elf: ElfFile) -> Iterator[Global]:
    grouped = {index for index, section in enumerate(elf.sections) if section.flags & SHF_GROUP}
    for symbol in elf.symbols():
        if symbol.name == "__gnu_lto_slim":
            raise UnreadableBinary(
                "it holds GCC's link-time bytecode and no machine code; build without -flto"
            )
        if symbol.binding != tables.STB_LOCAL:
            weak = (
                symbol.binding in (tables.STB_WEAK, tables.STB_GNU_UNIQUE)
                or symbol.section == tables.SHN_COMMON
                or symbol.section in grouped
            )
            yield Global(symbol.name, symbol.section != tables.SHN_UNDEF, weak, symbol.visible)


def _with_segments(binary: Binary, elf: ElfFile) -> Binary:
    alignments = []
    for segment in elf.segments:
        if segment.type == tables.PT_LOAD:
            bits = max(segment.alignment, 1) | abs(segment.address - segment.offset)
            alignments.append(bits & -bits)
    if not alignments:
        raise UnreadableBinary("it is linked, but has no segment to load")
    interpreter = elf.segment(tables.PT_INTERP)
    return replace(
        binary,
        page_alignment=min(alignments),
        interpreter=interpreter.content.string(0, "the interpreter's name") if interpreter else None,
    )


def _with_platform(binary: Binary, elf: ElfFile, android_note: bytes | None) -> Binary:
    versions = [version for versions in binary.version_needs.values() for version in versions]
    if android_note:
        return replace(binary, platform="android", min_os=str(int.from_bytes(android_note[:4], "little")))
    if "LIBC" in versions or (binary.interpreter or "").startswith("/system/bin/linker"):
        return replace(binary, platform="android")
    if elf.os_abi in OTHER_SYSTEMS:
        return replace(binary, platform=OTHER_SYSTEMS[elf.os_abi])
    if binary.kind == "object":  # nothing in an object tells Linux from Android
        return binary
    numbered = [
        tuple(map(int, match[1].split(".")))
        for version in versions
        if (match := re.fullmatch(r"GLIBC_([0-9]{1,4}(\.[0-9]{1,4})*)", NAMED_VERSIONS.get(version, version)))
    ]
    newest = max(numbered, default=())
    return replace(binary, platform="linux", min_os=".".join(map(str, newest)) or None)


def _has_executable_stack(elf: ElfFile, binary: Binary) -> bool:
    if binary.kind == "object":
        stated = [
            section.flags & SHF_EXECINSTR for section in elf.sections if section.name == ".note.GNU-stack"
        ]
    else:
        stated = [segment.flags & PF_X for segment in elf.segments if segment.type == tables.PT_GNU_STACK]
    if stated:
        return any(stated)
    return binary.platform != "android" and binary.arch in EXECUTABLE_STACK_BY_DEFAULT


def _sections(elf: ElfFile) -> Iterator[Section]:
    for number, section in enumerate(elf.sections):
        # Assemblers leave a section of an unusual name unallocated unless told otherwise.
        if section.type == tables.SHT_PROGBITS and not section.name.startswith((".debug", ".zdebug")):
            is_code = bool(section.flags & SHF_EXECINSTR)
            yield Section(number, section.name, section.address, section.content, is_code, not is_code)
    if not elf.sections:
        for number, segment in enumerate(elf.segments):
            if segment.type == tables.PT_LOAD:
                is_code = bool(segment.flags & PF_X)
                yield Section(number, segment.content.what, segment.address, segment.content, is_code, True)


def _labels(elf: ElfFile, dynamic: Dynamic | None, sections: list[Section]) -> Iterator[Label]:
    stripped = elf.section(tables.SHT_SYMTAB) is None
    symbols = dynamic.symbols() if dynamic and stripped else elf.symbols()
    by_number = {section.number: section for section in sections}
    for symbol in symbols:
        name, holds = symbol.name or None, SYMBOL_HOLDS.get(symbol.type, "unknown")
        if symbol.name.startswith(("$d", "$x")):  # how Arm assemblers mark data and code
            name, holds = None, "data" if symbol.name[1] == "d" else "unknown"
        elif not name or symbol.section == tables.SHN_UNDEF:
            continue
        if not elf.sections:
            yield from labels_at(sections, [(symbol.value, symbol.size, name)], holds)
        elif section := by_number.get(symbol.section):
            yield Label(section.number, symbol.value - section.address, symbol.size, name, holds)
    if stripped:
        yield from labels_at(sections, _unwound_functions(elf))


def _unwound_functions(elf: ElfFile) -> Iterator[tuple[int, int, None]]:
    """The address of each function in the unwinder's index, which stripping leaves."""
    index = elf.segment(tables.PT_GNU_EH_FRAME)
    if index is None or index.content.peek(0, 4) != USUAL_UNWIND_ENCODINGS:
        return
    what = "the unwind index"
    (count,) = index.content.unpack(elf.layout("I"), 8, what)
    for start, _ in index.content.table(elf.layout("ii"), 12, count, what):
        yield index.address + start, 0, None
