"""The readers on files that Apple's and Google's own toolchains made."""

import time

import pytest

from forkship.binaries import read_binaries, scan_instructions
from tests.binaries import released
from tests.binaries.makers import read_one
from tests.binaries.oracles import count_instructions, macho_names, nm_names, readelf_values

pytestmark = pytest.mark.released
ANDROID = "android/src/main/jniLibs/arm64-v8a"


@pytest.mark.parametrize(("name", "platform"), [("ggml-llama", "ios"), ("ggml-llama-sim", "ios-simulator")])
def test_ggml_metallib(name, platform):
    binary = read_one(released.llama_rn() / f"cpp/{name}.metallib")
    assert (binary.platform, binary.min_os, binary.metallibs[0].language_version) == (platform, "18.2", "3.2")
    assert len(binary.kernels) == 354


def test_large_metallib_is_listed_quickly():
    file = released.mlx_metal() / "mlx/lib/mlx.metallib"
    start = time.process_time()
    binary = read_one(file)
    assert time.process_time() - start < 1
    assert (binary.platform, binary.min_os, len(binary.kernels)) == ("macos", "14.0", 17912)


def test_dylib_agrees_with_nm():
    file = released.mlx_metal() / "mlx/lib/libmlx.dylib"
    binary = read_one(file)
    assert set(binary.exports) == macho_names(file, "--defined-only", "-g")
    assert {symbol.name for symbol in binary.imports} == macho_names(file, "--undefined-only")


def test_fat_simulator_framework():
    file = (
        released.llama_rn() / "ios/rnllama.xcframework/ios-arm64_x86_64-simulator/rnllama.framework/rnllama"
    )
    slices = [(binary.arch, binary.platform, binary.kernels) for binary in read_binaries(file, "rnllama")]
    assert slices == [("x86_64", "ios-simulator", ()), ("arm64", "ios-simulator", ())]


def test_android_library_agrees_with_nm_and_readelf():
    file = released.llama_rn() / ANDROID / "librnllama.so"
    binary = read_one(file)
    assert (binary.platform, binary.min_os, binary.page_alignment) == ("android", "21", 4096)
    assert list(binary.needed) == readelf_values(file, "NEEDED")
    assert set(binary.exports) == nm_names(file, "-D", "--defined-only")


@pytest.mark.parametrize(("feature", "mnemonics"), [("dotprod", "[su]dot"), ("i8mm", "[su]mmla")])
def test_arm64_counts_agree_with_objdump(feature, mnemonics):
    file = released.llama_rn() / ANDROID / "librnllama_v8_2_dotprod_i8mm.so"
    (scan,) = scan_instructions(file, file.name)
    assert sum(use.count for use in scan.features[feature]) == count_instructions(file, mnemonics)
