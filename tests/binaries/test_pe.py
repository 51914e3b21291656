import pytest

from forkship.binaries import Import, read_binaries
from tests.binaries.makers import WINDOWS, build, read_one
from tests.binaries.test_elf import SYMBOLS

CALLER = """
__declspec(dllimport) int now(void), later(void);
void *__stdcall __delayLoadHelper2(void *a, void *b) { return 0; }
int main(void) { return now() + later(); }
"""


def dll(folder, name, *flags, target=WINDOWS):
    source = f"__declspec(dllexport) int {name}(void) {{ return 1; }} int unexported(void) {{ return 2; }}"
    return build(folder / f"{name}.dll", source, *flags, target=target)


@pytest.mark.parametrize(
    ("target", "arch"),
    [(WINDOWS, "x86_64"), ("aarch64-pc-windows-msvc", "arm64"), ("i686-pc-windows-msvc", "x86")],
)
def test_exports_imports_and_delay_imports(tmp_path, target, arch):
    library = read_one(dll(tmp_path, "now", target=target))
    assert (library.format, library.kind, library.arch, library.platform) == (
        "pe",
        "library",
        arch,
        "windows",
    )
    assert (library.soname, library.exports) == ("now.dll", ("now",))
    dll(tmp_path, "later", target=target)
    flags = (tmp_path / "now.lib", tmp_path / "later.lib", "-Wl,-delayload:later.dll,-subsystem:console")
    program = read_one(build(tmp_path / "main.exe", CALLER, *flags, target=target, kind="executable"))
    assert program.kind == "executable"
    assert (program.needed, program.weak_needed) == (("now.dll", "later.dll"), ("later.dll",))
    assert program.imports == (Import("now", library="now.dll"), Import("later", library="later.dll"))


def test_ordinals(tmp_path):
    library = dll(tmp_path, "now", "-Xlinker", "-export:unexported,@7,NONAME")
    source = "int unexported(void); int main(void) { return unexported(); }"
    program = build(tmp_path / "main.exe", source, tmp_path / "now.lib", target=WINDOWS, kind="executable")
    assert read_one(library).exports == ("#7", "now")
    assert read_one(program).imports == (Import("#7", library="now.dll"),)


def test_import_library(tmp_path):
    members = read_binaries(dll(tmp_path, "now").with_suffix(".lib"), "now.lib")
    assert [(stub.soname, stub.exports) for stub in members if stub.kind == "import"] == [
        ("now.dll", ("now",))
    ]


@pytest.mark.parametrize("target", [WINDOWS, "x86_64-w64-mingw32"])
def test_object_definitions(tmp_path, target):
    binary = read_one(build(tmp_path / "f.obj", SYMBOLS, "-fcommon", target=target, kind="object"))
    assert (binary.format, binary.strong_definitions) == ("coff", ("hidden", "mention", "shown"))
    assert {"common", "replaceable"} <= set(binary.weak_definitions)
    assert set(binary.imports) == {Import("needed"), Import("optional", weak=True)}


def test_object_with_more_sections_than_16_bits_count(tmp_path):
    source = "".join(f'.section .d{number},"dr"\n' for number in range(66000)) + ".globl last\nlast: .byte 1"
    file = build(tmp_path / "big.obj", source, target=WINDOWS, kind="object", language="assembler")
    assert read_one(file).strong_definitions == ("last",)
