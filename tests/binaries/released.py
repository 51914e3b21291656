"""Other projects' released binaries, downloaded by name into the user's cache and never committed."""

import shutil
import sys
import tempfile
from pathlib import Path

import platformdirs

from tests.binaries.makers import run_tool


def llama_rn():
    """The unpacked npm package, with compiled metallibs, an xcframework and Android libraries."""
    return _unpacked("llama.rn-0.5.11", "gztar", "npm", "pack", "llama.rn@0.5.11") / "package"


def mlx_metal():
    """The unpacked wheel, with a 153 MB metallib."""
    wheel = ("mlx-metal==0.32.5", "--platform", "macosx_14_0_arm64", "--only-binary", ":all:", "--no-deps")
    return _unpacked("mlx-metal-0.32.5", "zip", sys.executable, "-m", "pip", "download", *wheel)


def _unpacked(name, packing, *download):
    cache = platformdirs.user_cache_path("forkship-tests", ensure_exists=True)
    if not (cache / name).exists():
        with tempfile.TemporaryDirectory(dir=cache) as scratch:
            run_tool(*download, cwd=scratch)
            (package,) = Path(scratch).iterdir()
            shutil.unpack_archive(package, Path(scratch, name), packing)
            Path(scratch, name).rename(cache / name)
    return cache / name
