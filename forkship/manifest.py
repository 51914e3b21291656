"""manifest.json: what a bundle was made from, what it holds, and what it promises."""

from collections.abc import Mapping

import msgspec
from msgspec import Struct

from forkship.contents import Contents, File
from forkship.errors import InputError
from forkship.plan import schema
from forkship.plan.model import Rules
from forkship.plan.series import Patch

MANIFEST = "manifest.json"
FORMAT = "forkship-bundle"
SCHEMA_VERSION = 1
_MAX_BYTES = 256 << 20


class FileRecord(Struct, frozen=True, kw_only=True, omit_defaults=True):
    sha256: str | None = None
    size: int | None = None
    executable: bool = False
    link: str | None = None

    @classmethod
    def of(cls, file: File) -> "FileRecord":
        if file.link is not None:
            return cls(link=file.link)
        return cls(sha256=file.sha256, size=file.size, executable=bool(file.mode & 0o100))


class ToolchainRecord(Struct, frozen=True, kw_only=True):
    name: str
    packages: Mapping[str, str]  # empty unless pinned
    profile_sha256: str
    versions: Mapping[str, str]
    stand_in: bool = False
    wheels: Mapping[str, str] = schema.empty()  # name==version, and the SHA-256 of its file


class CoreRecord(Struct, frozen=True, kw_only=True):
    target: str
    cmake: schema.CMake


class KernelRecord(Struct, frozen=True, kw_only=True):
    name: str
    backend: str


class _Header(Struct, frozen=True, kw_only=True):
    format: str
    schema_version: int


class Manifest(_Header, frozen=True, kw_only=True):
    name: str
    version: str
    target: str
    forkship_version: str
    source: schema.Source
    patches: tuple[Patch, ...]
    kernel_sources: Mapping[str, str]
    tree_hash: str
    toolchain: ToolchainRecord
    cmake: schema.CMake
    rules: Rules
    kernels_present: tuple[KernelRecord, ...]
    smoke: Mapping[str, schema.SmokeCommand]
    files: Mapping[str, FileRecord]
    overlays: Mapping[str, schema.Source] = schema.empty()
    packages: tuple[str, ...] = ()  # Conan references, with their recipes' revisions
    core: CoreRecord | None = None
    evidence: str = "present"  # what publishing demands of required kernels
    companions: Mapping[str, str] = schema.empty()  # archives that go with the bundle, and their SHA-256
    unity: Mapping[str, str] = schema.empty()  # by build, a digest of its unity groups


def manifest_of(contents: Contents, path: str = "") -> Manifest | None:
    """None for what another tool made, even if it has a manifest.json of its own."""
    file = contents.files.get(path or contents.top + MANIFEST)
    if file is None or file.link is not None or FORMAT.encode() not in file.head(200):
        return None
    data = file.head(_MAX_BYTES)
    try:
        version = msgspec.json.decode(data, type=_Header).schema_version
        if version != SCHEMA_VERSION:
            problem = f"has manifest schema {version}, and this Forkship reads {SCHEMA_VERSION}"
            raise InputError(contents.origin, problem, remedy="upgrade Forkship")
        return msgspec.json.decode(data, type=Manifest)
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(contents.origin, f"its {MANIFEST} is damaged", found=str(error)) from None
