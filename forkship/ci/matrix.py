"""The jobs that build and smoke a plan's targets."""

from msgspec import Struct

from forkship.compile.unity.lock import read_lock
from forkship.errors import InputError
from forkship.files import digest
from forkship.plan.model import Plan, Target
from forkship.release.targets import planned_targets

_GITHUB_RUNNERS = {
    "linux-x86_64": "ubuntu-24.04",
    "linux-arm64": "ubuntu-24.04-arm",
    "macos-arm64": "macos-15",
    "macos-x86_64": "macos-15-intel",
    "windows-x86_64": "windows-2025",
}


class BuildJob(Struct, frozen=True, kw_only=True):
    target: str
    runner: tuple[str, ...]
    command: tuple[str, ...]
    packages: tuple[str, ...]
    setup: str
    minutes: int
    cache_key: str
    restore_keys: tuple[str, ...]  # prefixes of other keys whose entries still help, best first
    pull_request: bool


class SmokeJob(Struct, frozen=True, kw_only=True):
    target: str
    runner: tuple[str, ...]
    command: tuple[str, ...]
    bundle: str


class Matrix(Struct, frozen=True, kw_only=True):
    version: str
    builds: tuple[BuildJob, ...]
    smokes: tuple[SmokeJob, ...]


def matrix_of(plan: Plan, *, pull_request: bool = False) -> Matrix:
    targets = planned_targets(plan)
    # A pull request that built nothing would pass whatever it broke.
    cheap = [target.name for target in targets if target.ci.pull_request] or [targets[0].name]
    builds = [_build_job(plan, target, target.name in cheap) for target in targets]
    if pull_request:  # Strangers' code stays off the hardware runners.
        return Matrix(
            version=plan.version, builds=tuple(job for job in builds if job.pull_request), smokes=()
        )
    smokes = [_smoke_job(plan, target) for target in targets if target.ci.smoke_runner and target.smoke]
    return Matrix(version=plan.version, builds=tuple(builds), smokes=tuple(smokes))


def _build_job(plan: Plan, target: Target, pull_request: bool) -> BuildJob:
    runner = target.ci.runner or (_GITHUB_RUNNERS[_host(target)],)
    # Pinned Linux toolchains bring their own. Other people's machines are left as they are.
    needs_ccache = not target.ci.runner and (runner[0].startswith("macos") or not target.toolchain.is_pinned)
    tree = [[patch.sha256 for patch in plan.patches], [(file.path, file.data) for file in plan.staged]]
    settings = [(build.cmake, build.conan_settings, build.toolchain.profile_text) for build in target.builds]
    groups = [read_lock(plan, build) for build in target.builds]
    return BuildJob(
        target=target.name,
        runner=runner,
        command=("scons", f"target={target.name}", f"version={plan.version}"),
        packages=tuple(dict.fromkeys((*target.ci.packages, *["ccache"] * needs_ccache))),
        setup=target.ci.setup,
        minutes=target.ci.minutes,
        cache_key=_cache_prefix(plan, target) + digest([plan.source, tree, settings, groups])[:16],
        restore_keys=tuple(_cache_prefix(plan, part) for part in (target, target.core) if part),
        pull_request=pull_request,
    )


def _cache_prefix(plan: Plan, target: Target) -> str:
    return f"{plan.name}-{target.name}-{target.toolchain.pin[:16]}-"


def _host(target: Target) -> str:
    hosts = [host for host in target.hosts if host in _GITHUB_RUNNERS]
    if not hosts:
        raise InputError(
            target.name,
            "GitHub has no runner for its hosts",
            expected=" or ".join(_GITHUB_RUNNERS),
            found=", ".join(target.hosts) or "none",
            remedy="give your own runner's labels in `ci: {runner: [...]}`",
        )
    return hosts[0]


def _smoke_job(plan: Plan, target: Target) -> SmokeJob:
    bundle = plan.bundle(target).name
    command = ("forkship", "smoke", bundle)
    return SmokeJob(target=target.name, runner=target.ci.smoke_runner, command=command, bundle=bundle)
