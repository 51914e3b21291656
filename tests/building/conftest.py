import json
import os
import shutil
import subprocess
import tarfile
from functools import cached_property
from pathlib import Path

import pytest

from forkship.plan.model import cache_folder
from tests.binaries.makers import require_tool
from tests.commands import SCRIPTS, run, write

TINY = Path(__file__).with_name("tiny")


class Project:
    """A copy of the tiny project. It builds with the system compiler unless told otherwise."""

    def __init__(self, root, cache):
        for compiler in ("cc", "c++"):
            require_tool(compiler)
        self.root = shutil.copytree(TINY, root)
        self.env = {"FORKSHIP_CACHE": str(cache)}
        self.toolchain = ["toolchain=host"]
        self.tree = root / "build/tree"

    @cached_property
    def bundle(self):
        version = "1.10-dev" if (self.root / ".git").exists() else "1.10"
        return self.root / f"artifacts/{version}/tiny-{version}-linux-cpu.tar.gz"

    def scons(self, *arguments, status=0, env=None):
        command = [SCRIPTS / "scons", *self.toolchain, *arguments]
        return run(*command, cwd=self.root, env=self.env | (env or {}), status=status)

    def start(self, *arguments):
        return subprocess.Popen(
            [SCRIPTS / "scons", *self.toolchain, *arguments],
            cwd=self.root,
            env=os.environ | self.env,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            start_new_session=True,
        )

    def write(self, name, content):
        return write(self.root / name, content)

    def read(self, name):
        return (self.root / name).read_text()

    def append(self, name, text):
        self.write(name, self.read(name) + text)

    def replace(self, name, old, new):
        assert old in self.read(name)
        self.write(name, self.read(name).replace(old, new))

    def use_source(self, **keys):
        lines = "".join(f"  {key}: {value}\n" for key, value in keys.items())
        self.replace("forkship.yaml", "  folder: upstream\n", lines)

    def add_patch(self, name, content):
        self.write(f"patches/{name}", content)
        self.append("patches/series", f"{name}\n")

    def unpack(self):
        folder = self.root.parent / "unpacked elsewhere"
        shutil.rmtree(folder, ignore_errors=True)
        with tarfile.open(self.bundle) as archive:
            archive.extractall(folder, filter="tar")
        return next(folder.iterdir())

    def answer(self):
        return run(self.unpack() / "bin/tiny-cli", cwd="/").strip()

    def manifest(self):
        return json.loads((self.unpack() / "manifest.json").read_text())

    def tree_hash(self):
        return json.loads(self.read("build/state/checkout.json"))["tree"]

    def times(self, folder="."):
        files = (path for path in (self.root / folder).rglob("*") if path.is_file())
        return {str(path.relative_to(self.root)): path.stat().st_mtime_ns for path in files}

    def rewritten(self, before, folder="."):
        return {name for name, time in self.times(folder).items() if before.get(name) != time}


@pytest.fixture(scope="session")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("cache")


@pytest.fixture
def new_project(tmp_path, shared_cache):
    return lambda name, cache=shared_cache: Project(tmp_path / name, cache)


@pytest.fixture
def project(new_project):
    return new_project("project")


@pytest.fixture
def downloads_cache(tmp_path):
    """It has the user's toolchains, so that each is downloaded once, and no stage of an earlier run."""
    cache = tmp_path / "cache with downloads"
    cache.mkdir()
    for name in ("toolchains", "ccache", "wine"):
        (cache_folder() / name).mkdir(parents=True, exist_ok=True)
        (cache / name).symlink_to(cache_folder() / name)
    return cache


@pytest.fixture
def pinned(new_project, downloads_cache):
    def make(name):
        project = new_project(name, downloads_cache)
        project.toolchain = []
        return project

    return make
