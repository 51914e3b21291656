"""What the ELF, Mach-O and COFF readers have in common: facts, and where the code and data lie."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from forkship.binaries.facts import Binary, Import, sorted_names
from forkship.binaries.region import Region


class Section(NamedTuple):
    number: int  # as the format's symbols refer to it
    name: str
    address: int
    content: Region
    is_code: bool
    is_data: bool  # both, for a segment that stands in for unlisted sections


class Label(NamedTuple):
    """Something known to start at an offset within a section."""

    section: int
    offset: int
    size: int  # 0 when unknown
    name: str | None
    holds: str = "function"  # or data, or unknown


class Image(Struct, frozen=True):
    binary: Binary
    sections: Sequence[Section] = ()
    labels: Callable[[], Iterable[Label]] = tuple  # read on demand: few callers need local symbols


class Global(NamedTuple):
    """A symbol that takes part in linking."""

    name: str
    defined: bool
    weak: bool
    visible: bool = True


def labels_at(
    sections: Iterable[Section], places: Iterable[tuple[int, int, str | None]], holds: str = "function"
) -> Iterator[Label]:
    """Labels for things given by address, size and name."""
    ordered = sorted((s for s in sections if s.content.size), key=lambda section: section.address)
    addresses = [section.address for section in ordered]
    for address, size, name in places:
        if index := bisect_right(addresses, address):
            section = ordered[index - 1]
            yield Label(section.number, address - section.address, size, name, holds)


def with_object_symbols(binary: Binary, symbols: Iterable[Global]) -> Binary:
    defined, imports = [], []
    for symbol in symbols:
        if symbol.defined:
            defined.append(symbol)
        else:
            imports.append(Import(symbol.name, symbol.weak))
    return replace(
        binary,
        exports=sorted_names(symbol.name for symbol in defined if symbol.visible),
        imports=tuple(imports),
        strong_definitions=sorted_names(symbol.name for symbol in defined if not symbol.weak),
        weak_definitions=sorted_names(symbol.name for symbol in defined if symbol.weak),
    )
