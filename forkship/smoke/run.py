"""The commands come from the bundle's own manifest, so any machine can repeat them."""

import os
import platform
import sys
from collections.abc import Sequence
from pathlib import Path

from forkship.archives import unpack
from forkship.bundle.artifacts import evidence_path
from forkship.contents import open_contents
from forkship.errors import BuildError, InputError
from forkship.files import fresh_folder, remove, sha256_file, to_json, write_if_changed
from forkship.manifest import manifest_of
from forkship.plan.model import host_name
from forkship.plan.patterns import compile_pattern, expand
from forkship.plan.schema import SmokeCommand
from forkship.smoke.evidence import CommandEvidence, Evidence, Result, kernel_evidence, parse_results
from forkship.task import Task

_TAIL_LINES = 20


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
    results: list[Result] = []
    for name, command in manifest.smoke.items():
        task.progress(len(commands), len(manifest.smoke))
        subject = f"smoke command '{name}'"
        arguments = _arguments(command, root, manifest.rules.policy.cpu_variants)
        output = _run(subject, arguments, command.timeout, working, task)
        commands.append(
            CommandEvidence(name=name, run=command.run, matched=_matched(subject, command, output, task))
        )
        if command.reports_kernels:
            results += parse_results(subject, output)
    evidence = Evidence(
        bundle=bundle.name,
        sha256=sha256_file(bundle),
        host=host_name(),
        host_libc=" ".join(platform.libc_ver()).strip(),
        commands=tuple(commands),
        kernels=kernel_evidence(manifest, results),
        not_loaded=tuple(result.device for result in results if result.result == "not loaded"),
    )
    write_if_changed(evidence_path(bundle), to_json(evidence))
    remove(scratch)
    return evidence


def _arguments(command: SmokeCommand, root: Path, variants: Sequence[str]) -> list[str]:
    """An argument with {variant} is given once for each CPU variant."""
    return [
        expand(argument, {"bundle": str(root), "python": sys.executable, "variant": variant})
        for argument in command.run
        for variant in (variants if "{variant}" in argument else [""])
    ]


def _run(subject: str, arguments: list[str], timeout: int, working: Path, task: Task) -> list[str]:
    env = {"PATH": os.defpath, "HOME": str(working), "TMPDIR": str(working), "LC_ALL": "C.UTF-8"}
    output: list[str] = []
    try:
        status = task.stream(arguments, output.append, env=env, cwd=working, timeout=timeout)
    except OSError as error:
        raise BuildError(subject, f"could not start {arguments[0]}: {error.strerror}") from None
    if status != 0:
        problem = f"ran for more than {timeout} s" if status is None else f"exited with status {status}"
        raise task.failure(subject, problem, output[-_TAIL_LINES:])
    return output


def _matched(subject: str, command: SmokeCommand, output: list[str], task: Task) -> str | None:
    if command.expect is None:
        return None
    if match := compile_pattern(command.expect, regex=True).search("\n".join(output)):
        return match[0]
    raise task.failure(subject, f"its output does not match '{command.expect}'", output[-_TAIL_LINES:])
