import json

import pytest

from forkship.binaries import Kernel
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
