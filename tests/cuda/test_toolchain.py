"""The tiny project with a CUDA plug-in. These download the toolkit into the user's cache."""

import shutil

import pytest

from forkship.compile.graph import Graph
from tests.binaries.makers import read_one

pytestmark = pytest.mark.long

# It defines no external function, which is when nvcc turns to random names.
PLUGIN = """
#include <cublas_v2.h>
#include <cuda.h>
namespace {
__device__ float factors[2] = {2, 3};
__global__ void scale(float *x) { *x *= factors[threadIdx.x]; }
}
template <int N> const char *launch(float *x, cublasHandle_t *handle) {
    scale<<<1, N>>>(x);
    return cuInit(0) || cublasCreate(handle) ? __FILE__ : "";
}
template const char *launch<2>(float *, cublasHandle_t *);
"""
CMAKE = """
option(TINY_CUDA "" OFF)
if (TINY_CUDA)
    enable_language(CXX CUDA)
    find_package(CUDAToolkit REQUIRED)
    add_library(tiny-cuda MODULE plugin.cu)
    target_link_libraries(tiny-cuda CUDA::cudart CUDA::cublas CUDA::cuda_driver)
    install(TARGETS tiny-cuda DESTINATION lib)
endif()
"""
SETTINGS = """
targets:
  linux-cuda:
    cmake: {plugins: [tiny-cuda], options: {TINY_CUDA: ON}, cold: [plugin.cu]}
"""


@pytest.fixture
def with_cuda(new_project, downloads_cache):
    def make(name, cache=None):
        project = new_project(name, cache or downloads_cache)
        project.toolchain = ["target=linux-cuda"]
        project.bundle = project.bundle.with_name("tiny-1.10-linux-cuda.tar.gz")
        project.write("upstream/plugin.cu", PLUGIN)
        project.append("upstream/CMakeLists.txt", CMAKE)
        project.append("forkship.yaml", SETTINGS)
        project.append("kernels/kernels.yaml", "  scale: {cuda: {entries: {plugin(tiny-cuda): [scale]}}}\n")
        project.write("toolchains/cuda-linux.yaml", "extends: cuda-linux\nruntime_archive: null\n")
        return project

    return make


def test_a_release_build_has_every_gpu_and_the_same_bytes_anywhere(with_cuda, tmp_path):
    first, second = with_cuda("first"), with_cuda("a sécond, too", tmp_path / "new cache")
    first.scons()
    second.scons("ccache=off")
    assert first.bundle.read_bytes() == second.bundle.read_bytes()
    shutil.rmtree(tmp_path / "new cache")  # two gigabytes
    machine_code = [f"sm_{gpu}" for gpu in (75, 80, 86, 89, 90, 100, 120)]
    assert set(read_one(first.unpack() / "lib/libtiny-cuda.so").gpu_archs) == {*machine_code, "compute_90"}
    assert first.manifest()["rules"]["narrowed_from"] == []
    graph = Graph(first.root / "build/linux-cuda/cmake/build.ninja")
    [limited] = (edge for edge in graph.edges if edge.variables.get("pool") == "forkship_cuda")
    assert limited.source.name == "plugin.cu"
    assert "-O1" in limited.variables["FLAGS"].split()


def test_the_hosts_own_toolkit_and_a_narrowed_build(with_cuda):
    project = with_cuda("project")
    project.scons("until=toolchain")
    toolchain_file = project.read("build/linux-cuda/conan/conan_toolchain.cmake")
    nvcc = toolchain_file.partition('CMAKE_CUDA_COMPILER "')[2].partition('"')[0]
    project.scons("toolchain=host", "cuda_archs=86", env={"CUDACXX": nvcc})
    assert read_one(project.unpack() / "lib/libtiny-cuda.so").gpu_archs == ("sm_86",)
    manifest = project.manifest()
    assert manifest["rules"]["policy"]["floors"]["gpus"] == [86]
    assert manifest["rules"]["narrowed_from"] == [75, 80, 86, 89, 90, 100, 120]
    assert (manifest["toolchain"]["name"], manifest["companions"]) == ("host", {})
    assert manifest["toolchain"]["versions"]["CUDA"].startswith("NVIDIA 13.0")
