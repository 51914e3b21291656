"""The gate on releases that other tools made."""

import json

import pytest

from tests.binaries.makers import IOS, IOS_SIMULATOR
from tests.binaries.released import llama_rn, mlx_metal
from tests.commands import forkship, write
from tests.gate.test_gpu import with_metal

pytestmark = pytest.mark.released

NEWER_IOS = {"platforms": {"ios-simulator": ["arm64"]}, "floors": {"os": "18.2"}}


def failed_checks(path, target):
    report = json.loads(
        forkship("verify", path, "--target", target, "--no-contract", "--json", cwd="/", status=1)
    )
    return {finding["check"] for finding in report["findings"]}


def test_llama_rn_for_android_has_small_pages_and_newer_instructions():
    libraries = llama_rn() / "android/src/main/jniLibs/arm64-v8a"
    assert failed_checks(libraries, "android-cpu") == {"page-size", "instructions"}


def test_llama_rn_for_ios_has_metal_too_new_for_its_floor():
    checks = failed_checks(llama_rn() / "ios/rnllama.xcframework", "ios-metal")
    assert checks == {"metallib", "dsym", "instructions", "platform"}  # the last for its tvOS slices


def test_mlx_passes_at_its_own_floor_and_not_below(tmp_path):
    assert failed_checks(mlx_metal(), "macos-metal") == {"os-floor", "metallib", "instructions"}
    allowance = {"features": ["bf16"], "functions": ["*native_bf16*"], "reason": "Only for this test."}
    recipe = {"extends": "macos-metal", "policy": {"floors": {"os": 14}, "allowances": {"bf16": allowance}}}
    write(tmp_path / "recipes/mlx.yaml", json.dumps(recipe))
    assert "passed" in forkship("verify", mlx_metal(), "--target", "mlx", "--no-contract", cwd=tmp_path)


def test_real_metallibs_swapped_between_device_and_simulator(gate):
    def make(folder, broken):
        names = ["ggml-llama.metallib", "ggml-llama-sim.metallib"][:: -1 if broken else 1]
        for name, target in zip(names, (IOS, IOS_SIMULATOR), strict=True):
            with_metal(folder / target, (llama_rn() / "cpp" / name).read_bytes(), target)

    kernels = {"add": {"metal": {"entries": {"*/metal.o": ["kernel_add", "kernel_flash_attn_ext_f16_h128"]}}}}
    gate(make, "ios-metal", "metallib", "another platform", policy=NEWER_IOS, kernels=kernels)
