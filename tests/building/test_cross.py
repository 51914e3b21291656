"""Arm Linux, Windows and macOS from x86-64 Linux, with the pinned toolchains."""

import json
from pathlib import Path

import pytest

from forkship.archives import unpack
from tests.binaries.makers import require_tool
from tests.building.cxx import add_cxx
from tests.commands import forkship, run

CATCH = """  catches:
    run: ["{bundle}/program(catch)"]
    expect: "^B0m 1.5 4\\n2.5$"
"""


@pytest.fixture
def cxx(pinned):
    def make(name="a pröject"):
        project = pinned(name)
        add_cxx(project)
        project.append("forkship.yaml", CATCH)
        return project

    return make


def bundle_of(project, target):
    [evidence] = (project.root / "artifacts/1.10").glob(f"tiny-1.10-{target}.*.evidence.json")
    return evidence.with_name(evidence.name.removesuffix(".evidence.json")), json.loads(evidence.read_text())


@pytest.mark.parametrize(
    ("target", "emulator"), [("linux-arm64-cpu", "qemu-aarch64-static"), ("windows-cpu", "wine")]
)
def test_exceptions_cross_our_libraries_and_the_run_is_recorded_as_emulated(cxx, target, emulator):
    require_tool(emulator)
    project = cxx()
    project.scons(f"target={target}")
    bundle, evidence = bundle_of(project, target)
    assert evidence["emulator"] == emulator
    assert [command["matched"] for command in evidence["commands"]] == ["answer 42", "B0m 1.5 4\n2.5"]
    assert "nothing ran: it needs a" in forkship("smoke", bundle, status=1)
    assert bundle_of(project, target)[1] == evidence


def test_windows_programs_destroy_thread_local_objects_with_mingws_own_routine(pinned):
    project = pinned("project")
    project.write(
        "upstream/local.cpp", "#include <string>\nauto &f() { thread_local std::string s; return s; }\n"
    )
    project.append(
        "upstream/CMakeLists.txt", "enable_language(CXX)\ntarget_sources(tiny PRIVATE local.cpp)\n"
    )
    project.scons("target=windows-cpu", "until=compile")
    library = project.root / "build/windows-cpu/cmake/tiny.dll"
    assert "T __mingw_cxa_thread_atexit" in run(require_tool("llvm-nm-19"), library)


def test_without_the_emulator_nothing_is_claimed_and_publishing_refuses(pinned, tmp_path):
    project = pinned("project")
    project.write(
        "recipes/linux-arm64-cpu.yaml", "extends: linux-arm64-cpu\nemulator: {run: [not-installed]}\n"
    )
    project.append("forkship.yaml", "evidence: ran\n")
    assert "or `not-installed` on PATH" in project.scons("target=linux-arm64-cpu")
    evidence = bundle_of(project, "linux-arm64-cpu")[1]
    assert (evidence["commands"], evidence["emulator"]) == ([], None)
    publish = ["publish", "1.10", "--targets=linux-arm64-cpu", f"--to={(tmp_path / 'store').as_uri()}"]
    assert "falls short of the evidence" in forkship(*publish, cwd=project.root, status=1)


def test_macos_libraries_share_the_systems_cxx_runtime(cxx):
    project = cxx()
    assert "nothing ran: it needs a macos-arm64 machine" in project.scons("target=macos-cpu")
    files = json.loads(forkship("inspect", bundle_of(project, "macos-cpu")[0], "--json"))["files"]
    assert {(file["platform"], file["min_os"]) for file in files} == {("macos", "13.3")}
    users = {Path(file["path"]).name for file in files if "/usr/lib/libc++.1.dylib" in file["needed"]}
    assert users >= {"catch", "libtiny.1.dylib"}
    assert not [name for file in files for name in file["exports"] if "cxa_throw" in name]


def test_a_call_that_the_macos_floor_lacks_does_not_compile(pinned):
    project = pinned("project")
    project.write("upstream/src/new.c", "#include <string.h>\nchar *f(char *s) { return strchrnul(s, 1); }\n")
    assert "only available on macOS 15.4" in project.scons("target=macos-cpu", status=1)


@pytest.mark.parametrize("target", ["linux-cpu", "windows-cpu", "macos-cpu"])
def test_debug_symbols_go_to_their_own_reproducible_archive(pinned, tmp_path, target):
    projects = [pinned("first"), pinned("the sécond")]
    for project in projects:
        project.replace("forkship.yaml", project.read("forkship.yaml").partition("smoke:")[2], " {}\n")
        project.scons(f"target={target}", "debug_symbols=on")
    sums = [project.read("artifacts/1.10/SHA256SUMS") for project in projects]
    assert sums[0] == sums[1]

    bundle = bundle_of(projects[0], target)[0]
    symbols = bundle.with_name(f"tiny-1.10-{target}.debug.tar.gz")
    unpack(bundle, tmp_path / "unpacked", "the bundle")
    root = tmp_path / f"unpacked/tiny-1.10-{target}"
    [(name, hashed)] = json.loads((root / "manifest.json").read_text())["companions"].items()
    assert f"{hashed}  {name}" in sums[0]
    program = next(root.glob("bin/tiny-cli*"))
    symbols_of_program = run(require_tool("llvm-nm-19"), program).splitlines()
    address = next(line.split()[0] for line in symbols_of_program if line.endswith((" main", " _main")))
    look_up = [require_tool("llvm-symbolizer-19"), f"--obj={program}", f"0x{address}"]
    assert "cli.c:5" not in run(*look_up)
    run("tar", "-xf", symbols, "-C", root.parent)
    assert "cli.c:5" in run(*look_up)

    projects[0].scons(f"target={target}")
    assert not symbols.exists()
    assert "debug" not in projects[0].read("artifacts/1.10/SHA256SUMS")
