"""Gives every member of a build's archives a name of its own, and checks that the merge kept them all.

One archive may hold two members of one name. Extracting loses one, and dsymutil cannot tell them apart.
"""

from collections.abc import Iterator
from pathlib import Path, PurePosixPath

from forkship.binaries import UnreadableBinary
from forkship.binaries.containers import archive_members
from forkship.binaries.region import Region
from forkship.bundle.xcframework.shape import Part
from forkship.compile.commands import cmake_folder
from forkship.compile.model import BuildModel
from forkship.errors import BuildError
from forkship.files import fresh_folder
from forkship.plan.model import Plan, Target


def extract_members(plan: Plan, part: Part, work: Path) -> list[str]:
    folder = fresh_folder(work / part.folder)
    names: list[str] = []
    for archive in _archives(plan, part.build):
        for name, data in _members(archive):
            names.append(f"{len(names):04}-{PurePosixPath(name).name}")
            (folder / names[-1]).write_bytes(data)
    (work / part.member_list).write_text("".join(f"{part.folder / name}\n" for name in names), "utf-8")
    return names


def check_merged(part: Part, work: Path, names: list[str]) -> None:
    merged = _members(work / part.merged)
    # Archivers pad a member to a multiple of eight bytes.
    kept = {name for name, data in merged if data.startswith((work / part.folder / name).read_bytes())}
    if lost := [name for name in names if name not in kept]:
        raise BuildError(part.build.name, "merging its archives lost members", found=", ".join(lost))


def _archives(plan: Plan, build: Target) -> list[Path]:
    """From CMake's model, because a tree need not install the archives that its own depend on."""
    model = BuildModel(cmake_folder(plan, build))
    libraries = model.closure(build.cmake.targets).values()
    dynamic = [entry["name"] for entry in libraries if entry["type"] in ("SHARED_LIBRARY", "MODULE_LIBRARY")]
    paths = [entry["artifacts"][0]["path"] for entry in libraries if entry["type"] == "STATIC_LIBRARY"]
    if dynamic or not paths:
        raise BuildError(
            build.name,
            "a framework is made of static libraries",
            found=f"the dynamic {', '.join(sorted(dynamic))}" if dynamic else "none",
            remedy="name the libraries under cmake.targets, and have them obey BUILD_SHARED_LIBS",
        )
    return [model.folder / path for path in sorted(paths)]


def _members(archive: Path) -> Iterator[tuple[str, bytes]]:
    with archive.open("rb") as stream:
        try:
            for name, content in archive_members(Region.whole(stream)):
                yield name, content.all()
        except UnreadableBinary as error:
            raise BuildError(archive, "cannot be merged", found=str(error)) from None
