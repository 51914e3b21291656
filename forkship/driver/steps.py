"""The steps of a build: which ones it has, and in what order."""

from collections.abc import Callable
from functools import cache

from forkship.compile.commands import NinjaOptions
from forkship.driver.bundle_steps import bundle_steps
from forkship.driver.compile_steps import compile_steps, unity_step
from forkship.driver.ledger import Step
from forkship.driver.reuse import Reuse
from forkship.driver.tree_steps import tree_steps
from forkship.plan.model import Plan, Target
from forkship.source.fetch import checkout_store
from forkship.tree.checkout import Checkout

STAGES = (
    "source",
    "patch",
    "stage",
    "toolchain",
    "configure",
    "compile",
    "pack",
    "verify",
    "smoke",
    "bundle",
)
UNITY = "unity"  # not a stage of a build: `scons unity` runs it in place of all that follow configure


def build_steps(plan: Plan, targets: list[Target], until: str, options: NinjaOptions) -> list[Step]:
    checkout = Checkout(plan, checkout_store(plan))
    steps = tree_steps(plan, checkout)
    tree = steps[-1]
    builds = {build.name: build for target in targets for build in target.builds}
    reuses = {target.name: Reuse(plan, target, checkout) for target in targets}
    packs: dict[str, Step] = {}

    @cache
    def needs_no_build(target: str) -> bool:
        return not packs[target].reason_to_run() or reuses[target].has_bundle()

    def sparing(build: Target) -> Callable[[], bool] | None:
        """A core is built if any target on it needs to be."""
        users = [target.name for target in targets if build.name in (own.name for own in target.builds)]
        if until in STAGES[STAGES.index("pack") :] and all(reuses[name].is_on for name in users):
            return lambda: all(map(needs_no_build, users))
        return None

    compiled: dict[str, list[Step]] = {}
    for name, build in builds.items():
        # What a plug-in shares with its core is in the compiler cache once the core is built.
        core = [compiled[part.name][-1] for part in build.core.builds] if build.core else []
        compiled[name] = compile_steps(plan, build, checkout, tree, options, sparing(build), tuple(core))
    if until == UNITY:
        for name, (toolchain, cmake, _) in compiled.items():
            if not builds[name].core:
                search = unity_step(plan, builds[name], checkout, (steps[0], tree, cmake), options)
                steps += (toolchain, cmake, search)
        return steps
    for target in targets:
        own = tuple(step for build in target.builds for step in compiled[build.name])
        steps += [step for step in own if step not in steps]
        last = bundle_steps(plan, target, checkout, tree, own, reuses[target.name])
        packs[target.name] = last[0]
        steps += last
    return [step for step in steps if STAGES.index(step.stage) <= STAGES.index(until)]
