"""The steps of one CMake build: toolchain, configure and compile."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from forkship.compile.commands import NinjaOptions, cmake_command, configured_mark
from forkship.driver import describe
from forkship.driver.ledger import Outcome, Step
from forkship.files import fingerprint
from forkship.plan.documents import beside, read_text, where
from forkship.plan.model import Plan, Target
from forkship.source.fetch import checkout_store
from forkship.task import Task
from forkship.toolchain.conan import conan_command, toolchain_file, write_toolchain_file
from forkship.toolchain.conan_recipes import local_recipes
from forkship.toolchain.conda import INSTALLED_MARK, provision
from forkship.toolchain.environment import toolchain_identity
from forkship.tree.checkout import Checkout


def compile_steps(
    plan: Plan,
    target: Target,
    checkout: Checkout,
    tree: Step,
    compile_after: tuple[Step, ...],
    options: NinjaOptions,
    step: Callable[..., Step],
) -> list[Step]:
    """`step` makes a step of this build."""

    def prepare_toolchain(task: Task) -> Outcome:
        outputs = [toolchain_file(plan, target)]
        if target.toolchain.is_pinned:
            provision(target.toolchain, plan.toolchain_folder(target), task)
            outputs.append(plan.toolchain_folder(target) / INSTALLED_MARK)
        return Outcome(outputs + write_toolchain_file(plan, target, task))

    def run_cmake(task: Task) -> Outcome:
        from forkship.compile.configure import configure, configured_inputs

        with checkout.writing:
            configure(plan, target, checkout, task)
        read = map(Path, configured_inputs(plan, target))
        return Outcome(
            [configured_mark(plan, target), *(file for file in read if not file.is_relative_to(plan.build))]
        )

    def run_ninja(task: Task) -> Outcome:
        from forkship.compile.ninja import Ninja, compile_targets

        return Outcome(compile_targets(Ninja(plan, target, checkout, options, task)))

    compilers = toolchain_identity(target)
    # An emulator may take its system libraries from the toolchain.
    toolchain = (partial(step, is_spared=lambda: False) if target.emulator else step)(
        stage="toolchain",
        needs=(),
        inputs={
            "the toolchain": [compilers, target.toolchain, conan_command(plan, target)],
            "a Conan package": [target.requires, target.tool_requires, local_recipes(plan, target)],
            "debug_symbols": target.debug_symbols,
            "the cache folder": plan.cache,
        },
        action=prepare_toolchain,
        describe=partial(describe.toolchain, plan, target),
    )
    cmake = step(
        stage="configure",
        needs=(tree, toolchain),
        inputs={
            "a CMake setting": [cmake_command(plan, target), target.cmake],
            "a CMake include": [read_text(beside(file), where(file)) for file in target.cmake.includes],
            "the toolchain": [compilers, plan.ccache],
        },
        action=run_cmake,
        describe=partial(describe.configure, plan, target),
    )
    ninja = step(
        stage="compile",
        needs=(tree, cmake),
        after=compile_after,
        inputs={"the unity groups": fingerprint(plan.unity_lock(target))},
        action=run_ninja,
        describe=partial(describe.compile_step, plan, target, options),
    )
    return [toolchain, cmake, ninja]


def unity_step(
    plan: Plan, target: Target, checkout: Checkout, needs: tuple[Step, ...], options: NinjaOptions
) -> Step:
    """`needs` starts with the source's step."""

    def search(task: Task) -> Outcome:
        from forkship.compile.ninja import Ninja
        from forkship.compile.unity.update import update_lock

        pristine = checkout_store(plan).entries(needs[0].record().value)
        upstream = {path for path, entry in checkout.entries().items() if pristine.get(path) == entry}
        update_lock(Ninja(plan, target, checkout, options, task), upstream)
        return Outcome([plan.unity_lock(target)])

    return Step(
        stage="unity",
        target=target.name,
        folder=plan.scratch(target),
        needs=needs,
        action=search,
        describe=partial(describe.unity, plan, target),
    )
