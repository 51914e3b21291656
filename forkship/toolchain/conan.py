"""Turns a Conan profile and local recipes into CMake's toolchain file, in a Conan home of our own."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

from forkship.files import digest, fresh_folder
from forkship.plan.catalog import BUILT_IN
from forkship.plan.documents import shown
from forkship.plan.model import Plan, Target
from forkship.task import Task
from forkship.toolchain.conan_recipes import LocalRecipe, local_recipes
from forkship.toolchain.environment import build_environment, cmake_program, compiler_identity, ninja_program

BUILD_PROFILE = BUILT_IN / "toolchains/profiles/build-machine"
# -P: a `conan` folder in the project must not stand in for the package.
_CONAN = (sys.executable, "-P", "-m", "conans.conan")
# Proxies, certificates, and where pip and curl find their settings and credentials.
_FOR_DOWNLOADS = re.compile(
    r"\w+_proxy|SSL_CERT_\w+|\w+_CA_BUNDLE|PIP_\w+|HOME|USERPROFILE|APPDATA|XDG_CONFIG_\w+|NETRC",
    re.IGNORECASE,
)


def toolchain_file(plan: Plan, target: Target) -> Path:
    return plan.scratch(target) / "conan/conan_toolchain.cmake"


def export_command(recipe: LocalRecipe) -> list[str]:
    version = [f"--version={recipe.version}"] if recipe.version else []
    return [*_CONAN, "export", str(recipe.folder), f"--name={recipe.folder.name}", *version, "--no-remote"]


def conan_command(plan: Plan, target: Target) -> list[str]:
    command = [*_CONAN, "install", str(plan.scratch(target) / "conan"), "--no-remote"]
    command += ["--profile:host", str(target.toolchain.profile)]
    command += [f"--settings:host={name}={value}" for name, value in target.conan_settings.items()]
    command += ["--profile:build", str(BUILD_PROFILE)]
    command += ["--conf:all=tools.cmake.cmaketoolchain:generator=Ninja"]
    return command + (_package_arguments(plan, target) if local_recipes(plan, target) else [])


def write_toolchain_file(plan: Plan, target: Target, task: Task) -> list[Path]:
    """Returns a file of each package that it points to, to notice one that has left the cache."""
    recipes = local_recipes(plan, target)
    folder = fresh_folder(toolchain_file(plan, target).parent)
    sections = {
        "requires": target.requires,
        "tool_requires": target.tool_requires,
        "generators": ("CMakeToolchain", "CMakeDeps") if recipes else ("CMakeToolchain",),
    }
    lines = (line for name, entries in sections.items() for line in (f"[{name}]", *entries))
    (folder / "conanfile.txt").write_text("\n".join(lines) + "\n")
    home = plan.cache / "conan"
    env = build_environment(plan, target) | {"CONAN_HOME": str(home)}
    env = _with_network(env) if recipes else env
    problem = "Conan could not use this profile" + (", or build a package with it" if recipes else "")
    with task.locked(home):  # Conan's home is not safe to share.
        # Exported every time, so that Conan's latest revision is this checkout's.
        for recipe in recipes:
            task.run(
                shown(recipe.folder), "Conan could not read this recipe", export_command(recipe), env=env
            )
        task.run(shown(target.toolchain.profile), problem, conan_command(plan, target), env=env)
    packages = installed_packages(plan, target) if recipes else []
    with toolchain_file(plan, target).open("a", encoding="utf-8") as file:
        file.write(_additions([f"{package['ref']}:{package['prev']}" for package in packages]))
    return [Path(package["package_folder"], "conanmanifest.txt") for package in packages]


def installed_packages(plan: Plan, target: Target) -> list[Any]:
    """The nodes of Conan's graph that have files."""
    nodes = json.loads(_graph_file(plan, target).read_bytes())["graph"]["nodes"].values()
    return [node for node in nodes if node["package_folder"]]


def _graph_file(plan: Plan, target: Target) -> Path:
    return plan.scratch(target) / "conan/graph.json"


def _package_arguments(plan: Plan, target: Target) -> list[str]:
    compilers = digest([compiler_identity(target), target.toolchain.profile_text])
    build_type = target.cmake.options.get("CMAKE_BUILD_TYPE", "Release")
    return [
        "--build=missing",
        f"--deployer={Path(__file__).with_name('deployer.py')}",
        "--format=json",
        f"--out-file={_graph_file(plan, target)}",
        # CMakeDeps describes packages for the consumer's build type alone.
        f"--settings:host=&:build_type={build_type}",
        f"--conf:all=tools.cmake:cmake_program={cmake_program().as_posix()}",
        f"--conf:all=tools.gnu:make_program={ninja_program().as_posix()}",
        f"--conf:all=user.forkship:conda_channel={target.toolchain.spec.channel}",
        # A package is built again when the compilers change, or anything that it was built with.
        f"--conf:host=user.forkship:compilers=id-{compilers[:16]}",
        "--conf:host=tools.info.package_id:confs+=['user.forkship:compilers']",
        *(
            f"--core-conf=core.package_id:default_{kind}_mode=full_mode"
            for kind in ("non_embed", "unknown", "build")
        ),
    ]


def _with_network(env: dict[str, str]) -> dict[str, str]:
    """Recipes download their pinned sources, so they get what the caller's own downloads would."""
    theirs = {name: value for name, value in os.environ.items() if _FOR_DOWNLOADS.fullmatch(name)}
    return {name: value for name, value in env.items() if not name.endswith("_proxy")} | theirs


def _additions(revisions: list[str]) -> str:
    lines = ["", "# Trees that generate code get the Python that runs Forkship: the host may have no other."]
    python = Path(sys.executable).as_posix()
    lines += [f'set({name}_EXECUTABLE [==[{python}]==] CACHE FILEPATH "")' for name in ("Python", "Python3")]
    if revisions:
        lines += [
            "# Profiles keep CMake's searches inside the sysroot. The packages copied here are a root too.",
            'list(APPEND CMAKE_FIND_ROOT_PATH "${CMAKE_CURRENT_LIST_DIR}")',
            "# Ninja would miss a package whose files got older, so any change must start a new build.",
            *(f"# {revision}" for revision in revisions),
        ]
    return "\n".join(lines) + "\n"
