"""The plain layout: what CMake installed, with a GPU target's plug-ins added to its core."""

from pathlib import Path

from forkship.compile.commands import cmake_folder
from forkship.compile.model import BuildModel
from forkship.errors import BuildError
from forkship.files import walk
from forkship.plan.model import Plan, Target
from forkship.task import Task

HAS_TOP_FOLDER = True


def lay_out(plan: Plan, target: Target, installs: dict[str, Path], task: Task) -> Path:
    if target.core is None:
        return installs[target.name]
    folder, own = installs[target.core.name], installs[target.name]
    plugins = BuildModel(cmake_folder(plan, target)).file_names(target.cmake.plugins)
    for path in walk(own):
        if Path(path).name in plugins:
            if (folder / path).exists():
                raise BuildError(target.name, f"its core, {target.core.name}, already has {path}")
            (own / path).rename(folder / path)
    return folder


def write_companions(plan: Plan, target: Target, candidate: Path) -> None:
    """It has none."""


def describe(plan: Plan, target: Target) -> list[str]:
    return (
        [f"add {', '.join(target.cmake.plugins)} to the files of {target.core.name}"] if target.core else []
    )
