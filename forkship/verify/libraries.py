"""Checks that every library that is needed will be found, and that it is the bundle's own."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from forkship.binaries import Binary
from forkship.contents import Contents
from forkship.plan.schema import Policy
from forkship.verify.findings import Finding, label, slice_of, some
from forkship.verify.loader import Loader


def check_run_paths(contents: Contents, policy: Policy) -> Iterator[Finding]:
    loader = Loader(contents, policy)
    for binary in loader.binaries:
        anchor = "@loader_path" if binary.format == "mach-o" else "$ORIGIN"
        expected = f"paths that start with {anchor} and stay in the bundle"
        for entry in binary.rpaths:
            folders = loader.expand(binary, entry)
            if folders is None and binary.format == "mach-o" and loader.is_system(binary, f"{entry}/"):
                continue
            if folders is None or (
                not _is_left_to_the_app(binary) and any(_leaves(contents, path) for path in folders)
            ):
                found = entry or "an empty entry, which means the working folder"
                remedy = f"set CMAKE_INSTALL_RPATH to {anchor} and CMAKE_BUILD_WITH_INSTALL_RPATH to ON"
                yield Finding(
                    "run-path", label(binary), "searches outside the bundle", expected, found, remedy
                )
        if binary.format == "mach-o" and binary.soname and not binary.soname.startswith("@"):
            problem, remedy = (
                "has an install name that ties it to one place",
                "set CMAKE_INSTALL_NAME_DIR to @rpath",
            )
            yield Finding(
                "run-path", label(binary), problem, "a name that starts with @rpath", binary.soname, remedy
            )


def _is_left_to_the_app(binary: Binary) -> bool:
    """A framework's run paths are relative to where an app will put it."""
    return ".framework/" in binary.path


def _leaves(contents: Contents, folder: str) -> bool:
    plain = f"{posixpath.normpath(folder)}/"
    return plain.startswith("../") or not plain.startswith(contents.top)


def check_needed_libraries(contents: Contents, policy: Policy) -> Iterator[Finding]:
    """Every binary is a root, so plug-ins are covered. The checking host is never consulted."""
    loader = Loader(contents, policy)
    by_name = {posixpath.basename(path): path for path in contents.files}
    expected = "a library in the bundle, or one of the recipe's system libraries"
    for binary in loader.binaries:
        for name in binary.needed:
            if loader.find(binary, name) or loader.is_system(binary, name):
                continue
            if elsewhere := by_name.get(posixpath.basename(name)):
                found = f"{elsewhere}, which is not on its search path or is not a library for {binary.arch}"
                remedy = "link to it by name, and give this file a run path that leads to it"
            else:
                found, remedy = "neither", "ship it, link it statically, or turn off the feature that uses it"
            yield Finding("libraries", label(binary), f"needs {name}", expected, found, remedy)
        if binary.interpreter and binary.format == "elf":
            folder, name = posixpath.split(binary.interpreter)
            if folder not in ("/lib", "/lib64", "/system/bin") or not loader.is_system(binary, name):
                problem, remedy = "asks for another system's loader", "build against this target's C library"
                yield Finding(
                    "libraries", label(binary), problem, "the platform's loader", binary.interpreter, remedy
                )


def check_sonames(contents: Contents, policy: Policy) -> Iterator[Finding]:
    """A process loads one library per name, so two that differ cannot both be used."""
    namesakes: dict[tuple[object, str], list[str]] = defaultdict(list)
    for binary in Loader(contents, policy).binaries:
        if binary.soname and binary.kind != "executable":
            namesakes[slice_of(binary), binary.soname].append(binary.path)
    for (_, soname), paths in namesakes.items():
        if len(paths) > 1 and len({contents.files[path].sha256 for path in paths}) > 1:
            problem, remedy = f"different libraries are all named {soname}", "share one copy, or rename one"
            yield Finding("soname", paths[0], problem, "one library for each name", some(paths), remedy)
