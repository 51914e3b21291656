import hashlib
import struct

import pytest

from forkship.binaries import Kernel, MetalFunction
from forkship.binaries.gpu_source import read_metal_source
from forkship.binaries.region import PIECE
from tests.binaries.makers import IOS, build, embedding, metallib, read_one

SECTION = "__DATA,__ggml_metallib"
SOURCE = b"""
#include <metal_stdlib>
// kernel void in_comment(device float *x) {}
kernel void declared(device float *x);
kernel void plain(device float *x [[buffer(0)]], uint i [[thread_position_in_grid]]) { x[i] = 0; }
[[kernel, max_total_threads_per_threadgroup(64)]] void attributed(device float *x) {}
[[host_name("renamed")]] kernel void original(device float *x) {}
template <typename T> kernel void generic(device T *x) {}
typedef decltype(generic<float>) generic_t;
template [[host_name("generic_" "f32")]] kernel generic_t generic<float>;
#define INSTANCE(T) template [[host_name("generic_" #T)]] kernel generic_t generic<T>;
INSTANCE(half)
#if 0
kernel void disabled(device float *x) {}
#elif defined(HAS_BF16)
template [[host_name("generic_bf16")]] kernel generic_t generic<bfloat>;
#endif
"""


def embedded(folder, section, *contents, host="", kind="object"):
    return read_one(build(folder / "f", embedding(folder, section, *contents) + host, target=IOS, kind=kind))


@pytest.mark.parametrize("in_fat_wrapper", [False, True])
def test_metallib_alone(tmp_path, in_fat_wrapper):
    data = metallib(["add"], "ios-simulator", (18, 2), (3, 2), vertex_functions=["draw"])
    wrapper = struct.pack(">7I", 0xCAFEBABE, 1, 0x1000017, 0, 28, len(data), 0) if in_fat_wrapper else b""
    (tmp_path / "f.metallib").write_bytes(wrapper + data)
    binary = read_one(tmp_path / "f.metallib")
    assert (binary.format, binary.platform, binary.min_os) == ("metallib", "ios-simulator", "18.2")
    functions = (MetalFunction("add", "kernel", "3.2"), MetalFunction("draw", "vertex", "3.2"))
    assert binary.metallibs[0].functions == functions
    assert binary.kernels == (Kernel("add", "metal", compiled=True),)


def test_old_metallib_states_no_platform(tmp_path):
    (tmp_path / "f.metallib").write_bytes(metallib(platform=None, min_os=(0, 0)))
    (library,) = read_one(tmp_path / "f.metallib").metallibs
    assert (library.platform, library.min_os) == (None, None)


@pytest.mark.parametrize(("section", "padding"), [(SECTION, 0), ("__TEXT,__const", PIECE - 2)])
def test_embedded_metallib_keeps_its_own_platform(tmp_path, section, padding):
    host = 'const char *names[] = {"MTLB", "kernel_missing"};'
    binary = embedded(tmp_path, section, bytes(padding) + metallib(min_os=(26, 0)), host=host, kind="library")
    (library,) = binary.metallibs
    assert (binary.platform, library.platform, library.min_os) == ("ios", "macos", "26.0")
    assert (binary.kernels, binary.metal_sources) == ((Kernel("kernel_add", "metal", compiled=True),), ())


@pytest.mark.parametrize("section", [SECTION, "__TEXT,__const"])
def test_embedded_source_is_never_compiled(tmp_path, section):
    binary = embedded(tmp_path, section, SOURCE)
    names = ("attributed", "generic_bf16", "generic_f32", "generic_half", "plain", "renamed")
    assert binary.kernels == tuple(Kernel(name, "metal", compiled=False) for name in names)
    assert binary.metallibs == ()


@pytest.mark.parametrize("kind", ["object", "library"])
def test_adjacent_sources_are_hashed_apart(tmp_path, kind):
    texts = (SOURCE, b"kernel void second(device float *x) {}\n")
    sources = embedded(tmp_path, SECTION, *texts, kind=kind).metal_sources
    assert [source.sha256 for source in sources] == [hashlib.sha256(text).hexdigest() for text in texts]


def test_empty_section_is_reported(tmp_path):
    (source,) = embedded(tmp_path, SECTION, b"").metal_sources
    assert (source.section, source.size) == (SECTION, 0)


def test_includes_and_placeholders():
    text = b"""
    #ifndef GUARD_H
    #define GUARD_H
    #include "guarded.h"
    #endif
    /* #include "comment.h" */
    #if 0
    #include "disabled.h"
    #else
    #  include "active.h"
    #endif
    #if defined(EMBED)
    __embed_common.h__
    #else
    #include "unless_embedded.h"
    #endif
    """
    source = read_metal_source(text, SECTION)
    assert source.local_includes == ("active.h", "guarded.h")
    assert source.conditional_includes == ("unless_embedded.h",)
    assert source.placeholders == ("__embed_common.h__",)
