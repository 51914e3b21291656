"""The bundle as its users meet it."""

import json
import re
import runpy
import shutil
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from forkship.bundle.artifacts import evidence_path
from kernels.reference.codecs import CODECS
from tests.binaries.makers import require_tool
from tests.commands import SCRIPTS, forkship, run, write

pytestmark = pytest.mark.bundle

CONSUMER = Path(__file__).with_name("consumer")
PROMPT = "recall the letter Z from the cache"
OWN_STREAMS = """
#include <iostream>
#include <regex>
static struct Last { ~Last() { std::cout << std::regex_replace("bye", std::regex("e"), "E"); } } last;
"""


def cli(bundle, model, *options):
    return [
        bundle / "bin/llama-cli",
        "-m",
        model,
        "-p",
        PROMPT,
        "--temp",
        "0",
        "--single-turn",
        "-t",
        "1",
        *options,
    ]


def test_a_c_program_links_through_find_package_and_generates_a_token(bundle, model, tmp_path):
    require_tool("cc")
    source = shutil.copytree(CONSUMER, tmp_path / "source")
    run(SCRIPTS / "cmake", "-G", "Ninja", "-S", source, "-B", tmp_path / "b", f"-DCMAKE_PREFIX_PATH={bundle}")
    run(SCRIPTS / "cmake", "--build", tmp_path / "b")
    output = run(tmp_path / "b/generate", model, PROMPT, cwd="/")
    assert f"loaded CPU backend from {bundle}/lib/" in output
    assert "K (tbq3_0)" in output
    assert "token: z" in output


def test_a_cxx_program_links_through_pkg_config_and_keeps_its_own_runtime(bundle, model, tmp_path):
    env = {"PKG_CONFIG_PATH": str(bundle / "lib/pkgconfig")}
    flags = run(require_tool("pkg-config"), "--cflags", "--libs", "llama", env=env).split()
    source = write(tmp_path / "main.cpp", OWN_STREAMS + (CONSUMER / "generate.c").read_text())
    run(require_tool("g++"), source, *flags, f"-Wl,-rpath,{bundle}/lib", "-o", tmp_path / "main")
    assert run(tmp_path / "main", model, PROMPT, cwd="/").endswith("token: z\nbyE")


def test_it_runs_on_glibc_2_28_itself(plan, bundle, model, tmp_path):
    toolchain = plan.toolchain_folder(plan.targets["linux-cpu"])
    glibc = toolchain / "x86_64-conda-linux-gnu/sysroot/lib64"
    shutil.copy(next(toolchain.glob("lib/gcc/*/*/libgcc_s.so.1")), tmp_path)
    loader = [glibc / "ld-linux-x86-64.so.2", "--inhibit-cache", "--library-path", f"{glibc}:{tmp_path}"]
    assert "version 2.28" in run(*loader, glibc / "libc.so.6")
    assert "zzzz" in run(*loader, *cli(bundle, model, "-n", "4", "-ctk", "tbq4_0", "-ctv", "tbq3_0"), cwd="/")


@pytest.mark.parametrize(
    ("cpu", "variant"), [("Opteron_G1", "x64"), ("IvyBridge", "x64"), ("Haswell", "haswell")]
)
def test_an_emulated_cpu_gets_the_best_variant_that_it_can_run(bundle, model, cpu, variant):
    bench = [
        bundle / "bin/llama-bench",
        "-m",
        model,
        "-p",
        "8",
        "-n",
        "2",
        "-r",
        "1",
        "-t",
        "1",
        "-ctk",
        "tbq3_0",
    ]
    output = run(require_tool("qemu-x86_64-static"), "-cpu", cpu, *bench, cwd="/")
    assert f"libggml-cpu-{variant}.so" in output
    assert "tg2" in output


@pytest.mark.parametrize("cache", CODECS)
@pytest.mark.parametrize("options", [["-fa", "off"], ["-np", "2", "-kvu"]])
def test_the_server_recalls_in_other_cache_layouts(bundle, model, cache, options):
    server = [bundle / "bin/llama-server", "-m", model, "-ctk", cache, *options]
    assert "answer: zzzz" in run(sys.executable, bundle / "share/smoke/ask_server.py", PROMPT, *server)


@pytest.mark.parametrize("cache", CODECS)
@pytest.mark.parametrize("layout", ["--kv-unified", "--no-kv-unified"])
def test_parallel_slots_do_not_see_each_other(bundle, model, cache, layout):
    ask = runpy.run_path(bundle / "share/smoke/ask_server.py")
    port, letters = ask["free_port"](), "ABCDEFGHIJKL"
    command = [bundle / "bin/llama-server", "-m", model, "-ctk", cache, "-ctv", cache, "-np", "4", layout]

    def recall(letter):
        while (answer := ask["complete"](port, PROMPT.replace("Z", letter))) is None:
            assert server.poll() is None
            time.sleep(0.05)
        return answer

    with (
        subprocess.Popen([*command, "--host", "127.0.0.1", "--port", str(port)]) as server,
        ThreadPoolExecutor(4) as pool,
    ):
        try:
            assert list(pool.map(recall, letters)) == [letter * 4 for letter in letters.lower()]
        finally:
            server.kill()


@pytest.mark.parametrize("cache", CODECS)
def test_generation_goes_on_past_a_context_shift(bundle, model, cache):
    options = ["-c", "256", "-n", "300", "--keep", "30", "--context-shift", "-ctk", cache, "-ctv", cache]
    assert "z" * 300 in run(*cli(bundle, model, *options))


@pytest.mark.parametrize("cache", CODECS)
def test_perplexity_shows_the_recall(bundle, model, tmp_path, cache):
    text = write(tmp_path / "text", "".join(f"{letter}{letter.lower() * 127}" for letter in "ABCD"))
    command = [bundle / "bin/llama-perplexity", "-m", model, "-f", text, "-c", "128", "-b", "128"]
    command += ["--override-kv", "tokenizer.ggml.add_bos_token=bool:false", "-ctk", cache, "-ctv", cache]
    # With no letter to recall it would be in the hundreds.
    assert float(re.findall(r"Final estimate: PPL = (\S+)", run(*command))[0]) < 1.5


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["-ctk", "qjl1_256"], "K cache type qjl1_256 with block size 128 does not divide n_embd_head_k=64"),
        (["-ctk", "tbq3_tcq", "-fa", "off"], "K cache type tbq3_tcq with block size 128 does not divide"),
        (["-ctv", "q4_polar"], "V cache type q4_polar with block size 128 does not divide n_embd_head_v=64"),
    ],
)
def test_a_type_that_does_not_fit_the_head_is_refused_with_the_reason(bundle, tmp_path, options, message):
    maker = runpy.run_path(bundle / "share/smoke/make_model.py")
    heads = {
        "llama.attention.head_count": 2,
        "llama.attention.head_count_kv": 2,
        "llama.rope.dimension_count": 64,
    }
    maker["METADATA"].update(heads)
    model = write(tmp_path / "narrow.gguf", maker["gguf"](maker["weights"]()))
    server = [bundle / "bin/llama-server", "-m", model, "--host", "127.0.0.1", "--port", "0"]
    assert message in run(*server, *options, status=1)


def test_the_evidence_shows_that_every_kernel_ran(plan, bundle):
    target = plan.targets["linux-cpu"]
    evidence = json.loads(evidence_path(plan.bundle(target)).read_text())
    assert {kernel["name"]: kernel["level"] for kernel in evidence["kernels"]} == {
        kernel.name: "ran" for kernel in target.rules.kernels
    }
    assert all("libggml-cpu-x64.so" in kernel["ran_on"] for kernel in evidence["kernels"])


def test_the_build_identity_is_the_releases(plan, bundle):
    assert f"{plan.name}-{plan.version}" in run(bundle / "bin/llama-server", "--version")
    assert (
        f'GGML_BUILD_COMMIT "{plan.name}-{plan.version}"'
        in (bundle / "lib/cmake/ggml/ggml-config.cmake").read_text()
    )


def test_the_gate_misses_a_removed_variant_by_name(bundle, tmp_path):
    copy = shutil.copytree(bundle, tmp_path / "copy", symlinks=True)
    assert "Regressions: 0." in forkship("diff", bundle, copy)
    (copy / "lib/libggml-cpu-haswell.so").unlink()
    assert "libggml-cpu-haswell.so: is missing, and should hold the cpu kernel tbq3_0" in forkship(
        "verify", copy, status=1
    )
    assert "libggml-cpu-haswell.so (linux x86_64): removed" in forkship("diff", bundle, copy, status=1)
