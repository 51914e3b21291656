"""Finds GPU code in a binary's data by its content, whatever the symbols and sections are called."""

import re
from bisect import bisect_left, bisect_right
from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from msgspec.structs import replace

from forkship.binaries import fatbin, gpu_source, metallib
from forkship.binaries.facts import Binary, Fatbin, Kernel, Metallib, MetalSource, UnreadableBinary
from forkship.binaries.image import Image, Section
from forkship.binaries.region import PIECE, Region

# One pattern each: `re` is fast only when a pattern starts with fixed bytes.
SIGNS = (re.compile(re.escape(fatbin.MAGIC)), re.compile(metallib.MAGIC))
SOURCE_SIGN = re.compile(rb"kernel\b[^\0;]{0,200}?\bvoid\b")
ANY_TEXT = re.compile(rb"[\t\n\r -~]{8,200}")
LONGEST_SIGN = 256
NOT_TEXT = re.compile(rb"[\0-\x08\x0e-\x1f\xf8-\xff]")
LONGEST_SOURCE = 16 << 20


def with_gpu_code(image: Image) -> Binary:
    found = _Finder(image)
    for section in image.sections:
        if section.is_data:
            found.search(section)
    binary = replace(
        image.binary,
        fatbins=(*image.binary.fatbins, *found.fatbins),
        metallibs=(*image.binary.metallibs, *found.metallibs),
        metal_sources=tuple(found.metal_sources),
    )
    entries = [entry for container in binary.fatbins for entry in container.entries]
    functions = [function for library in binary.metallibs for function in library.functions]
    kernels = {
        *((name, "cuda", True) for entry in entries for name in entry.kernels),
        *((function.name, "metal", True) for function in functions if function.kind == "kernel"),
        *((name, "metal", False) for source in binary.metal_sources for name in source.kernels),
        *((name, "opencl", False) for name in found.opencl_kernels),
    }
    archs = {entry.arch for entry in entries if entry.kind != "other"}
    return replace(
        binary,
        kernels=tuple(Kernel(*kernel) for kernel in sorted(kernels)),
        gpu_archs=tuple(sorted(archs, key=_arch_order)),
    )


def _arch_order(arch: str) -> tuple[bool, int, str]:
    return arch.startswith("compute"), int(re.sub(r"\D", "", arch)), arch


class _Finder:
    def __init__(self, image: Image) -> None:
        self._image = image
        self.fatbins: list[Fatbin] = []
        self.metallibs: list[Metallib] = []
        self.metal_sources: list[MetalSource] = []
        self.opencl_kernels: list[str] = []

    def search(self, section: Section) -> None:
        for_metal = "metallib" in section.name.lower()
        found_before = len(self.metallibs) + len(self.metal_sources)
        content, done = section.content, 0
        while done < content.size:
            start = done
            if content.peek(start, 4) == fatbin.MAGIC and (end := self._take(section, start)) > start + 1:
                done = end  # containers follow one another, so most of such a section needs no search
                continue
            piece = content.peek(start, PIECE + LONGEST_SIGN)
            signs = (*SIGNS, ANY_TEXT if for_metal else SOURCE_SIGN)
            for offset in sorted(match.start() for sign in signs for match in sign.finditer(piece)):
                if offset < PIECE and start + offset >= done:
                    done = self._take(section, start + offset)
            done = max(done, start + PIECE)
        if for_metal and len(self.metallibs) + len(self.metal_sources) == found_before:
            self.metal_sources.append(gpu_source.read_metal_source(b"", section.name))

    def _take(self, section: Section, offset: int) -> int:
        """Reads what lies around `offset`, and returns where to go on."""
        rest, name = section.content.after(offset), section.name.lower()
        magic = rest.peek(0, 4)
        # In a section named for it, the magic number is enough, so damage there is an error.
        if magic == fatbin.MAGIC:
            if "fatb" not in name and not fatbin.has_fatbin_header(rest):
                return offset + 1
            container, size = fatbin.read_fatbin(section.content, section.name, offset)
            self.fatbins.append(container)
            return offset + size
        if magic == metallib.MAGIC:
            if not ("metallib" in name and offset == 0) and not metallib.has_metallib_header(rest):
                return offset + 1
            library, size = metallib.read_metallib(rest, section.name)
            self.metallibs.append(library)
            return offset + size
        start = offset - _text_length(section.content, offset, backwards=True)
        end = offset + _text_length(section.content, offset, backwards=False)
        for text in self._texts(section, start, end):
            if "metallib" in name or gpu_source.is_metal(text):
                source = gpu_source.read_metal_source(text, section.name)
                self.metal_sources += [source] if source.kernels or "metallib" in name else []
            else:
                self.opencl_kernels += gpu_source.opencl_kernels(text)
        return end

    def _texts(self, section: Section, start: int, end: int) -> Iterator[bytes]:
        """Files embedded one after another have only their symbols to part them."""
        offsets = self._label_offsets[section.number]
        inside = offsets[bisect_right(offsets, start) : bisect_left(offsets, end)]
        for first, last in pairwise([start, *dict.fromkeys(inside), end]):
            yield section.content.read(first, last - first, "embedded source")

    @cached_property
    def _label_offsets(self) -> dict[int, list[int]]:
        offsets = defaultdict(list)
        for label in sorted(self._image.labels(), key=lambda label: label.offset):
            offsets[label.section].append(label.offset)
        return offsets


def _text_length(content: Region, offset: int, backwards: bool) -> int:
    size = 128
    while size <= LONGEST_SOURCE:
        if backwards:
            piece = content.peek(max(0, offset - size), min(size, offset))[::-1]
        else:
            piece = content.peek(offset, size)
        if end := NOT_TEXT.search(piece):
            return end.start()
        if len(piece) < size:
            return len(piece)
        size *= 2
    raise UnreadableBinary(
        f"{content.what} holds more than {LONGEST_SOURCE} bytes of kernel source in one text"
    )
