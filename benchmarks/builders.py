"""The two sides of a build benchmark: Forkship, and plain CMake, Ninja, ccache and tar."""

import os
import re
import shlex
import shutil
from collections.abc import Sequence
from pathlib import Path

import msgspec

from benchmarks.measure import SCRIPTS, Run, timed
from benchmarks.projects import Project
from forkship.compile.commands import cmake_command, cmake_folder
from forkship.files import remove
from forkship.plan.model import Plan, Target, cache_folder
from forkship.plan.resolve import resolve
from forkship.toolchain.conan import toolchain_file
from forkship.toolchain.environment import build_environment, ninja_program

_DOWNLOADS = ("sources", "toolchains", "conan", "overlays")


class Forkship:
    """A fresh checkout. Its cache shares the user's downloads and packages, and nothing that is compiled."""

    def __init__(self, project: Project, root: Path) -> None:
        self.root = project.check_out(root)
        self._cache = project.home / "forkship-cache"
        self._cache.mkdir(parents=True, exist_ok=True)
        for name in _DOWNLOADS:
            (cache_folder() / name).mkdir(exist_ok=True)
            if not (self._cache / name).is_symlink():
                (self._cache / name).symlink_to(cache_folder() / name)

    @property
    def plan(self) -> Plan:
        return msgspec.structs.replace(resolve(self.root), cache=self._cache)

    def empty_caches(self) -> None:
        remove(self._cache / "ccache")
        remove(self._cache / "stages")

    def build(self, targets: Sequence[str], *arguments: str) -> Run:
        command = [SCRIPTS / "scons", f"target={','.join(targets)}", *arguments]
        # With bytecode kept, as an installed package has it.
        env = os.environ | {"FORKSHIP_CACHE": str(self._cache), "PYTHONDONTWRITEBYTECODE": ""}
        return timed(command, self.root, env=env)

    def compiled(self) -> list[str]:
        """The objects of the last build."""
        events = msgspec.json.decode((self.root / "build/timeline.json").read_bytes())["traceEvents"]
        return [event["name"] for event in events if event["name"].endswith(".o")]


class Plain:
    """The tree's own Release build with Forkship's compiler, packages and options, in a folder a target.

    Its ccache is set up at its best: it hits across folders, and never runs the preprocessor.
    """

    def __init__(self, project: Project, root: Path, targets: Sequence[str]) -> None:
        remove(provider := project.home / "provider")  # at a lasting path, as system packages would be
        forkship = Forkship(project, provider)
        forkship.build(targets, "until=toolchain")
        self._plan, self._cache, self.root = forkship.plan, project.home / "plain-ccache", root
        self.targets = [self._plan.targets[name] for name in targets]
        self.tree = shutil.copytree(self._plan.tree, root / "tree", symlinks=True)

    def empty_caches(self) -> None:
        remove(self._cache)

    def build(self, *, configure: bool = True, pack: bool = True) -> Run:
        runs = []
        for target in self.targets:
            folder = self.root / target.name
            names = [name for build in target.builds for name in build.cmake.targets]
            commands = [[str(ninja_program()), "-C", str(folder), *names]]
            commands[:0] = [self._cmake(target, folder)] if configure else []
            script = " && ".join(map(shlex.join, commands))
            if pack:
                shipped = (
                    r"find . -name CMakeFiles -prune -o \( -name '*.so*' -o -type f -perm -u+x \) -print"
                )
                script += (
                    f" && cd {shlex.quote(str(folder))} && {shipped} | tar czf ../{target.name}.tgz -T -"
                )
            runs.append(timed(["sh", "-c", script], self.root, env=self.environment(target)))
        return Run(sum(run.seconds for run in runs), max(run.peak_mb for run in runs))

    def environment(self, target: Target) -> dict[str, str]:
        caching = {"CCACHE_DIR": str(self._cache), "CCACHE_BASEDIR": str(self.root)}
        return build_environment(self._plan, target) | caching

    def _cmake(self, target: Target, folder: Path) -> list[str]:
        plan, core = self._plan, target.builds[0]
        places = {str(plan.tree): str(self.tree), str(cmake_folder(plan, core)): str(folder)}
        command = [places.get(word, word) for word in cmake_command(plan, core)]
        # Without Forkship's own script. The presets' stay, since they choose the CPU variants.
        command = [re.sub(r"(?<=INCLUDE=)[^;]*project\.cmake;?", "", word) for word in command]
        if target.core:
            packages = toolchain_file(plan, target).parent
            command += [f"-DCMAKE_{name}_PATH={packages}" for name in ("PREFIX", "FIND_ROOT")]
            own = target.cmake.options.items() - core.cmake.options.items()
            command += [
                f"-D{name}={value}" for name, value in own if value != "OFF" or name not in core.cmake.options
            ]
        return command
