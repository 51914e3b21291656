import shutil
from pathlib import Path

import pytest

import forkship
from tests.commands import REPOSITORY, write


def compiled(project, before):
    return {Path(name).name for name in project.rewritten(before, "build") if name.endswith(".c.o")}


def test_a_kernel_edit_rewrites_and_compiles_only_that_file(project):
    project.scons()
    before = project.times()
    project.replace("kernels/boost.c", "value +", "100 + value +")
    assert "[stage] started: a kernel changed" in project.scons()
    assert project.rewritten(before, "build/tree") == {"build/tree/kernels/boost.c"}
    assert compiled(project, before) == {"boost.c.o"}
    assert project.answer() == "answer 142"
    # The gate reads the changed library again, and not the program.
    facts = project.rewritten(before, "build/linux-cpu/facts")
    library = project.manifest()["files"]["lib/libtiny.so.1"]["sha256"]
    assert {Path(name).stem for name in facts} == {library}


@pytest.mark.parametrize(
    ("name", "old", "new", "answer"),
    [
        ("kernels/steps.txt", "3,", "4,", "answer 43"),
        ("patches/0001-boost.patch", "boost(answer)", "boost(answer + 5)", "answer 47"),
        ("upstream/cli.c", "tiny_answer()", "2 * tiny_answer()", "answer 84"),
    ],
)
def test_a_changed_input_reaches_the_bundle(project, name, old, new, answer):
    project.scons()
    project.replace(name, old, new)
    project.scons()
    assert project.answer() == answer


def test_what_cmake_alone_would_miss_gives_the_bytes_of_a_clean_build(project):
    project.replace("forkship.yaml", '    expect: "^answer \\\\d+$"\n', "")
    project.scons()
    project.write("upstream/src/soversion.txt", "2\n")  # read by file(STRINGS)
    project.scons()
    assert "lib/libtiny.so.2" in project.manifest()["files"]
    project.write("upstream/src/globbed.c", "int globbed;")
    project.replace("forkship.yaml", "[tiny_answer]", "[globbed]")
    project.scons()
    project.replace("forkship.yaml", "    TINY_LOUD: OFF\n", "")  # would stay in CMake's cache
    project.scons()
    assert project.answer() == "ANSWER 42"
    incremental = project.bundle.read_bytes()
    project.scons("-c")
    project.scons()
    assert project.bundle.read_bytes() == incremental


def test_a_change_to_the_tools_own_code_is_noticed(project, tmp_path):
    package = shutil.copytree(Path(forkship.__file__).parent, tmp_path / "tool/forkship")
    for name in ("recipes", "toolchains"):
        (package.parent / name).symlink_to(REPOSITORY / name)
    project.env["PYTHONPATH"] = str(package.parent)
    project.scons()
    source = package / "bundle/deflate.py"
    write(source, source.read_text().replace("compressobj(6", "compressobj(1"))
    first = project.bundle.read_bytes()
    assert "Forkship's code changed" in project.scons()
    assert project.bundle.read_bytes() != first


@pytest.mark.parametrize("lost", ["artifacts", "build/tree", "build/state", "build/linux-cpu/cmake"])
def test_whatever_is_deleted_comes_back_the_same(project, lost):
    project.scons()
    first = project.bundle.read_bytes()
    shutil.rmtree(project.root / lost)
    project.scons()
    assert project.bundle.read_bytes() == first
    assert (project.tree / "cli.c").exists()


def test_a_system_header_is_an_input_of_the_host_toolchain(project, tmp_path):
    header = write(tmp_path / "system/extra.h", "#define EXTRA 1\n")
    project.replace("upstream/cli.c", "#include <stdio.h>", f'#include <stdio.h>\n#include "{header}"')
    project.replace("upstream/cli.c", "tiny_answer()", "tiny_answer() + EXTRA")
    project.scons()
    before = project.times()
    assert "up to date" in project.scons()
    assert project.rewritten(before) == set()
    write(header, "#define EXTRA 2\n")
    assert "extra.h changed" in project.scons()
    assert project.answer() == "answer 44"


def test_a_damaged_bundle_is_replaced(project):
    project.scons()
    project.bundle.write_bytes(b"damaged")
    project.scons()
    assert project.answer() == "answer 42"


def test_a_moved_checkout_builds(project):
    project.scons("until=compile")
    assert not project.bundle.exists()
    project.root = project.root.rename(project.root.with_name("moved"))
    assert "finished: artifacts" in project.scons()


@pytest.mark.parametrize("arguments", [[], ["-c"]])
def test_a_hand_edit_in_the_tree_is_saved_and_not_built(project, arguments):
    project.scons()
    project.replace("build/tree/src/tiny.c", "40", "4000")
    project.write("build/tree/src/new.c", "#error not part of the tree")
    assert "build/tree/src/tiny.c was changed by hand" in project.scons(*arguments)
    (saved,) = (project.root / "build/edits").iterdir()
    assert "4000" in (saved / "src/tiny.c").read_text()
    assert (saved / "src/new.c").exists()
    project.scons()
    assert project.answer() == "answer 42"


def test_a_tree_that_writes_into_its_source_folder_keeps_building(project):
    project.append("upstream/CMakeLists.txt", 'file(WRITE ${CMAKE_SOURCE_DIR}/src/made.h "#define ONE 1")\n')
    project.replace("upstream/cli.c", "#include <stdio.h>", '#include <stdio.h>\n#include "made.h"')
    project.scons()
    assert "[stage]" not in project.scons()
    project.replace("upstream/cli.c", "tiny_answer()", "tiny_answer() + ONE")
    assert "by hand" not in project.scons()
    assert project.answer() == "answer 43"


@pytest.mark.parametrize(
    ("reader", "data"),
    [
        ("file(READ number.h text)\nfile(WRITE ${CMAKE_BINARY_DIR}/made.c ${text})", "number.h"),
        ("execute_process(COMMAND sh ${CMAKE_SOURCE_DIR}/copy.sh ${CMAKE_SOURCE_DIR})", "number.txt"),
        (
            "add_custom_command(OUTPUT made.c COMMAND sh ${CMAKE_SOURCE_DIR}/copy.sh ${CMAKE_SOURCE_DIR})",
            "number.txt",
        ),
    ],
    ids=["relative", "configure-script", "build-script"],
)
def test_an_input_that_cmake_does_not_know_of_is_noticed(project, reader, data):
    project.write("upstream/copy.sh", 'cp "$1/number.txt" made.c\n')
    project.write("upstream/cmake/read.cmake", reader.replace("${text}", '"${text}"'))
    project.append(
        "upstream/CMakeLists.txt",
        "include(cmake/read.cmake)\ntarget_sources(tiny-cli PRIVATE ${CMAKE_BINARY_DIR}/made.c)\n",
    )
    project.replace("upstream/cli.c", "int main", "int number(void);\nint main")
    project.replace("upstream/cli.c", "tiny_answer()", "number()")
    for number in (1, 2):
        project.write(f"upstream/{data}", f"int number(void) {{ return {number}; }}\n")
        project.scons()
        assert project.answer() == f"answer {number}"


def test_a_source_that_changes_while_cmake_runs_is_not_shipped(project):
    project.write("upstream/meddle.sh", 'echo "// edited" >> "$1/cli.c"\n')
    meddle = "execute_process(COMMAND sh ${CMAKE_SOURCE_DIR}/meddle.sh ${CMAKE_SOURCE_DIR})\n"
    project.append("upstream/CMakeLists.txt", meddle)
    assert "sources changed during the build" in project.scons(status=1)
    assert "cli.c was changed by hand" in project.scons("-c")


def test_a_rule_may_regenerate_a_file_of_the_source(project):
    project.write("upstream/made.c", "int stale;\n")
    rule = "add_custom_command(OUTPUT HERE/made.c COMMAND cp HERE/fresh.c HERE/made.c)"
    rule = rule.replace("HERE", "${CMAKE_SOURCE_DIR}")
    project.write("upstream/fresh.c", "int fresh;\n")
    project.append("upstream/CMakeLists.txt", f"{rule}\ntarget_sources(tiny PRIVATE made.c)\n")
    project.replace("forkship.yaml", "[tiny_answer]", "[fresh]")
    project.scons()
    assert "up to date" in project.scons()
