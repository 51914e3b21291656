"""The projects whose builds are timed, each copied out as a fresh checkout would be."""

import shutil
import subprocess
from dataclasses import dataclass
from pathlib import Path

from benchmarks.generated import write_generated
from benchmarks.measure import ROOT, SCRIPTS
from forkship.plan.model import cache_folder

_PARTS = ("SConstruct", "forkship.yaml", "LICENSE", "patches", "kernels", "unity", "source.tar")


@dataclass(frozen=True)
class Project:
    name: str
    patched: str  # a file of the tree that the series changes
    kernel: str = ""  # a file in kernels/
    folder: Path | None = None
    scale: int = 0  # of a generated one, in multiples of llama.cpp's file count

    @property
    def home(self) -> Path:
        """Lasts between runs, so that one benchmark's compiler caches serve the next."""
        return cache_folder() / "benchmarks/builds" / self.name

    def check_out(self, root: Path) -> Path:
        source = self.folder or self._generated()
        root.mkdir(parents=True)
        for part in (source / name for name in _PARTS):
            if part.exists():
                (shutil.copytree if part.is_dir() else shutil.copy)(part, root / part.name)
        return root

    def _generated(self) -> Path:
        folder = self.home / "project"
        if not (folder / "unity").exists():
            write_generated(folder, self.scale)
            subprocess.run([SCRIPTS / "scons", "unity", "target=linux-cpu"], cwd=folder, stdout=2, check=True)
        return folder


PROJECTS = {
    project.name: project
    for project in (
        Project("llama-kv", "src/llama-context.cpp", "common/kv-codecs.c", ROOT),
        Project("whisper", "src/whisper.cpp", folder=ROOT / "examples/whisper"),
        Project("generated", "part0/file0.cpp", "boost.cpp", scale=1),
        Project("generated-10x", "part0/file0.cpp", "boost.cpp", scale=10),
    )
}
