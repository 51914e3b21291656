"""The default project's own Metal backend, built for iOS against the stand-in Xcode."""

import json
import shutil

import pytest

from forkship.plan.resolve import resolve
from tests.apple.sdks import LIBCXX, full_symbols, make_xcode, open_sdk, use_stand_ins
from tests.binaries.makers import read_one
from tests.commands import REPOSITORY, SCRIPTS, forkship, run

pytestmark = pytest.mark.skipif(
    not (LIBCXX / "include/c++/v1").exists(), reason="needs libc++-19-dev and libc++abi-19-dev"
)

UNOPTIMISED = "-O0 -DNDEBUG -gline-tables-only"


@pytest.fixture
def llama_kv(tmp_path):
    """A copy of the default project, and the environment to build it in."""
    root = tmp_path / "project"
    for name in ("patches", "kernels"):
        shutil.copytree(REPOSITORY / name, root / name)
    for name in ("SConstruct", "forkship.yaml", "LICENSE"):
        shutil.copy(REPOSITORY / name, root)
    options = {f"CMAKE_{language}_FLAGS_RELEASE": UNOPTIMISED for language in ("C", "CXX")}
    use_stand_ins(root, f"cmake: {json.dumps({'options': options})}\n")
    usr = open_sdk(tmp_path / "toolchain.log")
    return root, make_xcode(tmp_path / "Xcode", full_symbols(usr / "lib"), usr / "include")


@pytest.mark.released
def test_the_backends_cmake_shaders_and_loader(llama_kv):
    """Builds only the library and the Objective-C, for devices."""
    root, env = llama_kv
    with (root / "recipes/ios-metal.yaml").open("a") as recipe:
        recipe.write("slices: {simulator-arm64: null, simulator-x86_64: null}\n")
    run(SCRIPTS / "scons", "target=ios-metal", "until=configure", cwd=root, env=env)
    cmake = root / "build/ios-metal/device-arm64/cmake"
    folder = "ggml/src/ggml-metal/CMakeFiles/ggml-metal.dir"
    objects = [f"{folder}/{name}.o" for name in ("llama-kv/library.s", "ggml-metal-device.m")]
    output = run(SCRIPTS / "ninja", "-j1", *objects, cwd=cmake, env=env | {"CCACHE_DISABLE": "1"})
    assert "library.h" not in output  # no warnings
    embedded, loader = (read_one(cmake / name) for name in objects)

    (library,) = embedded.metallibs
    assert (embedded.platform, embedded.min_os) == (library.platform, library.min_os) == ("ios", "16.4")
    functions = {function.name for function in library.functions}
    assert "kernel_cpy_f32_bf16" not in functions
    kernels = resolve(root).targets["ios-metal"].rules.kernels
    entries = (names for kernel in kernels if kernel.backend == "metal" for names in kernel.entries.values())
    assert {"kernel_cpy_f32_f16"} < {name for names in entries for name in names} <= functions
    assert {"kv_metallib_start", "dispatch_data_create"} <= {item.name for item in loader.imports}


@pytest.mark.long
def test_the_whole_recipe(llama_kv):
    root, env = llama_kv
    run(SCRIPTS / "scons", "target=ios-metal", "-j1", cwd=root, env=env, timeout=None)
    (bundle,) = root.glob("artifacts/*/*.xcframework.zip")
    assert "passed" in forkship("verify", bundle)
    files = json.loads(forkship("inspect", bundle, "--json"))["files"]
    slices = [file for file in files if file["path"].endswith("llama.framework/llama")]
    assert len(slices) == 3
    for file in slices:
        assert {"llama_decode", "mtmd_init_from_file", "ggml_backend_metal_reg"} <= set(file["exports"])
