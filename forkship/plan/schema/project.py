"""forkship.yaml, recipes and presets."""

from collections.abc import Mapping
from typing import Annotated, Literal

from msgspec import Meta, Struct, field

from forkship.plan.schema.aar import Aar
from forkship.plan.schema.ci import Ci, Workflow
from forkship.plan.schema.framework import Framework
from forkship.plan.schema.policy import Policy
from forkship.plan.schema.release import Release
from forkship.plan.schema.values import (
    Arch,
    CMakeName,
    Commit,
    Count,
    Filled,
    Identifier,
    InnerPath,
    Name,
    Platform,
    Requirement,
    Sha256,
    Symbols,
    empty,
)

FileKind = Annotated[
    str, Meta(pattern=r"^(library|plugin|program)$", description="library, plugin or program")
]
Package = Literal["tar.gz", "zip", "xcframework.zip", "aar"]


class Source(Struct, frozen=True, kw_only=True, omit_defaults=True):
    git: Filled | None = None
    commit: Commit | None = None
    archive: Filled | None = None
    pypi: Requirement | None = None
    sha256: Sha256 | None = None
    folder: Filled | None = None
    subfolder: InnerPath | None = None


class CMake(Struct, frozen=True, kw_only=True):
    options: Mapping[CMakeName, str] = empty()
    variables: Mapping[CMakeName, str] = empty()
    commands: Mapping[CMakeName, Annotated[tuple[Filled, ...], Meta(min_length=1)]] = empty()
    includes: tuple[Filled, ...] = ()  # CMake files that are read after each project() call
    targets: tuple[CMakeName, ...] = ()
    plugins: tuple[CMakeName, ...] = ()  # built instead of `targets`, and added to the recipe's core
    cold: tuple[InnerPath, ...] = ()  # patterns for the files that are compiled for size


class SmokeCommand(Struct, frozen=True, kw_only=True):
    run: Annotated[tuple[str, ...], Meta(min_length=1)]
    expect: Filled | None = None
    timeout: Count = 120
    reports_kernels: bool = False


class Settings(Struct, frozen=True, kw_only=True):
    """What a recipe, a preset and the project can each set. Later layers win."""

    policy: Policy = field(default_factory=Policy)
    cmake: CMake = field(default_factory=CMake)
    contract: Symbols = empty()
    licenses: tuple[InnerPath, ...] = ()
    files: Mapping[InnerPath, Filled] = empty()
    smoke: Mapping[Filled, SmokeCommand] = empty()
    layout: Mapping[FileKind, InnerPath] = empty()
    framework: Framework = field(default_factory=Framework)
    aar: Aar = field(default_factory=Aar)
    ci: Ci = field(default_factory=Ci)
    requires: tuple[Filled, ...] = ()
    tool_requires: tuple[Filled, ...] = ()
    debug_symbols: bool = False
    evidence: Literal["present", "ran"] = "present"  # what publishing demands of required kernels


class Slice(Struct, frozen=True, kw_only=True):
    """One of the builds that a package joins."""

    platform: Platform
    arch: Arch
    conan_settings: Mapping[Name, Filled] = empty()
    cmake: CMake = field(default_factory=CMake)


class Emulator(Struct, frozen=True, kw_only=True):
    """Runs the bundle's programs on a host of another kind."""

    run: Annotated[tuple[str, ...], Meta(min_length=1)]
    environment: Mapping[Identifier, str] = empty()


class Recipe(Settings, frozen=True, kw_only=True):
    extends: InnerPath | None = None
    description: str = ""
    hosts: tuple[Name, ...] = ()
    toolchain: Name | None = None  # without one, the recipe serves `forkship verify` only
    host_toolchains: Mapping[Name, Name] = empty()  # for hosts that use another one
    conan_settings: Mapping[Name, Filled] = empty()
    emulator: Emulator | None = None
    core: Name | None = None
    slices: Mapping[Name, Slice] = empty()
    package: Package = "tar.gz"


class Preset(Settings, frozen=True, kw_only=True):
    extends: Name | None = None
    include: tuple[InnerPath, ...] = ()
    recognised_by: tuple[InnerPath, ...] = ()  # `forkship init` chooses it for a source with these files
    targets: Mapping[Filled, Settings] = empty()


class Forbidden(Struct, frozen=True, kw_only=True):
    text: Filled
    regex: bool = False
    files: InnerPath = "*"
    reason: Filled


class Project(Settings, frozen=True, kw_only=True):
    name: Name
    version: Name
    source: Source
    preset: Name | None = None
    forbid: tuple[Forbidden, ...] = ()
    overlays: Mapping[InnerPath, Source] = empty()
    tree_hash: Commit | None = None
    release: Release = field(default_factory=Release)
    workflow: Workflow = field(default_factory=Workflow)
    targets: Mapping[Filled, Settings] = empty()
