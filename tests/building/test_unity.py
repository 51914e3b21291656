"""`scons unity`, on files that would change each other's meaning if they were simply merged."""

import json
import re
import uuid

import pytest
from hypothesis import given
from hypothesis import strategies as st

from forkship.compile.graph import Edge, Graph, escaped, unescaped
from tests.commands import run, write

MAIN = """#include <cstdio>
int one(), two(), three();
int main() { int first = one(), second = two(); std::printf("%d %d %d\\n", first, second, three()); }
"""
SOUND = (
    "#include <string>\nint one() { return std::to_string(10).size(); }",
    "int one();\nstruct Guard { ~Guard() {} };\nint two() { Guard guard; return one() + 1; }",
)
# Each pair prints the same as SOUND when compiled apart. Most compile when merged, too.
CLASHES = {
    "macro": (
        "#define LIMIT 9\nint one() { return 2; }",
        "#ifndef LIMIT\n#define LIMIT 3\n#endif\nint two() { return LIMIT; }",
    ),
    "macro in a string": (
        '#define NAME "x9"\nint one() { return 2; }',
        '#ifndef NAME\n#define NAME "x3"\n#endif\nint two() { const char *s = NAME; return s[1] - 48; }',
    ),
    "macro that picks a variable": (
        "#define CHOSEN bad\nint one() { return 2; }",
        "#ifndef CHOSEN\n#define CHOSEN good\n#endif\nint two() { int bad = 9, good = 3; return CHOSEN; }",
    ),
    "overload": (
        "static int pick(int) { return 2; }\nint one() { return pick(0); }",
        "static int pick(double) { return 3; }\nint two() { return pick(0); }",
    ),
    "overload in a handler": (
        "static int pick(int) { return 2; }\nint one() { return pick(0); }",
        "static int pick(double) { return 3; }\n"
        "int two() { try { throw 1; } catch (int) { return pick(0); } }",
    ),
    "packing": (
        "#pragma pack(1)\nint one() { return 2; }",
        "struct S { char a; short b; };\nint two() { S s; return (char *) &s.b - &s.a + 1; }",
    ),
    "a header's static variable": (
        '#include "count.h"\nint one() { return count += 2; }',
        '#include "count.h"\nint two() { return count += 3; }',
    ),
    "the same name": (
        "static int own() { return 2; }\nint one() { return own(); }",
        "static int own() { return 3; }\nint two() { return own(); }",
    ),
}


def with_sources(project, first, second, library="SHARED"):
    project.write("upstream/count.h", "static int count;\n")
    project.write("upstream/main.cpp", MAIN)
    third = "#include <cstring>\nint three() { return std::strlen(__FILE__); }"
    for name, text in (("one", first), ("two", second), ("three", third)):
        project.write(f"upstream/{name}.cpp", f"{text}\n")
    project.append(
        "upstream/CMakeLists.txt",
        f"enable_language(CXX)\nadd_library(parts {library} one.cpp two.cpp three.cpp)\n"
        "add_executable(main main.cpp)\ntarget_link_libraries(main parts)\ninstall(TARGETS main)\n"
        + "install(TARGETS parts)\n"
        * (library == "SHARED"),
    )
    project.replace("forkship.yaml", "[tiny-cli]", "[tiny-cli, main]")
    return project


def groups(project):
    lock = json.loads(project.read("unity/linux-cpu.json"))
    return [[re.search(r"(\w+)\.cpp", name)[1] for name in group["objects"]] for group in lock["groups"]]


def compiled(project):
    events = json.loads(project.read("build/timeline.json"))["traceEvents"]
    names = (re.search(r"parts\.dir/([a-z]+)", event["name"]) for event in events)
    return sorted(name[1] for name in names if name)


def printed(project):
    return run(project.unpack() / "bin/main")


@pytest.mark.parametrize("clash", CLASHES)
def test_a_file_that_would_change_is_left_out(pinned, clash):
    project = with_sources(pinned("project"), *CLASHES[clash])
    project.scons("unity")
    assert groups(project) == [["one", "three"]]


def test_a_group_serves_every_checkout_and_version_and_gives_the_same_answers(pinned):
    project, other = (with_sources(pinned(name), *SOUND) for name in ("project", "deep/er $ one"))
    assert "3 of 7 files are in 1 groups" in project.scons("unity")
    project.scons()
    assert compiled(project) == ["unity"]
    assert list(project.manifest()["unity"]) == ["linux-cpu"]
    assert printed(project) == "2 3 9\n"

    other.write("unity/linux-cpu.json", "\ufeff" + project.read("unity/linux-cpu.json").replace("\n", "\r\n"))
    other.scons("until=compile", "version=2.0", "debug_symbols=on")
    assert compiled(other) == ["unity"]
    other.scons("ccache=off")
    assert other.bundle.read_bytes() == project.bundle.read_bytes()


@pytest.mark.parametrize(
    ("file", "text"),
    [
        ("one.cpp", "#define three one\n"),
        ("count.h", "#define three one\n"),
        ("CMakeLists.txt", "target_compile_definitions(parts PRIVATE NEW)\n"),
    ],
)
def test_a_group_is_dropped_when_what_was_checked_changes(pinned, file, text):
    project = with_sources(pinned("project"), f'{SOUND[0]}\n#include "count.h"', SOUND[1])
    project.scons("unity")
    project.append(f"upstream/{file}", text)
    assert "1 of the 1 groups in unity/linux-cpu.json are out of date" in project.scons()
    assert compiled(project) == ["one", "three", "two"]
    assert printed(project) == "2 3 9\n"


def test_a_patched_file_stays_out_so_that_its_edits_are_cheap(pinned):
    project = with_sources(pinned("project"), *SOUND)
    project.add_patch("edit.yaml", "reason: r\nedits: [{file: two.cpp, replace: + 1, text: + 2}]\n")
    project.scons("unity")
    project.scons("until=compile")
    project.replace("patches/edit.yaml", "+ 2", "+ 3")
    project.scons()
    assert compiled(project) == ["two"]
    assert printed(project) == "2 5 9\n"


def test_an_object_that_the_linker_leaves_in_its_archive_stays_out(pinned):
    unused = '#include <cstdio>\nstatic int noise = std::puts("unwanted");'
    project = with_sources(
        pinned("project"), "int one() { return 2; }\nint two() { return 3; }", unused, "STATIC"
    )
    project.scons("unity")
    assert groups(project) == [["one", "three"]]
    project.scons()
    assert printed(project) == "2 3 9\n"


def test_a_file_that_holds_the_version_stays_out(pinned):
    project = with_sources(pinned("project"), SOUND[0], f'#include "version.h"\n{SOUND[1]}')
    header = 'file(WRITE "${CMAKE_BINARY_DIR}/version.h" "// ${RELEASE}")\n'
    project.append(
        "upstream/CMakeLists.txt",
        f"{header}target_include_directories(parts PRIVATE ${{CMAKE_BINARY_DIR}})\n",
    )
    project.replace("forkship.yaml", "cmake:\n", 'cmake:\n  variables: {RELEASE: "{version}"}\n')
    project.scons("unity")
    assert groups(project) == [["one", "three"]]


def test_a_plug_in_compiles_no_file_of_its_core_again(pinned):
    project = with_sources(pinned("project"), f"{SOUND[0]}\n// {uuid.uuid4()}", SOUND[1])
    project.write("upstream/extra.cpp", f"int one();\nint extra() {{ return one(); }}\n// {uuid.uuid4()}\n")
    project.append(
        "upstream/CMakeLists.txt",
        "target_include_directories(parts PRIVATE ${CMAKE_BINARY_DIR})\nadd_library(extra MODULE extra.cpp)\n"
        "target_link_libraries(extra parts)\ninstall(TARGETS extra)\n",
    )
    project.write("recipes/extra.yaml", "extends: linux-cpu\ncore: linux-cpu\ncmake: {plugins: [extra]}\n")
    project.scons("unity", "target=extra")
    project.scons("target=extra", "until=compile")
    assert compiled(project) == ["unity", "unity"]
    assert project.read("build/extra/cmake/ccache-results.log").split().count("cache_miss") == 1


def test_another_compiler_cannot_search_and_a_damaged_lock_is_named(project):
    assert "needs Clang" in project.scons("unity", status=2)
    project.write("unity/linux-cpu.json", '{"format":1,"groups":[\n<<<<<<< HEAD\n')
    output = project.scons(status=2)
    assert "unity/linux-cpu.json: is damaged" in output
    assert "scons unity target=linux-cpu" in output
    group = {"objects": ["a.o", "b.o"], "reads": [], "digest": ""}
    project.write("unity/linux-cpu.json", json.dumps({"format": 1, "groups": [group, group]}))
    assert "a.o is in 2 groups" in project.scons(status=2)
    project.write("unity/linux-cpu.json", '{"format":2}')
    assert "upgrade Forkship" in project.scons(status=2)


PATHS = st.lists(st.text("ab/. $:é#", min_size=1, max_size=6), min_size=1, max_size=3)


@given(PATHS, PATHS, PATHS, st.text("ab =$#", max_size=8).map(str.lstrip))
def test_a_ninja_file_is_read_as_it_was_written(tmp_path_factory, outputs, inputs, later, value):
    edge = Edge(
        [*map(escaped, outputs)], "R", [*map(escaped, inputs)], ["||", *map(escaped, later)], {"V": value}
    )
    file = write(tmp_path_factory.getbasetemp() / "read.ninja", f"# build x: y\ninclude r\n{edge.text()}")
    graph = Graph(file)
    [read] = graph.edges
    assert graph.header == ["include r"]
    assert [*map(unescaped, read.outputs + read.inputs + read.others)] == [*outputs, *inputs, "||", *later]
    assert (read.inputs, read.variables) == (edge.inputs, {"V": value})
