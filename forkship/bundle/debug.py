"""Moves debug information out of the binaries, into an archive that unpacks over the bundle."""

import shutil
from pathlib import Path

from forkship.bundle.pack import pack
from forkship.compile.commands import cmake_folder
from forkship.compile.model import BuildModel
from forkship.contents import open_contents
from forkship.errors import BuildError
from forkship.files import fresh_folder, remove
from forkship.plan.model import Plan, Target
from forkship.task import Task
from forkship.toolchain.environment import build_environment
from forkship.verify.findings import is_linked


def debug_archive_name(plan: Plan, target: Target) -> str:
    return f"{plan.bundle_stem(target)}.debug.tar.gz"


def split_debug_symbols(plan: Plan, target: Target, folder: Path, beside: Path, task: Task) -> None:
    symbols, build = fresh_folder(plan.scratch(target) / "debug"), target.builds[0]
    env, cache = build_environment(plan, build), BuildModel(cmake_folder(plan, build)).cache()
    with open_contents(folder, scratch=plan.scratch(target)) as contents:
        formats = {binary.path: binary.format for binary in contents.each_binary() if is_linked(binary)}
    for path, binary_format in formats.items():
        (symbols / path).parent.mkdir(parents=True, exist_ok=True)
        for tool, *arguments in _commands(binary_format, folder / path, symbols / path):
            chosen = cache.get(f"CMAKE_{tool.upper()}")
            if not (program := shutil.which(chosen.value if chosen else tool, path=env["PATH"])):
                raise BuildError(target.name, f"debug symbols need `{tool}`, which the toolchain lacks")
            problem = f"could not split the debug symbols of {path}"
            task.run(target.name, problem, [program, *arguments], env=env, cwd=cmake_folder(plan, build))
    for relocations in list(symbols.rglob("*.dSYM/Contents/Resources/Relocations")):
        remove(relocations)  # They name the build's folders, and debuggers do not read them.
    pack(symbols, plan.bundle_stem(target), beside / debug_archive_name(plan, target))


def _commands(binary_format: str, binary: Path, copy: Path) -> list[list[str]]:
    """Debuggers look for both kinds of file beside the binary. Its own symbol table stays, for the gate."""
    if binary_format == "mach-o":
        return [["dsymutil", str(binary), "-o", f"{copy}.dSYM"], ["strip", "-S", str(binary)]]
    return [
        ["objcopy", "--only-keep-debug", str(binary), f"{copy}.debug"],
        ["objcopy", "--strip-debug", f"--add-gnu-debuglink={copy}.debug", str(binary)],
    ]
