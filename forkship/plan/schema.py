"""The shape of every file that users write. docs/project.md describes each key."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Annotated, Any, Literal

from msgspec import Meta, Struct, field

NAME_PATTERN = r"^[A-Za-z0-9][A-Za-z0-9._+-]{0,99}$"
NAME_MEANING = "letters, digits and . _ + -, starting with a letter or digit"

Name = Annotated[str, Meta(pattern=NAME_PATTERN, description=NAME_MEANING)]
Filled = Annotated[str, Meta(pattern=r"^[\s\S]+$", description="text that is not empty")]
Identifier = Annotated[str, Meta(pattern=r"^[A-Za-z_][A-Za-z0-9_]*$", description="a C identifier")]
CMakeName = Annotated[str, Meta(pattern=r"^\w[\w.+-]*$", description="a CMake name, without -D or :TYPE")]
Version = Annotated[str, Meta(pattern=r"^[0-9]{1,6}(\.[0-9]{1,6})*$", description="a version such as 2.28")]
Sha256 = Annotated[str, Meta(pattern=r"^[0-9a-fA-F]{64}$", description="a SHA-256: 64 hex digits")]
Commit = Annotated[
    str,
    Meta(pattern=r"^[0-9a-fA-F]{40}$", description="a full commit id (40 hex digits), not a tag or branch"),
]
Requirement = Annotated[
    str, Meta(pattern=r"^[A-Za-z0-9][\w.-]*==[\w.!+-]+$", description="name==version, without spaces")
]
InnerPath = Annotated[
    str,
    Meta(
        pattern=r"^(?!/)(?!(.*/)?\.\.?(/|$))(?!.*//)[^\\\n]*[^\\\n/]$",
        description="a relative path with / between its parts, and without . or .. or a final /",
    ),
]
Backend = Literal["cpu", "cuda", "metal", "opencl"]
Platform = Literal["linux", "android", "windows", "macos", "ios", "ios-simulator"]
Arch = Literal["x86_64", "arm64", "x86", "arm"]
Count = Annotated[int, Meta(ge=1)]
Symbols = Mapping[InnerPath, tuple[Filled, ...]]


def empty() -> Any:
    return field(default_factory=lambda: MappingProxyType({}))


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
    targets: tuple[CMakeName, ...] = ()


class SmokeCommand(Struct, frozen=True, kw_only=True):
    run: Annotated[tuple[str, ...], Meta(min_length=1)]
    expect: Filled | None = None
    timeout: Count = 120
    reports_kernels: bool = False


class Floors(Struct, frozen=True, kw_only=True, omit_defaults=True):
    glibc: Version | None = None
    glibcxx: Version | None = None
    cxxabi: Version | None = None
    libgcc: Version | None = None
    os: Version | None = None  # macOS or iOS version, or Android API level
    cpu: tuple[Name, ...] = ()
    gpus: tuple[Count, ...] = ()  # CUDA compute capabilities, such as 86
    driver: Count | None = None  # NVIDIA driver branch
    metal: Version | None = None  # Metal language version


class Allowance(Struct, frozen=True, kw_only=True):
    """Code that checks the CPU before it uses a feature."""

    features: Annotated[tuple[Name, ...], Meta(min_length=1)]
    functions: tuple[Filled, ...] = ("*",)
    files: Filled = "*"
    reason: Filled


class Waiver(Struct, frozen=True, kw_only=True):
    check: Name
    files: Filled = "*"
    reason: Filled


class Policy(Struct, frozen=True, kw_only=True):
    """Where a bundle says that it loads."""

    platforms: Mapping[Platform, tuple[Arch, ...]] = empty()
    backends: tuple[Backend, ...] = ("cpu",)
    floors: Floors = field(default_factory=Floors)
    cpu_variants: tuple[Name, ...] = ()
    variant_features: Mapping[Name, tuple[Name, ...]] = empty()
    system_libraries: tuple[Filled, ...] = ()
    vendor_libraries: tuple[Filled, ...] = ()
    system_symbols: tuple[Filled, ...] = ()
    symbol_floors: Mapping[Filled, Version] = empty()
    page_size: Count | None = None
    allowances: Mapping[Name, Allowance] = empty()
    waivers: Mapping[Name, Waiver] = empty()


class Settings(Struct, frozen=True, kw_only=True):
    """What a recipe, a preset and the project can each set. Later layers win."""

    policy: Policy = field(default_factory=Policy)
    cmake: CMake = field(default_factory=CMake)
    contract: Symbols = empty()
    licenses: tuple[InnerPath, ...] = ()
    files: Mapping[InnerPath, Filled] = empty()
    smoke: Mapping[Filled, SmokeCommand] = empty()


class Recipe(Settings, frozen=True, kw_only=True):
    extends: InnerPath | None = None
    description: str = ""
    hosts: tuple[Name, ...] = ()
    toolchain: Name | None = None  # without one, the recipe serves `forkship verify` only
    conan_settings: Mapping[Name, Name] = empty()
    package: Literal["tar.gz"] = "tar.gz"


class Preset(Settings, frozen=True, kw_only=True):
    extends: Name | None = None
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
    tree_hash: Commit | None = None
    targets: Mapping[Filled, Settings] = empty()


class Edit(Struct, frozen=True, kw_only=True):
    file: InnerPath
    before: Filled | None = None
    after: Filled | None = None
    replace: Filled | None = None
    regex: bool = False
    count: Count = 1
    text: str


class EditFile(Struct, frozen=True, kw_only=True):
    reason: str = ""
    upstream_status: str = ""
    edits: Annotated[tuple[Edit, ...], Meta(min_length=1)]


class Array(Struct, frozen=True, kw_only=True):
    source: InnerPath
    type: Literal["float", "int8_t", "uint8_t", "int16_t", "uint16_t", "int32_t", "uint32_t"]
    length: Count


class TableHeader(Struct, frozen=True, kw_only=True):
    qualifier: Filled = "static const"
    arrays: Mapping[Identifier, Array]


class FileList(Struct, frozen=True, kw_only=True):
    files: InnerPath
    line: Filled


class KernelBackend(Struct, frozen=True, kw_only=True):
    ops: tuple[Identifier, ...] = ()
    required: bool = True
    entries: Symbols


class Kernels(Struct, frozen=True, kw_only=True):
    hooks: tuple[Filled, ...] = ()
    stage: Mapping[InnerPath, tuple[InnerPath, ...]] = empty()
    tables: Mapping[InnerPath, TableHeader] = empty()
    lists: Mapping[InnerPath, FileList] = empty()
    kernels: Mapping[Name, Mapping[Backend, KernelBackend]] = empty()


CondaPackage = Annotated[
    str,
    Meta(
        pattern=r"^[\w-]+/[\w.+-]+-[\w.+!]+-[\w.+]+\.(conda|tar\.bz2)$",
        description="subdir/name-version-build.conda",
    ),
]


class ToolchainFile(Struct, frozen=True, kw_only=True):
    extends: Name | None = None
    profile: Filled
    host_programs: tuple[Name, ...] = ()
    channel: Filled = "conda-forge"
    packages: Mapping[CondaPackage, Sha256] = empty()
    write: Mapping[InnerPath, str] = empty()
    prepare: tuple[tuple[str, ...], ...] = ()
    runtime: Mapping[Name, InnerPath] = empty()
    runtime_licenses: tuple[InnerPath, ...] = ()
