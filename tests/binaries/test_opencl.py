import json

import pytest

from forkship.binaries import Kernel, UnreadableBinary
from forkship.binaries.gpu_source import opencl_kernels
from tests.binaries import makers

SOURCE = r"""
/* kernel void in_block_comment(global float *x) {} */
// kernel void in_line_comment(global float *x) {}
kernel void declared(global float *x);
void helper(global float *x) { printf("kernel void in_string(int x) {"); }
#ifdef ADRENO
REQD_SUBGROUP_SIZE_64
#endif
kernel void plain(
    global float *x // a note; with a semicolon
) { helper(x); }
__kernel __attribute__((reqd_work_group_size(64, 1, 1))) void attributed(global float *x) {}
kernel void __attribute__((vec_type_hint(float4))) hinted(global float *x) {}
"""


@pytest.mark.parametrize("target", [makers.LINUX, makers.ANDROID, makers.WINDOWS])
def test_only_definitions_count(tmp_path, target):
    strings = ", ".join(map(json.dumps, [SOURCE, "only_a_name", "kernel void unfinished("]))
    library = makers.build(tmp_path / "f.so", f"const char *texts[] = {{{strings}}};", target=target)
    expected = tuple(Kernel(name, "opencl", compiled=False) for name in ("attributed", "hinted", "plain"))
    assert makers.read_one(library).kernels == expected


def test_alternative_signatures():
    text = b"#ifdef A\nkernel void a(\n#else\nkernel void b(\n#endif\nglobal float *x) {}"
    assert opencl_kernels(text) == ("a", "b")


def test_kernels_made_by_macros():
    text = rb"""
    #define UNUSED(NAME) kernel void never_made(int x) {}
    #define UNARY(BODY, NAME, T) \
        kernel void op_ ## NAME##_##T(global T *x) { *x = BODY; }
    #define BOTH(BODY, NAME) UNARY(BODY, NAME, float) UNARY(BODY, NAME, half)
    BOTH(max(*x, 0), relu)
    #undef BOTH
    BOTH(0, undefined)
    """
    assert opencl_kernels(text) == ("op_relu_float", "op_relu_half")


def test_macros_that_multiply_are_refused():
    levels = "".join(f"#define M{n + 1}(x) " + f"M{n}(x x x x) " * 9 + "\n" for n in range(15))
    with pytest.raises(UnreadableBinary, match="expands beyond"):
        opencl_kernels(f"#define M0(x) kernel void x() {{}}\n{levels}M15(a)".encode())
