"""The link-edit tables of a Mach-O file: symbols, the export trie and the starts of functions."""

from collections.abc import Iterator
from typing import NamedTuple

from msgspec.structs import replace

from forkship.binaries.facts import Binary, Import, UnreadableBinary, sorted_names
from forkship.binaries.image import Global, Label, Section, labels_at, with_object_symbols
from forkship.binaries.region import Region, StringTable, decode

LC_SYMTAB, LC_FUNCTION_STARTS, LC_DATA_IN_CODE, LC_DYLD_EXPORTS_TRIE = 0x2, 0x26, 0x29, 0x80000033
LC_DYLD_INFO = (0x22, 0x80000022)
TABLES = {
    0x1D: "the code signature",
    0x80000034: "the fix-ups",
    LC_FUNCTION_STARTS: "the function starts",
    LC_DATA_IN_CODE: "the list of data in code",
    LC_DYLD_EXPORTS_TRIE: "the export trie",
}
N_STAB, N_PEXT, N_TYPE, N_EXT, N_UNDF = 0xE0, 0x10, 0x0E, 0x01, 0
N_WEAK_REF, N_WEAK_DEF = 0x40, 0x80


class Symbol(NamedTuple):
    name: str
    type: int
    section: int
    description: int
    value: int


class LinkEdit:
    def __init__(self, region: Region, commands: list[tuple[int, Region]], bits: int) -> None:
        self._layout, symbol_size = ("<IBBHQ", 16) if bits == 64 else ("<IBBHI", 12)
        self._symbol_table = self._names = region.part(0, 0, "the symbols")
        self._tables: dict[int, Region] = {}
        for kind, command in commands:
            if kind == LC_SYMTAB:
                offset, count, names_at, names_size = command.unpack("<4I", 8, "the symbols' place")
                self._symbol_table = region.part(offset, count * symbol_size, "the symbol table")
                self._names = region.part(names_at, names_size, "the symbol names")
            elif kind in TABLES:
                offset, size = command.unpack("<II", 8, "a table's place")
                self._tables[kind] = region.part(offset, size, TABLES[kind])
            elif kind in LC_DYLD_INFO:
                places = command.table("<II", 8, 5, "the loader's tables")
                parts = [region.part(offset, size, "a table for the loader") for offset, size in places]
                self._tables[LC_DYLD_EXPORTS_TRIE] = parts[-1]

    def _symbols(self, required_bits: int = 0) -> Iterator[Symbol]:
        names = StringTable(self._names)
        for name, kind, section, description, value in self._symbol_table.rows(self._layout, "the symbols"):
            if kind & (N_STAB | required_bits) == required_bits:
                yield Symbol(names[name].removeprefix("_"), kind, section, description, value)

    def describe(self, binary: Binary) -> Binary:
        symbols = [(symbol, _as_global(symbol)) for symbol in self._symbols(N_EXT)]
        if binary.kind == "object":
            return with_object_symbols(binary, (linked for _, linked in symbols))
        libraries = dict(enumerate(binary.needed, start=1))  # other ordinals mean "look anywhere"
        imports = [
            Import(symbol.name, linked.weak, library=libraries.get(symbol.description >> 8))
            for symbol, linked in symbols
            if not linked.defined
        ]
        # The loader goes by the trie, and `strip` may remove exported names from the symbol table.
        if trie := self._tables.get(LC_DYLD_EXPORTS_TRIE):
            exports = sorted_names(_exported_names(trie))
        else:
            exports = sorted_names(linked.name for _, linked in symbols if linked.defined and linked.visible)
        weak = sorted_names(linked.name for _, linked in symbols if linked.defined and linked.weak)
        return replace(binary, exports=exports, weak_definitions=weak, imports=tuple(imports))

    def labels(self, sections: list[Section], base: int) -> Iterator[Label]:
        for symbol in self._symbols():
            if 0 < symbol.section <= len(sections) and not symbol.name.startswith("ltmp"):
                yield Label(
                    symbol.section, symbol.value - sections[symbol.section - 1].address, 0, symbol.name
                )
        if starts := self._tables.get(LC_FUNCTION_STARTS):
            data, position, address, addresses = starts.all(), 0, base, []
            while position < len(data) and data[position]:
                step, position = _number(data, position)
                address += step
                addresses.append((address, 0, None))
            yield from labels_at(sections, addresses)
        if islands := self._tables.get(LC_DATA_IN_CODE):
            places = [(base + offset, size, None) for offset, size in islands.rows("<IH2x", islands.what)]
            yield from labels_at(sections, places, holds="data")


def _as_global(symbol: Symbol) -> Global:
    visible = not symbol.type & N_PEXT
    if symbol.type & N_TYPE != N_UNDF:
        return Global(symbol.name, True, bool(symbol.description & N_WEAK_DEF), visible)
    is_common = symbol.value != 0
    return Global(symbol.name, is_common, is_common or bool(symbol.description & N_WEAK_REF), visible)


def _number(data: bytes, position: int) -> tuple[int, int]:
    """An unsigned LEB128 number, and the position after it."""
    value = 0
    for index, byte in enumerate(data[position : position + 10]):
        value |= (byte & 0x7F) << 7 * index
        if byte < 0x80:
            return value, position + index + 1
    raise UnreadableBinary("a number in a link-edit table has no end")


def _exported_names(trie: Region) -> Iterator[str]:
    data = trie.all()
    pending, seen = [(0, b"")] if data else [], set()
    while pending:
        node, prefix = pending.pop()
        if node in seen:
            raise UnreadableBinary("the export trie loops")
        seen.add(node)
        export_size, position = _number(data, node)
        if export_size:
            yield decode(prefix).removeprefix("_")
        position += export_size + 1
        if position > len(data):
            raise UnreadableBinary("the export trie is cut short")
        for _ in range(data[position - 1]):
            end = data.find(b"\0", position)
            if end < 0:
                raise UnreadableBinary("a name in the export trie has no end")
            name = prefix + data[position:end]
            trie.source.spend(len(name))
            child, position = _number(data, end + 1)
            pending.append((child, name))
