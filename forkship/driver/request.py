"""Reads the `scons` command line: what to build, and how far."""

from dataclasses import dataclass
from pathlib import Path

from forkship.driver.steps import STAGES, UNITY
from forkship.errors import InputError, suggest, unknown_name
from forkship.plan.gpus import check_narrowing
from forkship.plan.model import VERIFY_ONLY, Plan, Target, host_name, machines
from forkship.plan.resolve import resolve
from forkship.plan.rules import recipe_catalog
from forkship.source.folder import WORK_FOLDER
from forkship.toolchain.environment import obstacles

_SUBJECT = "command line"
_COMMANDS = ("plan", UNITY)
_SWITCH = ("on", "off")
VARIABLES = {
    "target": "targets, with commas between them, or `all`; by default this host's CPU target",
    "version": "the bundles' version; by default the git tag's, or forkship.yaml's",
    "toolchain": "`host` for the system compiler; by default the recipe's pinned one",
    "cuda_archs": "the GPUs to build for, such as 86,90; by default all that the recipe promises",
    "debug_symbols": "`on` to compile with them, and put them in an archive beside the bundle",
    "until": f"the last stage to run: {', '.join(STAGES)}",
    "ccache": "`off` to compile without the compiler cache",
}


@dataclass(frozen=True)
class Request:
    plan: Plan
    named: list[str]  # as typed; empty for the default
    until: str
    plan_only: bool

    def targets(self) -> list[Target]:
        """What was asked for, whether or not this host can build it."""
        plan = self.plan
        if self.named == ["all"]:
            return list(plan.targets.values())
        for name in self.named:
            if name in plan.verify_only:
                raise InputError(name, f"cannot be built: {VERIFY_ONLY}")
        return [plan.targets[name] for name in self.named] or [self._host_target()]

    def skipped(self) -> dict[str, str]:
        """For `all`: each target that this host cannot build, and why."""
        if self.named != ["all"]:
            return {}
        reasons = {name: "; ".join(obstacles(target)) for name, target in self.plan.targets.items()}
        reasons |= dict.fromkeys(self.plan.verify_only, VERIFY_ONLY)
        if planned := self.plan.release.targets:
            reasons |= dict.fromkeys(reasons.keys() - set(planned), "not in release.targets")
        return {name: reason for name, reason in sorted(reasons.items()) if reason}

    def _host_target(self) -> Target:
        for name in _host_target_names():
            if (target := self.plan.targets.get(name)) and host_name() in machines(target.rules.policy):
                return target
        remedy = "name one with target=; `scons -h` lists them"
        raise InputError(_SUBJECT, f"no CPU target is built for a {host_name()} host", remedy=remedy)


def _host_target_names() -> list[str]:
    return [f"{host_name()}-cpu", f"{host_name().partition('-')[0]}-cpu"]


def read_request(root: Path, arguments: list[tuple[str, str]], words: list[str], *, builds: bool) -> Request:
    """A run that `builds` reads only the recipes that it needs."""
    values: dict[str, str] = {}
    for name, value in arguments:
        if name not in VARIABLES:
            raise unknown_name(_SUBJECT, "variable", name, VARIABLES)
        if name in values:
            raise InputError(_SUBJECT, f"{name}= is given twice", remedy="give it once; targets take commas")
        if not value.strip(", "):
            raise InputError(_SUBJECT, f"{name}= has no value", expected=VARIABLES[name])
        values[name] = value
    for name, choices in (("until", STAGES), ("ccache", _SWITCH), ("debug_symbols", _SWITCH)):
        if values.get(name, choices[0]) not in choices:
            raise unknown_name(_SUBJECT, f"value for {name}", values[name], choices)
    named = list(dict.fromkeys(values.get("target", "").replace(",", " ").split()))
    only = (named or _host_target_names()) if builds and "plan" not in words and "all" not in named else []
    plan = resolve(
        root,
        version=values.get("version"),
        toolchain=values.get("toolchain"),
        cuda_archs=values.get("cuda_archs"),
        debug_symbols=values["debug_symbols"] == "on" if "debug_symbols" in values else None,
        ccache=values.get("ccache") != "off",
        only=only,
    )
    valid = [*recipe_catalog(root).names(), "all"]
    for word in words:
        if word not in _COMMANDS:
            remedy = suggest(
                word, [*_COMMANDS, *(f"target={name}" for name in valid)], "`scons -h` lists what is accepted"
            )
            raise InputError(_SUBJECT, f"unknown command '{word}'", remedy=remedy)
    for name in named:
        if name not in valid:
            raise unknown_name(_SUBJECT, "target", name, valid)
    if UNITY in words and "until" in values:
        raise InputError(_SUBJECT, f"until= does not go with `{UNITY}`")
    until = UNITY if UNITY in words else values.get("until", STAGES[-1])
    if (root / WORK_FOLDER).exists():
        from forkship.patching.work import with_work  # slow to import

        plan = with_work(plan)
    request = Request(plan, ["all"] if "all" in named else named, until, "plan" in words)
    if "cuda_archs" in values:
        check_narrowing(request.targets())
    return request


def help_text(plan: Plan) -> str:
    lines = [
        f"{plan.name} {plan.version}",
        "",
        "Usage: scons [plan] [unity] [name=value ...] [-j N] [-k] [-c]",
        "",
    ]
    lines += [f"  {name + '=':16}{meaning}" for name, meaning in VARIABLES.items()]
    lines += [
        "  plan            print every step and command; change and download nothing",
        "  unity           find the files that can be compiled together, and write them to unity/",
        "  -j N            compile N files at a time; by default one per core",
        "  -k              carry on with other targets after one fails, as target=all does",
        "  -c              remove build/ and this version's bundles, or only those of target=",
        "  --debug=explain say why Ninja compiles each file",
        "",
        "Targets:",
    ]
    lines += [f"  {name:20}{target.description}" for name, target in plan.targets.items()]
    if plan.verify_only:
        lines += ["", f"For `forkship verify` only: {', '.join(plan.verify_only)}"]
    return "\n".join(lines) + "\n"
