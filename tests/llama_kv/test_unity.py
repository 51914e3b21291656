"""llama-kv's committed unity groups."""

import re

import pytest
import yaml

from forkship.compile.commands import cmake_folder
from forkship.plan.resolve import resolve
from forkship.toolchain.environment import build_environment, cmake_program, ninja_program
from tests.commands import REPOSITORY, SCRIPTS, forkship, run

# Those of upstream's tests that need no download, and reach the libraries that are merged.
UPSTREAMS_TESTS = [
    "alloc",
    "batch-alloc",
    "chat-auto-parser",
    "chat-peg-parser",
    "chat-template",
    "gguf",
    "grammar-integration",
    "grammar-parser",
    "jinja",
    "json-schema",
    "json-schema-to-grammar",
    "llama-grammar",
    "log",
    "mtmd-c-api",
    "mtmd-impl",
    "reasoning-budget",
    "sampling",
    "tiled-mulmat",
    "tokenizer-0",
    "unicode",
    "llama-archs",
]


@pytest.mark.bundle
def test_no_group_is_out_of_date(tmp_path):
    """If this fails, run `./run scons unity target=linux-cpu,linux-arm64-cpu,windows-cpu`."""
    forkship("init", tmp_path / "copy", "--template", "llama-kv")
    assert (tmp_path / "copy/unity/linux-cpu.json").read_bytes() == (
        REPOSITORY / "unity/linux-cpu.json"
    ).read_bytes()
    output = run(SCRIPTS / "scons", "target=linux-cpu", "until=compile", cwd=tmp_path / "copy", timeout=None)
    assert "linux-cpu compile] done" in output
    assert "out of date" not in output


@pytest.mark.long
def test_upstreams_tests_pass_on_the_merged_libraries(tmp_path):
    root = tmp_path / "copy"
    forkship("init", root, "--template", "llama-kv")
    project = yaml.safe_load((root / "forkship.yaml").read_text("utf-8"))
    project["targets"]["linux-cpu"] = {"cmake": {"options": {"LLAMA_BUILD_TESTS": "ON"}}}
    (root / "forkship.yaml").write_text(yaml.safe_dump(project, sort_keys=False), "utf-8")
    output = run(SCRIPTS / "scons", "target=linux-cpu", "until=compile", cwd=root, timeout=None)
    assert "out of date" not in output

    plan = resolve(root)
    folder, env = (
        function(plan, plan.targets["linux-cpu"]) for function in (cmake_folder, build_environment)
    )
    names = [f"test-{name}" for name in UPSTREAMS_TESTS]
    run(ninja_program(), "-C", folder, *names, env=env, timeout=None)
    chosen = f"^({'|'.join(names)}|test-tokenizer-0-.*)$"
    output = run(
        cmake_program().with_name("ctest"), "-j2", "--output-on-failure", "-R", chosen, cwd=folder, env=env
    )
    assert int(re.findall(r"100% tests passed.* out of (\d+)", output)[0]) >= len(names)
