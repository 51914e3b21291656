"""Recipes' `requires` and `tool_requires`, through real Conan and CMake."""

import hashlib
import os
import shutil

import pytest

from tests.binaries import makers
from tests.building.server import serving

HEADER = b"#define DOWNLOADED 100\n"
NUMBERS = """
from conan import ConanFile
from conan.tools.files import copy, download

class Numbers(ConanFile):
    package_type = "header-library"
    exports_sources = "local.h"

    def source(self):
        download(self, "{url}/downloaded.h", "downloaded.h", sha256="{sha256}", retry=0)

    def package(self):
        copy(self, "*.h", self.source_folder, self.package_folder + "/include")
"""
# It names the other recipe, which the target does not.
WRAPPER = """
from conan import ConanFile

class Wrapper(ConanFile):
    package_type = "header-library"
    homepage = "https://example.invalid/numbers/about"
    requires = "numbers/1.0"

    def package_info(self):
        self.cpp_info.includedirs = []
"""
TOOL = """
from conan import ConanFile
from conan.tools.files import save

class Tool(ConanFile):
    package_type = "build-scripts"

    def package(self):
        save(self, self.package_folder + "/from-tool.cmake", "add_compile_definitions(FROM_TOOL=1000)")

    def package_info(self):
        self.cpp_info.builddirs = ["."]
"""
# As in the pinned profiles, searches stay inside a root that does not hold the packages.
USES_THEM = """
set(CMAKE_FIND_ROOT_PATH_MODE_PACKAGE ONLY)
set(CMAKE_FIND_ROOT_PATH_MODE_INCLUDE ONLY)
list(APPEND CMAKE_FIND_ROOT_PATH /nowhere)
find_package(wrapper CONFIG REQUIRED)
find_path(NUMBERS downloaded.h REQUIRED)
include(from-tool)
target_link_libraries(tiny-cli wrapper::wrapper)
"""


def require(project, **keys):
    lines = "".join(f"{key}: [{value}]\n" for key, value in keys.items())
    project.write("recipes/linux-cpu.yaml", f"extends: linux-cpu\n{lines}")


def write_numbers(project, server, pinned):
    recipe = NUMBERS.format(url=server.url, sha256=hashlib.sha256(pinned).hexdigest())
    project.write("toolchains/conan/numbers/conanfile.py", recipe)
    project.write("toolchains/conan/numbers/local.h", "#define LOCAL 10\n")


def test_packages_reach_the_build_and_follow_their_recipes(new_project, tmp_path):
    project = new_project("project", tmp_path / "a cache")
    require(project, requires="wrapper/1.0", tool_requires="tool/2.0")
    project.write("toolchains/conan/wrapper/conanfile.py", WRAPPER)
    project.write("toolchains/conan/tool/conanfile.py", TOOL)
    project.append("upstream/CMakeLists.txt", USES_THEM)
    project.replace("upstream/cli.c", '"tiny.h"', '"tiny.h"\n#include <downloaded.h>\n#include <local.h>')
    project.replace("upstream/cli.c", "tiny_answer()", "DOWNLOADED + LOCAL + FROM_TOOL")
    with serving({"/downloaded.h": HEADER}) as server:
        write_numbers(project, server, HEADER)
        project.scons()
        assert project.answer() == "answer 1110"
        assert "up to date" in project.scons()

        header = project.write("toolchains/conan/numbers/local.h", "#define LOCAL 20\n")
        os.utime(header, (1e9, 1e9))  # older than what was built, as from an archive
        assert "a Conan package changed" in project.scons()
        assert project.answer() == "answer 1120"

        shutil.rmtree(tmp_path / "a cache/conan")
        assert "conanmanifest.txt changed" in project.scons("until=toolchain")


def test_a_download_must_match_its_pin(project):
    require(project, requires="numbers/1.0")
    with serving({"/downloaded.h": b"#define DOWNLOADED 666\n"}) as server:
        write_numbers(project, server, HEADER)
        assert hashlib.sha256(HEADER).hexdigest() in project.scons("until=toolchain", status=1)


@pytest.mark.parametrize(
    ("requirement", "message"),
    [
        ("zlib/1.3", "never asks a Conan remote"),
        ("opencl-stubs/3.0", "did you mean 'opencl-stub'"),
        ("opencl-stub", "expected: name/version"),
    ],
)
def test_a_requirement_needs_a_local_recipe(project, requirement, message):
    require(project, requires=requirement)
    output = project.scons(status=2)
    assert "recipes/linux-cpu.yaml:2" in output
    assert message in output


def test_opencl_is_linked_and_not_bundled(pinned):
    project = pinned("project")
    project.toolchain = ["target=linux-opencl"]
    project.replace("forkship.yaml", "[tiny-cli]", "[tiny-cli, gpu]")
    project.write(
        "upstream/gpu.c",
        "#include <CL/cl.h>\n"
        'const char *source = "kernel void add(global float *x) { x[0]++; }";\n'
        "int finish(void) { return clFinish(0); }\n",
    )
    project.append(
        "upstream/CMakeLists.txt",
        "find_package(OpenCL REQUIRED)\nadd_library(gpu SHARED gpu.c)\n"
        "target_link_libraries(gpu PRIVATE OpenCL::OpenCL)\ninstall(TARGETS gpu)\n",
    )
    project.scons()
    folder = project.root / "unpacked"
    shutil.unpack_archive(project.bundle.with_name("tiny-1.10-linux-opencl.tar.gz"), folder, filter="tar")
    assert "libOpenCL.so.1" in makers.read_one(next(folder.rglob("libgpu.so"))).needed
    assert not list(folder.rglob("*OpenCL*"))
