"""A checkout takes its bundle from the cache when, and only when, a build would give the same bytes."""

import shutil
from pathlib import Path

import pytest

from forkship.files import sha256_file
from tests.commands import write

HIT = "[linux-cpu pack] taken from the cache"


@pytest.fixture
def first(pinned):
    project = pinned("first")
    assert HIT not in project.scons()
    return project


def test_another_checkout_builds_nothing_and_still_passes_the_gate(first, pinned):
    second = pinned("deeper/second")
    output = second.scons()
    assert HIT in output
    assert "[linux-cpu verify] done" in output
    assert not (second.root / "build/linux-cpu/cmake").exists()
    assert not second.tree.exists()
    assert second.times("artifacts").keys() == first.times("artifacts").keys()
    assert all(second.read(name) == first.read(name) for name in first.times("artifacts") if ".json" in name)
    assert second.bundle.read_bytes() == first.bundle.read_bytes()
    assert "up to date" in second.scons()

    output = second.scons("ccache=off")
    assert "from the cache" not in output
    assert "0 of 3 hits" in output
    assert second.bundle.read_bytes() == first.bundle.read_bytes()


@pytest.mark.parametrize("damage", [lambda data: data[:-2], lambda data: data.replace(b"a", b"b"), None])
@pytest.mark.parametrize("pattern", ["*.tar.gz", "*.json"])
def test_a_damaged_entry_is_built_again_and_replaced(first, pinned, downloads_cache, pattern, damage):
    for file in downloads_cache.glob(f"stages/*/{pattern}"):
        file.write_bytes(damage(file.read_bytes())) if damage else file.unlink()
    second = pinned("second")
    assert HIT not in second.scons()
    assert second.bundle.read_bytes() == first.bundle.read_bytes()
    assert HIT in pinned("third").scons()


def test_every_kind_of_input_is_in_the_key(first):
    first.write("more.cmake", "")
    changes = [
        ("kernels/boost.c", "int more;\n"),
        ("upstream/cli.c", "int more;\n"),
        ("forkship.yaml", "targets: {linux-cpu: {cmake: {includes: [more.cmake], cold: [cli.c]}}}\n"),
        ("more.cmake", "add_compile_options(-O1)\n"),
    ]
    for name, text in changes:
        first.append(name, text)
        assert "[linux-cpu compile] done" in first.scons(), name
    first.replace("patches/0001-boost.patch", "Pending", "Denied")
    assert HIT not in first.scons()
    assert HIT not in first.scons("version=3")


@pytest.mark.parametrize(
    "reader",
    [
        'add_compile_options(-include "${CMAKE_CURRENT_LIST_DIR}/own.h")',
        'configure_file("${CMAKE_CURRENT_LIST_DIR}/own.h" own.h)\nadd_compile_options(-include own.h)',
        'file(READ "${CMAKE_CURRENT_LIST_DIR}/own.h" text)\n'
        'file(WRITE "${CMAKE_BINARY_DIR}/own.h" "${text}")\nadd_compile_options(-include own.h)',
    ],
)
def test_what_a_build_reads_from_outside_the_tree_counts_too(pinned, reader):
    answers = []
    for number in (1, 2):
        project = pinned(f"project{number}")
        project.replace("upstream/cli.c", "tiny_answer()", "tiny_answer() * OWN")
        project.replace("forkship.yaml", "cmake:\n", "cmake:\n  includes: [own.cmake]\n")
        project.write("own.cmake", reader)
        write(project.root / "own.h", f"#define OWN {number}\n")
        project.scons()
        answers.append(int(project.answer().split()[1]))
    write(project.root / "own.h", "#define OWN 3\n")
    project.scons()
    assert [*answers, int(project.answer().split()[1])] == [42, 84, 126]


def test_a_pinned_source_is_not_even_fetched_until_something_changes(pinned, tmp_path, downloads_cache):
    first, second = pinned("first"), pinned("second")
    archive = Path(shutil.make_archive(str(tmp_path / "source"), "tar", first.root, "upstream"))
    for project in (first, second):
        project.use_source(archive=archive, sha256=sha256_file(archive))
    first.scons()
    shutil.rmtree(downloads_cache / "sources")
    assert "[source]" not in second.scons()
    assert second.bundle.read_bytes() == first.bundle.read_bytes()
    second.replace("kernels/boost.c", "return ", "return 100 + ")
    second.scons()
    assert second.answer() == "answer 142"
