"""The steps of a build: which ones it has, and in what order."""

from functools import cache, partial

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
    packs: dict[str, tuple[Step, Reuse]] = {}

    @cache
    def has_bundle(target: str) -> bool:
        pack, reuse = packs[target]
        return reuse.is_on and (not pack.reason_to_run() or reuse.has_bundle())

    def needs_no_build(users: list[Target]) -> bool:
        return until in STAGES[STAGES.index("pack") :] and all(has_bundle(target.name) for target in users)

    # A tree that is there is kept up to date, and watched for edits.
    steps = tree_steps(plan, checkout, lambda: not checkout.state_file.exists() and needs_no_build(targets))
    source, _, tree = steps
    # A pin says what the source is before it is fetched. A folder must be read first.
    unpinned = (source,) if plan.source.folder else ()
    builds = {build.name: build for target in targets for build in target.builds}
    compiled: dict[str, list[Step]] = {}
    for name, build in builds.items():
        users = [target for target in targets if name in (own.name for own in target.builds)]
        # What a plug-in shares with its core is in the compiler cache once the core is built.
        core = tuple(compiled[part.name][-1] for part in build.core.builds) if build.core else ()
        step = partial(
            Step,
            target=name,
            folder=plan.scratch(build),
            after=unpinned,
            is_spared=partial(needs_no_build, users),
        )
        compiled[name] = compile_steps(plan, build, checkout, tree, core, options, step)
    if until == UNITY:
        for name, (toolchain, cmake, _) in compiled.items():
            if not builds[name].core:
                search = unity_step(plan, builds[name], checkout, (source, tree, cmake), options)
                steps += (toolchain, cmake, search)
        return steps
    for target in targets:
        own = tuple(step for build in target.builds for step in compiled[build.name])
        steps += [step for step in own if step not in steps]
        reuse = Reuse(plan, target, unpinned)
        last = bundle_steps(plan, target, checkout, (tree, *own), reuse)
        packs[target.name] = last[0], reuse
        steps += last
    return [step for step in steps if STAGES.index(step.stage) <= STAGES.index(until)]
