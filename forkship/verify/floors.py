"""Checks that each binary is for a promised platform, and asks no more of it than the floor gives."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from fnmatch import fnmatchcase

from forkship.binaries import NAMED_VERSIONS, Binary
from forkship.contents import Contents
from forkship.plan.schema import Policy
from forkship.verify.findings import Finding, is_linked, is_newer, label, slice_name, some, version_key
from forkship.verify.loader import Loader

# Symbol version prefix -> the floor that bounds it.
_FAMILIES = {"GLIBC": "glibc", "GLIBCXX": "glibcxx", "CXXABI": "cxxabi", "GCC": "libgcc"}
_VERSION = re.compile(rf"({'|'.join(_FAMILIES)})_([0-9.]+)")
_FORMATS = {"linux": ("elf",), "android": ("elf",), "windows": ("pe", "coff")}
# The oldest that these can be built for. The linker raises a lower floor to it.
_FIRST_RELEASES = {("macos", "arm64"): "11.0", ("ios-simulator", "arm64"): "14.0"}


def check_platforms(contents: Contents, policy: Policy) -> Iterator[Finding]:
    promised = [(platform, arch) for platform, archs in policy.platforms.items() for arch in archs]
    expected = some(f"{platform} {arch}" for platform, arch in promised)
    seen: set[tuple[str, str]] = set()
    host_code = [binary for binary in contents.each_binary() if binary.kind != "kernels"]
    for binary in host_code:
        fitting = {(platform, arch) for platform, arch in promised if _fits(binary, platform, arch)}
        seen |= fitting
        if not fitting:
            found = slice_name(binary) + (
                "" if binary.platform else f" {binary.format} that states no platform"
            )
            remedy = "build it for this target, or leave it out"
            yield Finding("platform", label(binary), "built for another platform", expected, found, remedy)
    for path, binaries in contents.binaries.items():
        if len(platforms := sorted({binary.platform for binary in binaries if binary.platform})) > 1:
            remedy = "build each platform in its own folder, and keep them in separate files"
            yield Finding("platform", path, "mixes platforms", "one", some(platforms), remedy)
    if host_code and (
        missing := [f"{platform} {arch}" for platform, arch in promised if (platform, arch) not in seen]
    ):
        problem = f"has no code for {some(missing)}"
        found = some(map(slice_name, host_code))
        yield Finding(
            "platform", contents.origin.name, problem, expected, found, "build every promised slice"
        )


def _fits(binary: Binary, platform: str, arch: str) -> bool:
    if binary.arch != arch or binary.format not in _FORMATS.get(platform, ("mach-o",)):
        return False
    if platform == "android" and binary.platform == "linux":
        return not binary.min_os  # Linked without the NDK's start-up files, and with no sign of glibc.
    # A Mach-O file must say what it is for. ELF and COFF objects cannot.
    return binary.platform == platform or (binary.platform is None and binary.format != "mach-o")


def system_versions(loader: Loader, binaries: Iterable[Binary]) -> dict[str, str]:
    """For each floor, the newest symbol version that the binaries need from outside the bundle."""
    newest: dict[str, str] = {}
    for binary in binaries:
        for library, versions in binary.version_needs.items():
            for version in () if loader.find(binary, library) else versions:
                if match := _VERSION.fullmatch(NAMED_VERSIONS.get(version, version)):
                    floor = _FAMILIES[match[1]]
                    newest[floor] = max(match[2], newest.get(floor, "0"), key=version_key)
    return newest


def measured_floors(contents: Contents, policy: Policy) -> dict[str, str | None]:
    return dict.fromkeys(_FAMILIES.values()) | system_versions(
        Loader(contents, policy), contents.each_binary()
    )


def check_floors(contents: Contents, policy: Policy) -> Iterator[Finding]:
    too_new: dict[tuple[str, str], list[Binary]] = defaultdict(list)
    loader = Loader(contents, policy)
    for binary in contents.each_binary():
        yield from _check_symbol_versions(loader, binary, policy)
        yield from _check_system_symbols(binary, policy)
        if policy.floors.os and binary.min_os and binary.kind != "kernels" and binary.platform != "linux":
            first = _FIRST_RELEASES.get((binary.platform or "", binary.arch or ""), "0")
            if is_newer(binary.min_os, max(policy.floors.os, first, key=version_key)):
                too_new[binary.path, binary.min_os].append(binary)
    for (path, version), binaries in too_new.items():
        members = [binary.member for binary in binaries if binary.member]
        found = version + (f", in {some(members)}" if members else "")
        remedy = "set the deployment target or API level when compiling and when linking"
        yield Finding("os-floor", path, "needs a newer system", f"at most {policy.floors.os}", found, remedy)


def _check_symbol_versions(loader: Loader, binary: Binary, policy: Policy) -> Iterator[Finding]:
    for name, version in system_versions(loader, [binary]).items():
        floor = getattr(policy.floors, name)
        if floor and is_newer(version, floor):
            users = [item.name for item in binary.imports if (item.version or "").endswith(f"_{version}")]
            found = f"{name} {version}" + (f", for {some(users)}" if users else "")
            remedy = "build with a toolchain and sysroot of the floor's age"
            yield Finding(
                "libc-floor", label(binary), f"needs a newer {name}", f"at most {floor}", found, remedy
            )


def _check_system_symbols(binary: Binary, policy: Policy) -> Iterator[Finding]:
    floor = policy.floors.os
    for pattern, since in policy.symbol_floors.items():
        if floor and is_newer(since, floor):
            names = [
                item.name for item in binary.imports if not item.weak and fnmatchcase(item.name, pattern)
            ]
            if names:
                expected, found = f"only what {floor} has", f"{some(names)}, added in {since}"
                remedy = "guard it with an availability check so that it links weakly, or raise the floor"
                yield Finding(
                    "system-symbol", label(binary), "uses a newer system symbol", expected, found, remedy
                )


def check_executable_stack(contents: Contents, _: Policy) -> Iterator[Finding]:
    for binary in contents.each_binary():
        if binary.executable_stack and is_linked(binary):
            problem = "asks for an executable stack, which glibc 2.41 and Android refuse to load"
            remedy = "link with -Wl,-z,noexecstack"
            yield Finding(
                "executable-stack",
                label(binary),
                problem,
                "a stack that is not executable",
                "executable",
                remedy,
            )
