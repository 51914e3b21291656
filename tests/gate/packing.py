"""Packs folders as release scripts do."""

import tarfile

from tests.binaries.makers import run_tool


def zipped(folder, name="bundle.zip", *options):
    """Keeps links, unless other options are given."""
    run_tool("zip", "-qr", *(options or ["-y"]), folder.with_name(name), ".", cwd=folder)
    return folder.with_name(name)


def tarred(folder, name="bundle.tar.gz", top="."):
    with tarfile.open(folder.with_name(name), "w:gz") as archive:
        archive.add(folder, top)
    return folder.with_name(name)
