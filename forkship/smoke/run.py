"""The commands come from the bundle's own manifest, so any machine can repeat them."""

import os
import platform
import sys
from pathlib import Path

from msgspec import Struct

from forkship.archives import unpack
from forkship.bundle.artifacts import evidence_path
from forkship.contents import open_contents
from forkship.errors import BuildError, InputError
from forkship.files import fresh_folder, remove, sha256_file, to_json, write_if_changed
from forkship.manifest import manifest_of
from forkship.plan.model import host_name
from forkship.plan.patterns import compile_pattern, expand
from forkship.plan.schema import SmokeCommand
from forkship.task import Task

_TAIL_LINES = 20


class CommandEvidence(Struct, frozen=True, kw_only=True):
    name: str
    run: tuple[str, ...]
    matched: str | None


class KernelEvidence(Struct, frozen=True, kw_only=True):
    name: str
    backend: str
    level: str


class Evidence(Struct, frozen=True, kw_only=True):
    format: str = "forkship-evidence"
    schema_version: int = 1
    bundle: str
    sha256: str
    host: str
    host_libc: str
    commands: tuple[CommandEvidence, ...]
    kernels: tuple[KernelEvidence, ...]


def smoke(bundle: Path, scratch: Path, task: Task, memo: Path | None = None) -> Evidence:
    # The spaces are deliberate: users' folders have them.
    unpacked, working = scratch / "unpacked bundle", fresh_folder(scratch) / "working folder"
    unpack(bundle, unpacked, str(bundle))
    working.mkdir()
    with open_contents(unpacked, memo=memo, scratch=scratch) as contents:
        manifest, root = manifest_of(contents), unpacked / contents.top
    if manifest is None:
        raise InputError(bundle, "has no Forkship manifest, so it has no smoke commands")
    platforms = manifest.rules.policy.platforms
    hosts = [f"{name}-{arch}" for name, archs in platforms.items() for arch in archs]
    if manifest.smoke and host_name() not in hosts:
        raise BuildError(
            bundle.name, "cannot run on this machine", expected=" or ".join(hosts), found=host_name()
        )
    evidence_path(bundle).unlink(missing_ok=True)
    commands: list[CommandEvidence] = []
    for name, command in manifest.smoke.items():
        task.progress(len(commands), len(manifest.smoke))
        commands.append(
            CommandEvidence(name=name, run=command.run, matched=_run(name, command, root, working, task))
        )
    evidence = Evidence(
        bundle=bundle.name,
        sha256=sha256_file(bundle),
        host=host_name(),
        host_libc=" ".join(platform.libc_ver()).strip(),
        commands=tuple(commands),
        kernels=tuple(
            KernelEvidence(name=kernel.name, backend=kernel.backend, level="present")
            for kernel in manifest.kernels_present
        ),
    )
    write_if_changed(evidence_path(bundle), to_json(evidence))
    remove(scratch)
    return evidence


def _run(name: str, command: SmokeCommand, root: Path, working: Path, task: Task) -> str | None:
    """Returns the output that met the command's expectation."""
    subject = f"smoke command '{name}'"
    arguments = [
        expand(argument, {"bundle": str(root), "python": sys.executable}) for argument in command.run
    ]
    env = {"PATH": os.defpath, "HOME": str(working), "TMPDIR": str(working), "LC_ALL": "C.UTF-8"}
    output: list[str] = []
    try:
        status = task.stream(arguments, output.append, env=env, cwd=working, timeout=command.timeout)
    except OSError as error:
        raise BuildError(subject, f"could not start {arguments[0]}: {error.strerror}") from None
    if status != 0:
        problem = (
            f"ran for more than {command.timeout} s" if status is None else f"exited with status {status}"
        )
        raise task.failure(subject, problem, output[-_TAIL_LINES:])
    if command.expect is None:
        return None
    if match := compile_pattern(command.expect, regex=True).search("\n".join(output)):
        return match[0]
    raise task.failure(subject, f"its output does not match '{command.expect}'", output[-_TAIL_LINES:])
