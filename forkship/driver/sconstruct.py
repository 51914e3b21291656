"""What a project's SConstruct calls. The only module that imports SCons."""

import gc

# Loading makes many objects and no garbage. Collecting meanwhile would take a tenth of a run with no change.
gc.disable()

import atexit
import sys
import textwrap
from contextlib import ExitStack
from pathlib import Path
from typing import Any

import SCons.Script as scons

from forkship import posix
from forkship.checkout_lock import checkout_lock
from forkship.compile.commands import NinjaOptions
from forkship.compile.pool import JobPool
from forkship.compile.remote import worker_slots
from forkship.driver.clean import clean
from forkship.driver.display import PlainDisplay, open_display
from forkship.driver.ledger import Step
from forkship.driver.outcomes import Outcomes
from forkship.driver.request import Request, help_text, read_request
from forkship.driver.steps import STAGES, UNITY, build_steps
from forkship.driver.timeline import Timeline
from forkship.errors import BuildError, ForkshipError, InputError, exit_status
from forkship.plan.documents import shown
from forkship.plan.model import Target
from forkship.toolchain.environment import obstacles

_SUMMARY = "summary"


def main() -> None:
    display = open_display()
    try:
        builds = not any(map(scons.GetOption, ("help", "clean")))
        _dispatch(read_request(Path.cwd(), scons.ARGLIST, scons.COMMAND_LINE_TARGETS, builds=builds), display)
    except (ForkshipError, OSError) as error:
        sys.exit(_report(error, display))
    finally:
        gc.freeze()
        gc.enable()


def _dispatch(request: Request, display: PlainDisplay) -> None:
    plan = request.plan
    scons.SetOption("num_jobs", max(posix.cores(), worker_slots()))  # -j overrides it
    scons.SetOption("no_progress", True)
    timeline = Timeline()
    pool = JobPool(scons.GetOption("num_jobs"), plan.state)
    options = NinjaOptions(pool, "explain" in scons.GetOption("debug"), timeline.add)
    if scons.GetOption("help"):
        scons.Help(help_text(plan))
    elif request.plan_only or scons.GetOption("no_exec"):
        for step in build_steps(plan, request.targets(), request.until, options):
            display.say(f"{step.name}\n" + textwrap.indent("\n".join(step.describe()), "    "))
        sys.exit(0)
    elif scons.GetOption("clean"):
        _take_checkout(request, display)
        clean(plan, request.targets() if request.named else list(plan.targets.values()), display.say)
        sys.exit(0)
    else:
        _declare_build(request, options, timeline, display)


def _take_checkout(request: Request, display: PlainDisplay) -> None:
    def announce() -> None:
        display.close()
        display.error("interrupted; the next run carries on from here")

    posix.exit_on_signals(announce)
    held = ExitStack()
    held.enter_context(checkout_lock(request.plan.root, display.say))
    atexit.register(held.close)


def _declare_build(
    request: Request, options: NinjaOptions, timeline: Timeline, display: PlainDisplay
) -> None:
    plan, skipped = request.plan, request.skipped()
    targets = [target for target in request.targets() if target.name not in skipped]
    if not targets:
        found = "".join(f"{name}: {reason}\n" for name, reason in skipped.items())
        raise BuildError("target=all", "this host can build no target", found=found)
    needs_toolchain = request.until not in STAGES[: STAGES.index("toolchain")]
    for target in targets:
        if needs_toolchain and (reasons := obstacles(target)):
            raise InputError(
                target.name, f"cannot be built here: {'; '.join(reasons)}", remedy="run `forkship doctor`"
            )
    _take_checkout(request, display)
    if len({build.name for target in targets for build in target.builds}) > 1:
        options.pool.open()
    atexit.register(timeline.write, plan.build / "timeline.json")  # so after a failure too

    steps = {step.name: step for step in build_steps(plan, targets, request.until, options)}
    last_steps = {target.name: _steps_at(request.until, steps, target) for target in targets}
    results = {
        target.name: shown(plan.bundle(target))
        if request.until == STAGES[-1]
        else last_steps[target.name][-1].name
        for target in targets
    }
    outcomes = Outcomes(last_steps, skipped)
    with_table = request.named == ["all"] or len(targets) > 1
    keep_going = request.named == ["all"] or (with_table and scons.GetOption("keep_going"))

    def run(name: str) -> None:
        if name == _SUMMARY:
            return summarise()
        step = steps[name]
        try:
            if not outcomes.is_stopped(step):
                if reason := step.reason_to_run():
                    with (
                        display.stage(step.name, reason, step.log) as task,
                        timeline.step(step.name, step.stage, reason),
                    ):
                        step.run(task)
                outcomes.note_success(step, ran=bool(reason))
        except (ForkshipError, OSError) as error:
            status = _report(error, display)
            if not keep_going:
                sys.exit(status)  # For any other kind of failure, SCons exits with 2.
            outcomes.note_failure(step, error)
        return None

    def summarise() -> None:
        for line in timeline.summary():
            display.say(line)
        if with_table:
            display.say(f"\n{outcomes.table(results)}")
        else:
            [name] = last_steps
            display.say(f"{'finished' if outcomes.took_work(name) else 'up to date'}: {results[name]}")
        if outcomes.status:
            sys.exit(outcomes.status)

    scons.DefaultEnvironment(tools=[])
    scons.SConsignFile(None)  # Steps keep their own records, so every node is an alias that always runs.
    # Passed as a variable: SCons would hash an action's closure, and with it the whole plan.
    env = scons.Environment(tools=[], RUN=run)
    action = scons.Action(_run_alias, strfunction=None)
    graph = {name: [other.name for other in step.earlier] for name, step in steps.items()} | {
        _SUMMARY: [*steps]
    }
    for name, needs in graph.items():
        scons.Default(env.AlwaysBuild(env.Alias(name, env.Alias(needs), action)))
    env.Alias(UNITY, env.Alias(_SUMMARY))  # SCons takes the word for a goal.


def _steps_at(stage: str, steps: dict[str, Step], target: Target) -> list[Step]:
    owners = (None, target.name, *(build.name for build in target.builds))
    return [step for step in steps.values() if step.stage == stage and step.target in owners]


def _run_alias(target: list[Any], source: object, env: Any) -> None:
    env["RUN"](target[0].name)


def _report(error: ForkshipError | OSError, display: PlainDisplay) -> int:
    posix.wait_if_stopping()
    display.error(f"error: {error}")
    return exit_status(error)
