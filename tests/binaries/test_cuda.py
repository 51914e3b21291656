import re

import pytest

from forkship.binaries import Kernel, UnreadableBinary
from forkship.binaries.demangle import function_name
from tests.binaries import makers
from tests.binaries.makers import build, embedding, fatbin, fatbin_entry, read_one, run_tool

SOURCE = """
__device__ __noinline__ float helper(float x) { return x + 1; }
extern "C" __global__ void plain(float *x) { *x = helper(*x); }
static __global__ void local(float *x) { *x = 2; }
namespace { __global__ void unnamed(float *x) { *x = 3; } }
namespace ns { template <class T> __global__ void scale(T *x) { *x *= 2; } }
const char *launch(float *x) {
    local<<<1, 1>>>(x); unnamed<<<1, 1>>>(x); ns::scale<<<1, 1>>>(x);
    return "only_a_string";
}
"""
KERNELS = ("local", "ns::scale", "plain", "unnamed")
ARCHS = ("-gencode=arch=compute_80,code=[sm_86,compute_80]", "-gencode=arch=compute_120a,code=sm_120a")


def nvcc(folder, *flags):
    (folder / "f.cu").write_text(SOURCE)
    run_tool("nvcc", folder / "f.cu", "-o", folder / "f", *flags)
    return folder / "f"


@pytest.fixture(scope="module")
def compiled(tmp_path_factory):
    return nvcc(tmp_path_factory.mktemp("cuda"), "-c", "-compress-mode=size", *ARCHS)


def test_object_from_nvcc(compiled):
    binary = read_one(compiled)
    assert binary.gpu_archs == ("sm_86", "sm_120a", "compute_80")
    assert binary.kernels == tuple(Kernel(name, "cuda", compiled=True) for name in KERNELS)
    assert {(entry.compression, entry.kernels) for entry in binary.fatbins[0].entries} == {("zstd", KERNELS)}


def test_agrees_with_cuobjdump(compiled):
    entries = read_one(compiled).fatbins[0].entries
    cubins = re.findall(r"(sm_\w+)\.cubin", run_tool("cuobjdump", "--list-elf", compiled))
    assert [entry.arch for entry in entries if entry.kind == "cubin"] == cubins
    ptx = run_tool("cuobjdump", "--dump-ptx", compiled)
    assert [entry.ptx_version for entry in entries if entry.kind == "ptx"] == re.findall(
        r"\.version (\S+)", ptx
    )
    symbols = re.findall(r"ENTRY +(\S+)", run_tool("cuobjdump", "--dump-elf-symbols", compiled))
    assert set(map(function_name, symbols)) == set(KERNELS)


@pytest.mark.parametrize(
    ("flags", "compression"),
    [
        (["-compress-mode=speed", "-Xfatbin=-compress-all"], "lz4"),
        (["-compress-mode=none", "-rdc=true"], None),
    ],
)
def test_fatbin_file_from_nvcc(tmp_path, flags, compression):
    binary = read_one(
        nvcc(tmp_path, "-fatbin", "-gencode=arch=compute_100f,code=[sm_100f,compute_100f]", *flags)
    )
    assert (binary.format, binary.gpu_archs) == ("fatbin", ("sm_100f", "compute_100f"))
    assert {(entry.compression, entry.kernels) for entry in binary.fatbins[0].entries} == {
        (compression, KERNELS)
    }


@pytest.mark.parametrize(
    ("target", "section"),
    [(makers.LINUX, '.nv_fatbin,"a"'), (makers.LINUX, ".rodata"), (makers.WINDOWS, '.nv_fatb,"dr"')],
)
def test_containers_stay_apart(tmp_path, target, section):
    first = fatbin(fatbin_entry("sm_86", compression="lz4"), "sm_120a")
    second = fatbin(fatbin_entry("compute_80", ["shift"], ptx_version=(8, 7), compression="zstd"))
    binary = read_one(
        build(tmp_path / "f", embedding(tmp_path, section, first + bytes(8), second), target=target)
    )
    assert [[(e.arch, e.ptx_version, e.compression) for e in found.entries] for found in binary.fatbins] == [
        [("sm_86", None, "lz4"), ("sm_120a", None, None)],
        [("compute_80", "8.7", "zstd")],
    ]
    assert [kernel.name for kernel in binary.kernels] == ["scale", "shift"]


def test_magic_number_in_host_data_is_not_a_container(tmp_path):
    assert read_one(build(tmp_path / "f.so", "const unsigned magic[9] = {0xBA55ED50, 7};")).fatbins == ()


@pytest.mark.parametrize("compression", ["zstd", "lz4"])
@pytest.mark.parametrize("size", [1, 200 << 20, 1 << 60])
def test_false_unpacked_size(tmp_path, compression, size):
    entry = fatbin_entry("sm_86", compression=compression)
    (tmp_path / "f").write_bytes(fatbin(entry[:56] + size.to_bytes(8, "little") + entry[64:]))
    with pytest.raises(UnreadableBinary, match="sm_86"):
        read_one(tmp_path / "f")


@pytest.mark.parametrize(
    ("symbol", "name"),
    [
        ("_Z9scale_f32PKfPffi", "scale_f32"),
        ("_Z3add5block", "add"),
        ("_ZL9mul_mat_qIL9ggml_type2ELi8ELb0EEvPKc", "mul_mat_q"),
        ("_ZN1a1bL1fIfEEvPT_", "a::b::f"),
        ("_Z99short", "_Z99short"),
    ],
)
def test_function_name(symbol, name):
    assert function_name(symbol) == name
