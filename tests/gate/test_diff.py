import json

import pytest

from tests.binaries.makers import (
    LINUX,
    MACOS,
    ONE_FUNCTION,
    build,
    build_with_gcc,
    embedding,
    fatbin,
    fatbin_entry,
    metallib,
)
from tests.commands import forkship, write
from tests.gate.packing import tarred
from tests.gate.test_instructions import PDEP

TWO_FUNCTIONS = ONE_FUNCTION + "int g(void) { return 2; }"


def library(source, *flags, target=LINUX, **options):
    return lambda folder, version: build(
        folder / f"lib/libf.so.1.{version}", source, *flags, target=target, **options
    )


def calling(function):
    source = f"long {function}(); long f(void) {{ return {function}(0, 0, 0); }}"
    return lambda folder, _: build_with_gcc(folder / "lib/libf.so", source, "-shared", "-fno-builtin", "-lm")


def cuda(*entries):
    def make(folder, _):
        section = embedding(folder.parent, '.nv_fatbin,"a"', fatbin(*entries))
        build(folder / "lib/libf.so", section.replace(".globl", ".local") + ONE_FUNCTION)

    return make


def metal(**options):
    return lambda folder, _: write(folder / "lib/default.metallib", metallib(**options))


def both(first, second):
    return lambda folder, version: (first(folder, version), second(folder, version))


def releases(tmp_path, *makers):
    for version, make in enumerate(makers):
        (tmp_path / str(version)).mkdir()
        make(tmp_path / str(version), version)
        yield tarred(tmp_path / str(version), f"release-{version}.tar.gz", f"release-{version}")


@pytest.mark.parametrize(
    ("better", "worse", "what", "items"),
    [
        (library(TWO_FUNCTIONS), library(ONE_FUNCTION), "symbols lost", ["g"]),
        (metal(kernels=["a", "b"]), metal(kernels=["a"]), "metal kernels lost", ["b"]),
        (metal(language=(3, 0)), metal(language=(3, 1)), "Metal language floor raised", ["3.0 to 3.1"]),
        (cuda("sm_80", "sm_90"), cuda("sm_80"), "GPUs lost", ["90"]),
        (
            cuda(fatbin_entry("sm_80", ["a", "b"])),
            cuda(fatbin_entry("sm_80", ["a"])),
            "cuda kernels lost",
            ["b"],
        ),
        (calling("read"), calling("getrandom"), "glibc floor raised", ["2.2.5 to 2.25"]),
        (library(PDEP), library(PDEP, "-mbmi2"), "CPU features gained", ["bmi2"]),
        (library(ONE_FUNCTION), calling("read"), "dependencies gained", ["libc.so.6"]),
        (
            library(ONE_FUNCTION, target=MACOS, kind="object"),
            library(ONE_FUNCTION, target="arm64-apple-macos15", kind="object"),
            "OS floor raised",
            ["13.3 to 15.0"],
        ),
        (both(metal(), library(ONE_FUNCTION)), library(ONE_FUNCTION), "removed", []),
    ],
)
def test_a_loss_is_a_regression_and_its_reverse_is_not(tmp_path, better, worse, what, items):
    old, new = releases(tmp_path, better, worse)
    changes = json.loads(forkship("diff", old, new, "--json", status=1))["changes"]
    assert [(change["what"], change["items"]) for change in changes if change["regression"]] == [
        (what, items)
    ]
    assert "Regressions: 0. Other changes: " in forkship("diff", new, old)
    assert "Regressions: 0. Other changes: 0." in forkship("diff", old, old)


def test_a_new_file_can_bring_a_new_dependency(tmp_path):
    old, new = releases(tmp_path, metal(), both(metal(), calling("read")))
    assert "the added files: dependencies gained: libc.so.6" in forkship("diff", old, new, status=1)


def test_ptx_that_still_serves_a_gpu_is_no_loss(tmp_path):
    old, new = releases(tmp_path, cuda("sm_80", "sm_90"), cuda("compute_80"))
    assert "GPU code lost: sm_80, sm_90" in forkship("diff", old, new)


def test_copies_of_templates_are_not_an_interface(tmp_path):
    source = "template <int N> [[gnu::noinline]] int t(int x) { return x * N; } int f() { return t<%d>(9); }"
    old, new = releases(tmp_path, library(source % 2, language="c++"), library(source % 3, language="c++"))
    assert "Regressions: 0." in forkship("diff", old, new)


def test_markdown_keeps_names_as_text_and_shows_sizes(tmp_path):
    old, new = releases(tmp_path, metal(kernels=["a", "x`|<b>\n# y"]), metal(kernels=["a"]))
    lines = forkship("diff", old, new, "--markdown", status=1).splitlines()
    assert lines[0].startswith("**Regressions: 1.")
    assert (
        r"| **regression** | `lib/default.metallib (macos)` | metal kernels lost | `` x`\|<b>\n# y `` |"
        in lines
    )
    assert lines[-1].startswith("| `lib/default.metallib` | ")


def test_an_unreadable_release_is_not_compared(tmp_path):
    old, new = releases(
        tmp_path, metal(), lambda folder, _: write(folder / "default.metallib", metallib()[:95])
    )
    assert "default.metallib cannot be read" in forkship("diff", old, new, status=2)


@pytest.mark.parametrize(("name", "status"), [("libother.so", 1), ("libcpu-haswell.so", 0)])
def test_an_added_file_raises_the_cpu_floor_unless_it_is_a_variant(tmp_path, name, status):
    for release in ("old", "new"):
        build(tmp_path / release / "libcpu-x64.so")
    build(tmp_path / "new" / name, PDEP, "-mbmi2")
    assert ("bmi2" in forkship("diff", tmp_path / "old", tmp_path / "new", status=status)) == bool(status)


def test_two_files_are_compared_whatever_their_names_but_two_folders_are_not(tmp_path):
    old, new = build(tmp_path / "old/liba.so"), build(tmp_path / "new/libb.so")
    assert "Other changes: 0." in forkship("diff", old, new)
    assert "liba.so (linux x86_64): removed" in forkship("diff", old.parent, new.parent, status=1)
