"""What the readers report. Facts only: no policy is applied here."""

from collections.abc import Iterable

from msgspec import Struct

# ELF symbol versions that are named for a feature, and the release that added them.
NAMED_VERSIONS = {"GLIBC_ABI_DT_RELR": "GLIBC_2.36"}


class UnreadableBinary(Exception):
    """The bytes start like a known format, but are truncated or inconsistent."""


class Import(Struct, frozen=True):
    """A symbol that the binary uses and does not define."""

    name: str  # "#12" for a PE import by ordinal
    weak: bool = False
    version: str | None = None  # ELF symbol version, such as GLIBC_2.25
    library: str | None = None  # where the format says which needed library provides it


class Kernel(Struct, frozen=True, order=True):
    """A GPU entry point that is defined here, not merely named."""

    name: str
    language: str  # cuda, metal, opencl
    compiled: bool  # False: present in embedded source, which may not compile


class MetalFunction(Struct, frozen=True):
    name: str
    kind: str  # kernel, vertex, fragment, other
    language_version: str | None


class Metallib(Struct, frozen=True, kw_only=True):
    """A compiled Metal library. Old ones record neither platform nor OS."""

    section: str | None  # None for a file of its own
    platform: str | None
    min_os: str | None
    language_version: str | None  # the newest that any function uses
    functions: tuple[MetalFunction, ...]


class MetalSource(Struct, frozen=True, kw_only=True):
    """Embedded Metal text. A size of 0 stands for an empty `*metallib*` section."""

    section: str
    size: int
    sha256: str
    kernels: tuple[str, ...]
    local_includes: tuple[str, ...]  # active `#include "..."`, which cannot resolve at run time
    conditional_includes: tuple[str, ...]  # those under a condition that the host decides at run time
    placeholders: tuple[str, ...]  # markers that the embedding step should have replaced


class FatbinEntry(Struct, frozen=True, kw_only=True):
    kind: str  # cubin, ptx, or other (such as link-time IR), which no driver runs
    arch: str  # sm_86, sm_120a, sm_100f; compute_80 for PTX; lto_80 for other kinds
    ptx_version: str | None
    compression: str | None  # zstd, lz4
    kernels: tuple[str, ...]


class Fatbin(Struct, frozen=True, kw_only=True):
    """One container of CUDA code: as a rule, one translation unit for each GPU."""

    section: str | None  # None for a file of its own
    offset: int  # within the section
    entries: tuple[FatbinEntry, ...]


class Binary(Struct, frozen=True, kw_only=True):
    """One binary, one slice of a fat file, or one member of a static archive."""

    path: str
    member: str | None = None  # name within a static archive; names may repeat
    format: str  # elf, pe, coff, mach-o, metallib, fatbin
    kind: str  # executable, library, plugin, object, import (a stub for a DLL), debug, kernels
    arch: str | None = None  # x86_64, arm64, ...
    bits: int | None = None
    platform: str | None = None  # linux, android, windows, macos, ios, ios-simulator, ...; None: unstated
    min_os: str | None = None  # on Linux, the newest glibc version that it needs; on Android, the API level
    uuid: str | None = None  # Mach-O UUID, or ELF build ID
    soname: str | None = None  # or install name, or DLL name
    interpreter: str | None = None
    needed: tuple[str, ...] = ()
    weak_needed: tuple[str, ...] = ()  # those of `needed` that are weak (Mach-O) or delay-loaded (PE)
    reexported: tuple[str, ...] = ()  # those of `needed` whose exports count as this library's (Mach-O)
    rpaths: tuple[str, ...] = ()  # one per entry; an empty entry is kept as ""
    rpaths_inherited: bool = False  # its dependencies search them too: DT_RPATH and LC_RPATH, not DT_RUNPATH
    exports: tuple[str, ...] = ()  # defined and visible, as C spells them (no Mach-O underscore)
    imports: tuple[Import, ...] = ()
    # An object's hidden symbols are included, since they too resolve and collide in a static link.
    strong_definitions: tuple[str, ...] = ()  # objects only
    weak_definitions: tuple[str, ...] = ()  # weak, COMDAT or common
    version_needs: dict[str, tuple[str, ...]] = {}  # needed library -> symbol versions
    version_definitions: tuple[str, ...] = ()
    # Linked ELF: the largest page size to which every PT_LOAD is aligned, with offset and address congruent.
    page_alignment: int | None = None
    executable_stack: bool = False
    kernels: tuple[Kernel, ...] = ()  # from all of the GPU code below, and from OpenCL source
    gpu_archs: tuple[str, ...] = ()  # a union: judge coverage by each of `fatbins`
    metallibs: tuple[Metallib, ...] = ()
    metal_sources: tuple[MetalSource, ...] = ()
    fatbins: tuple[Fatbin, ...] = ()


class FeatureUse(Struct, frozen=True, kw_only=True):
    """The instructions of one CPU feature within one function."""

    function: str | None  # as the symbol table spells it; None where no symbol covers the code
    count: int
    address: int  # of the example
    example: str


class InstructionScan(Struct, frozen=True, kw_only=True):
    """The CPU features that one `Binary` uses beyond its base architecture."""

    path: str
    member: str | None
    arch: str | None
    scanned: bool  # False for an architecture that has no scanner, which is not the same as clean
    features: dict[str, tuple[FeatureUse, ...]] = {}


def sorted_names(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(sorted(set(names)))
