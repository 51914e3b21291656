import pytest

from forkship.binaries import Import, read_binaries
from tests.binaries import makers
from tests.binaries.makers import MACOS, ONE_FUNCTION, build, read_one, run_tool
from tests.binaries.oracles import macho_names
from tests.binaries.test_elf import SYMBOLS


@pytest.mark.parametrize(
    ("target", "expected"),
    [
        (MACOS, ("arm64", "macos", "13.3")),
        (makers.IOS, ("arm64", "ios", "16.4")),
        (makers.IOS_SIMULATOR, ("arm64", "ios-simulator", "16.4")),
        ("arm64e-apple-ios17.0.1", ("arm64e", "ios", "17.0.1")),
        ("x86_64-apple-macos10.12", ("x86_64", "macos", "10.12")),
        ("x86_64-apple-ios11.0-simulator", ("x86_64", "ios-simulator", "11.0")),
        ("armv7-apple-ios9.0", ("arm", "ios", "9.0")),
        ("arm64-apple-none-macho", ("arm64", None, None)),
    ],
)
def test_object_platform(tmp_path, target, expected):
    binary = read_one(build(tmp_path / "f.o", target=target, kind="object"))
    assert (binary.arch, binary.platform, binary.min_os) == expected
    assert (binary.format, binary.kind, binary.exports) == ("mach-o", "object", ("f",))


def test_private_extern_is_defined_but_not_exported(tmp_path):
    binary = read_one(build(tmp_path / "f.o", SYMBOLS, "-fcommon", target=MACOS, kind="object"))
    assert binary.exports == ("common", "mention", "replaceable", "shown")
    assert binary.strong_definitions == ("hidden", "mention", "shown")
    assert binary.weak_definitions == ("common", "replaceable")


@pytest.mark.parametrize("fixups", ["-fixup_chains", "-no_fixup_chains"])
def test_library_loads_and_two_level_imports(tmp_path, fixups):
    def dylib(name):
        source = f"int {name}(void) {{ return 1; }}"
        return build(tmp_path / f"{name}.dylib", source, f"-Wl,-install_name,@rpath/{name}", target=MACOS)

    flags = [
        dylib("needed"),
        f"-Wl,-weak_library,{dylib('optional')}",
        f"-Wl,-reexport_library,{dylib('more')}",
    ]
    flags += [f"-Wl,{fixups},-install_name,@rpath/f,-rpath,@loader_path,-rpath,/ci,-U,dyld_stub_binder"]
    file = build(tmp_path / "f.dylib", SYMBOLS, *flags, target=MACOS)
    binary = read_one(file)
    assert (binary.kind, binary.soname, binary.rpaths) == ("library", "@rpath/f", ("@loader_path", "/ci"))
    assert set(binary.needed) == {"@rpath/needed", "@rpath/optional", "@rpath/more"}
    assert (binary.weak_needed, binary.reexported) == (("@rpath/optional",), ("@rpath/more",))
    assert Import("needed", library="@rpath/needed") in binary.imports
    assert Import("optional", weak=True, library="@rpath/optional") in binary.imports
    assert set(binary.exports) == macho_names(file, "--defined-only", "-g")
    assert "hidden" not in binary.exports


def test_executable_and_plugin(tmp_path):
    program = build(tmp_path / "main", "int main(void) { return 0; }", target=MACOS, kind="executable")
    plugin = build(tmp_path / "f.so", ONE_FUNCTION, "-bundle", target=MACOS, kind="executable")
    assert (read_one(program).kind, read_one(plugin).kind) == ("executable", "plugin")


def test_dsym_has_its_librarys_uuid(tmp_path):
    compiled = build(tmp_path / "f.o", ONE_FUNCTION, "-g", target=MACOS, kind="object")
    library = build(tmp_path / "f.dylib", "", compiled, target=MACOS)
    run_tool("dsymutil-19", "--flat", library, "-o", tmp_path / "f.dwarf")
    debug = read_one(tmp_path / "f.dwarf")
    assert (debug.kind, debug.uuid) == ("debug", read_one(library).uuid)
    assert debug.uuid in run_tool("llvm-dwarfdump-19", "--uuid", library)


def test_fat_file_gives_each_slice(tmp_path):
    slices = [build(tmp_path / target, target=target) for target in (makers.MACOS_X86, MACOS)]
    found = read_binaries(makers.fat(tmp_path / "fat", *slices), "lib/fat")
    assert [(binary.path, binary.arch) for binary in found] == [("lib/fat", "x86_64"), ("lib/fat", "arm64")]
