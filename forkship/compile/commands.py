"""The command lines of CMake and Ninja, and where they work."""

from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from forkship.compile.activity import Activity
from forkship.compile.pool import JobPool
from forkship.plan.documents import beside
from forkship.plan.model import Plan, Target
from forkship.toolchain.conan import toolchain_file
from forkship.toolchain.environment import ccache_program, cmake_program, ninja_program

INSTALL_PREFIX = "/forkship-prefix"
_LANGUAGES = ("C", "CXX", "OBJC", "OBJCXX", "CUDA")


@dataclass(frozen=True)
class NinjaOptions:
    pool: JobPool
    explain: bool
    on_finish: Callable[[Activity], None]


def cmake_folder(plan: Plan, target: Target) -> Path:
    return plan.scratch(target) / "cmake"


def configured_mark(plan: Plan, target: Target) -> Path:
    return cmake_folder(plan, target) / "forkship-configured.json"


def cmake_command(plan: Plan, target: Target) -> list[str]:
    includes = [Path(__file__).with_name("project.cmake"), *map(beside, target.cmake.includes)]
    ours: dict[str, object] = {
        "CMAKE_TOOLCHAIN_FILE": toolchain_file(plan, target),
        "CMAKE_PROJECT_INCLUDE": ";".join(file.as_posix() for file in includes),
        "CMAKE_MAKE_PROGRAM": ninja_program(),
        "CMAKE_BUILD_TYPE": "Release",
        "CMAKE_INSTALL_PREFIX": INSTALL_PREFIX,
        "CMAKE_INSTALL_LIBDIR:PATH": "lib",
        "CMAKE_SUPPRESS_REGENERATION": "ON",
        "CMAKE_UNITY_BUILD_RELOCATABLE": "ON",
        "CMAKE_CXX_SCAN_FOR_MODULES": "OFF",
        "FETCHCONTENT_FULLY_DISCONNECTED": "ON",
    }
    if ccache := ccache_program(plan, target):
        ours |= {f"CMAKE_{language}_COMPILER_LAUNCHER": ccache for language in _LANGUAGES}
    commands = {name: ";".join(words) for name, words in target.cmake.commands.items()}
    # CMake copies some of these into its scripts, where a backslash would start an escape.
    ours = {name: value.as_posix() if isinstance(value, Path) else value for name, value in ours.items()}
    definitions = {**ours, **target.cmake.options, **target.cmake.variables, **commands}
    command = [
        str(cmake_program()),
        "-S",
        str(plan.tree),
        "-B",
        str(cmake_folder(plan, target)),
        "-G",
        "Ninja",
    ]
    return command + [f"-D{name}={value}" for name, value in definitions.items()]


def ninja_command(plan: Plan, target: Target, options: NinjaOptions) -> list[str]:
    explain = ["-d", "explain"] if options.explain else []
    return [str(ninja_program()), "-C", str(cmake_folder(plan, target)), *explain]


def install_command(plan: Plan, target: Target) -> list[str]:
    return [str(cmake_program()), "--install", str(cmake_folder(plan, target))]
