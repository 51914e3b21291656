"""COFF objects and import stubs, and the section and symbol tables that PE files share with them."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from forkship.binaries.facts import Binary, UnreadableBinary
from forkship.binaries.image import Global, Image, Label, Section, with_object_symbols
from forkship.binaries.region import Region, StringTable, padded_name

MACHINES = {0x14C: ("x86", 32), 0x1C4: ("arm", 32), 0x8664: ("x86_64", 64), 0xAA64: ("arm64", 64)}
HEADER = "<HH4xIIHH"
ANONYMOUS = b"\0\0\xff\xff"  # starts an import stub, or an object with 32-bit section numbers
BIG_OBJECT_CLASS = bytes.fromhex("c7a1bad1eebaa94baf20faf66aa4dcb8")
SCN_UNINITIALIZED, SCN_COMDAT, SCN_EXECUTE = 0x80, 0x1000, 0x20000020
EXTERNAL, STATIC, WEAK_EXTERNAL = 2, 3, 105
FUNCTION = 0x20
ABSOLUTE = -1


class Symbol(NamedTuple):
    name: str
    value: int
    section: int
    type: int
    storage: int
    first_auxiliary: bytes


class CoffTables:
    def __init__(self, region: Region, symbols_at: int, symbol_count: int, big: bool = False) -> None:
        self._region = region
        self._layout = "<8sIiHBB" if big else "<8sIHHBB"
        size = symbol_count * struct.calcsize(self._layout) if symbols_at else 0
        self._symbols = region.part(symbols_at, size, "the symbol table")
        names_size = region.unpack("<I", symbols_at + size, "the symbol names")[0] if symbols_at else 0
        self._names = StringTable(region.part(symbols_at + size, names_size, "the symbol names"))
        self.comdat_sections: set[int] = set()

    def read_sections(self, at: int, count: int, linked: bool) -> list[Section]:
        sections = []
        rows = self._region.table("<8sIIII12xI", at, count, "the section table")
        for number, (field, used, address, size, offset, flags) in enumerate(rows, start=1):
            name = padded_name(field)
            if field.startswith(b"/") and field[1:].rstrip(b"\0").isdigit():
                name = self._names[int(name[1:])]
            stored = 0 if flags & SCN_UNINITIALIZED and not offset else size
            content = self._region.part(offset, stored, f"section {name}")
            if linked and 0 < used < stored:  # the rest pads it to the file's alignment
                content = content.part(0, used, content.what)
            if flags & SCN_COMDAT:
                self.comdat_sections.add(number)
            is_code = bool(flags & SCN_EXECUTE)
            is_data = not is_code and not name.startswith(".debug")
            sections.append(Section(number, name, address, content, is_code, is_data))
        return sections

    def symbols(self) -> Iterator[Symbol]:
        data, size, offset = self._symbols.all(), struct.calcsize(self._layout), 0
        while offset < len(data):
            field, value, section, kind, storage, extra = struct.unpack_from(self._layout, data, offset)
            name = padded_name(field) if any(field[:4]) else self._names[int.from_bytes(field[4:], "little")]
            yield Symbol(name, value, section, kind, storage, data[offset + size : offset + 2 * size])
            offset += size * (1 + extra)

    def is_in_a_section(self, index: int) -> bool:
        at = index * struct.calcsize(self._layout)
        return self._symbols.unpack(self._layout, at, "a weak symbol's default")[2] not in (
            0,
            ABSOLUTE,
            0xFFFF,
        )

    def labels(self) -> Iterator[Label]:
        for symbol in self.symbols():
            if symbol.storage in (EXTERNAL, STATIC) and not symbol.name.startswith((".", "$")):
                holds = "function" if symbol.type == FUNCTION else "unknown"
                yield Label(symbol.section, symbol.value, 0, symbol.name, holds)


def is_coff(head: bytes) -> bool:
    """An object has no magic number, so this goes by its machine and the name of its first section."""
    if head.startswith(ANONYMOUS):
        return int.from_bytes(head[6:8], "little") in MACHINES
    known_machine = int.from_bytes(head[:2], "little") in MACHINES
    return known_machine and head[16:18] == b"\0\0" and head[20:21] in (b".", b"/")


def windows_binary(path: str, file_format: str, kind: str, machine: int) -> Binary:
    arch, bits = MACHINES.get(machine, (f"machine-{machine:#x}", None))
    return Binary(path=path, format=file_format, kind=kind, arch=arch, bits=bits, platform="windows")


def read_coff(region: Region, path: str) -> Image:
    if region.peek(0, 4) != ANONYMOUS:
        machine, section_count, symbols_at, symbol_count, _, _ = region.unpack(HEADER, 0, "the COFF header")
        tables, sections_at = CoffTables(region, symbols_at, symbol_count), 20
    elif region.peek(4, 2) == b"\0\0":
        return Image(_import_stub(region, path))
    elif region.peek(12, 16) == BIG_OBJECT_CLASS:
        machine, section_count, symbols_at, symbol_count = region.unpack("<6xH36xIII", 0, "the COFF header")
        tables, sections_at = CoffTables(region, symbols_at, symbol_count, big=True), 56
    else:
        raise UnreadableBinary("it holds MSVC's link-time bytecode and no machine code; build without /GL")
    sections = tables.read_sections(sections_at, section_count, linked=False)
    binary = with_object_symbols(windows_binary(path, "coff", "object", machine), _globals(tables))
    return Image(binary, sections, tables.labels)


def _globals(tables: CoffTables) -> Iterator[Global]:
    for symbol in tables.symbols():
        if symbol.storage == WEAK_EXTERNAL:
            default = int.from_bytes(symbol.first_auxiliary[:4], "little")
            yield Global(symbol.name, tables.is_in_a_section(default), weak=True)
        elif symbol.storage == EXTERNAL and not symbol.name.startswith(".weak."):
            is_common = symbol.section == 0 and symbol.value != 0
            weak = is_common or symbol.section in tables.comdat_sections
            yield Global(symbol.name, symbol.section != 0 or is_common, weak)


def _import_stub(region: Region, path: str) -> Binary:
    machine, size = region.unpack("<6xH4xI4x", 0, "the import header")
    symbol, _, library = region.read(20, size, "the imported names").partition(b"\0")
    binary = windows_binary(path, "coff", "import", machine)
    return replace(binary, soname=padded_name(library), exports=(padded_name(symbol),))
