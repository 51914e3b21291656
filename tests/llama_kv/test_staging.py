"""What can be checked of the default project without compiling llama.cpp."""

import shutil

import pytest

from forkship.errors import InputError
from forkship.plan.resolve import resolve
from tests.binaries.makers import run_tool
from tests.commands import REPOSITORY, write

BODY = """(KV_CACHE const block_tbq3_tcq * tcq, KV_CACHE const block_q4_polar * polar, KV_CACHE float * out) {
    float x[KV_HEAD], sketch[KV_QJL_SKETCH];
    for (int i = 0; i < KV_HEAD; i++) x[i] = kv_tbq3_tcq_level(tcq, 1, i) + kv_q4_polar_level(polar, 1, i);
    kv_qjl_rotate(x, sketch);
    kv_tcq_unrotate(sketch, x);
    *out = x[0];
}"""


@pytest.mark.parametrize(
    ("file", "qualifier", "command"),
    [
        ("use.c", "", ["gcc", "-Wall", "-Werror", "-c"]),
        (
            "use.cl",
            "__kernel",
            ["clang-19", "-cl-std=CL1.2", "--target=spir64", "-Werror", "-c", "-emit-llvm"],
        ),
        ("use.cu", "__global__", ["nvcc", "-cubin"]),
    ],
)
def test_the_common_headers_compile_in_each_language(plan, tmp_path, file, qualifier, command):
    for staged in plan.staged:
        write(tmp_path / staged.path, staged.data)
    source = write(
        tmp_path / "ggml/src/llama-kv" / file, f'#include "kv-sketch.h"\n{qualifier} void use{BODY}\n'
    )
    run_tool(*command, source, "-o", tmp_path / "out")
    assert b"use" in (tmp_path / "out").read_bytes()


def test_removing_any_hook_or_kernel_file_fails_by_name(plan, tmp_path):
    for name in ("patches", "kernels"):
        shutil.copytree(REPOSITORY / name, tmp_path / name)
    for name in ("forkship.yaml", "LICENSE"):
        shutil.copy(REPOSITORY / name, tmp_path)
    series = (tmp_path / "patches/series").read_text()
    sources = {source for file in plan.staged for source in file.sources}
    for name in [*sorted(sources), *(f"patches/{patch.name}" for patch in plan.patches)]:
        file = tmp_path / name
        file.unlink()
        write(tmp_path / "patches/series", series.replace(f"{file.name}\n", ""))
        with pytest.raises(InputError, match=file.name):
            resolve(tmp_path)
        shutil.copy(REPOSITORY / name, file)
