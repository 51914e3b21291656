"""The files that a build read from outside its own folders."""

import os
from dataclasses import replace
from pathlib import Path

from forkship.compile.configure import configured_inputs
from forkship.compile.graph import Graph, unescaped
from forkship.plan.catalog import PACKAGE
from forkship.plan.documents import beside
from forkship.plan.model import Plan, Target
from forkship.task import Task
from forkship.toolchain.environment import cmake_program, ninja_program


def outside_inputs(plan: Plan, target: Target, graph: Graph, task: Task) -> list[Path]:
    """By the records of CMake and Ninja. Forkship's own files and the cache's are left out."""
    lines: set[str] = set()
    command = [str(ninja_program()), "-C", str(graph.folder), "-t", "deps"]
    replace(task, log=Path(os.devnull)).stream(command, lines.add)
    named = {line.strip() for line in lines if line.startswith("    ")}
    named.update(configured_inputs(plan, target))
    for edge in graph.edges:
        named.update(map(unescaped, (*edge.inputs, *edge.others)))
    ours = tuple(
        f"{folder}{os.sep}"
        for folder in (plan.build, plan.cache, plan.toolchains, PACKAGE, cmake_program().parent.parent)
    )
    paths = {os.path.normpath(graph.folder / name) for name in named if not name.startswith(ours)}
    files = {Path(path) for path in paths if not path.startswith(ours)}
    return sorted(file for file in files - {*map(beside, target.cmake.includes)} if file.is_file())
