import json
import shutil

from tests.binaries.makers import (
    IOS,
    MACOS,
    MACOS_X86,
    ONE_FUNCTION,
    WINDOWS,
    build,
    embedding,
    fat,
    fatbin,
    metallib,
)
from tests.commands import forkship, write
from tests.gate.packing import tarred, zipped
from tests.gate.test_gpu import METAL_SECTION, SOURCE

KEYS = {"path", "format", "arch", "platform", "min_os", "needed", "rpaths", "exports", "kernels", "gpu_archs"}


def test_every_binary_and_slice_in_nested_archives_is_listed(tmp_path):
    inner, outer = tmp_path / "inner", tmp_path / "outer"
    cuda = embedding(tmp_path, '.nv_fatbin,"a"', fatbin("sm_86", "sm_120a", "compute_80"))
    build(inner / "libcuda.so", cuda + ONE_FUNCTION, "-Wl,-rpath,$ORIGIN")
    build(outer / "f.dll", "__declspec(dllexport) " + ONE_FUNCTION, "-Wl,-noimplib", target=WINDOWS)
    fat(outer / "fat.dylib", *(build(tmp_path / triple, target=triple) for triple in (MACOS, MACOS_X86)))
    build(outer / "source.o", embedding(tmp_path, METAL_SECTION, SOURCE.encode()), target=IOS, kind="object")
    write(outer / "default.metallib", metallib(["kernel_mul"], platform="ios-simulator", min_os=(16, 4)))
    write(outer / "notes.txt", "kernel_mul")
    shutil.move(zipped(inner, "inner.whl"), outer)
    archive = tarred(outer)

    files = json.loads(forkship("inspect", archive, "--json"))["files"]
    assert all(set(entry) >= KEYS for entry in files)
    assert sorted(
        (entry["path"], entry["format"], entry["platform"], entry["arch"] or "") for entry in files
    ) == [
        ("default.metallib", "metallib", "ios-simulator", ""),
        ("f.dll", "pe", "windows", "x86_64"),
        ("fat.dylib", "mach-o", "macos", "arm64"),
        ("fat.dylib", "mach-o", "macos", "x86_64"),
        ("inner.whl!/libcuda.so", "elf", "linux", "x86_64"),
        ("source.o", "mach-o", "ios", "arm64"),
    ]
    by_path = {entry["path"]: entry for entry in files}
    library = by_path["inner.whl!/libcuda.so"]
    assert (set(library["gpu_archs"]), library["kernels"]) == ({"sm_86", "sm_120a", "compute_80"}, ["scale"])
    assert (library["rpaths"], by_path["f.dll"]["exports"]) == (["$ORIGIN"], ["f"])
    assert (by_path["source.o"]["source_kernels"], by_path["source.o"]["compiled_kernels"]) == (
        ["kernel_add"],
        [],
    )

    text = forkship("inspect", archive)
    assert "metal kernels, compiled (1): kernel_mul" in text
    assert "metal kernels, in source only (1): kernel_add" in text


def test_an_unreadable_file_is_reported_beside_the_readable_ones(tmp_path):
    write(tmp_path / "cut.so", build(tmp_path / "whole.so").read_bytes()[:100])
    output = forkship("inspect", tmp_path, status=1)
    assert "whole.so: elf library" in output
    assert "error: cut.so" in output
