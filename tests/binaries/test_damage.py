"""Damaged input gives facts or `UnreadableBinary`: no other exception, no hang and no huge allocation."""

import contextlib
import struct
import tracemalloc

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forkship.binaries import UnreadableBinary, read_binaries, scan_instructions
from forkship.binaries.gpu_source import read_metal_source
from tests.binaries import makers
from tests.binaries.makers import build, embedding, fatbin, fatbin_entry
from tests.binaries.test_metal import SECTION, SOURCE
from tests.binaries.test_pe import CALLER, dll

KINDS = [
    "elf",
    "bare-elf",
    "elf-object",
    "macho",
    "fat",
    "pe",
    "coff",
    "gnu-archive",
    "bsd-archive",
    "import-library",
    "metallib",
    "fatbin",
]
EDGE_VALUES = [0, 1, 8, 0x7F, 0xFF, 0xFFFF, 0x7FFFFFFF, 0xFFFFFFFF, 1 << 63, (1 << 64) - 1]
NUMBERS = st.builds(
    lambda value, size: value.to_bytes(8, "little")[:size],
    st.sampled_from(EDGE_VALUES),
    st.sampled_from([1, 2, 4, 8]),
)
EDITS = st.lists(
    st.tuples(st.integers(0, 1 << 20), NUMBERS | st.binary(min_size=1, max_size=4)), min_size=1, max_size=6
)
SEEDED = settings(derandomize=True, database=None, deadline=None, max_examples=60)


@pytest.fixture(scope="module")
def samples(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    cuda = fatbin(
        fatbin_entry("sm_86", compression="lz4"), fatbin_entry("compute_80", compression="zstd"), "sm_90a"
    )
    source = 'int puts(char *); int f(int x) { return puts("kernel void k() {}") + __builtin_popcount(x); }'
    elf = makers.build_with_gcc(folder / "elf", embedding(folder, ".rodata", cuda) + source, "-shared")
    makers.run_tool("llvm-objcopy-19", "--strip-sections", elf, folder / "bare-elf")
    metal = embedding(folder, SECTION, makers.metallib(), SOURCE) + makers.ONE_FUNCTION
    apple = [
        build(folder / name, metal, target=name, kind="object") for name in (makers.MACOS, makers.MACOS_X86)
    ]
    build(folder / "macho", metal, target=makers.MACOS)
    makers.fat(folder / "fat", *apple)
    makers.archive(folder / "bsd-archive", *apple, dialect="darwin")
    build(folder / "elf-object", source, target=makers.LINUX_ARM64, kind="object")
    makers.archive(folder / "gnu-archive", build(folder / "a-rather-long-name.o", source, kind="object"))
    stubs = [dll(folder, name).with_suffix(".lib") for name in ("now", "later")]
    build(folder / "pe.dll", CALLER, *stubs, "-Wl,-delayload:later.dll,-export:main", target=makers.WINDOWS)
    (folder / "pe.dll").rename(folder / "pe")
    stubs[0].rename(folder / "import-library")
    build(folder / "coff", source, target=makers.WINDOWS, kind="object")
    (folder / "metallib").write_bytes(makers.metallib(["a", "b"]))
    (folder / "fatbin").write_bytes(cuda)
    for kind in KINDS:  # also imports the scanners, before memory is traced
        assert scan_instructions(folder / kind, kind)
    return folder


@pytest.mark.parametrize("kind", KINDS)
@SEEDED
@given(edits=EDITS)
def test_mutated(samples, kind, edits):
    data = bytearray((samples / kind).read_bytes())
    in_use = [offset for offset, byte in enumerate(data) if byte]  # most of a small binary is padding
    for choice, replacement in edits:
        offset = in_use[choice % len(in_use)]
        data[offset : offset + len(replacement)] = replacement
    (samples / "damaged").write_bytes(data)
    tracemalloc.start()
    try:
        for read in (read_binaries, scan_instructions):
            with contextlib.suppress(UnreadableBinary):
                read(samples / "damaged", kind)
        assert tracemalloc.get_traced_memory()[1] < 16 << 20
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("kind", KINDS)
@settings(SEEDED, max_examples=30)
@given(fraction=st.floats(0, 1))
def test_truncated(samples, kind, fraction):
    data = (samples / kind).read_bytes()
    shortest, longest = 24, len(data) - 2  # enough to tell the format; more gone than an archive's padding
    (samples / "damaged").write_bytes(data[: shortest + int(fraction * (longest - shortest))])
    with pytest.raises(UnreadableBinary):
        read_binaries(samples / "damaged", kind)


def test_names_that_overlap_are_refused(tmp_path):
    data = bytearray(makers.cubin(["x" * 100_000, *["y"] * 20_000]))
    for symbol in range(len(data) - 24 * 20_000, len(data), 24):
        struct.pack_into("<I", data, symbol, 1)
    struct.pack_into("<H", data, 16, 1)  # an object, so that its symbols are read
    (tmp_path / "f.o").write_bytes(data)
    with pytest.raises(UnreadableBinary, match="overlap"):
        read_binaries(tmp_path / "f.o", "f.o")


@pytest.mark.parametrize(
    "unit",
    [b"/*", b'"\\', b"kernel ", b"kernel void ", b"__attribute__((", b"host_name(", b"#if A\n", b" ", b"__a"],
)
def test_repetitive_source_takes_linear_time(unit):
    assert read_metal_source(b"kernel " + unit * 50_000 + b"{", SECTION).kernels == ()
