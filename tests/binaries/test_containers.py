import pytest

from forkship.binaries import UnreadableBinary, read_binaries
from tests.binaries import makers
from tests.binaries.makers import ONE_FUNCTION, archive, build, read_one

DIALECTS = [("gnu", makers.LINUX), ("darwin", makers.IOS), ("coff", makers.WINDOWS)]
LONG_NAME = "a name longer than sixteen bytes.c.o"


def objects(folder, target, *names):
    return [
        build(folder / str(index) / name, f"int f{index}(void) {{ return 1; }}", target=target, kind="object")
        for index, name in enumerate(names)
    ]


@pytest.mark.parametrize(("dialect", "target"), DIALECTS)
def test_long_and_repeated_member_names(tmp_path, dialect, target):
    members = objects(tmp_path, target, "quants.c.o", LONG_NAME, "quants.c.o")
    found = read_binaries(archive(tmp_path / "lib.a", *members, dialect=dialect), "lib.a")
    assert [(binary.member, binary.exports) for binary in found] == [
        ("quants.c.o", ("f0",)),
        (LONG_NAME, ("f1",)),
        ("quants.c.o", ("f2",)),
    ]


@pytest.mark.parametrize(("dialect", "target"), DIALECTS)
def test_archive_cut_between_members(tmp_path, dialect, target):
    file = archive(tmp_path / "lib.a", *objects(tmp_path, target, "a.o", "b.o"), dialect=dialect)
    data = file.read_bytes()
    file.write_bytes(data[: data.rindex(b"`\n") - 58])
    with pytest.raises(UnreadableBinary, match="symbol index"):
        read_binaries(file, "lib.a")


@pytest.mark.parametrize("target", [target for _, target in DIALECTS])
def test_inline_functions_are_weak(tmp_path, target):
    source = 'extern "C" { inline int shared() { return 1; } void *own() { return (void *)shared; } }'
    binary = read_one(build(tmp_path / "f.o", source, target=target, kind="object", language="c++"))
    assert (binary.strong_definitions, binary.weak_definitions) == (("own",), ("shared",))


def test_fat_archive_gives_each_member_of_each_slice(tmp_path):
    slices = [
        archive(tmp_path / f"{target}.a", *objects(tmp_path / target, target, "a.o", "b.o"), dialect="darwin")
        for target in (makers.MACOS_X86, makers.MACOS)
    ]
    found = read_binaries(makers.fat(tmp_path / "fat.a", *slices), "fat.a")
    assert [f"{b.arch} {b.member}" for b in found] == ["x86_64 a.o", "x86_64 b.o", "arm64 a.o", "arm64 b.o"]


def test_thin_archive_is_reported(tmp_path):
    file = archive(tmp_path / "lib.a", *objects(tmp_path, makers.LINUX, "a.o"), dialect="thin")
    with pytest.raises(UnreadableBinary, match="thin archive"):
        read_binaries(file, "lib.a")


def test_unreadable_members_are_named(tmp_path):
    (tmp_path / "notes.txt").write_text("not an object")
    build(tmp_path / "lto.o", ONE_FUNCTION, "-flto", kind="object")
    for member, reason in [("notes.txt", "it is not in a known"), ("lto.o", "it holds LLVM bitcode")]:
        with pytest.raises(UnreadableBinary, match=f"member {member}: {reason}"):
            read_binaries(archive(tmp_path / f"{member}.a", tmp_path / member), "lib.a")


@pytest.mark.parametrize(
    "content",
    [
        b"",
        b"#!/bin/sh\n",
        b"MZ is the country code of Mozambique.\n" * 9,
        b"MTLB starts a metallib.\n",
        b"\xca\xfe\xba\xbe\0\0\0\x41" + bytes(99),
        b"GGUF\3\0\0\0" + bytes(99),
    ],
    ids=["empty", "script", "MZ text", "MTLB text", "Java class", "model"],
)
def test_other_files_are_not_binaries(tmp_path, content):
    (tmp_path / "file").write_bytes(content)
    assert read_binaries(tmp_path / "file", "file") == []
