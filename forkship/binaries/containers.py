"""Files that hold other binaries: static archives and Apple's fat wrapper."""

from collections.abc import Iterator

from forkship.binaries.facts import UnreadableBinary
from forkship.binaries.region import Region, StringTable, align_up, decode, padded_name

ARCHIVE, THIN_ARCHIVE = b"!<arch>\n", b"!<thin>\n"
FAT_LAYOUTS = {b"\xca\xfe\xba\xbe": ">8xII4x", b"\xca\xfe\xba\xbf": ">8xQQ8x"}
OLDEST_JAVA_CLASS = 45  # the same magic number, with a version where the number of slices would be
MEMBER_HEADER_SIZE = 60


def is_fat(region: Region) -> bool:
    head = region.peek(0, 8)
    return head[:4] in FAT_LAYOUTS and int.from_bytes(head[4:], "big") < OLDEST_JAVA_CLASS


def fat_slices(region: Region) -> list[Region]:
    magic, count = region.unpack(">4sI", 0, "the fat header")
    if count == 0:
        raise UnreadableBinary("the fat header lists no slice")
    places = region.table(FAT_LAYOUTS[magic], 8, count, "the list of slices")
    return [region.part(offset, size, f"slice {index}") for index, (offset, size) in enumerate(places)]


def is_archive(region: Region) -> bool:
    return region.peek(0, 8) in (ARCHIVE, THIN_ARCHIVE)


def archive_members(region: Region) -> Iterator[tuple[str, Region]]:
    """Each member's name and content, in the GNU, BSD or Windows dialect."""
    if region.peek(0, 8) == THIN_ARCHIVE:
        raise UnreadableBinary(
            "it is a thin archive, which holds the paths of its members and not their code"
        )
    long_names = StringTable(region.part(0, 0, "the long member names"))
    for position, (field, content) in enumerate(_entries(region)):
        if field.startswith(b"#1/"):
            size = _decimal(field[3:], "name length")
            name, content = padded_name(content.read(0, size, "a member's name")), content.after(size)
        elif field.startswith(b"/") and field[1:].isdigit():
            name = long_names[int(field[1:])]
        else:
            name = decode(field if field.startswith(b"/") else field.removesuffix(b"/"))
        if name == "//":
            long_names = StringTable(content, other_terminator=b"/\n")
        elif name in ("/", "/SYM64/", "/<ECSYMBOLS>/") or name.startswith("__.SYMDEF"):
            if position == 0:
                _check_index(name, content, region)
        else:
            yield name, content


def _entries(region: Region) -> Iterator[tuple[bytes, Region]]:
    offset = len(ARCHIVE)
    while offset < region.size:
        name, size, end = region.unpack("16s32x10s2s", offset, "a member's header")
        if end != b"`\n":
            raise UnreadableBinary(f"there is no member's header at byte {offset}")
        content = region.part(offset + MEMBER_HEADER_SIZE, _decimal(size, "size"), "a member")
        yield name.rstrip(), content
        offset = align_up(offset + MEMBER_HEADER_SIZE + content.size, 2)


def _decimal(field: bytes, what: str) -> int:
    if not field.strip().isdigit():
        raise UnreadableBinary(f"a member's {what} is {decode(field)!r}, not a number")
    return int(field)


def _check_index(name: str, index: Region, archive: Region) -> None:
    """Only the symbol index shows that an archive was cut between two members."""
    what = "the symbol index"
    word, width = ("Q", 8) if "64" in name else ("I", 4)
    if name.startswith("/"):
        rows = index.table(f">{word}", width, index.unpack(f">{word}", 0, what)[0], what)
    else:
        rows = index.part(width, index.unpack(f"<{word}", 0, what)[0], what).rows(f"<{width}x{word}", what)
    for (offset,) in sorted(rows)[-1:]:
        archive.part(offset, MEMBER_HEADER_SIZE, "a member that the symbol index lists")
