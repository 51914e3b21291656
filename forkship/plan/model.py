"""The plan: everything that a run will do, decided before anything runs."""

import os
import platform
from collections.abc import Mapping
from pathlib import Path

import platformdirs
from msgspec import Struct

from forkship.files import digest
from forkship.plan import schema
from forkship.plan.series import Diff, Edits
from forkship.plan.staging import StagedFile

VERIFY_ONLY = "its recipe has no toolchain, so it serves `forkship verify` only"


def host_name() -> str:
    system, machine = platform.system().lower(), platform.machine().lower()
    arch = {"amd64": "x86_64", "aarch64": "arm64"}.get(machine, machine)
    return f"{'macos' if system == 'darwin' else system}-{arch}"


def machines(policy: schema.Policy) -> list[str]:
    """Where a bundle runs, spelled as host_name() would."""
    return [f"{platform}-{arch}" for platform, archs in policy.platforms.items() for arch in archs]


def cache_folder() -> Path:
    chosen = os.environ.get("FORKSHIP_CACHE")
    return (Path(chosen).expanduser() if chosen else platformdirs.user_cache_path("forkship")).resolve()


class Toolchain(Struct, frozen=True):
    name: str
    spec: schema.ToolchainFile
    profile: Path
    profile_text: str

    @property
    def is_pinned(self) -> bool:
        return bool(self.spec.packages or self.spec.wheels)

    @property
    def pin(self) -> str:
        """Identifies the installed files, wherever they were downloaded from."""
        spec = self.spec
        return digest([{**spec.packages, **spec.wheels}, spec.write, spec.prepare, spec.runtime])


class Kernel(Struct, frozen=True):
    name: str
    backend: str
    ops: tuple[str, ...]
    required: bool
    entries: schema.Symbols


class ExtraFile(Struct, frozen=True):
    path: str  # in the bundle
    data: bytes
    executable: bool


class Rules(Struct, frozen=True):
    """What the gate holds a bundle to."""

    policy: schema.Policy
    contract: schema.Symbols = schema.empty()
    kernels: tuple[Kernel, ...] = ()
    narrowed_from: tuple[int, ...] = ()  # the recipe's GPUs, if `cuda_archs=` replaced them


class Target(Struct, frozen=True, kw_only=True):
    name: str
    description: str
    hosts: tuple[str, ...]
    toolchain: Toolchain
    conan_settings: Mapping[str, str]
    requires: tuple[str, ...]
    tool_requires: tuple[str, ...]
    package: schema.Package
    rules: Rules
    cmake: schema.CMake
    licenses: tuple[str, ...]
    files: tuple[ExtraFile, ...]
    smoke: Mapping[str, schema.SmokeCommand]
    framework: schema.Framework
    aar: schema.Aar
    ci: schema.Ci
    evidence: str
    emulator: schema.Emulator | None
    debug_symbols: bool
    library_folder: str  # in the bundle
    core: "Target | None" = None
    slices: tuple["Target", ...] = ()  # each is named `<target>/<slice>`, and has one platform

    @property
    def builds(self) -> tuple["Target", ...]:
        """Each CMake build that goes into the bundle."""
        return (*(self.core.builds if self.core else ()), *(self.slices or (self,)))


class Plan(Struct, frozen=True, kw_only=True):
    root: Path
    cache: Path
    name: str
    version: str
    source: schema.Source
    overlays: Mapping[str, schema.Source]
    patches: tuple[Diff | Edits, ...]
    staged: tuple[StagedFile, ...]
    forbid: tuple[schema.Forbidden, ...]
    tree_hash: str | None
    release: schema.Release
    workflow: schema.Workflow
    ccache: bool
    targets: Mapping[str, Target]
    verify_only: Mapping[str, Rules]  # recipes that have no toolchain

    @property
    def build(self) -> Path:
        return self.root / "build"

    @property
    def tree(self) -> Path:
        return self.build / "tree"

    @property
    def state(self) -> Path:
        return self.build / "state"

    @property
    def toolchains(self) -> Path:
        """Compilers follow links to find their own headers, so they are given the real path."""
        return (self.cache / "toolchains").resolve()

    def scratch(self, target: Target) -> Path:
        return self.build / target.name

    def toolchain_folder(self, target: Target) -> Path:
        return self.toolchains / f"{target.toolchain.name}-{target.toolchain.pin[:16]}"

    def unity_lock(self, target: Target) -> Path:
        """A plug-in's build compiles a part of its core too, and must do it alike for ccache to have it."""
        return self.root / "unity" / f"{(target.core or target).name}.json"

    def bundle_stem(self, target: Target) -> str:
        return f"{self.name}-{self.version}-{target.name}"

    def bundle(self, target: Target) -> Path:
        return self.root / "artifacts" / self.version / f"{self.bundle_stem(target)}.{target.package}"
