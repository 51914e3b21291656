"""Boots Linux on one of Bochs's emulated CPUs. Unlike QEMU, it has AVX-512."""

import re
import shutil
from pathlib import Path

import pytest

from forkship.plan.model import cache_folder
from tests.binaries.makers import require_tool, run_tool
from tests.commands import run, write

KERNEL = cache_folder() / "test-servers/vmlinuz"  # from .ci/guest-kernel
LOADER = [Path("/usr/lib/ISOLINUX/isolinux.bin"), Path("/usr/lib/syslinux/modules/bios/ldlinux.c32")]
# Bochs 2.7 misreports the size of compacted registers, for which Linux would turn AVX off.
KERNEL_OPTIONS = "console=ttyS0,115200 quiet mitigations=off cryptomgr.notests clearcpuid=xsaves,xsavec"
INIT = """#!/busybox sh
/busybox mount -t proc proc /proc
/busybox sh -e /script
echo "script ended with $?"
/busybox sleep 1
/busybox poweroff -f
"""
MACHINE = """
display_library: term
megs: 1024
cpu: model={cpu}, ips=100000000
ata0-master: type=cdrom, path=boot.iso, status=inserted
boot: cdrom
com1: enabled=1, mode=file, dev=console
sound: driver=dummy
log: log
"""


def add_system_libraries(root, program):
    for library in re.findall(r"(/\S+) \(0x", run_tool("ldd", program)):
        if not Path(library).is_relative_to(root):
            write(root / library[1:], Path(library).read_bytes()).chmod(0o755)


def boot(cpu, root, script):
    """Runs a shell script with `root` as its file system, and returns what it printed."""
    if missing := [file for file in (KERNEL, *LOADER) if not file.exists()]:
        pytest.skip(f"needs {missing[0]}")
    folder, disc = root.parent, root.parent / "disc"
    shutil.copy(require_tool("busybox"), root)
    (root / "proc").mkdir()
    write(root / "script", script)
    write(root / "init", INIT).chmod(0o755)
    write(disc / "isolinux.cfg", f"default /vmlinuz initrd=/initrd {KERNEL_OPTIONS}\n")
    for file in (KERNEL, *LOADER):
        shutil.copy(file, disc)
    names = "\n".join(str(path.relative_to(root)) for path in sorted(root.rglob("*")))
    run_tool("cpio", "--create", "--format=newc", "--file", disc / "initrd", stdin=names, cwd=root)
    bootable = ["-b", "isolinux.bin", "-no-emul-boot", "-boot-load-size", "4", "-boot-info-table"]
    run_tool("genisoimage", *bootable, "-o", folder / "boot.iso", disc)
    write(folder / "machine", MACHINE.format(cpu=cpu))
    write(folder / "debugger", "continue\n")
    command = [require_tool("bochs-bin"), "-q", "-f", "machine", "-rc", "debugger"]
    run(*command, cwd=folder, env={"TERM": "dumb"}, status=1, timeout=3600)  # Powering off is a "panic".
    output = (folder / "console").read_text(errors="replace")
    assert "script ended with 0" in output, output
    return output
