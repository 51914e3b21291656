import re
from pathlib import Path

import pytest
from msgspec.structs import replace

from forkship.binaries import Import, UnreadableBinary
from tests.binaries import makers
from tests.binaries.makers import ANDROID, ONE_FUNCTION, build, build_with_gcc, read_one, run_tool
from tests.binaries.oracles import nm_names, readelf_values

SYMBOLS = """
extern int needed(void), optional(void) __attribute__((weak));
__attribute__((visibility("hidden"))) int hidden(void) { return 1; }
__attribute__((weak)) int replaceable(void) { return 2; }
int common;
const char *mention(void) { return "only_a_string"; }
int shown(void) { return needed() + optional() + hidden(); }
"""
RANDOM = "#include <sys/random.h>\nint f(char *p) { return getrandom(p, 1, 0); }"


@pytest.mark.parametrize(
    ("target", "arch", "bits"),
    [
        (makers.LINUX, "x86_64", 64),
        (makers.LINUX_ARM64, "arm64", 64),
        ("i686-linux-gnu", "x86", 32),
        ("armv7-linux-gnueabihf", "arm", 32),
        ("powerpc64-linux-gnu", "ppc64", 64),
    ],
)
def test_library_symbols(tmp_path, target, arch, bits):
    binary = read_one(build(tmp_path / "libf.so", SYMBOLS, "-Wl,-soname,libf.so.1", target=target))
    assert (binary.format, binary.kind, binary.platform) == ("elf", "library", "linux")
    assert (binary.arch, binary.bits, binary.soname) == (arch, bits, "libf.so.1")
    assert binary.exports == ("common", "mention", "replaceable", "shown")
    assert {Import("needed"), Import("optional", weak=True)} <= set(binary.imports)


def test_object_tells_strong_definitions_from_weak(tmp_path):
    binary = read_one(build(tmp_path / "f.o", SYMBOLS, "-fcommon", kind="object"))
    assert (binary.kind, binary.platform) == ("object", None)
    assert binary.strong_definitions == ("hidden", "mention", "shown")
    assert binary.weak_definitions == ("common", "replaceable")
    assert "hidden" not in binary.exports


@pytest.mark.parametrize("library", ["libstdc++.so.6", "libc.so.6"])
def test_system_library_agrees_with_nm_and_readelf(library):
    file = Path(run_tool("gcc", f"-print-file-name={library}").strip())
    binary = read_one(file)
    assert binary.kind == "library"
    assert list(binary.needed) == readelf_values(file, "NEEDED")
    assert {*binary.exports, *binary.version_definitions} == nm_names(file, "-D", "--defined-only", "-g")
    assert {symbol.name for symbol in binary.imports} == nm_names(file, "-D", "--undefined-only")
    needs = re.findall(r"Name: (\S+) +Flags: \S+ +Version", run_tool("readelf", "-V", "--wide", file))
    assert [version for versions in binary.version_needs.values() for version in versions] == needs


def test_symbol_version_sets_the_glibc_floor(tmp_path):
    binary = read_one(build_with_gcc(tmp_path / "libf.so", RANDOM, "-shared"))
    assert binary.min_os == "2.25"
    assert Import("getrandom", version="GLIBC_2.25", library="libc.so.6") in binary.imports


@pytest.mark.parametrize("flag", ["-pie", "-no-pie", "-static-pie"])
def test_programs_are_not_libraries(tmp_path, flag):
    binary = read_one(build_with_gcc(tmp_path / "main", "int main(void) { return 0; }", flag))
    assert binary.kind == "executable"
    assert (binary.interpreter is None) == (flag == "-static-pie")


def test_copied_variable_is_an_import(tmp_path):
    source = "extern void *stdout; int main(void) { return !stdout; }"
    binary = read_one(build_with_gcc(tmp_path / "main", source, "-fno-pic", "-no-pie"))
    assert "stdout" in {symbol.name for symbol in binary.imports} - set(binary.exports)


@pytest.mark.parametrize(
    ("tags", "inherited"), [("--enable-new-dtags", False), ("--disable-new-dtags", True)]
)
def test_empty_run_path_entry_is_kept(tmp_path, tags, inherited):
    binary = read_one(build(tmp_path / "libf.so", ONE_FUNCTION, f"-Wl,{tags},-rpath,$ORIGIN:/ci/bin:"))
    assert (binary.rpaths, binary.rpaths_inherited) == (("$ORIGIN", "/ci/bin", ""), inherited)


@pytest.mark.parametrize("page", [4096, 16384])
def test_android_api_level_and_page_size(tmp_path, page):
    source = makers.android_note(28) + ONE_FUNCTION
    binary = read_one(build(tmp_path / "libf.so", source, f"-Wl,-z,max-page-size={page}", target=ANDROID))
    assert (binary.platform, binary.min_os, binary.page_alignment) == ("android", "28", page)


def test_raising_the_stated_alignment_alone_does_not_count(tmp_path):
    file = build(tmp_path / "libf.so", ONE_FUNCTION, "-Wl,-z,max-page-size=4096", target=ANDROID)
    data = bytearray(file.read_bytes())
    for header in range(64, 64 + 56 * data[56], 56):
        data[header + 48 : header + 56] = (16384).to_bytes(8, "little")
    file.write_bytes(data)
    assert read_one(file).page_alignment == 4096


@pytest.mark.parametrize(
    ("flag", "expected"), [("execstack", True), ("noexecstack", False), ("nognustack", True)]
)
def test_executable_stack(tmp_path, flag, expected):
    assert read_one(build(tmp_path / "libf.so", ONE_FUNCTION, f"-Wl,-z,{flag}")).executable_stack == expected


@pytest.mark.parametrize(
    "flags", [["-Wl,--hash-style=gnu"], ["-Wl,--hash-style=sysv"], ["-fvisibility=hidden"]]
)
def test_section_headers_are_not_needed(tmp_path, flags):
    whole = build_with_gcc(tmp_path / "libf.so", RANDOM, "-shared", *flags)
    run_tool("llvm-objcopy-19", "--strip-sections", whole, tmp_path / "bare.so")
    assert replace(read_one(tmp_path / "bare.so"), path="libf.so") == read_one(whole)


def test_debug_companion(tmp_path):
    library = build_with_gcc(tmp_path / "libf.so", RANDOM, "-shared", "-g", "-Wl,--build-id")
    run_tool("objcopy", "--only-keep-debug", library, tmp_path / "libf.debug")
    companion = read_one(tmp_path / "libf.debug")
    assert (companion.kind, companion.uuid) == ("debug", read_one(library).uuid)


def test_object_without_machine_code_is_refused(tmp_path):
    with pytest.raises(UnreadableBinary, match="-flto"):
        read_one(build_with_gcc(tmp_path / "f.o", ONE_FUNCTION, "-c", "-flto"))
