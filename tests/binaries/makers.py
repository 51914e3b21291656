"""Builds small binaries for tests: with real compilers where one exists, and by hand for GPU containers."""

import hashlib
import os
import shutil
import struct
import subprocess
import sysconfig
from pathlib import Path

import lz4.block
import pytest
import zstandard

from forkship.binaries import read_binaries

LINUX = "x86_64-linux-gnu"
LINUX_ARM64 = "aarch64-linux-gnu"
ANDROID = "aarch64-linux-android28"
WINDOWS = "x86_64-pc-windows-msvc"
MACOS = "arm64-apple-macos13.3"
MACOS_X86 = "x86_64-apple-macos13.3"
IOS = "arm64-apple-ios16.4"
IOS_SIMULATOR = "arm64-apple-ios16.4-simulator"

ONE_FUNCTION = "int f(void) { return 1; }"
METAL_SYSTEMS = {None: 0, "macos": 0x81, "ios": 0x82, "ios-simulator": 0x87}


def require_tool(name):
    """The tool's path, on PATH or in one of NVIDIA's wheels. Skips the test if it is in neither."""
    wheels = Path(sysconfig.get_path("purelib")).glob("nvidia/*/bin")
    path = shutil.which(name, path=os.pathsep.join([os.environ["PATH"], *map(str, wheels)]))
    return path or pytest.skip(f"needs {name}")


def run_tool(name, *arguments, stdin=None, cwd=None):
    command = [require_tool(name), *map(str, arguments)]
    result = subprocess.run(command, input=stdin, cwd=cwd, capture_output=True, text=True)
    assert result.returncode == 0, f"{' '.join(command)}\n{result.stderr}"
    return result.stdout


def read_one(file):
    (binary,) = read_binaries(file, file.name)
    return binary


def build(output, source=ONE_FUNCTION, *flags, target=LINUX, kind="library", language="c"):
    """Makes an object, library or executable with clang and lld, and no C library or SDK.

    `flags` may name objects and libraries to link. An executable starts at `main`. A Windows DLL exports
    what is marked `__declspec(dllexport)`, and gets an import library beside it.
    """
    output.parent.mkdir(parents=True, exist_ok=True)
    mode = ["-c"] if kind == "object" else ["-nostdlib", "-fuse-ld=lld", *_link_flags(target, kind)]
    if kind != "object":
        require_tool("ld.lld-19")
    position = [] if "windows" in target else ["-fPIC"]
    arguments = [f"--target={target}", "-O1", *position, *mode, "-x", language, "-", "-x", "none"]
    run_tool("clang-19", *arguments, *flags, "-o", output, stdin=source)
    return output


def _link_flags(target, kind):
    if "windows" in target:
        return ["-shared", "-Wl,-noentry"] if kind == "library" else ["-Wl,-entry:main"]
    if kind == "library":
        return ["-shared"]
    return [] if "apple" in target else ["-pie", "-Wl,-e,main"]


def build_with_gcc(output, source=ONE_FUNCTION, *flags):
    """Makes a file for this machine, against its C library."""
    output.parent.mkdir(parents=True, exist_ok=True)
    run_tool("gcc", "-O1", "-fPIC", "-x", "c", "-", "-x", "none", *flags, "-o", output, stdin=source)
    return output


def archive(output, *members, dialect="gnu"):
    """`dialect` is gnu, darwin, coff or thin. Members may share a name."""
    output.parent.mkdir(parents=True, exist_ok=True)
    style = "--thin" if dialect == "thin" else f"--format={dialect}"
    run_tool("llvm-ar-19", style, "qcs", output, *members)
    return output


def fat(output, *slices):
    run_tool("llvm-lipo-19", "-create", *slices, "-output", output)
    return output


def embedding(folder, section, *contents):
    """C source that places each of `contents` in a section, one after another, each under its own symbol.

    `section` is as the assembler takes it: `__DATA,__ggml_metallib`, `.nv_fatbin,"a"`, `.nv_fatb,"dr"`.
    """
    lines = [f".section {section}", ".p2align 3"]
    for content in contents:
        name = "embedded_" + hashlib.sha256(content).hexdigest()[:12]
        (folder / name).write_bytes(content)
        lines += [f".globl {name}", f"{name}:", f'.incbin "{(folder / name).as_posix()}"']
    assembly = "\\n".join([*lines, ".text"]).replace('"', '\\"')
    return f'__asm__("{assembly}");\n'


def android_note(api_level):
    """C source for the note that the NDK's start-up object adds."""
    note = f'.long 8, 4, 1\\n.asciz \\"Android\\"\\n.long {api_level}'
    return f'__asm__(".section .note.android.ident,\\"a\\",%note\\n.p2align 2\\n{note}\\n.text");\n'


def metallib(kernels=("kernel_add",), platform="macos", min_os=(13, 0), language=(3, 0), vertex_functions=()):
    functions = [(name, 2) for name in kernels] + [(name, 0) for name in vertex_functions]
    code = b"BC\xc0\xde\0\0\0\0"
    listing = b""
    for index, (name, kind) in enumerate(functions):
        tags = {
            b"NAME": name.encode() + b"\0",
            b"TYPE": bytes([kind]),
            b"HASH": hashlib.sha256(code).digest(),
            b"MDSZ": struct.pack("<Q", len(code)),
            b"OFFT": struct.pack("<3Q", 0, 0, index * len(code)),
            b"VERS": struct.pack("<4H", 2, 5, *language),
        }
        body = b"".join(tag + struct.pack("<H", len(data)) + data for tag, data in tags.items()) + b"ENDT"
        listing += struct.pack("<I", 4 + len(body)) + body
    bitcode, end = code * len(functions), 92 + len(listing)
    identity = (b"MTLB", 0x8001 if platform == "macos" else 1, 2, 7, 0, METAL_SYSTEMS[platform], *min_os)
    places = (end + len(bitcode), 88, len(listing), end, 0, end, 0, end, len(bitcode))
    return struct.pack("<4sHHHBBHH9QI", *identity, *places, len(functions)) + listing + bitcode


def cubin(kernels):
    """The least that defines kernels in a cubin: an ELF symbol table, with its names."""
    names, symbols = b"\0", bytes(24)
    for kernel in kernels:
        symbols += struct.pack("<IBBHQQ", len(names), 0x12, 0x10, 1, 0, 0)
        names += kernel.encode() + b"\0"
    header = struct.pack("<4s3B9xHHIQQQI6H", b"\x7fELF", 2, 1, 1, 2, 190, 1, 0, 0, 64, 0, 64, 0, 0, 64, 3, 1)
    section = struct.Struct("<IIQQQQIIQQ").pack
    names_header = section(0, 3, 0, 0, 256, len(names), 0, 0, 1, 0)
    symbols_header = section(0, 2, 0, 0, 256 + len(names), len(symbols), 1, 1, 1, 24)
    return header + bytes(64) + names_header + symbols_header + names + symbols


def fatbin_entry(arch, kernels=("scale",), ptx_version=(8, 2), compression=None):
    """`arch` is such as sm_86 or sm_120a for a cubin, or compute_80 for PTX."""
    is_ptx = arch.startswith("compute")
    if is_ptx:
        code = "".join(f".visible .entry {kernel}()\n{{\nret;\n}}\n" for kernel in kernels).encode() + b"\0"
    else:
        code = cubin(kernels)
    flags = 0x11 | {"a": 0x100000, "f": 0x200000}.get(arch[-1], 0)
    packed = code
    if compression == "zstd":
        packed, flags = zstandard.compress(code), flags | 0x8000
    elif compression == "lz4":
        packed, flags = lz4.block.compress(code, store_size=False), flags | 0x2000
    packed_size, size = (len(packed), len(code)) if compression else (0, 0)
    padded = packed + bytes(-len(packed) % 8)
    major, minor = ptx_version if is_ptx else (1, 7)
    gpu = int(arch.partition("_")[2].rstrip("af"))
    fields = (1 if is_ptx else 2, 0x101, 64, len(padded), packed_size, minor, major, gpu, flags, size)
    return struct.pack("<HHIQI4xHHI8xQ8xQ", *fields) + padded


def fatbin(*entries):
    """One container. An entry is the result of `fatbin_entry`, or just an architecture."""
    payload = b"".join(fatbin_entry(entry) if isinstance(entry, str) else entry for entry in entries)
    return struct.pack("<IHHQ", 0xBA55ED50, 1, 16, len(payload)) + payload
