"""What `scons plan` says about each step."""

import shlex

from msgspec.structs import asdict

from forkship.bundle.artifacts import CHECKSUMS, evidence_path
from forkship.compile.commands import NinjaOptions, cmake_command, install_command, ninja_command
from forkship.plan.documents import shown
from forkship.plan.model import Plan, Target
from forkship.plan.schema import Emulator
from forkship.plan.series import Diff, anchor_of
from forkship.source.fetch import cache_entry
from forkship.toolchain.conan import conan_command, export_command
from forkship.toolchain.conan_recipes import local_recipes
from forkship.toolchain.conda import INSTALLED_MARK
from forkship.toolchain.environment import obstacles


def source(plan: Plan) -> list[str]:
    lines = [f"{key}: {value}" for key, value in asdict(plan.source).items() if value]
    if plan.source.folder:
        return lines
    return [
        *lines,
        f"{'cached in' if cache_entry(plan).exists() else 'to be fetched into'} {cache_entry(plan)}",
    ]


def patches(plan: Plan) -> list[str]:
    lines = []
    for patch in plan.patches:
        lines.append(f"{patch.name}: {patch.reason.strip()}".removesuffix(": "))
        if isinstance(patch, Diff):
            for change in patch.changes:
                verb = "create" if not change.old_path else "delete" if not change.new_path else "change"
                added, removed = (
                    sum(hunk.added for hunk in change.hunks),
                    sum(hunk.removed for hunk in change.hunks),
                )
                renamed = f" (from {change.old_path})" if change.old_path not in (None, change.path) else ""
                lines.append(f"  {verb} {change.path}{renamed}: +{added} -{removed}")
        else:
            for edit in patch.edits:
                action, anchor = anchor_of(edit)
                verb = action if action == "replace" else f"insert {action}"
                shown_anchor = f"/{anchor}/" if edit.regex else repr(str(anchor))
                lines.append(f"  change {edit.file}: {verb} {shown_anchor}, matches: {edit.count}")
    return lines or ["no patches"]


def staging(plan: Plan) -> list[str]:
    lines = [
        f"{file.path} from {', '.join(file.sources) or 'kernels/kernels.yaml'}: {len(file.data):,} bytes"
        for file in plan.staged
    ]
    lines += [f"{path}/ from {source.archive or source.pypi}" for path, source in plan.overlays.items()]
    lines += [f"forbid {str(rule.text)!r} in {rule.files}: {rule.reason.strip()}" for rule in plan.forbid]
    return [*lines, f"write the files that differ to {shown(plan.tree)}"]


def toolchain(plan: Plan, target: Target) -> list[str]:
    lines = [f"this host cannot do it: {reason}" for reason in obstacles(target)]
    spec, folder = target.toolchain.spec, plan.toolchain_folder(target)
    if target.toolchain.is_pinned:
        state = "installed in" if (folder / INSTALLED_MARK).exists() else "to be installed into"
        count = len(spec.packages) + len(spec.wheels)
        lines.append(f"{target.toolchain.name}: {count} pinned packages, {state} {folder}")
        lines += [_command(list(command)) for command in spec.prepare]
    lines += [_command(export_command(recipe)) for recipe in local_recipes(plan, target)]
    return [*lines, _command(conan_command(plan, target))]


def configure(plan: Plan, target: Target) -> list[str]:
    return [
        _command(cmake_command(plan, target)).replace(" -D", " \\\n    -D").replace(" '-D", " \\\n    '-D")
    ]


def compile_step(plan: Plan, target: Target, options: NinjaOptions) -> list[str]:
    given = (f"  which runs, as {name}: $ {' '.join(words)}" for name, words in target.cmake.commands.items())
    command = [*ninja_command(plan, target, options), "-j", str(options.pool.jobs), *target.cmake.targets]
    return [_command(command), *given]


def unity(plan: Plan, target: Target) -> list[str]:
    return ["compile each file to LLVM IR, alone and in groups", f"write {shown(plan.unity_lock(target))}"]


def pack(plan: Plan, target: Target) -> list[str]:
    from forkship.bundle.candidate import layout_of  # slow to import
    from forkship.bundle.debug import debug_archive_name

    added = ["licences", *(file.path for file in target.files), "manifest.json"]
    installs = [_command(install_command(plan, build)) for build in target.builds]
    return [
        *installs,
        *layout_of(target).describe(plan, target),
        *([f"move debug symbols to {debug_archive_name(plan, target)}"] if target.debug_symbols else []),
        f"add {', '.join(added)}",
        "pack under a temporary name",
    ]


def verify(target: Target) -> list[str]:
    rules = target.rules
    floors = {name: value for name, value in asdict(rules.policy.floors).items() if value}
    measured = "" if target.toolchain.is_pinned else " (this toolchain's library floors are measured instead)"
    lines = ["floors: " + ", ".join(f"{name} {value}" for name, value in floors.items()) + measured]
    lines += [f"{file}: {', '.join(symbols) or 'is present'}" for file, symbols in rules.contract.items()]
    for kernel in rules.kernels:
        lines.append(
            f"kernel {kernel.name} on {kernel.backend}: {'required' if kernel.required else 'optional'}"
        )
    return lines


def smoke(target: Target, emulator: Emulator | None) -> list[str]:
    lines = [
        line for name, command in target.smoke.items() for line in (name, f"  {_command(list(command.run))}")
    ]
    if lines and emulator:
        lines.insert(0, f"start the bundle's programs with: {shlex.join(emulator.run)}")
    return lines or ["no smoke commands"]


def bundle(plan: Plan, target: Target) -> list[str]:
    file = plan.bundle(target)
    return [f"write {shown(path)}" for path in (file, evidence_path(file), file.parent / CHECKSUMS)]


def _command(arguments: list[str]) -> str:
    return f"$ {shlex.join(arguments)}"
