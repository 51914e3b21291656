"""Tells formats apart, and opens a file into its binaries."""

from collections.abc import Callable, Iterator
from pathlib import Path
from typing import TypeVar

from msgspec.structs import replace

from forkship.binaries import coff, containers, elf, elf_tables, fatbin, macho, metallib, pe
from forkship.binaries.facts import Binary, UnreadableBinary
from forkship.binaries.image import Image
from forkship.binaries.region import Region, align_up

BITCODE_MAGICS = (b"BC\xc0\xde", b"\xde\xc0\x17\x0b")
BIG_ENDIAN_MACHO = (b"\xfe\xed\xfa\xce", b"\xfe\xed\xfa\xcf")

Reader = Callable[[Region, str], Image]
Result = TypeVar("Result")


def map_images(file: Path, name: str, describe: Callable[[Image], Result]) -> list[Result]:
    """Applies `describe` to each binary in the file, while the file is open."""
    with file.open("rb") as stream:
        region = Region.whole(stream)
        results = []
        for part, member, where in _parts(region):
            try:
                if reader := _reader(part):
                    image = reader(part, name)
                    results.append(describe(replace(image, binary=replace(image.binary, member=member))))
                elif where:
                    raise UnreadableBinary(_why_not_an_object(part))
            except UnreadableBinary as error:
                raise UnreadableBinary(": ".join([*where, str(error)])) from None
        return results


def _parts(region: Region) -> Iterator[tuple[Region, str | None, list[str]]]:
    """Each place where a binary should be, its name if it is a member, and words that locate it."""
    is_fat = containers.is_fat(region)
    for part in containers.fat_slices(region) if is_fat else [region]:
        where = [part.what] if is_fat else []
        if containers.is_archive(part):
            for member, content in containers.archive_members(part):
                yield content, member, [*where, f"member {member}"]
        else:
            yield part, None, where


def _reader(region: Region) -> Reader | None:
    head = region.peek(0, 32)
    magic = head[:4]
    if magic == elf_tables.MAGIC:
        return elf.read_elf
    if magic in macho.MAGICS:
        return macho.read_macho
    if magic in BIG_ENDIAN_MACHO:
        raise UnreadableBinary("it is a big-endian Mach-O file, which is not supported")
    if magic == metallib.MAGIC and b"\0" in head:  # text may start with these letters too
        return _read_metallib_file
    if magic == fatbin.MAGIC:
        return _read_fatbin_file
    if pe.is_pe(region):
        return pe.read_pe
    return coff.read_coff if coff.is_coff(head) else None


def _why_not_an_object(region: Region) -> str:
    if region.peek(0, 4) in BITCODE_MAGICS:
        return "it holds LLVM bitcode and no machine code; build without -flto"
    return "it is not in a known object format"


def _read_metallib_file(region: Region, path: str) -> Image:
    library, _ = metallib.read_metallib(region, None)
    binary = Binary(path=path, format="metallib", kind="kernels", metallibs=(library,))
    return Image(replace(binary, platform=library.platform, min_os=library.min_os))


def _read_fatbin_file(region: Region, path: str) -> Image:
    found, offset = [], 0
    while offset < region.size:
        head = region.peek(offset, 8)
        if head.startswith(fatbin.MAGIC):
            container, size = fatbin.read_fatbin(region, None, offset)
            found.append(container)
        elif any(head):
            raise UnreadableBinary(f"byte {offset} starts neither a fatbin nor padding")
        else:
            size = 8
        offset = align_up(offset + size, 8)
    return Image(Binary(path=path, format="fatbin", kind="kernels", fatbins=tuple(found)))
