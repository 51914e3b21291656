"""Builds of the kernels that the bundle does not make. Each takes about a minute."""

import re
from pathlib import Path

import numpy as np
import pytest

from kernels.reference import tables, train_tcq
from tests.binaries.makers import require_tool
from tests.commands import SCRIPTS, run
from tests.llama_kv.conftest import assert_all_ran

pytestmark = pytest.mark.slow

AVX2 = [f"-DGGML_{feature}=ON" for feature in ("AVX", "AVX2", "FMA", "F16C")]


@pytest.fixture(params=["avx2", pytest.param("avx512", marks=pytest.mark.long)])
def features(request):
    if request.param == "avx2":
        return AVX2
    if "avx512bw" not in Path("/proc/cpuinfo").read_text():
        pytest.skip("needs a CPU with AVX-512")
    return [*AVX2, "-DGGML_AVX512=ON"]


def build(tree, folder, options, targets=("llama-kv-smoke",), compilers=("clang-19", "clang++-19")):
    c, cxx = map(require_tool, compilers)
    options = [f"-DTREE={tree}", f"-DCMAKE_C_COMPILER={c}", f"-DCMAKE_CXX_COMPILER={cxx}", *options]
    source = Path(__file__).with_name("standalone")
    run(SCRIPTS / "cmake", "-G", "Ninja", "-S", source, "-B", folder, "-DCMAKE_BUILD_TYPE=Release", *options)
    run(SCRIPTS / "cmake", "--build", folder, "--parallel", "2", "--target", *targets)
    return folder / "bin/llama-kv-smoke"


def test_upstreams_tests_pass_with_our_cases(tree, tmp_path, features):
    build(tree, tmp_path, features, ["test-backend-ops", "test-quantize-fns"])
    assert "Testing tbq3_tcq" in run(tmp_path / "test-quantize-fns")
    output = run(tmp_path / "test-backend-ops", "-b", "CPU", "-p", "tbq|qjl|polar")
    assert re.search(r"\b117/117 tests passed", output), output


@pytest.mark.parametrize("sanitizer", ["address", "thread"])
def test_under_a_sanitizer(tree, tmp_path, features, sanitizer):
    flags = [f"-DCMAKE_{language}_FLAGS=-fsanitize={sanitizer}" for language in ("C", "CXX")]
    flags += [f"-DCMAKE_{language}_FLAGS_RELEASE=-O1" for language in ("C", "CXX")]
    assert_all_ran(run(build(tree, tmp_path, features + flags)))


def test_neon_under_qemu(tree, tmp_path):
    emulator = require_tool("qemu-aarch64-static")
    options = [
        "-DCMAKE_SYSTEM_NAME=Linux",
        "-DCMAKE_SYSTEM_PROCESSOR=aarch64",
        "-DCMAKE_EXE_LINKER_FLAGS=-static",
    ]
    program = build(tree, tmp_path, options, compilers=("aarch64-linux-gnu-gcc", "aarch64-linux-gnu-g++"))
    assert_all_ran(run(emulator, "-cpu", "cortex-a53", program))


def test_the_tcq_tables_are_the_trainers():
    multiplier, levels = train_tcq.train()
    assert [multiplier] == list(tables.read("tcq-multiplier"))
    np.testing.assert_allclose(levels, tables.read("tcq-levels"), atol=1e-4)
