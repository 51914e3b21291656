"""What the dynamic loader reads in an ELF file. Section headers are optional, as they are for the loader."""

import struct
from collections.abc import Iterator
from itertools import count, takewhile
from typing import Any

from msgspec.structs import replace

from forkship.binaries.elf_tables import (
    SHN_ABS,
    SHN_UNDEF,
    SHT_DYNSYM,
    STB_GNU_UNIQUE,
    STB_WEAK,
    ElfFile,
    Symbol,
)
from forkship.binaries.facts import Binary, Import, UnreadableBinary, sorted_names
from forkship.binaries.region import Region, StringTable

DT_NEEDED, DT_PLTRELSZ, DT_HASH, DT_STRTAB, DT_SYMTAB, DT_RELA, DT_RELASZ, DT_STRSZ = 1, 2, 4, 5, 6, 7, 8, 10
DT_SONAME, DT_RPATH, DT_REL, DT_RELSZ, DT_PLTREL, DT_JMPREL, DT_RUNPATH = 14, 15, 17, 18, 20, 23, 29
DT_GNU_HASH, DT_VERSYM, DT_FLAGS_1 = 0x6FFFFEF5, 0x6FFFFFF0, 0x6FFFFFFB
DT_VERDEF, DT_VERNEED = 0x6FFFFFFC, 0x6FFFFFFE
DF_1_PIE = 0x08000000
VER_FLG_BASE = 1


class Dynamic:
    def __init__(self, elf: ElfFile, content: Region) -> None:
        self._elf = elf
        rows = content.rows(elf.layout("WW"), "the dynamic table")
        self._entries = list(takewhile(lambda entry: entry[0] != 0, rows))
        self._tags: dict[int, int] = dict(self._entries)
        self._names = StringTable(self._table(DT_STRTAB, self._tags.get(DT_STRSZ, 0), "the dynamic names"))

    def _from(self, tag: int, what: str) -> Region:
        if tag not in self._tags:
            raise UnreadableBinary(f"the dynamic table does not say where to find {what}")
        return self._elf.at_address(self._tags[tag], what)

    def _table(self, tag: int, size: int, what: str) -> Region:
        return self._from(tag, what).part(0, size, what)

    def _strings(self, tag: int) -> list[str]:
        return [self._names[value] for found, value in self._entries if found == tag]

    def symbols(self) -> list[Symbol]:
        if DT_SYMTAB not in self._tags:
            return []
        section = self._elf.section(SHT_DYNSYM)
        size = section.content.size if section else self._symbol_count() * self._elf.symbol_size
        return list(self._elf.symbols_in(self._table(DT_SYMTAB, size, "the dynamic symbols"), self._names))

    def _symbol_count(self) -> int:
        if DT_HASH in self._tags:
            return int(self._table(DT_HASH, 8, "the hash table").unpack(self._elf.layout("II"), 0, "it")[1])
        # The GNU table covers definitions only, so imports may lie beyond its last symbol.
        return max(self._last_hashed_symbol(), max(self._relocated_symbols(), default=0)) + 1

    def _last_hashed_symbol(self) -> int:
        what, word = "the GNU hash table", self._elf.layout("I")
        table = self._from(DT_GNU_HASH, what)
        buckets, first, bloom_words = table.unpack(self._elf.layout("III"), 0, what)
        buckets_at = 16 + bloom_words * self._elf.bits // 8
        (last,) = max(table.table(word, buckets_at, buckets, what), default=(0,))
        if last < first:
            return int(first) - 1
        chains_at = buckets_at + 4 * (buckets - first)
        return int(
            next(index for index in count(last) if table.unpack(word, chains_at + 4 * index, what)[0] & 1)
        )

    def _relocated_symbols(self) -> Iterator[int]:
        for tag, size_tag, style in (
            (DT_RELA, DT_RELASZ, DT_RELA),
            (DT_REL, DT_RELSZ, DT_REL),
            (DT_JMPREL, DT_PLTRELSZ, self._tags.get(DT_PLTREL)),
        ):
            if size := self._tags.get(size_tag):
                layout = self._elf.layout("WWW" if style == DT_RELA else "WW")
                for row in self._table(tag, size, "the relocations").rows(layout, "the relocations"):
                    yield row[1] >> (32 if self._elf.bits == 64 else 8)

    def _chain(self, table: Region, offset: int, fields: str) -> Iterator[tuple[int, tuple[Any, ...]]]:
        """Records whose last field is the distance to the next one."""
        while True:
            *row, step = table.unpack(self._elf.layout(fields), offset, "a symbol version")
            yield offset, tuple(row)
            if step == 0:
                return
            offset += step

    def _version_needs(self) -> Iterator[tuple[int, str, str]]:
        """Each needed version's index, library and name."""
        if DT_VERNEED in self._tags:
            table = self._from(DT_VERNEED, "the needed versions")
            for offset, (library, first) in self._chain(table, 0, "4xIII"):
                for _, (index, name) in self._chain(table, offset + first, "6xHII"):
                    yield index, self._names[library], self._names[name]

    def _version_definitions(self) -> Iterator[str]:
        if DT_VERDEF in self._tags:
            table = self._from(DT_VERDEF, "the defined versions")
            for offset, (flags, first) in self._chain(table, 0, "2xH8xII"):
                if not flags & VER_FLG_BASE:
                    yield self._names[table.unpack(self._elf.layout("I"), offset + first, "a version")[0]]

    def _version_indexes(self, symbol_count: int) -> list[int]:
        if DT_VERSYM not in self._tags:
            return [0] * symbol_count
        table = self._table(DT_VERSYM, 2 * symbol_count, "the symbol versions").all()
        return [index & 0x7FFF for (index,) in struct.iter_unpack(self._elf.layout("H"), table)]

    def describe(self, binary: Binary) -> Binary:
        needs = {index: (library, version) for index, library, version in self._version_needs()}
        needs_by_library: dict[str, list[str]] = {}
        for needed, name in needs.values():
            needs_by_library.setdefault(needed, []).append(name)
        definitions = dict.fromkeys(self._version_definitions())
        symbols = self.symbols()
        exports, weak_exports, imports = [], [], []
        for symbol, index in zip(symbols, self._version_indexes(len(symbols)), strict=True):
            # A program's copy of a library's variable looks defined, but has a needed version.
            if symbol.name and (symbol.section == SHN_UNDEF or index in needs):
                library, version = needs.get(index, (None, None))
                imports.append(Import(symbol.name, symbol.binding == STB_WEAK, version, library))
            elif symbol.visible and not (symbol.section == SHN_ABS and symbol.name in definitions):
                exports.append(symbol.name)
                if symbol.binding in (STB_WEAK, STB_GNU_UNIQUE):
                    weak_exports.append(symbol.name)
        soname = next(iter(self._strings(DT_SONAME)), None)
        runpaths = self._strings(DT_RUNPATH)
        rpaths = [] if runpaths else self._strings(DT_RPATH)  # the loader ignores it beside DT_RUNPATH
        # Older linkers do not set the flag, and libc is a library that has an interpreter.
        is_program = self._tags.get(DT_FLAGS_1, 0) & DF_1_PIE or (binary.interpreter and not soname)
        return replace(
            binary,
            kind="executable" if is_program else binary.kind,
            soname=soname,
            needed=tuple(self._strings(DT_NEEDED)),
            rpaths=tuple(entry for value in runpaths + rpaths for entry in value.split(":")),
            rpaths_inherited=bool(rpaths),
            exports=sorted_names(exports),
            weak_definitions=sorted_names(weak_exports),
            imports=tuple(imports),
            version_needs={library: tuple(names) for library, names in needs_by_library.items()},
            version_definitions=tuple(definitions),
        )
