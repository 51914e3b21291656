"""Runs Ninja, turning its output into progress and, on failure, the compiler's own words."""

import os
import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager, nullcontext
from pathlib import Path

from forkship import posix
from forkship.compile.activity import Activity
from forkship.compile.commands import NinjaOptions, cmake_folder, ninja_command
from forkship.compile.configure import cmake_graph
from forkship.compile.graph import unescaped
from forkship.compile.inputs import outside_inputs
from forkship.compile.model import BuildModel
from forkship.compile.remote import remote_environment, remote_trouble
from forkship.compile.schedule import schedule
from forkship.compile.unity.lock import Grouper
from forkship.plan.model import Plan, Target
from forkship.task import Task
from forkship.toolchain.environment import build_environment
from forkship.tree.checkout import Checkout

_STATUS = re.compile(r"\[(\d+)/(\d+)\] ")
_MAX_ERROR_LINES = 60
_MANY_FILES = 50


class Ninja:
    """For one configured build."""

    def __init__(
        self, plan: Plan, target: Target, checkout: Checkout, options: NinjaOptions, task: Task
    ) -> None:
        self.plan, self.target, self.task, self._options = plan, target, task, options
        self.folder = cmake_folder(plan, target)
        self.model = BuildModel(self.folder)
        self.closure = list(self.model.closure(target.cmake.targets, with_exports=not target.core).values())
        installed = sorted(entry["name"] for entry in self.closure if "install" in entry)
        self.targets = list(dict.fromkeys([*target.cmake.targets, *installed])) or ["all"]
        self.checkout = checkout
        self.graph = cmake_graph(plan, target)
        self.needed = self.graph.needed_for(self.targets)
        self.misses = 0  # in the compiler cache
        self.env = build_environment(plan, target) | remote_environment(plan, target)
        # Programs have their final run paths, which do not fit the layout of the build folder.
        if libraries := [
            *self.model.folders_for_build_tools(target.cmake.targets),
            *filter(None, [self.env.get(posix.LIBRARY_PATH_VARIABLE)]),
        ]:
            self.env[posix.LIBRARY_PATH_VARIABLE] = os.pathsep.join(libraries)

    def grouper(self) -> Grouper:
        return Grouper(
            self.plan, self.target, self.graph, self.checkout.entries(), self.model.tool_versions()
        )

    @contextmanager
    def using_tree(self) -> Iterator[None]:
        """Builds run side by side, unless they write into the tree that they share."""
        tree = f"{self.plan.tree.as_posix()}/"
        outputs = (unescaped(path) for edge in self.needed if edge.rule != "phony" for path in edge.outputs)
        generated = {path.removeprefix(tree) for path in outputs if path.startswith(tree)}
        with self.checkout.writing if generated or self.checkout.has_by_products() else nullcontext():
            yield
            self.checkout.accept_by_products(generated)

    def run(self, arguments: list[str], on_line: Callable[[str], None]) -> int | None:
        def follow(line: str) -> None:
            if status := _STATUS.match(line):
                self.task.progress(int(status[1]), int(status[2]))
            elif line.startswith("ninja explain: "):
                self.task.note(line.removeprefix("ninja explain: "))
            on_line(line)

        options = self._options
        with options.pool.share(self.folder) as share:
            activity = Activity(self.folder)
            command = [*ninja_command(self.plan, self.target, options), *share.arguments, *arguments]
            env = self.env | share.environment | {"CCACHE_STATSLOG": str(activity.cache_log)}
            status = self.task.stream(command, follow, env=env)
        options.on_finish(activity)
        self.misses += activity.cache_counts["cache_miss"]
        if trouble := remote_trouble(activity.cache_counts):
            self.task.note(trouble)
        return status


def compile_targets(ninja: Ninja) -> list[Path]:
    """Returns files to watch: while they and the tree stay as they are, Ninja would do nothing."""
    plan, target = ninja.plan, ninja.target
    goals = schedule(plan, target, ninja.graph, ninja.needed, ninja.grouper, ninja.task.note)
    with ninja.using_tree():
        _build(ninja, [*ninja.targets, *goals])
    is_clang = "Clang" in ninja.model.tool_versions().get("CXX", "")
    if is_clang and ninja.misses >= _MANY_FILES and not plan.unity_lock(target).exists():
        ninja.task.note("`scons unity` would find the files that can be compiled together, which is faster")
    artifacts = [
        ninja.folder / file["path"] for entry in ninja.closure for file in entry.get("artifacts", ())
    ]
    return [
        *(artifacts or [ninja.folder / ".ninja_log"]),
        *outside_inputs(plan, target, ninja.graph, ninja.task),
    ]


def _build(ninja: Ninja, goals: list[str]) -> None:
    errors: list[str] = []
    section: list[str] = []

    def follow(line: str) -> None:
        nonlocal section
        if _STATUS.match(line):
            section = []
        elif line.startswith(("FAILED: ", "ninja: error")) and not errors:
            section = errors
        section.append(line)

    if ninja.run(goals, follow) != 0:
        del errors[1:2]  # the command line, which is long, and is in the log
        first = next((n for n, line in enumerate(errors) if "error:" in line), 0)
        if first > _MAX_ERROR_LINES // 2:
            errors[1 : first - 5] = ["..."]
        shown = (errors or section)[:_MAX_ERROR_LINES]
        raise ninja.task.failure(ninja.target.name, "the compile failed", shown)
