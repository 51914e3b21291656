"""What runs at once, in what order, and with which optimisation."""

import json
import re

import pytest

from tests.binaries.makers import require_tool

SLEEPERS = """
foreach(number RANGE 5)
    add_custom_command(OUTPUT slept${number} COMMAND sleep 0.4 COMMAND touch slept${number})
    target_sources(tiny-cli PRIVATE slept${number})
endforeach()
"""


def spans(project, pattern):
    events = json.loads(project.read("build/timeline.json"))["traceEvents"]
    return sorted(
        (e["ts"], e["ts"] + e["dur"], e["name"]) for e in events if re.fullmatch(pattern, e["name"])
    )


def most_at_once(jobs):
    return max(sum(start <= moment + 100_000 < end for start, end, _ in jobs) for moment, _, _ in jobs)


@pytest.fixture
def two_targets(new_project):
    project = new_project("with a space")
    project.write("recipes/other.yaml", "extends: linux-cpu\n")
    project.append("upstream/CMakeLists.txt", SLEEPERS)
    return project


def test_targets_compile_side_by_side_within_one_limit(two_targets):
    two_targets.scons("target=linux-cpu,other", "until=configure")
    two_targets.scons("target=linux-cpu,other", "until=compile", "-j3")
    assert most_at_once(spans(two_targets, ".* compile")) == 2
    assert most_at_once(spans(two_targets, r"slept\d")) == 3


def test_targets_that_write_into_the_tree_take_turns(two_targets):
    rule = 'add_custom_command(OUTPUT "${CMAKE_SOURCE_DIR}/made" COMMAND touch "${CMAKE_SOURCE_DIR}/made")\n'
    two_targets.append("upstream/CMakeLists.txt", f"{rule}target_sources(tiny PRIVATE made)\n")
    two_targets.scons("target=linux-cpu,other", "until=compile", "-j12")
    assert most_at_once(spans(two_targets, r"slept\d")) == 6


def test_a_rule_can_run_make(two_targets):
    two_targets.write("upstream/Makefile", "made:\n\ttouch made\n")
    require_tool("make")
    rule = 'add_custom_command(OUTPUT made COMMAND make -f "${CMAKE_SOURCE_DIR}/Makefile")\n'
    two_targets.append("upstream/CMakeLists.txt", f"{rule}target_sources(tiny PRIVATE made)\n")
    two_targets.scons("target=linux-cpu,other", "until=compile")
    assert (two_targets.root / "build/other/cmake/made").exists()


def test_the_largest_file_compiles_first(project):
    project.append("upstream/cli.c", "// padding\n" * 1000)
    project.scons("until=compile", "-j1")
    assert spans(project, r".*\.o")[0][2].endswith("cli.c.o")


def test_cold_files_alone_are_compiled_for_size(project):
    project.append("upstream/cli.c", "#ifndef __OPTIMIZE_SIZE__\n#error fast\n#endif\n")
    project.append("upstream/src/tiny.c", "#ifdef __OPTIMIZE_SIZE__\n#error small\n#endif\n")
    assert "#error fast" in project.scons(status=1)
    project.replace("forkship.yaml", "cmake:\n", "cmake:\n  cold: [clo.*]\n")
    assert "forkship.yaml:6: no file matches 'clo.*'" in project.scons(status=1)
    project.replace("forkship.yaml", "clo.*", "cli.*")
    project.scons()
    assert project.manifest()["cmake"]["cold"] == ["cli.*"]
    project.append("forkship.yaml", "targets: {linux-cpu: {cmake: {cold: null}}}\n")
    assert "#error fast" in project.scons(status=1)
