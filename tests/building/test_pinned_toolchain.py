import shutil

from tests.binaries.makers import require_tool
from tests.building.cxx import CATCHER, add_cxx
from tests.commands import forkship, run, write


def test_a_second_run_does_and_rewrites_nothing(pinned):
    project = pinned("project")
    project.scons()
    before = project.times()
    output = project.scons()
    assert output.splitlines()[1:] == ["up to date: artifacts/1.10/tiny-1.10-linux-cpu.tar.gz"]
    assert project.rewritten(before) == set()
    manifest = project.manifest()
    assert manifest["toolchain"]["versions"]["C"].startswith("Clang 22")
    assert manifest["rules"]["policy"]["floors"]["glibc"] == "2.28"
    assert "yes, offline" in forkship("doctor", "--target", "linux-cpu", cwd=project.root)


def test_another_toolchain_folder_and_no_compiler_cache_give_the_same_bytes(pinned, tmp_path):
    first, second = pinned("first"), pinned("second")
    second.env["FORKSHIP_CACHE"] = str(tmp_path / "a new cäche")
    for project in (first, second):
        project.append("upstream/src/tiny.h", "__attribute__((used)) static const char *where = __FILE__;\n")
        project.replace("upstream/CMakeLists.txt", "PUBLIC src)", "PUBLIC src/../src)")
    first.scons()
    second.scons("ccache=off")
    assert first.bundle.read_bytes() == second.bundle.read_bytes()
    assert not (tmp_path / "a new cäche/ccache").exists()
    shutil.rmtree(second.env["FORKSHIP_CACHE"])  # a gigabyte


def test_a_floor_that_the_binaries_miss_is_refused(pinned):
    project = pinned("project")
    project.write("recipes/linux-cpu.yaml", "extends: linux-cpu\npolicy: {floors: {glibc: 2.17}}\n")
    project.write(
        "upstream/src/random.c", "#include <sys/random.h>\nlong r(void *p) { return getrandom(p, 1, 0); }"
    )
    assert "glibc 2.25, for getrandom" in project.scons(status=1)


def test_cxx_crosses_our_libraries_and_coexists_with_the_systems_runtime(pinned, tmp_path):
    project = pinned("a pröject")
    add_cxx(project)
    project.scons()
    root = project.unpack()
    assert run(root / "bin/catch").endswith("B0m 1.5 4\n2.5")
    assert (root / "licenses/runtime/RUNTIME.LIBRARY.EXCEPTION").is_file()

    outside = write(tmp_path / "outside.cpp", CATCHER.replace("EXTRA", ""))
    run(
        require_tool("g++"),
        outside,
        f"-L{root}/lib",
        "-ltiny",
        f"-Wl,-rpath,{root}/lib",
        "-o",
        tmp_path / "outside",
    )
    assert run(tmp_path / "outside").endswith("B0m 1.5 4\n")


def test_the_build_machines_libraries_are_out_of_reach(pinned):
    project = pinned("project")
    search = "find_library(found NAMES libstdc++.so.6 libz.so.1 libtinfo.so.6 REQUIRED)\n"
    project.append("upstream/CMakeLists.txt", search)
    assert "Could not find found" in project.scons("until=configure", status=1)
    project.scons("until=configure", "toolchain=host")


def test_a_package_that_is_not_the_pinned_one_is_refused(new_project, tmp_path):
    project = new_project("project", tmp_path / "cache")
    package = f"linux-64/xxhash-0.8.3-hec8ed23_1.conda: {'a' * 64}"
    project.write("toolchains/wrong.yaml", f"extends: host\npackages:\n  {package}\n")
    project.toolchain = ["toolchain=wrong"]
    for _ in range(2):
        output = project.scons("until=toolchain", status=1)
        assert "toolchain wrong: could not be installed" in output
        assert "a" * 64 in output
