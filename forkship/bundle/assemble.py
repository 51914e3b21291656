"""Completes the installed files with licences, runtime libraries and the manifest."""

import mmap
import os
import posixpath
from pathlib import Path

from msgspec.structs import replace

from forkship import __version__
from forkship.compile.commands import INSTALL_PREFIX, cmake_folder
from forkship.compile.model import BuildModel
from forkship.compile.unity.lock import read_lock
from forkship.contents import INSIDE, Contents, open_contents
from forkship.errors import BuildError
from forkship.files import digest, sha256, sha256_file, to_json, walk
from forkship.manifest import (
    FORMAT,
    MANIFEST,
    SCHEMA_VERSION,
    CoreRecord,
    FileRecord,
    KernelRecord,
    Manifest,
    ToolchainRecord,
)
from forkship.plan.documents import where
from forkship.plan.model import Plan, Target
from forkship.plan.patterns import files_matching
from forkship.plan.series import Patch
from forkship.toolchain.conda import RUNTIME_FOLDER
from forkship.toolchain.packages import linked_packages
from forkship.tree.checkout import Checkout
from forkship.verify.contract import is_present
from forkship.verify.floors import measured_floors

_USUAL_LICENSES = ("LICENSE", "LICENCE", "COPYING", "NOTICE")


def assemble(
    plan: Plan, target: Target, checkout: Checkout, folder: Path, memo: Path, companions: list[Path]
) -> None:
    _add_licenses(plan, target, list(checkout.entries()), folder)
    _add_package_licenses(plan, target, folder)
    for extra in target.files:
        _add(folder, extra.path, extra.data, where(extra.path), executable=extra.executable)
    with open_contents(folder, memo=memo, scratch=plan.scratch(target)) as contents:
        _check_no_build_paths(plan, contents)
        _add_runtime(plan, target, contents, folder, memo)
    with open_contents(folder, memo=memo, scratch=plan.scratch(target)) as contents:
        manifest = _manifest(plan, target, checkout.state().tree, contents)
    hashes = {file.name: sha256_file(file) for file in companions}
    _add(folder, MANIFEST, to_json(replace(manifest, companions=hashes)), target.name)


def _add(folder: Path, path: str, data: bytes, subject: str, *, executable: bool = False) -> None:
    file = folder / path
    if file.is_file() and file.read_bytes() == data:
        return
    if file.exists() or not file.resolve().is_relative_to(folder.resolve()):
        raise BuildError(subject, f"the bundle already has {path}", remedy="give one of the two another name")
    file.parent.mkdir(parents=True, exist_ok=True)
    file.write_bytes(data)
    file.chmod(0o755 if executable else 0o644)


def _add_licenses(plan: Plan, target: Target, tree_paths: list[str], folder: Path) -> None:
    paths = {path for path in tree_paths if "/" not in path and path.upper().startswith(_USUAL_LICENSES)}
    for pattern in target.licenses:
        paths.update(files_matching(pattern, tree_paths))
    for path in sorted(paths):
        name = "licenses/" + path.removeprefix("licenses/")
        _add(folder, name, (plan.tree / path).read_bytes(), f"the licence {path}")


def _add_package_licenses(plan: Plan, target: Target, folder: Path) -> None:
    for package in (package for build in target.builds for package in linked_packages(plan, build)):
        licenses = package.folder / "licenses"
        for name in walk(licenses) if licenses.is_dir() else ():
            _add(folder, f"licenses/{package.name}/{name}", (licenses / name).read_bytes(), package.name)


def _add_runtime(plan: Plan, target: Target, contents: Contents, folder: Path, memo: Path) -> None:
    prefix, spec = plan.toolchain_folder(target), target.toolchain.spec
    needed = {name for binary in contents.each_binary() for name in binary.needed}
    sonames: set[str] = set()
    while missing := (spec.runtime.keys() & needed) - sonames:
        for soname in missing:
            library = prefix / RUNTIME_FOLDER / soname
            _add(folder, posixpath.join(target.library_folder, soname), library.read_bytes(), where(soname))
            with open_contents(library, memo=memo, scratch=plan.scratch(target)) as own:
                needed.update(name for binary in own.each_binary() for name in binary.needed)
        sonames |= missing
    for pattern in spec.runtime_licenses if sonames else ():
        if not (file := min(prefix.glob(pattern), default=None)):
            raise BuildError(where(pattern), f"the toolchain has no file '{pattern}'")
        _add(folder, f"licenses/runtime/{file.name}", file.read_bytes(), where(pattern))


def _check_no_build_paths(plan: Plan, contents: Contents) -> None:
    """A file that names this machine's folders is neither relocatable nor reproducible."""
    paths = [plan.tree, *map(plan.scratch, plan.targets.values())]
    paths += [plan.toolchains, plan.cache / "conan"]
    # On Windows, tools write either kind of slash.
    folders = sorted({spelling for path in paths for spelling in (bytes(path), os.fsencode(path.as_posix()))})
    leaks = []
    for file in contents.files.values():
        if file.link is None and file.size:
            # A program may hold the prefix as a default. A package file must work without it.
            texts = [*folders, INSTALL_PREFIX.encode()] if file.path.endswith((".cmake", ".pc")) else folders
            with (
                file.disk.open("rb") as stream,
                mmap.mmap(stream.fileno(), 0, access=mmap.ACCESS_READ) as data,
            ):
                leaks += [
                    f"{file.path}: {text.decode(errors='replace')}\n"
                    for text in texts
                    if data.find(text) >= 0
                ]
    if leaks:
        remedy = "patch the tree so that it writes no absolute path into what it installs"
        raise BuildError(
            plan.name, "installed files name the build's folders", found="".join(leaks), remedy=remedy
        )


def _manifest(plan: Plan, target: Target, tree: str, contents: Contents) -> Manifest:
    rules, toolchain = target.rules, target.toolchain
    if not toolchain.is_pinned:
        floors = replace(rules.policy.floors, **measured_floors(contents, rules.policy))
        rules = replace(rules, policy=replace(rules.policy, floors=floors))
    return Manifest(
        format=FORMAT,
        schema_version=SCHEMA_VERSION,
        name=plan.name,
        version=plan.version,
        target=target.name,
        forkship_version=__version__,
        source=plan.source,
        overlays=plan.overlays,
        packages=tuple(
            sorted({package.reference for build in target.builds for package in linked_packages(plan, build)})
        ),
        core=CoreRecord(target=target.core.name, cmake=target.core.cmake) if target.core else None,
        patches=tuple(
            Patch(
                name=patch.name,
                sha256=patch.sha256,
                reason=patch.reason,
                upstream_status=patch.upstream_status,
            )
            for patch in plan.patches
        ),
        kernel_sources={source: hashed for file in plan.staged for source, hashed in file.sources.items()},
        tree_hash=tree,
        toolchain=ToolchainRecord(
            name=toolchain.name,
            packages=toolchain.spec.packages,
            wheels=toolchain.spec.wheels,
            profile_sha256=sha256(toolchain.profile_text.encode()),
            versions=BuildModel(cmake_folder(plan, target.builds[-1])).tool_versions(),
            stand_in=any(build.toolchain.spec.stand_in for build in target.builds),
        ),
        cmake=target.cmake,
        unity={build.name: digest(groups) for build in target.builds if (groups := read_lock(plan, build))},
        rules=rules,
        kernels_present=tuple(
            KernelRecord(name=kernel.name, backend=kernel.backend)
            for kernel in rules.kernels
            if is_present(kernel, contents, rules.policy)
        ),
        smoke=target.smoke,
        evidence=target.evidence,
        files={path: FileRecord.of(file) for path, file in contents.files.items() if INSIDE not in path},
    )
