"""Installs the shipped targets through the tree's own install rules."""

import os
from pathlib import Path

from forkship.compile.commands import INSTALL_PREFIX, cmake_folder, install_command
from forkship.compile.model import BuildModel
from forkship.errors import BuildError
from forkship.files import walk
from forkship.plan.documents import where
from forkship.plan.model import Plan, Target
from forkship.task import Task
from forkship.toolchain.environment import build_environment


def install(plan: Plan, target: Target, destination: Path, task: Task) -> Path:
    """Returns the folder that holds bin/, lib/ and the rest."""
    prefix = destination / INSTALL_PREFIX.lstrip("/")
    unwanted = _unwanted_files(target, BuildModel(cmake_folder(plan, target)))
    # CMake installs everything or nothing, so an empty file stands in for each target that was not built.
    stand_ins = [built for built, _ in unwanted if not os.path.lexists(built)]
    try:
        for file in stand_ins:
            file.parent.mkdir(parents=True, exist_ok=True)
            file.touch()
        env = build_environment(plan, target) | {"DESTDIR": str(destination)}
        task.run(target.name, "CMake could not install", install_command(plan, target), env=env)
    finally:
        for file in stand_ins:
            file.unlink(missing_ok=True)
    for _, installed in unwanted:
        (destination / installed.relative_to("/")).unlink(missing_ok=True)

    files = [destination / name for name in walk(destination)]
    if outside := [f"/{file.relative_to(destination)}" for file in files if not file.is_relative_to(prefix)]:
        remedy = "make these install destinations relative"
        raise BuildError(
            target.name, "files are installed outside the prefix", found=", ".join(outside), remedy=remedy
        )
    if not files:
        raise BuildError(target.name, "the tree installs nothing", remedy="add install() rules with a patch")
    for file in files:
        if file.suffix == ".pc" and not file.is_symlink():
            relative = f"${{pcfiledir}}/{Path(os.path.relpath(prefix, file.parent)).as_posix()}"
            file.write_bytes(file.read_bytes().replace(INSTALL_PREFIX.encode(), relative.encode()))
    return prefix


def _unwanted_files(target: Target, model: BuildModel) -> list[tuple[Path, Path]]:
    """For each installable target outside the closure: where it would be built, and installed."""
    if not target.cmake.targets:
        return []
    closure = model.closure(target.cmake.targets, with_exports=not target.core)
    for name in target.cmake.targets:
        entry = next(entry for entry in closure.values() if entry["name"] == name)
        if "install" not in entry and entry["type"] not in ("UTILITY", "INTERFACE_LIBRARY"):
            remedy = "add an install(TARGETS) rule for it with a patch"
            raise BuildError(where(name), f"the CMake target '{name}' is never installed", remedy=remedy)
    files = []
    for rule in model.installers():
        if rule["type"] == "target" and rule["targetId"] not in closure:
            for path in rule["paths"]:
                built, name = (path, Path(path).name) if isinstance(path, str) else (path["from"], path["to"])
                files.append((model.folder / built, Path(INSTALL_PREFIX, rule["destination"], name)))
    return files
