"""Runs CMake, always in an empty folder.

A reused folder keeps old option defaults and misses globbed files, so its outputs could differ from
a clean build's. Whenever anything that CMake read changes, the folder goes and ccache refills it.
"""

import shutil
from pathlib import Path

import msgspec

from forkship.compile.commands import cmake_command, cmake_folder, configured_mark
from forkship.compile.graph import Graph
from forkship.compile.model import BuildModel, request_model
from forkship.compile.options import check_options
from forkship.compile.trace import files_named, files_read_outside, read_trace
from forkship.errors import InputError
from forkship.files import digest, fresh_folder, sha256_file, to_json, write_if_changed
from forkship.plan.documents import shown
from forkship.plan.model import Plan, Target
from forkship.plan.patterns import files_matching
from forkship.plan.staging import C_FAMILY
from forkship.task import Task
from forkship.toolchain.environment import (
    build_environment,
    toolchain_identity,
)
from forkship.tree.checkout import Checkout

_NINJA_FILE = "cmake.ninja"  # as CMake wrote it; build.ninja is derived from it


class _Configured(msgspec.Struct, frozen=True):
    key: str
    inputs: list[str]


def configured_inputs(plan: Plan, target: Target) -> list[str]:
    return _last_run(plan, target).inputs


def _last_run(plan: Plan, target: Target) -> _Configured:
    return msgspec.json.decode(configured_mark(plan, target).read_bytes(), type=_Configured)


def cmake_graph(plan: Plan, target: Target) -> Graph:
    return Graph(cmake_folder(plan, target) / _NINJA_FILE)


def configure(plan: Plan, target: Target, checkout: Checkout, task: Task) -> None:
    folder, mark = cmake_folder(plan, target), configured_mark(plan, target)
    command, env = cmake_command(plan, target), build_environment(plan, target)
    paths = checkout.entries()
    if "CMakeLists.txt" not in paths:
        projects = [
            path.removesuffix("/CMakeLists.txt") for path in paths if path.endswith("/CMakeLists.txt")
        ]
        remedy = f"set source.subfolder, perhaps to {min(projects, key=len)}" if projects else ""
        raise InputError(shown(plan.tree), "the source has no CMakeLists.txt at its top", remedy=remedy)
    for pattern in target.cmake.cold:
        files_matching(pattern, paths)

    def key(inputs: list[str]) -> str:
        contents = [sha256_file(Path(file)) if Path(file).is_file() else None for file in inputs]
        # PATH differs between shells. The compilers that it leads to are in the identity.
        stable_env = {name: value for name, value in env.items() if name not in ("PATH", "TMPDIR")}
        # Ninja follows what compilers read. Scripts and data can be read by anything, unseen.
        blobs = {path: Path(path).suffix in C_FAMILY or entry for path, entry in paths.items()}
        tree = [blobs, checkout.state().generation]
        return digest([command, stable_env, target.cmake, toolchain_identity(target), tree, contents])

    if mark.exists():
        last = _last_run(plan, target)
        if last.key == key(last.inputs):
            return
        mark.unlink()
    request_model(fresh_folder(folder))
    trace = folder / "trace.json"
    output: list[str] = []
    # Tracing turns on warnings meant for the tree's authors.
    tracing = ["-Wno-dev", "--trace-expand", "--trace-format=json-v1", f"--trace-redirect={trace}"]
    status = task.stream(command + tracing, output.append, env=env, cwd=folder)
    calls = read_trace(trace)
    named = files_named(calls, plan.tree, paths)
    checkout.accept_by_products(named)
    if status != 0:
        start = next(
            (n for n, line in enumerate(output) if line.startswith("CMake Error")), max(len(output) - 30, 0)
        )
        raise task.failure(target.name, "CMake failed", output[start : start + 40])
    model = BuildModel(folder)
    check_options(target.cmake, model, calls, "\n".join(output))
    read_elsewhere = files_read_outside(calls, plan.build)
    inputs = sorted({*map(str, model.scripts()), *(str(plan.tree / path) for path in named), *read_elsewhere})
    trace.unlink()
    shutil.copyfile(folder / "build.ninja", folder / _NINJA_FILE)
    write_if_changed(mark, to_json(_Configured(key(inputs), inputs)))
