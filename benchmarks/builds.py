"""Times `scons` beside a plain build of the same tree. Downloads and Conan's packages count for neither."""

import difflib
import re
import shlex
import shutil
import subprocess
import time
from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path

from benchmarks.builders import Forkship, Plain
from benchmarks.measure import SCRIPTS, Figures, Run, in_turn, timed
from benchmarks.projects import Project
from forkship.compile.commands import cmake_folder
from forkship.toolchain.environment import ninja_program

NATIVE = ["linux-cpu"]
MATRIX = ["linux-cpu", "linux-opencl", "linux-arm64-cpu", "linux-arm64-opencl"]


def cold(scratch: Path, project: Project) -> Figures:
    """linux-cpu with an empty compiler cache"""
    return _from_nothing(Forkship(project, scratch / "forkship"), project, scratch, NATIVE)


def matrix(scratch: Path, project: Project) -> Figures:
    """four Linux targets with an empty compiler cache"""
    forkship = Forkship(project, scratch / "forkship")
    figures = _from_nothing(forkship, project, scratch, MATRIX)
    plan = forkship.plan
    for target in (plan.targets[name] for name in MATRIX if plan.targets[name].core):
        results = (cmake_folder(plan, target) / "ccache-results.log").read_text().split()
        figures[f"{target.name}_compiles"] = results.count("cache_miss")
    return figures


def warm(scratch: Path, project: Project) -> Figures:
    """a fresh checkout in another folder, with warm caches: as it was, and with one file changed"""
    built(project, scratch / "first")
    figures = {}
    for prefix in ("", "changed_"):
        rounds = []
        for number in range(3):
            folder = scratch / f"{prefix}{number}"
            forkship, plain = Forkship(project, folder / "forkship"), Plain(project, folder / "plain", NATIVE)
            if prefix:
                (_edit_kernel if project.kernel else _edit_patched)(project, forkship, plain)
            rounds.append({"forkship": forkship.build(NATIVE), "plain": plain.build()})
            shutil.rmtree(folder)
        figures |= {prefix + name: value for name, value in _compared(rounds).items()}
    return figures


def edit(scratch: Path, project: Project) -> Figures:
    """one kernel, or one patched file, changes: until=compile beside Ninja, and then with the gate"""
    forkship, plain = built(project, scratch)
    edits: dict[str, Callable[[Project, Forkship, Plain], None]] = {"patched": _edit_patched}
    edits |= {"kernel": _edit_kernel} if project.kernel else {}
    figures: Figures = {}
    for name, change in edits.items():
        rounds = []
        for _ in range(3):
            change(project, forkship, plain)
            runs = {"forkship": forkship.build(NATIVE, "until=compile")}
            runs["plain"] = plain.build(configure=False, pack=False)
            units = len(forkship.compiled())
            change(project, forkship, plain)
            rounds.append(runs | {"gated": forkship.build(NATIVE)})
        own = _compared(rounds)
        own |= {"seconds_behind": round(own["forkship_seconds"] - own["plain_seconds"], 2), "units": units}
        figures |= {f"{name}_{key}": value for key, value in own.items()}
    return figures


def no_op(scratch: Path, project: Project) -> Figures:
    """a build with nothing changed, beside SCons on an empty project"""
    forkship = Forkship(project, scratch / "forkship")
    forkship.build(NATIVE)
    (scratch / "SConstruct").write_text("DefaultEnvironment(tools=[])\n")
    empty = partial(timed, [SCRIPTS / "scons"], scratch)
    figures = in_turn([{"forkship": forkship.build(NATIVE), "empty": empty()} for _ in range(15)])
    return figures | {"times_empty": round(figures["forkship_seconds"] / figures["empty_seconds"], 2)}


def compilers(scratch: Path, project: Project) -> Figures:
    """every twentieth C++ file of the plain build, with the pinned Clang and with this machine's compilers"""
    plain = Plain(project, scratch, NATIVE)
    plain.build(pack=False)
    folder = plain.root / NATIVE[0]
    listing = [ninja_program(), "-C", folder, "-t", "commands", *plain.targets[0].cmake.targets]
    commands = map(
        shlex.split, subprocess.run(listing, capture_output=True, text=True, check=True).stdout.splitlines()
    )
    sample = [command[1:] for command in commands if command[-1].endswith(".cpp")][::20]
    names = ("g++", "clang++", *(f"clang++-{version}" for version in range(14, 30)))
    seconds = dict.fromkeys(["pinned", *filter(shutil.which, names)], 0.0)
    for command in sample:
        portable = [
            word for word in command[1:] if not re.match("--sysroot|-stdlib|-W|-Xclang|-fno-pch", word)
        ]
        for name in seconds:
            seconds[name] += timed(command if name == "pinned" else [name, *portable], folder).seconds
    return {f"{name}_seconds": round(value, 1) for name, value in seconds.items()}


def _from_nothing(forkship: Forkship, project: Project, scratch: Path, targets: Sequence[str]) -> Figures:
    plain = Plain(project, scratch / "plain", targets)
    forkship.empty_caches()
    plain.empty_caches()
    return _compared([{"forkship": forkship.build(targets), "plain": plain.build()}])


def built(project: Project, folder: Path) -> tuple[Forkship, Plain]:
    forkship, plain = Forkship(project, folder / "forkship"), Plain(project, folder / "plain", NATIVE)
    forkship.build(NATIVE, "until=compile")
    forkship.build(NATIVE)
    plain.build()
    return forkship, plain


def _compared(rounds: list[dict[str, Run]]) -> Figures:
    figures = in_turn(rounds)
    return figures | {"speedup": round(figures["plain_seconds"] / figures["forkship_seconds"], 2)}


def _new_line() -> str:
    """It changes the binary, and no cache has seen it."""
    return f"__attribute__((used)) static const long edit_{time.time_ns()} = {time.time_ns()};\n"


def _edit_kernel(project: Project, forkship: Forkship, plain: Plain) -> None:
    [staged] = (file for file in forkship.plan.staged if f"kernels/{project.kernel}" in file.sources)
    line = _new_line()
    for file in (forkship.root / "kernels" / project.kernel, plain.tree / staged.path):
        file.write_text(file.read_text() + line)


def _edit_patched(project: Project, forkship: Forkship, plain: Plain) -> None:
    file, name = plain.tree / project.patched, f"{time.time_ns()}.patch"
    old = file.read_text().splitlines(keepends=True)
    new = [*old, _new_line()]
    file.write_text("".join(new))
    diff = difflib.unified_diff(old, new, f"a/{project.patched}", f"b/{project.patched}")
    (forkship.root / "patches" / name).write_text(
        "Subject: Edit\nUpstream-Status: Pending\n\n" + "".join(diff)
    )
    with (forkship.root / "patches/series").open("a") as series:
        series.write(f"{name}\n")
