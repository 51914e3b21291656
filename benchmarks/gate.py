"""The release gate's speed and memory."""

import base64
import hashlib
import subprocess
import sys
import zipfile
from pathlib import Path

from benchmarks.measure import SCRIPTS, Figures, built_bundle, measure, unpacked_bundle
from forkship.plan.model import cache_folder

FORKSHIP = SCRIPTS / "forkship"


def platform_checks(scratch: Path) -> Figures:
    """Our bundle's libraries as a wheel, against `auditwheel show`. Only Forkship scans the instructions."""
    wheel = scratch / "libraries-1-py3-none-linux_x86_64.whl"
    # A wheel holds no links, so each library goes in once, under the name that others load it by.
    files = {
        f"lib/{file.name}": file.read_bytes()
        for file in unpacked_bundle(scratch).glob("lib/*.so*")
        if file.name.count(".") == 2 or (file.suffix == ".so" and not file.is_symlink())
    }
    files["libraries-1.dist-info/WHEEL"] = (
        b"Wheel-Version: 1.0\nRoot-Is-Purelib: false\nTag: py3-none-linux_x86_64\n"
    )
    files["libraries-1.dist-info/METADATA"] = b"Metadata-Version: 2.1\nName: libraries\nVersion: 1\n"
    record = "".join(f"{name},sha256={_record_hash(data)},{len(data)}\n" for name, data in files.items())
    files["libraries-1.dist-info/RECORD"] = record.encode()
    with zipfile.ZipFile(wheel, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, data in files.items():
            archive.writestr(name, data)
    return _against_auditwheel(wheel, statuses=(0,))


def platform_checks_foreign(_: Path) -> Figures:
    """The same on a wheel that Forkship did not make. It has findings, which cost the same time."""
    return _against_auditwheel(_wheel("scipy==1.16.3", "manylinux2014_x86_64"), statuses=(0, 1))


def metallib(scratch: Path) -> Figures:
    """Every function of mlx's 153 MB metallib, as JSON."""
    with zipfile.ZipFile(_wheel("mlx-metal==0.32.5", "macosx_14_0_arm64")) as archive:
        file = archive.extract("mlx/lib/mlx.metallib", scratch)
    return measure({"forkship": [FORKSHIP, "inspect", file, "--json"]})


def first_verify(_: Path) -> Figures:
    """The whole gate on the linux-cpu bundle, with nothing remembered."""
    return measure({"forkship": [FORKSHIP, "verify", built_bundle()]})


def large_bundle(_: Path) -> Figures:
    """The whole gate on cuBLAS, which is 600 MB unpacked and has findings."""
    wheel = _wheel("nvidia-cublas==13.1.0.3", "manylinux_2_27_x86_64")
    command = [FORKSHIP, "verify", wheel, "--target", "linux-cuda", "--no-contract"]
    return measure({"forkship": command}, rounds=1, statuses=(0, 1))


def _against_auditwheel(wheel: Path, statuses: tuple[int, ...]) -> Figures:
    commands = {
        "forkship": [FORKSHIP, "verify", wheel, "--target", "linux-cpu", "--no-contract"],
        "auditwheel": [SCRIPTS / "auditwheel", "show", wheel],
    }
    figures = measure(dict(commands), statuses=statuses)
    return figures | {"speedup": round(figures["auditwheel_seconds"] / figures["forkship_seconds"], 2)}


def _wheel(requirement: str, platform: str) -> Path:
    folder = cache_folder() / "benchmarks" / requirement
    if not any(folder.glob("*.whl")):
        options = [
            "--quiet",
            "--no-deps",
            "--only-binary=:all:",
            f"--platform={platform}",
            f"--dest={folder}",
        ]
        subprocess.run([sys.executable, "-m", "pip", "download", *options, requirement], check=True)
    return next(folder.glob("*.whl"))


def _record_hash(data: bytes) -> str:
    return base64.urlsafe_b64encode(hashlib.sha256(data).digest()).decode().rstrip("=")
