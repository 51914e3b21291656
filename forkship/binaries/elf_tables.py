"""The tables of an ELF file.

Unpacked with `struct`: pyelftools builds an object for each field, which is too slow for symbol tables,
and it does not notice a segment that runs past the end of the file.
"""

import struct
from collections.abc import Iterator
from typing import Any, NamedTuple

from forkship.binaries.facts import UnreadableBinary
from forkship.binaries.region import Region, StringTable, align_up

MAGIC = b"\x7fELF"
PT_LOAD, PT_DYNAMIC, PT_INTERP, PT_NOTE, PT_GNU_EH_FRAME, PT_GNU_STACK = 1, 2, 3, 4, 0x6474E550, 0x6474E551
SHT_NULL, SHT_PROGBITS, SHT_SYMTAB, SHT_NOTE, SHT_NOBITS, SHT_DYNSYM, SHT_SYMTAB_SHNDX = 0, 1, 2, 7, 8, 11, 18
SHN_UNDEF, SHN_ABS, SHN_COMMON, SHN_XINDEX = 0, 0xFFF1, 0xFFF2, 0xFFFF
STB_LOCAL, STB_WEAK, STB_GNU_UNIQUE = 0, 2, 10
STT_OBJECT, STT_FUNC, STT_GNU_IFUNC = 1, 2, 10
STV_INTERNAL, STV_HIDDEN = 1, 2


class Segment(NamedTuple):
    type: int
    flags: int
    offset: int
    address: int
    alignment: int
    content: Region


class ElfSection(NamedTuple):
    name: str
    type: int
    flags: int
    address: int
    link: int
    alignment: int
    content: Region


class Symbol(NamedTuple):
    name: str
    binding: int
    type: int
    other: int
    section: int
    value: int
    size: int

    @property
    def visible(self) -> bool:
        return self.binding != STB_LOCAL and self.other & 3 not in (STV_INTERNAL, STV_HIDDEN)


class ElfFile:
    def __init__(self, region: Region) -> None:
        self.region = region
        word_size, byte_order, self.os_abi = region.unpack("4xBBxB", 0, "the ELF header")
        if word_size not in (1, 2) or byte_order not in (1, 2):
            raise UnreadableBinary("the ELF header gives no valid word size and byte order")
        self.bits: int = 32 * word_size
        self._order = "<" if byte_order == 1 else ">"
        header = region.unpack(self.layout("HH4xWWWI6H"), 16, "the ELF header")
        self.type, self.machine, _, segments_at, sections_at, self.flags = header[:6]
        segment_size, segment_count, section_size, section_count, names_index = header[7:]
        self.segments = list(self._read_segments(segments_at, segment_count, segment_size))
        self.sections = list(self._read_sections(sections_at, section_count, section_size, names_index))

    def layout(self, fields: str) -> str:
        """A `struct` format in this file's byte order, where W is a field as wide as an address."""
        return self._order + fields.replace("W", "Q" if self.bits == 64 else "I")

    def _headers(self, fields: str, at: int, count: int, size: int, what: str) -> list[tuple[Any, ...]]:
        layout = self.layout(fields)
        if count and size != struct.calcsize(layout):
            raise UnreadableBinary(f"{what} has entries of {size} bytes, not {struct.calcsize(layout)}")
        return list(self.region.table(layout, at, count, what))

    def _read_segments(self, at: int, count: int, entry_size: int) -> Iterator[Segment]:
        rows = self._headers("II6W", at, count, entry_size, "the program header table")
        for index, row in enumerate(rows):
            if self.bits == 64:
                kind, flags, offset, address, _, size, _, alignment = row
            else:
                kind, offset, address, _, size, _, flags, alignment = row
            content = self.region.part(offset, size, f"segment {index}")
            yield Segment(kind, flags, offset, address, alignment, content)

    def _read_sections(self, at: int, count: int, entry_size: int, names_index: int) -> Iterator[ElfSection]:
        if not at:
            return
        fields, what = "IIWWWWIIWW", "the section header table"
        first = self._headers(fields, at, 1, entry_size, what)[0]  # holds what overflows the ELF header
        rows = self._headers(fields, at, count or first[5], entry_size, what)
        names_index = first[6] if names_index == SHN_XINDEX else names_index
        if names_index >= len(rows):
            raise UnreadableBinary(f"section names are in section {names_index}, but there are {len(rows)}")
        names_at, names_size = rows[names_index][4:6]
        names = StringTable(self.region.part(names_at, names_size, "the section names"))
        for name_at, kind, flags, address, offset, size, link, _, alignment, _ in rows:
            name = names[name_at] if names_index else ""
            stored = 0 if kind in (SHT_NULL, SHT_NOBITS) else size
            content = self.region.part(offset, stored, f"section {name}")
            yield ElfSection(name, kind, flags, address, link, alignment, content)

    def segment(self, kind: int) -> Segment | None:
        return next((segment for segment in self.segments if segment.type == kind), None)

    def section(self, kind: int) -> ElfSection | None:
        return next((section for section in self.sections if section.type == kind), None)

    def at_address(self, address: int, what: str) -> Region:
        """The bytes from a virtual address to the end of its segment."""
        for segment in self.segments:
            if segment.type == PT_LOAD and 0 <= address - segment.address < segment.content.size:
                return segment.content.after(address - segment.address)
        raise UnreadableBinary(f"{what} is at address {address:#x}, which no segment holds")

    @property
    def symbol_size(self) -> int:
        return 24 if self.bits == 64 else 16

    def symbols_in(self, table: Region, names: StringTable) -> Iterator[Symbol]:
        if self.bits == 64:
            for name, info, other, section, value, size in table.rows(self.layout("IBBHQQ"), table.what):
                yield Symbol(names[name], info >> 4, info & 15, other, section, value, size)
        else:
            for name, value, size, info, other, section in table.rows(self.layout("IIIBBH"), table.what):
                yield Symbol(names[name], info >> 4, info & 15, other, section, value, size)

    def symbols(self) -> Iterator[Symbol]:
        """The full symbol table, which a stripped file lacks."""
        table = self.section(SHT_SYMTAB)
        if table is None:
            return
        if table.link >= len(self.sections):
            raise UnreadableBinary(f"symbol names are in section {table.link}, which does not exist")
        overflow = self.section(SHT_SYMTAB_SHNDX)
        for index, symbol in enumerate(
            self.symbols_in(table.content, StringTable(self.sections[table.link].content))
        ):
            if symbol.section == SHN_XINDEX and overflow:
                (section,) = overflow.content.unpack(self.layout("I"), 4 * index, "a section number")
                symbol = symbol._replace(section=section)
            yield symbol

    def notes(self) -> Iterator[tuple[bytes, int, bytes]]:
        """Each note's owner, type and content."""
        holders: list[Segment | ElfSection] = [s for s in self.sections if s.type == SHT_NOTE]
        for holder in holders or [s for s in self.segments if s.type == PT_NOTE]:
            notes, offset = holder.content, 0
            alignment = 8 if holder.alignment == 8 else 4
            while offset + 12 <= notes.size:
                owner_size, size, kind = notes.unpack(self.layout("III"), offset, "a note")
                owner = notes.read(offset + 12, owner_size, "a note's owner").rstrip(b"\0")
                offset = align_up(offset + 12 + owner_size, alignment)
                yield owner, kind, notes.read(offset, size, "a note")
                offset = align_up(offset + size, alignment)
