"""Checks on the package itself: readable files, modes, links, and the manifest's hashes."""

import posixpath
import re
from collections.abc import Iterator

from forkship.contents import INSIDE, Contents
from forkship.manifest import MANIFEST, FileRecord, Manifest, manifest_of
from forkship.plan.schema import Policy
from forkship.verify.findings import Finding

_BINARY_NAME = re.compile(r"\.(so|dylib|dll|exe|metallib|a)(\.[0-9]+)*(\.(gz|xz|bz2|zst))?$", re.IGNORECASE)
_CLOSED_PACKAGE = re.compile(r"\.(tar\.(zst|lz4|lz)|tzst|7z|rar|deb|rpm|dmg|msi|conda)$", re.IGNORECASE)


def check_readable(contents: Contents) -> Iterator[Finding]:
    for path, reason in contents.unreadable.items():
        yield Finding(
            "unreadable",
            path,
            "cannot be read",
            "a whole, consistent file",
            reason,
            "build or fetch it again",
        )
    if not contents.unreadable and not any(contents.each_binary()):
        found = f"{len(contents.files)} other files"
        yield Finding("empty", contents.origin.name, "nothing to check", "a binary", found, "check the path")
    for path, file in contents.files.items():
        if file.link is not None or path in contents.binaries or path in contents.unreadable:
            continue
        if _CLOSED_PACKAGE.search(path):
            expected, remedy = "a tar or zip archive", "unpack it and verify the result"
            yield Finding(
                "unreadable", path, "may hide binaries", expected, "a format that is not read", remedy
            )
        # Cut short before its first bytes, or a Git LFS pointer, or a link that a copy turned into text.
        elif (_BINARY_NAME.search(path) and not _is_linker_input(file.head(4096))) or (
            not file.size and file.mode & 0o100 and _is_in_bin(path)
        ):
            found = repr(file.head(40)) if file.size else "an empty file"
            remedy = "build or fetch it again, and copy links as links"
            yield Finding("unreadable", path, "is named like a binary but is none", "a binary", found, remedy)


def _is_in_bin(path: str) -> bool:
    return posixpath.basename(posixpath.dirname(path)) == "bin"


def _is_linker_input(head: bytes) -> bool:
    """A linker script, or an archive with no members."""
    return head == b"!<arch>\n" or any(word in head for word in (b"INPUT", b"GROUP"))


def check_modes_and_links(contents: Contents, _: Policy) -> Iterator[Finding]:
    for path, file in contents.files.items():
        if file.link is not None:
            target = contents.resolve(path)
            if target is None or not f"{target}/".startswith(contents.top):
                remedy = "ship the target too, and link to it by a relative path"
                yield Finding("link", path, "broken link", "a target inside the bundle", file.link, remedy)
        elif not file.mode & 0o100 and _is_program(contents, path):
            remedy = "pack it before any transfer that drops modes, such as a CI artifact upload"
            yield Finding(
                "mode", path, "program is not executable", "mode 755", f"mode {file.mode:o}", remedy
            )


def _is_program(contents: Contents, path: str) -> bool:
    if binaries := contents.binaries.get(path):
        return any(binary.kind == "executable" and binary.format != "pe" for binary in binaries)
    return _is_in_bin(path) and contents.files[path].head(2) == b"#!"


def check_manifests(contents: Contents) -> Iterator[Finding]:
    """Each of our bundles among the files, however deep."""
    for path in contents.files:
        if posixpath.basename(path) == MANIFEST and (manifest := manifest_of(contents, path)):
            yield from _check_manifest(contents, path.removesuffix(MANIFEST), manifest)


def _check_manifest(contents: Contents, top: str, manifest: Manifest) -> Iterator[Finding]:
    names = (path.removeprefix(top) for path in contents.files if path.startswith(top))
    actual = {
        name: FileRecord.of(contents.files[top + name])
        for name in names
        if name != MANIFEST and INSIDE not in name
    }
    for name in sorted(actual.keys() | manifest.files.keys()):
        if (listed := manifest.files.get(name)) != (found := actual.get(name)):
            remedy = "the bundle was changed after packing; build or fetch it again"
            yield Finding(
                "manifest",
                top + name,
                "differs from the manifest",
                _described(listed),
                _described(found),
                remedy,
            )


def _described(record: FileRecord | None) -> str:
    if record is None:
        return "no such file"
    if record.link is not None:
        return f"a link to {record.link}"
    return f"{'a program' if record.executable else 'a file'} of {record.size} bytes, SHA-256 {record.sha256}"
