"""`forkship patch`."""

import sys
from argparse import ArgumentParser, Namespace
from collections import Counter
from contextlib import nullcontext
from functools import partial
from pathlib import Path

from forkship.checkout_lock import checkout_lock
from forkship.errors import InputError
from forkship.files import to_json
from forkship.patching import rebase
from forkship.patching.bench import Bench, describe, open_bench
from forkship.patching.check import check_series
from forkship.patching.edit import edit, export
from forkship.patching.importing import import_patches
from forkship.patching.options import gone_settings, read_cmake
from forkship.patching.project_file import source_keys
from forkship.patching.work import Work
from forkship.plan.documents import typed
from forkship.plan.model import Plan
from forkship.plan.resolve import require_project, resolve
from forkship.plan.schema import Source
from forkship.source.pin import FORMS, LATEST

_ONTO = f"{FORMS}; or `{LATEST}`, or a version, tag, branch or commit of the project's own source"
_say = partial(print, flush=True)


def add_arguments(parser: ArgumentParser) -> None:
    actions = parser.add_subparsers(dest="action", required=True)

    def action(name: str, function: object, purpose: str) -> ArgumentParser:
        command = actions.add_parser(name, help=purpose, description=purpose)
        command.set_defaults(act=function)
        return command

    importing = action("import", _import, "make the series from a fork's commits, or add a folder of patches")
    importing.add_argument("fork", type=partial(typed, "patch import"), help="a git URL or path, or a folder")
    importing.add_argument("--ref", help="the fork's branch, tag or commit; by default its HEAD")
    importing.add_argument("--base", help="the fork's last upstream commit; by default it is worked out")
    action("edit", _edit, "open work/, a git repository with one commit for each diff")
    exporting = action("export", _export, "write the commits in work/ back to patches/")
    checking = action(
        "check", _check, "say what another upstream does to each patch; exit with 1 on a conflict"
    )
    checking.add_argument("--onto", metavar="SRC", type=partial(typed, "--onto"), required=True, help=_ONTO)
    checking.add_argument("--json", action="store_true")
    rebasing = action("rebase", _rebase, "move the series, and then the pin, to another upstream")
    ways = rebasing.add_mutually_exclusive_group(required=True)
    ways.add_argument("--onto", metavar="SRC", type=partial(typed, "--onto"), help=_ONTO)
    ways.add_argument("--continue", dest="resume", action="store_true", help="after you resolved a conflict")
    ways.add_argument("--skip", action="store_true", help="drop the patch that conflicts, and continue")
    ways.add_argument("--abort", action="store_true", help="leave the project as it was")
    for command in (checking, rebasing):
        command.add_argument("--ref", help="a git source's branch, tag or commit; by default its HEAD")
        command.add_argument("--subfolder", type=partial(typed, "--subfolder"), help="by default it is found")
    for command in (exporting, rebasing):
        command.add_argument(
            "--refresh", action="store_true", help="also rewrite patches that have only moved"
        )


def run(arguments: Namespace) -> int:
    root = require_project()
    lock = nullcontext() if arguments.act is _check else checkout_lock(root, partial(print, file=sys.stderr))
    with lock, open_bench(root) as bench:
        status: int | None = arguments.act(resolve(root), bench, arguments)
    if arguments.act in (_export, _rebase):
        _say_what_is_left(root)
    return status or 0


def _say_what_is_left(root: Path) -> None:
    """Another file may still name a patch that has gone."""
    try:
        resolve(root)
    except InputError as error:
        _say(f"before you build: {error}")


def _import(plan: Plan, bench: Bench, arguments: Namespace) -> None:
    rebase.require_startable(Work.of(plan))
    import_patches(plan, bench, arguments.fork, arguments.ref, arguments.base, _say)


def _edit(plan: Plan, bench: Bench, _: Namespace) -> None:
    edit(plan, bench, _say)
    _say(f"{Work.of(plan)} is open, and scons builds it. Commit there, then run `forkship patch export`.")


def _export(plan: Plan, bench: Bench, arguments: Namespace) -> None:
    export(plan, bench, _say, refresh=arguments.refresh)


def _onto(plan: Plan, bench: Bench, arguments: Namespace) -> Source:
    return bench.pinned(arguments.onto, arguments.ref, arguments.subfolder, plan.source)


def _check(plan: Plan, bench: Bench, arguments: Namespace) -> int:
    store, onto = bench.store, _onto(plan, bench, arguments)
    old, new = bench.tree_of(plan.source), bench.tree_of(onto)
    verdicts = list(check_series(plan, store, old, new))
    gone = gone_settings(plan, read_cmake(store, old), read_cmake(store, new))
    counts = Counter(verdict.status for verdict in verdicts)
    if arguments.json:
        report = {"onto": source_keys(onto, plan.root), "patches": verdicts, "gone": gone}
        sys.stdout.buffer.write(to_json(report))
    else:
        print(f"onto {describe(onto)}\n")
        for verdict in verdicts:
            details = verdict.details
            if verdict.untouched and len(details) > 1:
                details = (f"{details[0]}, and {len(details) - 1} more",)
            print(f"{verdict.status:18}{verdict.patch}", *details, sep="\n" + " " * 20)
        print(*(f"\n{setting}" for setting in gone), sep="")
        summary = ", ".join(f"{count} {status}" for status, count in sorted(counts.items())) or "no patches"
        print(f"{summary}; {len(gone) or 'no'} CMake setting{'s' * (len(gone) != 1)} gone")
    return 1 if gone or counts["conflicting"] else 0


def _rebase(plan: Plan, bench: Bench, arguments: Namespace) -> None:
    if arguments.onto is None and (arguments.ref or arguments.subfolder or arguments.refresh):
        raise InputError("patch rebase", "--ref, --subfolder and --refresh go with --onto")
    if arguments.abort:
        rebase.abort(Work.of(plan), _say)
    elif arguments.onto is None:
        rebase.resume(plan, bench, _say, skip=arguments.skip)
    else:
        rebase.require_startable(Work.of(plan))
        rebase.start(plan, bench, _onto(plan, bench, arguments), _say, refresh=arguments.refresh)
