"""The files that a build read from outside its own folders."""

import os
from dataclasses import replace
from pathlib import Path

from forkship.compile.commands import cmake_folder
from forkship.compile.configure import cmake_graph, configured_inputs
from forkship.compile.graph import unescaped
from forkship.plan.catalog import PACKAGE
from forkship.plan.documents import beside
from forkship.plan.model import Plan, Target
from forkship.task import Task
from forkship.toolchain.environment import cmake_program, ninja_program


def outside_inputs(plan: Plan, target: Target, task: Task) -> list[Path]:
    """By the records of CMake and Ninja. Forkship's own files and the cache's are left out."""
    lines: set[str] = set()
    command = [str(ninja_program()), "-C", str(cmake_folder(plan, target)), "-t", "deps"]
    replace(task, log=Path(os.devnull)).stream(command, lines.add)
    named = {line.strip() for line in lines if line.startswith("    ")}
    named.update(configured_inputs(plan, target))
    for edge in cmake_graph(plan, target).edges:
        named.update(map(unescaped, (*edge.inputs, *edge.others)))
    ours = tuple(
        f"{folder}{os.sep}"
        for folder in (plan.build, plan.cache, plan.toolchains, PACKAGE, cmake_program().parent.parent)
    )
    folder = cmake_folder(plan, target)
    paths = {os.path.normpath(folder / name) for name in named if not name.startswith(ours)}
    files = {Path(path) for path in paths if not path.startswith(ours)}
    return sorted(file for file in files - {*map(beside, target.cmake.includes)} if file.is_file())
