"""The steps from a target's builds to its bundle: pack, verify, smoke and bundle."""

from functools import partial

from forkship.bundle.artifacts import CHECKSUMS, deliver, evidence_path, listed_checksums
from forkship.driver import describe
from forkship.driver.ledger import Outcome, Record, Step, code_digest
from forkship.driver.reuse import Reuse
from forkship.errors import BuildError
from forkship.files import fresh_folder, remove, sha256_file
from forkship.plan.model import Plan, Target
from forkship.smoke.emulator import emulator_for
from forkship.task import Task
from forkship.tree.checkout import Checkout


def bundle_steps(
    plan: Plan, target: Target, checkout: Checkout, built: tuple[Step, ...], reuse: Reuse
) -> list[Step]:
    scratch, bundle = plan.scratch(target), plan.bundle(target)
    step = partial(Step, target=target.name, folder=scratch)
    candidate = scratch / "candidate" / bundle.name
    memo = scratch / "facts" / code_digest()[:16]
    emulator = emulator_for(plan, target)

    # Each imports its own stage: the binary readers would take a third of a run with no change.
    def pack_candidate(task: Task) -> Outcome:
        for older in memo.parent.glob("*"):
            if older != memo:
                remove(older)
        reuse.take_facts(memo)
        if reuse.has_bundle():
            task.note("taken from the cache: a build with the same inputs made it")
            files = reuse.take_bundle(candidate)
        else:
            from forkship.bundle.candidate import make_candidate

            fresh_folder(candidate.parent)
            files = reuse.keep_bundle(make_candidate(plan, target, checkout, candidate, memo, task), built)
        return Outcome(files, sha256_file(candidate))

    def run_gate(task: Task) -> Outcome:
        from forkship.contents import open_contents
        from forkship.verify.gate import verify_bundle

        with open_contents(candidate, memo=memo, scratch=fresh_folder(scratch / "verify")) as contents:
            report = verify_bundle(contents)
            reuse.keep_facts(memo, {contents.files[path].sha256 for path in contents.binaries})
        if not report.passed:
            raise BuildError(target.name, f"the gate refused the bundle\n\n{report.text()}")
        if report.waived:
            task.note(report.text())
        return Outcome(value=packed.record().value)

    def run_smoke(task: Task) -> Outcome:
        from forkship.smoke.run import smoke

        checksum = packed.record().value
        if reuse.take_evidence(candidate, checksum, emulator):
            task.note("taken from the cache: these bytes passed on the same processor and system")
        elif reason := smoke(candidate, scratch / "smoke", task, memo, emulator).not_run:
            task.note(f"nothing ran: {reason}")
        else:
            reuse.keep_evidence(candidate, checksum, emulator)
        return Outcome([evidence_path(candidate)])

    def finish(_: Task) -> Outcome:
        checkout.settle()
        checksum = packed.record().value
        return Outcome(deliver(candidate, checksum, bundle, plan.bundle_stem(target)), checksum)

    def watch_checksum(record: Record) -> str:
        # Only this bundle's line: other targets write to the file too.
        return (
            "" if listed_checksums(bundle.parent).get(bundle.name) == record.value else f"{CHECKSUMS} changed"
        )

    packed = step(
        stage="pack",
        # A bundle that can come from the cache is a function of its inputs, whatever the build folders hold.
        needs=reuse.needs if reuse.is_on else built,
        after=built,
        inputs=reuse.inputs,
        action=pack_candidate,
        describe=partial(describe.pack, plan, target),
    )
    verified = step(
        stage="verify", needs=(packed,), action=run_gate, describe=partial(describe.verify, target)
    )
    smoked = step(
        stage="smoke",
        needs=(packed, verified),
        inputs={"the emulator": emulator},
        action=run_smoke,
        describe=partial(describe.smoke, target, emulator),
    )
    delivered = step(
        stage="bundle",
        needs=(packed, smoked),
        watch=watch_checksum,
        action=finish,
        describe=partial(describe.bundle, plan, target),
    )
    return [packed, verified, smoked, delivered]
