"""Which CPU features a binary's code uses, and where."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator

from msgspec.structs import replace

from forkship.binaries.facts import FeatureUse, InstructionScan
from forkship.binaries.image import Image, Section
from forkship.binaries.region import PIECE
from forkship.binaries.spans import Span, Use, code_spans

# Given some code, its address, and spans whose offsets count from its start.
Scanner = Callable[[bytes, int, list[Span]], Iterable[tuple[Span, Use]]]


def scan_image(image: Image) -> InstructionScan:
    binary = image.binary
    code = [section for section in image.sections if section.is_code and section.content.size]
    scanner = _scanner(binary.arch) if code else None
    scan = InstructionScan(path=binary.path, member=binary.member, arch=binary.arch, scanned=not code)
    if scanner is None:
        return scan
    labels = defaultdict(list)
    for label in image.labels():
        labels[label.section].append(label)
    found: dict[str, dict[str | None, FeatureUse]] = defaultdict(dict)
    for section in code:
        for data, address, spans in _batches(section, code_spans(section, labels[section.number])):
            for span, (feature, count, at, example) in scanner(data, address, spans):
                first = FeatureUse(function=span.function, count=0, address=at, example=example)
                use = found[feature].get(span.function, first)
                found[feature][span.function] = replace(use, count=use.count + count)
    return replace(scan, scanned=True, features={name: tuple(found[name].values()) for name in sorted(found)})


def _scanner(arch: str | None) -> Scanner | None:
    if arch in ("x86_64", "x86_64h"):
        from forkship.binaries.x86 import scan_x86

        return scan_x86
    if arch in ("arm64", "arm64e", "arm64_32"):
        from forkship.binaries.arm64 import scan_arm64

        return scan_arm64
    return None


def _batches(section: Section, spans: Iterable[Span]) -> Iterator[tuple[bytes, int, list[Span]]]:
    batches: list[list[Span]] = []
    for span in spans:
        if not batches or span.end - batches[-1][0].start > PIECE:
            batches.append([])
        batches[-1].append(span)
    for batch in batches:
        first = batch[0].start
        data = section.content.read(first, batch[-1].end - first, "code")
        shifted = [Span(start - first, end - first, name, is_entry) for start, end, name, is_entry in batch]
        yield data, (section.address + first) % (1 << 63), shifted
