"""Windows programs and DLLs.

By hand, because pefile turns damage into warnings, caps the number and length of names, and cannot read
the COFF objects whose tables are shared here.
"""

from collections.abc import Iterator

from msgspec.structs import replace

from forkship.binaries.coff import HEADER, CoffTables, windows_binary
from forkship.binaries.facts import Import, UnreadableBinary, sorted_names
from forkship.binaries.image import Image, Label, labels_at
from forkship.binaries.region import Region

SIGNATURE = b"PE\0\0"
FILE_DLL = 0x2000
UNWIND_CONTINUES = 0x20
EXPORTS, IMPORTS, EXCEPTIONS, CERTIFICATES, DELAY_IMPORTS = 0, 1, 3, 4, 13


def is_pe(region: Region) -> bool:
    head = region.peek(0, 64)
    if not head.startswith(b"MZ") or b"\0" not in head:  # text may start with these letters too
        return False
    at = int.from_bytes(head[60:], "little")
    cut_short = len(head) < 64 or region.size < at + 4 < 0x1000
    return cut_short or region.peek(at, 4) == SIGNATURE


def read_pe(region: Region, path: str) -> Image:
    pe = PeFile(region)
    imports = list(pe.imports(IMPORTS))
    delayed = list(pe.imports(DELAY_IMPORTS))
    name, exports = pe.exports()
    binary = replace(
        windows_binary(path, "pe", "library" if pe.flags & FILE_DLL else "executable", pe.machine),
        min_os=pe.subsystem_version,
        soname=name if pe.flags & FILE_DLL else None,
        needed=tuple(dict.fromkeys(library for library, _ in imports + delayed)),
        weak_needed=tuple(library for library, _ in delayed),
        exports=sorted_names(exports),
        imports=tuple(
            Import(name, library=library) for library, names in imports + delayed for name in names
        ),
    )

    def labels() -> Iterator[Label]:
        yield from pe.tables.labels()
        yield from labels_at(pe.sections, [(address, 0, name) for name, address in exports.items()])
        yield from labels_at(pe.sections, pe.unwound_functions(binary.arch))

    return Image(binary, pe.sections, labels)


class PeFile:
    def __init__(self, region: Region) -> None:
        at = region.unpack("<I", 60, "the DOS header")[0] + len(SIGNATURE)
        self.machine, count, symbols_at, symbol_count, size, self.flags = region.unpack(
            HEADER, at, "the PE header"
        )
        optional = region.part(at + 20, size, "the optional header")
        magic, major, minor = optional.unpack("<H46xHH", 0, "the subsystem version")
        if magic not in (0x10B, 0x20B):
            raise UnreadableBinary(f"the optional header has the unknown magic number {magic:#x}")
        self.subsystem_version = f"{major}.{minor}"
        self._thunk, self._by_ordinal, list_at = (
            ("<Q", 1 << 63, 108) if magic == 0x20B else ("<I", 1 << 31, 92)
        )
        (listed,) = optional.unpack("<I", list_at, "the list of tables")
        places = optional.table("<II", list_at + 4, min(listed, 16), "the list of tables")
        self._places = {index: place for index, place in enumerate(places) if place[0]}
        if CERTIFICATES in self._places:  # placed by file offset, unlike the others
            offset, certificates_size = self._places[CERTIFICATES]
            region.part(offset, certificates_size, "the signature")
        self.tables = CoffTables(region, symbols_at, symbol_count)
        self.sections = self.tables.read_sections(at + 20 + size, count, linked=True)

    def _at(self, address: int, what: str) -> Region:
        for searched, section in enumerate(self.sections):
            if 0 <= address - section.address < section.content.size:
                section.content.source.spend(searched)
                return section.content.after(address - section.address)
        raise UnreadableBinary(f"{what} is at address {address:#x}, which no section holds")

    def _name(self, address: int) -> str:
        return self._at(address, "a name").string(0, "a name")

    def _column(self, layout: str, address: int, count: int) -> list[int]:
        what = "the export table"
        return [value for (value,) in self._at(address, what).table(layout, 0, count, what)] if count else []

    def imports(self, table: int) -> Iterator[tuple[str, list[str]]]:
        """Each library, with the names taken from it."""
        if table not in self._places:
            return
        what = "the import table"
        layout = "<5I" if table == IMPORTS else "<8I"
        for row in self._at(self._places[table][0], what).rows_until_zero(layout, what):
            library, thunks = (row[3], row[0] or row[4]) if table == IMPORTS else (row[1], row[4])
            names = [
                f"#{thunk & 0xFFFF}" if thunk & self._by_ordinal else self._name(thunk + 2)
                for (thunk,) in self._at(thunks, what).rows_until_zero(self._thunk, what)
            ]
            yield self._name(library), names

    def exports(self) -> tuple[str | None, dict[str, int]]:
        """The DLL's own name, and the address of each export."""
        if EXPORTS not in self._places:
            return None, {}
        what = "the export table"
        header = self._at(self._places[EXPORTS][0], what).unpack("<12x7I", 0, what)
        name, first_ordinal, count, named_count, addresses_at, names_at, indexes_at = header
        addresses = self._column("<I", addresses_at, count)
        indexes = self._column("<H", indexes_at, named_count)
        if max(indexes, default=-1) >= count:
            raise UnreadableBinary(f"an exported name refers to export {max(indexes)}, but there are {count}")
        names = map(self._name, self._column("<I", names_at, named_count))
        exports = {name: addresses[index] for name, index in zip(names, indexes, strict=True)}
        for index in set(range(count)).difference(indexes):
            if addresses[index]:
                exports[f"#{first_ordinal + index}"] = addresses[index]
        return self._name(name) if name else None, exports

    def unwound_functions(self, arch: str | None) -> list[tuple[int, int, None]]:
        """The address and size of each function in the exception table, which stripping leaves."""
        if EXCEPTIONS not in self._places:
            return []
        address, size = self._places[EXCEPTIONS]
        table = self._at(address, "the exception table").part(0, size, "the exception table")
        if arch != "x86_64":
            return [(start, 0, None) for (start,) in table.rows("<I4x", table.what)]
        functions: list[tuple[int, int, None]] = []
        for start, end, details in table.rows("<III", table.what):
            # MSVC lists further parts of a function, and a part may be nothing but a jump table.
            if not self._at(details, "unwind data").unpack("B", 0, "unwind data")[0] & UNWIND_CONTINUES:
                functions.append((start, end - start, None))
            elif functions and functions[-1][0] + functions[-1][1] == start:
                functions[-1] = (functions[-1][0], end - functions[-1][0], None)
        return functions
