"""What the readers report. Facts only: no policy is applied here."""

from msgspec import Struct


class UnreadableBinary(Exception):
    """The bytes start like a known format, but are truncated or inconsistent."""


class Import(Struct, frozen=True):
    """A symbol that the binary uses and does not define."""

    name: str
    weak: bool = False
    version: str | None = None  # ELF symbol version, such as GLIBC_2.25
    library: str | None = None  # where the format says which needed library provides it


class Binary(Struct, frozen=True, kw_only=True):
    """One binary, one slice of a fat file, or one member of a static archive."""

    path: str
    member: str | None = None  # name within a static archive; names may repeat
    format: str  # elf, pe, coff, mach-o, metallib, fatbin
    kind: str  # executable, library, plugin, object, debug, kernels
    arch: str | None = None  # x86_64, arm64, ...
    platform: str | None = None  # linux, android, windows, macos, ios, ios-simulator, ...
    min_os: str | None = None  # on Linux, the newest glibc version that it needs
    soname: str | None = None  # or install name
    interpreter: str | None = None
    needed: tuple[str, ...] = ()
    rpaths: tuple[str, ...] = ()  # one per entry; an empty entry is kept as ""
    exports: tuple[str, ...] = ()  # defined and visible, as C spells them (no Mach-O underscore)
    imports: tuple[Import, ...] = ()
    version_needs: dict[str, tuple[str, ...]] = {}  # needed library -> symbol versions
    version_definitions: tuple[str, ...] = ()
